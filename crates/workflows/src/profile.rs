//! Radial profiles, in spherical or cylindrical shells.

use std::f64::consts::PI;
use std::path::{Path, PathBuf};

use corpuscle_io::csv;
use corpuscle_io::figure::LogPlot;
use corpuscle_io::snapshot::{Header, Particles, Request};
use glam::DVec3;
use rayon::prelude::*;
use serde::Serialize;

use crate::center::{Center, spin_axis};
use crate::fields::{Cut, Field, Weighing};
use crate::frame::Frame;
use crate::gravity::{GravityConstant, find_gravity_constant};
use crate::input::{CHUNK_LEN, Chunks, Columns, Selection, Source};
use crate::outputs::{FIGURES, Outputs, has_extension, lossy_paths};
use crate::space::Boundaries;
use crate::units::{Conversion, Length, Unit};
use crate::{Context, Input, Result};

/// The shells of a profile, unless their number is given.
pub const DEFAULT_BINS: usize = 30;
const MAX_BINS: usize = 100_000;

/// By default the first shell starts where so many particles lie inside it.
const INNER_MEMBERS: usize = 32;

/// Sums the mass of a file's particles in shells of equal width in log r. The file is streamed.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// A snapshot or a table.
    pub input: Input,
    /// By default all.
    pub types: Vec<usize>,
    /// The center of the shells.
    pub center: Center,
    /// The number of shells; by default [`DEFAULT_BINS`].
    pub bins: Option<usize>,
    /// Where the first starts; by default at the 32nd particle.
    pub min_radius: Option<Length>,
    /// Where the last ends; by default at the farthest particle, within half a periodic box.
    pub max_radius: Option<Length>,
    /// Takes cylinders about the axis of the angular momentum, in place of spheres.
    pub cylindrical: bool,
    /// Takes cylinders about this axis.
    pub normal: Option<[f64; 3]>,
    /// Their length; by default they take all particles.
    pub depth: Option<Length>,
    /// Adds the mass-weighted mean of this field.
    pub field: Option<String>,
    /// Counts only the particles that meet all of these.
    pub cuts: Vec<Cut>,
    /// The unit of the results' lengths; by default the file's, and a physical one in pictures.
    pub length_unit: Option<Unit>,
    /// Likewise for masses.
    pub mass_unit: Option<Unit>,
    /// G in the file's units, in place of its own.
    pub gravity_constant: Option<GravityConstant>,
    /// The box, in place of the file's.
    pub boundaries: Boundaries,
    /// Tables (`.csv`) or pictures (`.png`, `.bmp`, `.ppm`).
    pub outputs: Vec<PathBuf>,
    /// What pictures show.
    pub plot: Plot,
}

/// What the picture of a profile shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are named for the columns of `Shells`")]
pub enum Plot {
    /// The mean of the field if there is one, and else the density.
    #[default]
    Auto,
    Density,
    EnclosedMass,
    CircularVelocity,
}

/// The result of [`Profile`], with an entry for each shell in its columns.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Shells {
    /// In the file's units.
    pub center: [f64; 3],
    /// The axis of cylinders.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub normal: Option<[f64; 3]>,
    /// Whether distances are to the nearest periodic image.
    pub periodic: bool,
    /// That of radii, if the file has units.
    pub length_unit: Option<String>,
    /// That of masses.
    pub mass_unit: Option<String>,
    /// The files that were written.
    #[serde(serialize_with = "lossy_paths")]
    pub outputs: Vec<PathBuf>,
    /// The geometric mean of the shell's inner and outer radius.
    #[serde(skip)]
    pub radius: Vec<f64>,
    /// The shell's mass over its volume, or for a cylinder over the area of its ring.
    #[serde(skip)]
    pub density: Vec<f64>,
    /// The mass within `radius`.
    #[serde(skip)]
    pub enclosed_mass: Vec<f64>,
    /// √(GM/r), for the physical radius r and the mass M in the sphere of that radius. It is in km/s
    /// if the file has units.
    #[serde(skip)]
    pub circular_velocity: Vec<f64>,
    /// The particles in the shell.
    #[serde(skip)]
    pub particles: Vec<f64>,
    /// The field's mean, which is NaN in an empty shell. Without a field there are none.
    #[serde(skip)]
    pub mean: Vec<f64>,
}

/// How particles are measured.
#[derive(Clone, Copy)]
struct Geometry {
    frame: Frame,
    /// That of cylinders.
    axis: Option<DVec3>,
    depth: f64,
}

impl Geometry {
    /// The radius that decides the shell, which is infinite beyond a cylinder's ends, and the distance.
    fn radii(&self, position: [f64; 3]) -> [f64; 2] {
        let at = self.frame.to_local(position);
        let radius = match self.axis {
            None => at.length(),
            Some(axis) if at.dot(axis).abs() <= 0.5 * self.depth => at.cross(axis).length(),
            Some(_) => f64::INFINITY,
        };
        [radius, at.length()]
    }

    fn dimensions(&self) -> i32 {
        if self.axis.is_some() { 2 } else { 3 }
    }
}

/// Sums over half a shell.
#[derive(Clone, Copy, Default)]
struct Sums {
    particles: f64,
    mass: f64,
    weighted_values: f64,
    /// The mass between two spheres with its radii.
    spherical_mass: f64,
}

/// Passes over the particles that count, with the weights and values of [`Weighing::apply`].
struct Passes<'a> {
    context: &'a Context,
    source: &'a Source,
    types: Vec<(usize, Weighing)>,
    geometry: Geometry,
}

impl Passes<'_> {
    /// Visits each particle's radii, mass and value.
    fn each(&self, mut visit: impl FnMut([f64; 2], f64, f64)) -> Result<()> {
        let masses = Columns {
            masses: true,
            ..Columns::default()
        };
        for (index, weighing) in &self.types {
            let selection = Selection::new(self.source, &[*index])?;
            let chunks: Chunks = match self.source.snapshot().filter(|_| !weighing.is_plain()) {
                None => selection.chunks(masses, CHUNK_LEN)?,
                Some(snapshot) => {
                    let request = weighing.add_to(Request::new().chunk_len(CHUNK_LEN));
                    let chunks = snapshot.chunks(*index, &request)?;
                    Box::new(chunks.map(|chunk| Ok(weighing.apply(chunk?))))
                }
            };
            let geometry = self.geometry;
            self.context.for_each_chunk(chunks, |chunk: &Particles| {
                let positions = chunk.positions.par_iter().with_min_len(1 << 14);
                let radii: Vec<_> = positions.map(|&at| geometry.radii(at)).collect();
                for (row, &mass) in chunk.masses.iter().enumerate().filter(|row| *row.1 != 0.0) {
                    visit(
                        radii[row],
                        mass,
                        chunk.fields.first().map_or(0.0, |all| all[row]),
                    );
                }
            })?;
        }
        Ok(())
    }

    /// The default limits, for particles within `reach`.
    fn limits(&self, reach: f64) -> Result<[f64; 2]> {
        let (mut nearest, mut farthest, mut count) = (Vec::new(), 0.0_f64, 0_usize);
        self.each(|[radius, _], _, _| {
            if radius > 0.0 && radius.is_finite() {
                (farthest, count) = (farthest.max(radius), count + 1);
                if nearest.len() < INNER_MEMBERS || radius < nearest[INNER_MEMBERS - 1] {
                    nearest.insert(nearest.partition_point(|&other| other < radius), radius);
                    nearest.truncate(INNER_MEMBERS);
                }
            }
        })?;
        ensure!(count > 1, "there are too few particles for a profile");
        // A little more, so that the farthest lies inside the last shell.
        let last = (farthest * (1.0 + 1e-9)).min(reach);
        Ok([nearest[(count / 10).min(INNER_MEMBERS - 1)], last])
    }

    /// What lies inside the first shell, and then the inner and the outer half of each.
    fn sums(&self, [min, max]: [f64; 2], bins: usize) -> Result<Vec<Sums>> {
        let mut sums = vec![Sums::default(); 2 * bins + 1];
        let per_log = 2.0 * bins as f64 / (max / min).ln();
        let place = |radius: f64| ((radius / min).ln() * per_log + 1.0) as usize;
        self.each(|[radius, distance], mass, value| {
            if let Some(half) = sums.get_mut(place(radius)) {
                half.particles += 1.0;
                half.mass += mass;
                half.weighted_values += mass * value;
            }
            if let Some(half) = sums.get_mut(place(distance)) {
                half.spherical_mass += mass;
            }
        })?;
        Ok(sums)
    }
}

impl Shells {
    /// In the file's units. `gravity` times mass over radius is the square of a velocity.
    fn new(sums: &[Sums], [min, max]: [f64; 2], dimensions: i32, gravity: f64) -> Self {
        let (mut shells, mut inside) = (Self::default(), sums[0]);
        let edge = |half: usize| min * (max / min).powf(half as f64 / (sums.len() - 1) as f64);
        let unit_ball = if dimensions == 3 { 4.0 / 3.0 * PI } else { PI };
        for (index, halves) in sums[1..].chunks(2).enumerate() {
            let [inner, radius, outer] = [0, 1, 2].map(|half| edge(2 * index + half));
            let both = |part: fn(&Sums) -> f64| halves.iter().map(part).sum::<f64>();
            let mass = both(|half| half.mass);
            let volume = unit_ball * (outer.powi(dimensions) - inner.powi(dimensions));
            let in_sphere = (inside.spherical_mass + halves[0].spherical_mass).max(0.0);
            shells.radius.push(radius);
            shells.density.push(mass / volume);
            shells.enclosed_mass.push(inside.mass + halves[0].mass);
            shells
                .circular_velocity
                .push((gravity * in_sphere / radius).sqrt());
            shells.particles.push(both(|half| half.particles));
            shells.mean.push(both(|half| half.weighted_values) / mass);
            inside.mass += mass;
            inside.spherical_mass += both(|half| half.spherical_mass);
        }
        shells
    }

    fn converted(&self, length: Conversion, mass: Conversion) -> Self {
        let times = |values: &[f64], factor: f64| values.iter().map(|x| x * factor).collect();
        let dimensions = if self.normal.is_some() { 2 } else { 3 };
        Self {
            radius: times(&self.radius, length.factor),
            density: times(&self.density, mass.factor / length.factor.powi(dimensions)),
            enclosed_mass: times(&self.enclosed_mass, mass.factor),
            length_unit: length.name,
            mass_unit: mass.name,
            ..self.clone()
        }
    }

    fn write_table(&self, path: &Path) -> Result<()> {
        let columns = [
            ("radius", &self.radius[..]),
            ("density", &self.density),
            ("enclosed_mass", &self.enclosed_mass),
            ("circular_velocity", &self.circular_velocity),
            ("particles", &self.particles),
            ("mean", &self.mean),
        ];
        let columns = columns.into_iter().filter(|column| !column.1.is_empty());
        Ok(csv::write(path, &Vec::from_iter(columns))?)
    }

    fn draw(&self, path: &Path, plot: Plot, field: Option<&Field>) -> Result<()> {
        let (name, power) = match self.normal {
            Some(_) => ("surface density", '²'),
            None => ("density", '³'),
        };
        let grouped = |unit: &String| match unit.contains('/') {
            true => format!("({unit})"),
            false => unit.clone(),
        };
        let (length, mass) = (self.length_unit.as_ref(), self.mass_unit.as_ref());
        let (name, unit, values) = match (plot, field) {
            (Plot::Auto, Some(field)) => (
                &field.name[..],
                field.unit.as_ref().map(Unit::to_string),
                &self.mean,
            ),
            (Plot::Auto | Plot::Density, _) => {
                let units = mass.map(grouped).zip(length.map(grouped));
                let unit = units.map(|(mass, length)| format!("{mass} / {length}{power}"));
                (name, unit, &self.density)
            }
            (Plot::EnclosedMass, _) => ("enclosed mass", mass.cloned(), &self.enclosed_mass),
            (Plot::CircularVelocity, _) => (
                "circular velocity",
                length.map(|_| "km/s".into()),
                &self.circular_velocity,
            ),
        };
        let labels = [("radius", length), (name, unit.as_ref())]
            .map(|(name, unit)| format!("{name} [{}]", unit.map_or("code units", String::as_str)));
        // Zeros are left out of the curve.
        let values = Vec::from_iter(values.iter().map(|&y| if y.is_nan() { 0.0 } else { y }));
        let plot = LogPlot::new(&labels[0], &labels[1]).curve(name, &self.radius, &values);
        Ok(plot.figure()?.save(path)?)
    }
}

impl Profile {
    /// Runs the job, on the host.
    pub fn run(&self, context: &Context) -> Result<Shells> {
        let (context, bins) = (&context.alone(), self.bins.unwrap_or(DEFAULT_BINS));
        let is_cylindrical = self.cylindrical || self.normal.is_some();
        ensure_settings!(
            (1..=MAX_BINS).contains(&bins),
            "--bins is from 1 to {MAX_BINS}"
        );
        ensure_settings!(
            is_cylindrical || self.depth.is_none(),
            "--depth is the length of cylinders: give --cylindrical or --normal"
        );
        let extensions = [&FIGURES[..], &["csv"]].concat();
        let outputs =
            Outputs::new(context, &self.input.path).results(&self.outputs, &extensions)?;
        let source = Source::open(context, &self.input)?;
        outputs.spare(&Vec::from_iter(
            source.files().into_iter().chain(self.center.catalog()),
        ))?;
        let (header, selection) = (&source.header, Selection::new(&source, &self.types)?);
        selection.check_weights(context)?;
        let (length, mass) = (
            Conversion::new(
                header,
                Unit::of_file(header, 0, 1),
                self.length_unit.as_ref(),
            )?,
            Conversion::new(header, Unit::of_file(header, 1, 0), self.mass_unit.as_ref())?,
        );
        let is_snapshot = source.snapshot().is_some();
        let gravity =
            find_gravity_constant(context, self.gravity_constant, header, is_snapshot, None)?;
        let weigh = |index: usize| {
            let field = |name: &str| Field::new(context, &source, index, name, None);
            Ok((
                index,
                Weighing::new(None, self.field.as_slice(), &self.cuts, field)?,
            ))
        };
        let types: Vec<_> = selection
            .types()
            .into_iter()
            .map(weigh)
            .collect::<Result<_>>()?;

        let space = source.space_for_pairs(context, &self.boundaries)?;
        let sides = space.sides()?.unwrap_or_default();
        let periods = (0..3)
            .filter(|&axis| space.periodic()[axis])
            .map(|axis| sides[axis]);
        let reach = 0.5 * periods.fold(f64::INFINITY, f64::min);
        let (min, max) = (
            Length::resolve(&self.min_radius, header)?,
            Length::resolve(&self.max_radius, header)?,
        );
        ensure!(
            max.is_none_or(|max| max <= reach),
            "--max-radius is over half the periodic box, {reach} in the file's units; --open ignores the box"
        );
        let frame = Frame::new(
            space.domain(),
            self.center.find(context, &source, space.domain())?,
        );
        let axis = match self
            .normal
            .map(|normal| DVec3::from(normal).try_normalize())
        {
            Some(None) => refuse!("--normal must not be zero"),
            None if is_cylindrical => Some(spin_axis(
                context,
                &source,
                &self.types,
                frame,
                max.unwrap_or(reach),
            )?),
            given => given.flatten(),
        };
        let depth = Length::resolve(&self.depth, header)?.unwrap_or(f64::INFINITY);
        let geometry = Geometry { frame, axis, depth };
        let passes = Passes {
            context,
            source: &source,
            types,
            geometry,
        };
        let limits = match (min, max) {
            (Some(min), Some(max)) => [min, max],
            _ => {
                let [first, last] = context.timed("find the radii", || passes.limits(reach))?;
                [min.unwrap_or(first), max.unwrap_or(last)]
            }
        };
        ensure!(
            0.0 < limits[0] && limits[0] < limits[1],
            "the shells would go from {} to {} in the file's units: give --min-radius and --max-radius",
            limits[0],
            limits[1]
        );
        let sums = context.timed("sum the shells", || passes.sums(limits, bins))?;

        // The factors of h in mass and radius cancel.
        let a = header.cosmology.map_or(1.0, |known| known.scale_factor);
        let in_km_per_s = crate::units::km_per_s(header.units);
        let mut shells = Shells {
            center: frame.center.into(),
            normal: axis.map(Into::into),
            periodic: space.is_periodic(),
            outputs: self.outputs.clone(),
            ..Shells::new(
                &sums,
                limits,
                geometry.dimensions(),
                gravity * in_km_per_s.powi(2) / a,
            )
        };
        shells.mean.retain(|_| self.field.is_some());
        let field = passes.types.first().and_then(|of| of.1.values.first());
        let result = shells.converted(length, mass);
        for path in &self.outputs {
            match has_extension(path, &FIGURES) {
                true => self
                    .for_pictures(&shells, header, limits[1])?
                    .draw(path, self.plot, field)?,
                false => result.write_table(path)?,
            }
        }
        Ok(result)
    }

    fn for_pictures(&self, shells: &Shells, header: &Header, size: f64) -> Result<Shells> {
        let length = Conversion::for_figure(header, [0, 1], self.length_unit.as_ref(), size)?;
        let mass = Conversion::for_figure(header, [1, 0], self.mass_unit.as_ref(), size)?;
        Ok(shells.converted(length, mass))
    }
}
