//! From particles in a periodic cube to their power spectrum.

use std::f64::consts::TAU;
use std::path::PathBuf;

use corpuscle::power::{Particles, Spectrum};
use corpuscle::{DeviceKind, PowerSpectrum, Real, Scheme, View};
use corpuscle_io::snapshot::Header;
use serde::Serialize;

use super::axis::MeshAxis;
use super::points::{self, Points};
use super::presentation::{LinearTheory, Presentation};
use crate::input::{Selection, Source, Stream, read_ahead};
use crate::outputs::{Outputs, lossy_paths};
use crate::space::{self, Boundaries, Cell, Purpose};
use crate::units::{self, Unit};
use crate::{Axis, Context, Input, Precision, Result, ranks};

/// Measures the power spectrum of particles in a periodic cube, weighted by mass.
#[derive(Clone, Debug, Default)]
pub struct Power {
    /// The particles. Those without masses are counted.
    pub input: Input,
    /// Their types; by default all.
    pub types: Vec<usize>,
    /// Nodes along each side. The spectrum has half as many bins.
    pub nodes: usize,
    /// The side of the cube; by default the file's.
    pub side: Option<f64>,
    /// Wraps the particles into the cube, whatever the file says and they fill.
    pub periodic: bool,
    /// By default the triangular-shaped cloud.
    pub scheme: Option<Scheme>,
    /// Does not divide out the scheme's window.
    pub no_compensation: bool,
    /// Uses one mesh instead of two that lie half a cell apart.
    pub no_interlacing: bool,
    /// Measures the cross spectrum with these types.
    pub cross: Vec<usize>,
    /// Measures the cross spectrum with this file, or with its types `cross`.
    pub cross_file: Option<Input>,
    /// Adds the quadrupole and the hexadecapole about this line of sight.
    pub multipoles: Option<Axis>,
    /// Moves each particle along the line of sight by its velocity, and adds the multipoles.
    pub redshift_space: Option<RedshiftSpace>,
    /// Merges the bins into at most this many, of equal width in log k.
    pub log_bins: Option<usize>,
    /// Takes the shot noise from the power.
    pub subtract_shot_noise: bool,
    /// Adds linear theory at the file's time.
    pub linear: Option<LinearTheory>,
    /// The comoving unit of length of all results, such as `Mpc/h`; by default the file's.
    pub unit: Option<Unit>,
    /// Gives the same bits on every run.
    pub reproducible: bool,
    /// Tables (`.csv`) and plots (`.png`, `.bmp`, `.ppm`, `.pdf`, `.svg`).
    pub outputs: Vec<PathBuf>,
    /// The plot's title.
    pub title: Option<String>,
    /// The comoving unit of length on the plot's axes, in place of `unit`. By default it is Mpc/h
    /// for a cosmological run.
    pub length_unit: Option<String>,
}

/// How far a stored velocity of 1 moves a particle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RedshiftSpace {
    /// By its peculiar velocity over aH, from the file's cosmology.
    Auto,
    /// By this, in the file's units.
    Factor(f64),
}

impl RedshiftSpace {
    fn factor(self, header: &Header) -> Result<f64> {
        if let Self::Factor(factor) = self {
            return Ok(factor);
        }
        let Some(((a, cosmology), units)) = units::cosmology(header).zip(header.units) else {
            refuse!(
                "the file does not give its cosmology and its units: give --redshift-space a number"
            );
        };
        let h = if units::has_factors_of_h(header) {
            1.0
        } else {
            cosmology.hubble_parameter
        };
        let hubble = h * units::hubble_unit(&units) * cosmology.hubble_ratio(a);
        Ok(units::Stored::Velocity.factor(header) / (a * hubble))
    }
}

/// The result of [`Power`], in the file's units unless another is asked for.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MeasuredSpectrum {
    /// That of the mesh.
    pub precision: Precision,
    /// How many were read.
    pub particles: u64,
    /// Their types.
    pub types: Vec<usize>,
    /// Those of the second field of a cross spectrum.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cross_particles: Option<u64>,
    /// Their types.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cross_types: Option<Vec<usize>>,
    /// The scheme.
    pub scheme: Scheme,
    /// Along each side.
    #[serde(rename = "mesh")]
    pub nodes: usize,
    /// Of the cube.
    #[serde(rename = "box")]
    pub side: f64,
    /// Always true.
    pub periodic: bool,
    /// The number of bins.
    pub bins: usize,
    /// 2π over the side.
    pub k_fundamental: f64,
    /// π over the cell.
    pub k_nyquist: f64,
    /// It is subtracted only on request.
    pub shot_noise: f64,
    /// The files that were written.
    #[serde(serialize_with = "lossy_paths")]
    pub outputs: Vec<PathBuf>,
    /// The bins.
    #[serde(skip)]
    pub spectrum: Spectrum,
    /// Linear theory at their k, if it is asked for.
    #[serde(skip)]
    pub linear: Option<Vec<f64>>,
}

impl Power {
    /// Runs the job.
    pub fn run(&self, context: &Context) -> Result<MeasuredSpectrum> {
        let outputs = Outputs::new(context, &self.input.path);
        let outputs = outputs.results(
            &self.outputs,
            &[&["csv"], &crate::outputs::FIGURES[..]].concat(),
        )?;
        let open = |input| {
            let source = Source::open_share(context, input, &context.ranks)?;
            outputs.spare(&source.files()).map(|()| source)
        };
        let source = open(&self.input)?;
        outputs.spare(&Vec::from_iter(
            self.linear.iter().filter_map(LinearTheory::file),
        ))?;
        let presentation = Presentation::new(context, self, &source.header)?;
        let side = self.side_of(context, &source, self.side)?;
        let other = self.cross_file.as_ref().map(open).transpose()?;
        let mut fields = vec![self.select(context, &source, &self.types)?];
        if let Some(other) = &other {
            self.side_of(context, other, Some(side))?;
            fields.push(self.select(context, other, &self.cross)?);
        } else if !self.cross.is_empty() {
            fields.push(self.select(context, &source, &self.cross)?);
            if (fields[0].selection.types().iter()).any(|index| self.cross.contains(index)) {
                context.note(
                    "the two fields share particles, whose shot noise is not in the reported one",
                );
            }
        }

        let sources = || fields.iter().map(Points::chunks).collect::<Result<_>>();
        let (precision, spectrum) = in_precision!(context, T => read_ahead(context, sources()?, |streams| {
            self.measure::<T>(context, &fields, streams, side)
        }))?;
        let (spectrum, linear) = presentation.finish(spectrum);
        for path in self.outputs.iter().filter(|_| context.writes()) {
            context.timed("write", || {
                presentation.write(path, &spectrum, linear.as_deref(), fields.len() > 1)
            })?;
        }
        let side = side * presentation.unit.factor;
        let second = fields.get(1).map(|field| &field.selection);
        Ok(MeasuredSpectrum {
            precision,
            particles: fields[0].selection.count(),
            types: fields[0].selection.types(),
            cross_particles: second.map(Selection::count),
            cross_types: second.map(Selection::types),
            scheme: self.scheme(),
            nodes: self.nodes,
            side,
            periodic: true,
            bins: spectrum.k.len(),
            k_fundamental: TAU / side,
            k_nyquist: 0.5 * self.nodes as f64 * TAU / side,
            shot_noise: spectrum.shot_noise,
            outputs: self.outputs.clone(),
            spectrum,
            linear,
        })
    }

    fn scheme(&self) -> Scheme {
        self.scheme.unwrap_or(Scheme::Tsc)
    }

    fn line_of_sight(&self) -> Option<usize> {
        let axis = self.multipoles.or(self.redshift_space.map(|_| Axis::Z));
        axis.map(|axis| axis as usize)
    }

    /// The side of the periodic cube that a file fills, which may be `known` already.
    fn side_of(&self, context: &Context, source: &Source, known: Option<f64>) -> Result<f64> {
        let (file, dimensions) = (source.space(), source.dimensions()?);
        let name = &file.name;
        ensure!(
            dimensions == 3,
            "{name} is a {dimensions}-D run, and spectra are three-dimensional; `deposit` makes its mesh"
        );
        let side = known.or(file.cell.map(|cell| cell.vectors[0][0]));
        let cube = side.map(|side| Cell::orthogonal([side; 3]));
        if let Some((own, cube)) = file.cell.zip(cube).filter(|_| self.side.is_none()) {
            ensure!(
                file.has_box(&cube),
                "the box of {name} is {:?}, not a cube of side {}; --box and --periodic wrap it into one",
                own.vectors,
                cube.vectors[0][0]
            );
        }
        let asked = Boundaries {
            cell: cube.filter(|_| known.is_some()),
            periodic: self.periodic.then_some([true; 3]),
        };
        let sample = || Selection::split(source, &[], &context.ranks)?.sample();
        let space = space::decide(context, &asked, &file, Purpose::Spectrum, sample)?;
        ensure!(
            space.periodic() == [true; 3],
            "{name} is not periodic along every axis; --periodic takes it to be"
        );
        Ok(side.unwrap_or_default())
    }

    fn select<'a>(
        &self,
        context: &Context,
        source: &'a Source,
        types: &[usize],
    ) -> Result<Points<'a>> {
        let selection = Selection::split(source, types, &context.ranks)?;
        ensure!(
            self.redshift_space.is_none() || selection.summaries().all(|of| of.has_velocities),
            "--redshift-space needs velocities, and {} has particles without",
            source.name()
        );
        let mut points = Points::new(context, selection)?;
        let factor = self
            .redshift_space
            .map(|shift| shift.factor(&source.header));
        points.shift = self.line_of_sight().zip(factor.transpose()?);
        Ok(points)
    }

    /// `fields` has one selection, or two for a cross spectrum.
    fn measure<T: Real>(
        &self,
        context: &Context,
        fields: &[Points],
        streams: &[Stream],
        side: f64,
    ) -> Result<(Precision, Spectrum)> {
        let (device, nodes) = (context.device()?, self.nodes);
        let axis = MeshAxis {
            nodes,
            side,
            origin: 0.0,
            period: Some(side),
        };
        axis.check::<T>(context)?;
        let power = PowerSpectrum::new(nodes, side)
            .scheme(self.scheme())
            .compensate(!self.no_compensation)
            .interlace(!self.no_interlacing)
            .reproducible(self.reproducible)
            .cross(fields.len() > 1)
            .divided(&context.ranks);
        let power = (self.line_of_sight().into_iter()).fold(power, PowerSpectrum::multipoles);

        let count = (fields.iter().map(|field| field.selection.own_count())).fold(0, u64::max);
        let bytes = |len| power.scratch_bytes::<T>(device, len);
        let (batches, bytes) = points::batches::<T>(
            context,
            count,
            nodes.saturating_pow(3) / context.ranks.size(),
            self.reproducible,
            bytes,
        )?;
        if bytes == u64::MAX {
            // The settings are refused, and planning says why.
            power.plan::<T>(device, batches.len)?;
        }
        device.check_memory(bytes)?;

        let mut plan = power.plan::<T>(device, batches.len)?;
        let maps = [axis.map(self.scheme().order()); 3];
        for (index, (field, stream)) in fields.iter().zip(streams).enumerate() {
            let mut add = |positions: View<[T; 3]>, weights: Option<View<T>>| {
                let particles =
                    (weights.into_iter()).fold(Particles::new(positions), Particles::weights);
                match index {
                    0 => plan.add(particles),
                    _ => plan.add_second(particles),
                }
            };
            // The ranks add their batches together, so one that has no more adds empty ones.
            let fed =
                field.feed::<T, 3>(context, batches, stream, maps, |positions, weights| {
                    context.ranks.max(&mut [1.0])?;
                    add(positions, weights)
                })?;
            let nothing = device.zeros::<[T; 4]>(0)?;
            while ranks::on_any(&context.ranks, false)? {
                add(
                    nothing.view().field(0)?,
                    field
                        .is_weighted
                        .then(|| nothing.view().field(0))
                        .transpose()?,
                )?;
            }
            ensure!(
                ranks::total(&context.ranks, fed.mass)? != 0.0,
                "the particles have no mass, and so no density contrast"
            );
        }
        let spectrum = context.timed("transform and bin", || plan.finish())?;
        if plan.fft_on_host() && device.kind() == DeviceKind::Cuda {
            context.note("cuFFT is not installed, so the Fourier transforms ran on the CPU");
        }
        Ok((Precision::of::<T>(), spectrum))
    }
}
