//! `power`: from particles in a periodic cube to their power spectrum.

mod output;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use corpuscle::PowerSpectrum;
use corpuscle::power::{Particles, Spectrum};

use self::output::Output;
use super::{Job, Scalar, note_fft_on_host};
use crate::context::Context;
use crate::input::Source;
use crate::narrowing::Narrowing;
use crate::selection::{self, Row, Selection};
use crate::stream::Batches;
use crate::values::{self, Axis, SchemeName};

#[derive(Args)]
pub struct Power {
    /// A table, or a snapshot: a file, any of its parts, their base name or their folder
    file: PathBuf,
    /// The particle type, or several with commas between them [default: all, weighted by mass]
    #[arg(long = "type", value_name = "T", value_delimiter = ',')]
    types: Vec<usize>,
    /// Nodes along each side; the spectrum has half as many bins
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..))]
    mesh: u16,
    /// The side of the periodic cube [default: the file's box]
    #[arg(long = "box", value_name = "L", value_parser = values::positive)]
    side: Option<f64>,
    /// How a particle's mass is shared among nodes
    #[arg(long, default_value = "tsc", ignore_case = true)]
    scheme: SchemeName,
    /// Do not divide out the scheme's window
    #[arg(long)]
    no_compensation: bool,
    /// Use one mesh instead of two that lie half a cell apart; faster, with more aliasing
    #[arg(long)]
    no_interlacing: bool,
    /// The cross spectrum with these types
    #[arg(long, value_name = "T", value_delimiter = ',')]
    cross: Vec<usize>,
    /// The cross spectrum with another file: all of it, or the types of --cross
    #[arg(long, value_name = "FILE")]
    cross_file: Option<PathBuf>,
    /// Add the quadrupole and the hexadecapole about this line of sight
    #[arg(long, value_name = "AXIS", ignore_case = true)]
    multipoles: Option<Axis>,
    /// Move each particle by FACTOR times its stored velocity along the line of sight (z, unless
    /// --multipoles names another), and add the multipoles
    #[arg(long, value_name = "FACTOR", value_parser = values::finite, allow_hyphen_values = true)]
    redshift_space: Option<f64>,
    /// Give the same bits on every run
    #[arg(long)]
    reproducible: bool,
    #[command(flatten)]
    output: Output,
}

impl Power {
    fn line_of_sight(&self) -> Option<usize> {
        let axis = self.multipoles.or(self.redshift_space.map(|_| Axis::Z));
        axis.map(|axis| axis as usize)
    }

    /// The side of the cube that a file fills; `known` is that of the first file.
    fn side_of(&self, path: &Path, source: &Source, known: Option<f64>) -> Result<f64> {
        let (file, header) = (path.display(), source.header());
        let dimensions = header.dimensions.unwrap_or(3);
        ensure!(
            dimensions >= 3,
            "{file} is a {dimensions}-D run, and spectra are three-dimensional; `deposit` makes its mesh"
        );
        if header.periodic == Some(false) {
            say!("note: {file} is not periodic, but its spectrum takes it to be");
        }
        let Some(own) = header.box_size else {
            return (self.side.or(known))
                .with_context(|| format!("{file} has no box size: give --box L"));
        };
        let side = self.side.or(known).unwrap_or(own[0]);
        // One file may have stored the side in f32.
        if own.iter().any(|own| (own / side - 1.0).abs() > 1e-7) {
            ensure!(
                self.side.is_some(),
                "the box of {file} is {own:?}, not a cube of side {side}; --box wraps it into one"
            );
            say!("note: the box of {file}, {own:?}, is wrapped into a cube of side {side}");
        }
        Ok(side)
    }

    fn select<'a>(
        &self,
        path: &Path,
        source: &'a Source,
        types: &[usize],
    ) -> Result<Selection<'a>> {
        let mut selection =
            Selection::new(source, types).with_context(|| path.display().to_string())?;
        selection.shift = self.line_of_sight().zip(self.redshift_space);
        Ok(selection)
    }

    /// `fields` has one selection, or two for a cross spectrum.
    fn measure<T: Scalar>(
        &self,
        context: &mut Context,
        fields: &[Selection],
        side: f64,
    ) -> Result<Spectrum> {
        let nodes = usize::from(self.mesh);
        let narrowing = Narrowing::periodic::<T>(side, nodes)?;
        let power = PowerSpectrum::new(nodes, side)
            .scheme(self.scheme.into())
            .compensate(!self.no_compensation)
            .interlace(!self.no_interlacing)
            .reproducible(self.reproducible)
            .cross(fields.len() > 1);
        let power = self
            .line_of_sight()
            .into_iter()
            .fold(power, PowerSpectrum::multipoles);

        let device = &context.device.clone();
        let count = fields.iter().map(|field| field.count).fold(0, u64::max);
        let bytes = |len: usize| {
            (power.scratch_bytes::<T>(device, len))
                .saturating_add((len * size_of::<Row<T>>()) as u64)
        };
        let longest = selection::longest_batch(nodes.pow(3), self.reproducible);
        let batches = Batches::fitting(device, count, longest, bytes);
        if bytes(batches.len) == u64::MAX {
            // The settings are refused, and planning says why.
            power.plan::<T>(device, batches.len)?;
        }
        device.check_memory(bytes(batches.len))?;
        if self.reproducible {
            selection::note_batches(batches, count);
        }

        let mut plan = context.on_host("plan", || power.plan::<T>(device, batches.len))?;
        for (index, field) in fields.iter().enumerate() {
            let place = |position: [f64; 3]| position.map(|x| narrowing.apply(x));
            let mass = field.feed::<T, 3>(context, batches, place, |positions, weights| {
                let particles = weights
                    .into_iter()
                    .fold(Particles::new(positions), Particles::weights);
                match index {
                    0 => plan.add(particles),
                    _ => plan.add_second(particles),
                }
            })?;
            ensure!(
                mass != 0.0,
                "the particles have no mass, and so no density contrast"
            );
        }
        let spectrum = context.on_host("transform and bin", || plan.finish())?;
        note_fft_on_host(device, plan.fft_on_host());
        Ok(spectrum)
    }
}

impl Job for Power {
    fn run<T: Scalar>(&self, context: &mut Context) -> Result<()> {
        self.output.check()?;
        let source = context.on_host("open", || Source::open(&self.file))?;
        let side = self.side_of(&self.file, &source, None)?;
        let other = self.cross_file.as_deref().map(Source::open).transpose()?;
        let fields = context.on_host("scan the masses", || -> Result<_> {
            let mut fields = vec![self.select(&self.file, &source, &self.types)?];
            if let Some((path, other)) = self.cross_file.as_ref().zip(other.as_ref()) {
                self.side_of(path, other, Some(side))?;
                fields.push(self.select(path, other, &self.cross)?);
            } else if !self.cross.is_empty() {
                fields.push(self.select(&self.file, &source, &self.cross)?);
            }
            Ok(fields)
        })?;
        if let ([first, second], None) = (&fields[..], &other)
            && first.types.iter().any(|index| second.types.contains(index))
        {
            say!(
                "note: the two fields share particles, whose shot noise is not in the reported one"
            );
        }
        let spectrum = self.measure::<T>(context, &fields, side)?;

        context.report("particles", fields[0].count);
        context.report("types", fields[0].types.clone());
        if let Some(second) = fields.get(1) {
            context.report("cross_particles", second.count);
            context.report("cross_types", second.types.clone());
        }
        let fundamental = std::f64::consts::TAU / side;
        context.report("scheme", self.scheme.name());
        context.report("mesh", self.mesh);
        context.report("box", side);
        context.report("bins", spectrum.k.len());
        context.report("k_fundamental", fundamental);
        context.report("k_nyquist", 0.5 * f64::from(self.mesh) * fundamental);
        context.report("shot_noise", spectrum.shot_noise);
        self.output
            .write(context, &spectrum, &source.header(), fields.len() > 1)
    }
}
