//! From a snapshot or a table to an SPH map.

mod cells;
mod draw;
mod output;
mod radii;
mod subjects;
mod view;

use std::path::PathBuf;

use corpuscle::projection::SphKernel;
pub use output::{ColorScale, Style};
pub use radii::Smoothing;
use serde::Serialize;
pub use view::{Orientation, Pixels, ViewSettings};

use self::subjects::Subjects;
use crate::fields::{Cut, Field, Weighing};
use crate::input::{Selection, Source};
use crate::outputs::{Outputs, PICTURES, lossy_paths};
use crate::smooth::choose_kernel;
use crate::space::{self, Boundaries, Purpose};
use crate::units::{self, Conversion, Unit};
use crate::{Center, Context, Input, Precision, Result, statistics};

/// Draws a map of a file's particles. A snapshot is streamed.
#[derive(Clone, Debug, Default)]
pub struct Project {
    /// A snapshot or a table.
    pub input: Input,
    /// By default 0, the gas, or all of a table.
    pub types: Vec<usize>,
    /// Maps the weighted mean of this field instead of the column density: a dataset, `temperature`,
    /// `number-density`, or the `velocity` along the line of sight. Or maps that velocity's `dispersion`.
    pub field: Option<String>,
    /// Weighs particles by this field instead of their mass.
    pub weight: Option<String>,
    /// Draws only the particles that meet all of these.
    pub cuts: Vec<Cut>,
    /// The unit of the map; by default the file's, or the field's own.
    pub unit: Option<Unit>,
    /// By default the file's.
    pub kernel: Option<SphKernel>,
    /// Where the support radii come from.
    pub smoothing: Smoothing,
    /// Keeps the error below 0.1% instead of 1%, in several times the time.
    pub exact: bool,
    /// Draws the particles of a 1-D or 2-D run as spheres, instead of refusing it.
    pub assume_3d: bool,
    /// What part of space is shown.
    pub view: ViewSettings,
    /// The box, in place of the file's.
    pub boundaries: Boundaries,
    /// Pictures (`.png`, `.bmp`, `.ppm`) or the map itself (`.npy`, `.hdf5`, `.h5`).
    pub outputs: Vec<PathBuf>,
    /// How pictures look.
    pub style: Style,
}

/// The result of [`Project`], in the file's units but for its values.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Map {
    /// That of the particles' coordinates.
    pub precision: Precision,
    /// Where the first type's support radii came from: `file`, `fixed` or `neighbors`; or `cells` for a slice of
    /// Voronoi cells.
    pub smoothing: &'static str,
    /// How many neighbors, if the radii came from them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub neighbors: Option<usize>,
    /// How many the types have.
    pub particles: u64,
    /// How many were drawn.
    pub particles_near_view: u64,
    /// The density summed over the map.
    #[serde(flatten)]
    pub total: Total,
    /// The area of a pixel.
    pub pixel_area: f64,
    /// Columns and rows.
    pub pixels: [usize; 2],
    /// The middle of the view.
    pub center: [f64; 3],
    /// The line of sight, pointing at the viewer.
    pub normal: [f64; 3],
    /// That of the values, if it is known.
    pub unit: Option<String>,
    /// The mean velocity in view, which a map of velocities is measured from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bulk_velocity: Option<f64>,
    /// The view's width and height.
    pub extent: [f64; 2],
    /// Whether periodic images were drawn.
    pub periodic: bool,
    /// The files that were written.
    #[serde(serialize_with = "lossy_paths")]
    pub outputs: Vec<PathBuf>,
    /// By row and column, both ascending. A mean is NaN where there is no weight.
    #[serde(skip)]
    pub values: Vec<f64>,
}

/// A map's density times the pixel area, summed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Total {
    /// Of a projection that is weighted by mass.
    MassInView(f64),
    /// Of one with another weight.
    WeightInView(f64),
    /// Of a slice.
    WeightPerDepth(f64),
}

impl Project {
    fn is_dispersion(&self) -> bool {
        (self.field.iter()).any(|name| name.eq_ignore_ascii_case("dispersion"))
    }

    /// Runs the job.
    pub fn run(&self, context: &Context) -> Result<Map> {
        let extensions = [&PICTURES[..], &["npy", "hdf5", "h5"]].concat();
        let outputs =
            Outputs::new(context, &self.input.path).results(&self.outputs, &extensions)?;
        let source = Source::open(context, &self.input)?;
        let catalog = self.view.center.as_ref().and_then(Center::catalog);
        outputs.spare(&Vec::from_iter(source.files().into_iter().chain(catalog)))?;
        let (name, header) = (source.name(), &source.header);
        let is_gas = self.types.is_empty() && source.snapshot().is_some();
        let selection = Selection::new(&source, if is_gas { &[0] } else { &self.types })?;
        ensure!(selection.count() > 0, "{name} has no particles");
        let dimensions = if self.assume_3d {
            3
        } else {
            source.dimensions()?
        };
        ensure!(
            dimensions == 3,
            "{name} is a {dimensions}-D run, and only three-dimensional runs can be projected; \
             --assume-3d draws its particles as spheres"
        );
        // A bad unit fails before any work is done.
        Conversion::for_axes(header, self.style.length_unit.as_deref(), false)?;
        let kernel = choose_kernel(context, self.kernel, header)?;

        let has_masses = selection.summaries().all(|of| of.has_masses);
        if self.weight.is_none() {
            selection.check_weights(context)?;
        }
        let sample = || Selection::split(&source, &[], &context.ranks)?.sample();
        let space = space::decide(
            context,
            &self.boundaries,
            &source.space(),
            Purpose::Pairs,
            sample,
        )?;
        let types = selection.types();
        let sight = self.view.sight(context, &source, &types, &space)?;
        let mut subjects = Subjects::new(context, self, &source, &types, &space, sight.axes[2])?;
        let is_mass = has_masses && self.weight.is_none();
        let powers = [1, if self.view.slice { -3 } else { -2 }];
        let own_unit = match &subjects.weighing().value {
            Some(field) => field.unit.clone(),
            None => Unit::of_file(header, powers[0], powers[1]).filter(|_| is_mass),
        };
        if self.unit.is_some() && own_unit.is_none() {
            units::require(header.units)?;
            refuse!(
                "--unit cannot convert this map, as the unit of its field or weight is not known"
            );
        }
        let unit = Conversion::new(header, own_unit, self.unit.as_ref())?;

        let view = context.timed("find the view", || {
            self.view.resolve(context, sight, &subjects, &space)
        })?;
        let projection = view
            .projection()
            .kernel(kernel)
            .exact(self.exact)
            .accurate_tails(self.exact)
            .mean(self.field.is_some());
        for subject in &mut subjects.0 {
            subject.radii.limit(context, projection.largest_radius()?);
        }

        let mut drawing = subjects.draw(context, &view, &projection)?;
        let is_velocity = subjects
            .weighing()
            .value
            .as_ref()
            .is_some_and(Field::is_velocity);
        let bulk_velocity = is_velocity.then(|| drawing.subtract_mean());
        if self.is_dispersion() {
            (subjects.0.iter_mut()).for_each(|of| of.weighing.squared_about = bulk_velocity);
            drawing.turn_to_dispersion(&subjects.draw(context, &view, &projection)?);
        }
        let total = statistics::sum(&drawing.densities) * projection.pixel_area();
        if total == 0.0 {
            context.note("nothing is in view");
        }
        let (smoothing, neighbors) = subjects.0[0].radii.origin();
        let mut map = Map {
            precision: drawing.precision,
            smoothing,
            neighbors,
            particles: selection.count(),
            particles_near_view: drawing.particles,
            total: match (view.slice, self.weight.is_some()) {
                (true, _) => Total::WeightPerDepth(total),
                (false, true) => Total::WeightInView(total),
                (false, false) => Total::MassInView(total),
            },
            pixel_area: projection.pixel_area(),
            pixels: view.pixels,
            center: view.frame.center.into(),
            normal: view.axes[2].into(),
            unit: unit.name,
            bulk_velocity: bulk_velocity.map(|velocity| velocity * unit.factor),
            extent: view.extent,
            periodic: space.is_periodic(),
            outputs: self.outputs.clone(),
            values: drawing.means.unwrap_or(drawing.densities),
        };
        if unit.factor != 1.0 {
            map.values
                .iter_mut()
                .for_each(|value| *value *= unit.factor);
        }
        let Weighing { weight, value, .. } = subjects.weighing();
        let caption = output::Caption {
            header,
            view: &view,
            weight: (weight.as_ref().map(|field| &field.name[..]))
                .or((!has_masses).then_some("number")),
            field: match self.is_dispersion() {
                true => Some("velocity dispersion"),
                false => value.as_ref().map(|field| &field.name[..]),
            },
            is_signed: is_velocity && !self.is_dispersion(),
            density_powers: (is_mass && value.is_none() && self.unit.is_none()).then_some(powers),
        };
        for path in self.outputs.iter().filter(|_| context.writes()) {
            context.timed("write", || self.style.write(context, path, &caption, &map))?;
        }
        Ok(map)
    }
}
