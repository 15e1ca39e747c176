//! Smoothing lengths, densities and lists of nearest neighbors.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use corpuscle::convert::Converter;
use corpuscle::nearest::Found;
use corpuscle::projection::SphKernel;
use corpuscle::{Buffer, Domain, Nearest, Real};
use corpuscle_io::npy;
use corpuscle_io::snapshot::{Header, Kernel, Particles};
use rayon::prelude::*;
use serde::Serialize;

use crate::frame::Frame;
use crate::input::{Columns, Selection, Source};
use crate::outputs::{Outputs, lossy_paths};
use crate::precision::unit_for;
use crate::space::Boundaries;
use crate::statistics::{largest, quantile, sample};
use crate::{Context, Error, Input, Precision, Result, Values};

/// The number of neighbors within a smoothing length, unless another is asked for.
pub const DEFAULT_NEIGHBORS: NonZeroUsize = NonZeroUsize::new(32).unwrap();

/// Rounding may move a particle by this share of its smoothing length.
const MAX_ROUNDING: f64 = 1e-3;

/// Up to this many particles are read before the memory is checked, which takes under a second.
const MAX_READ_UNCHECKED: usize = 1 << 25;

/// Finds each particle's nearest neighbors. All the particles must fit the device at once.
#[derive(Clone, Debug, Default)]
pub struct Smooth {
    /// The particles.
    pub input: Input,
    /// The types, which are searched together; by default all.
    pub types: Vec<usize>,
    /// How many neighbors, the particle itself counted; by default 32.
    pub neighbors: Option<NonZeroUsize>,
    /// The box, in place of the file's.
    pub boundaries: Boundaries,
    /// That of the densities; by default the file's.
    pub kernel: Option<SphKernel>,
    /// Where to write the smoothing lengths, as `.npy`.
    pub output: Option<PathBuf>,
    /// Computes SPH densities too, and writes them here.
    pub densities: Option<PathBuf>,
    /// Writes the N × K distances here, the nearest first.
    pub distances: Option<PathBuf>,
    /// Writes the N × K neighbors here, as rows of these arrays.
    pub indices: Option<PathBuf>,
}

/// The result of [`Smooth`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Smoothed {
    /// That of the search.
    pub precision: Precision,
    /// How many there are.
    pub particles: usize,
    /// Their types.
    pub types: Vec<usize>,
    /// K.
    pub neighbors: usize,
    /// Whether the search wrapped round the box.
    pub periodic: bool,
    /// Of the smoothing lengths.
    pub median_length: Option<f64>,
    /// The files that were written.
    #[serde(serialize_with = "lossy_paths")]
    pub outputs: Vec<PathBuf>,
    /// Each particle's distance to its K-th nearest, which is a support radius.
    #[serde(skip)]
    pub lengths: Values,
    /// Each particle's density; empty unless they were asked for.
    #[serde(skip)]
    pub densities: Values,
}

impl Smooth {
    /// Runs the job.
    pub fn run(&self, context: &Context) -> Result<Smoothed> {
        let neighbors = self.neighbors.unwrap_or(DEFAULT_NEIGHBORS).get();
        ensure_settings!(
            self.densities.is_none() || neighbors > 1,
            "--densities needs at least 2 --neighbors, as the nearest is the particle"
        );
        let paths = [
            &self.output,
            &self.densities,
            &self.distances,
            &self.indices,
        ];
        let paths = Vec::from_iter(paths.into_iter().flatten().cloned());
        let outputs = Outputs::new(context, &self.input.path).results(&paths, &["npy"])?;
        let source = Source::open(context, &self.input)?;
        outputs.spare(&source.files())?;
        let selection = Selection::new(&source, &self.types)?;
        let count = selection.count() as usize;
        ensure!(
            count == 0 || neighbors <= count,
            "{neighbors} neighbors are more than the {count} particles: lower --neighbors"
        );
        let mut kernel = None;
        if self.densities.is_some() {
            let dimensions = source.dimensions()?;
            ensure!(
                dimensions == 3,
                "{} is a {dimensions}-D run, and --densities has three-dimensional kernels only",
                source.name()
            );
            selection.check_weights(context)?;
            kernel = Some(choose_kernel(context, self.kernel, &source.header)?);
        }
        let space = source.space_for_pairs(context, &self.boundaries)?;
        let search = Search {
            neighbors,
            space: space.domain(),
            densities: kernel,
            distances: self.distances.is_some(),
            indices: self.indices.is_some(),
        };
        let found = search.run(context, &selection)?;

        context.timed("write", || {
            let lists = [count, neighbors];
            for (path, values, shape) in [
                (&self.output, &found.lengths, &[count][..]),
                (&self.densities, &found.densities, &[count]),
                (&self.distances, &found.distances, &lists),
            ] {
                path.iter()
                    .try_for_each(|path| values.write_npy(path, shape))?;
            }
            let mut path = self.indices.iter();
            Ok::<_, Error>(path.try_for_each(|path| npy::write(path, &lists, &found.indices))?)
        })?;
        Ok(Smoothed {
            precision: found.precision,
            particles: count,
            types: selection.types(),
            neighbors,
            periodic: space.is_periodic(),
            median_length: context.timed("summarize", || found.lengths.median()),
            outputs: paths,
            lengths: found.lengths,
            densities: found.densities,
        })
    }
}

/// The kernel that was asked for, or else the file's. Says where it came from.
pub(crate) fn choose_kernel(
    context: &Context,
    asked: Option<SphKernel>,
    header: &Header,
) -> Result<SphKernel> {
    let (kernel, origin) = match (asked, header.kernel) {
        (Some(kernel), _) => (kernel, "from --kernel"),
        (None, None) => (
            SphKernel::CubicSpline,
            "as the file names none; --kernel sets another",
        ),
        (None, Some(own)) => {
            let kernel = match own {
                Kernel::CubicSpline => SphKernel::CubicSpline,
                Kernel::QuarticSpline => SphKernel::QuarticSpline,
                Kernel::QuinticSpline => SphKernel::QuinticSpline,
                Kernel::WendlandC2 => SphKernel::WendlandC2,
                Kernel::WendlandC4 => SphKernel::WendlandC4,
                Kernel::WendlandC6 => SphKernel::WendlandC6,
                _ => {
                    refuse!("the file's kernel, {own}, is not supported: choose one with --kernel")
                }
            };
            (kernel, "that of the file or its code")
        }
    };
    context.info(format!("kernel: {kernel:?}, {origin}"));
    Ok(kernel)
}

/// What to find besides the smoothing lengths, and in what space.
pub(crate) struct Search {
    pub neighbors: usize,
    pub space: Domain,
    /// The kernel of the densities, if they are wanted.
    pub densities: Option<SphKernel>,
    pub distances: bool,
    pub indices: bool,
}

/// In the file's units. What was not asked for is empty.
pub(crate) struct Neighborhoods {
    precision: Precision,
    pub lengths: Values,
    densities: Values,
    distances: Values,
    indices: Vec<u32>,
}

impl Search {
    pub fn run(&self, context: &Context, selection: &Selection) -> Result<Neighborhoods> {
        let count = selection.count() as usize;
        // Checking waits for the device, so a short file is read first, while that opens.
        if count > MAX_READ_UNCHECKED || context.has_device() {
            in_precision!(context, T => self.check_memory::<T>(context, count))?;
        }
        let columns = Columns {
            masses: self.densities.is_some(),
            ..Columns::default()
        };
        let particles = selection.read(context, columns)?;
        in_precision!(context, T => self.search::<T>(context, &particles))
    }

    /// Those of the densities, the distances and the indices.
    fn lens(&self, count: usize) -> [usize; 3] {
        let lists = count.saturating_mul(self.neighbors);
        [
            (self.densities.is_some(), count),
            (self.distances, lists),
            (self.indices, lists),
        ]
        .map(|(is_wanted, len)| if is_wanted { len } else { 0 })
    }

    fn check_memory<T: Real>(&self, context: &Context, count: usize) -> Result<()> {
        let [densities, distances, indices] = self.lens(count).map(|len| len as f64);
        let reals = 4.0 * count as f64 + 2.0 * densities + distances;
        let arrays = reals * size_of::<T>() as f64 + 4.0 * indices;
        let as_read = 24.0 * count as f64 + 8.0 * densities;
        let nearest = Nearest::new(self.neighbors).domain(self.space);
        let scratch = nearest.scratch_bytes::<T>(context.device()?, count);
        if scratch == u64::MAX {
            // The settings are refused, and planning says why.
            nearest.plan::<T>(context.device()?, count)?;
        }
        context.check_memory(
            scratch.saturating_add(arrays as u64),
            (arrays + as_read) as u64,
        )
    }

    fn search<T: Real>(&self, context: &Context, particles: &Particles) -> Result<Neighborhoods> {
        let (positions, count) = (&particles.positions, particles.len());
        let mut frame = Frame::exact_or_centered::<T>(self.space, positions);
        let reaches = sample(positions).map(|at| frame.to_local(at).abs().max_element());
        frame.unit = unit_for(quantile(reaches, 0.75));
        let mass_unit = unit_for(largest(&particles.masses));

        self.check_memory::<T>(context, count)?;
        let device = context.device()?;
        let (mut local, mut masses) = (device.zeros(count)?, device.zeros(particles.masses.len())?);
        let loss = frame.upload::<T>(context, positions, local.view_mut())?;
        Converter::new(device)?.values(mass_unit, &particles.masses, masses.view_mut())?;
        let nearest = Nearest::new(self.neighbors).domain(frame.domain());
        let mut plan =
            (nearest.kernel(self.densities.unwrap_or_default())).plan::<T>(device, count)?;
        let lens = self.lens(count);
        let (mut lengths, mut densities) = (device.zeros(count)?, device.zeros(lens[0])?);
        let (mut distances, mut indices) = (device.zeros(lens[1])?, device.zeros(lens[2])?);
        let mut found = Found::new().smoothing_lengths(lengths.view_mut());
        if self.densities.is_some() {
            found = found.densities(masses.view(), densities.view_mut());
        }
        if self.distances {
            found = found.distances(distances.view_mut());
        }
        if self.indices {
            found = found.indices(indices.view_mut());
        }
        let precision = Precision::of::<T>();
        match (plan.run(local.view(), found)).and_then(|()| device.wait()) {
            // With automatic precision, f64 has a try first.
            Err(corpuscle::Error::Overflow { index, .. })
                if self.densities.is_some()
                    && context.precision.unwrap_or(Precision::F64) == precision =>
            {
                refuse!(
                    "the density of particle {index} is infinite, as it and all its neighbors coincide"
                );
            }
            result => result?,
        }

        let download = |all: &Buffer<T>| context.timed("download", || all.to_vec());
        let (lengths, distances) = (download(&lengths)?, download(&distances)?);
        context.require_accuracy::<T>(|| {
            let is_blurred = |index: usize| {
                // Where all distances are written, the shortest counts.
                let length = distances
                    .get(index * self.neighbors + 1)
                    .unwrap_or(&lengths[index]);
                let allowed = MAX_ROUNDING * length.to_f64() * frame.unit;
                loss.rounding > allowed && frame.rounding::<T>(positions[index]) > allowed
            };
            let rows = (0..count).into_par_iter().with_min_len(1 << 14);
            let is_blurred = self.neighbors > 1 && rows.any(is_blurred);
            Ok(is_blurred.then_some("blurs the distances between neighbors"))
        })?;
        let density_unit = mass_unit / frame.unit.powi(3);
        Ok(Neighborhoods {
            precision,
            lengths: Values::scaled(lengths, frame.unit, precision)?,
            densities: Values::scaled(download(&densities)?, density_unit, precision)?,
            distances: Values::scaled(distances, frame.unit, precision)?,
            indices: context.timed("download", || indices.to_vec())?,
        })
    }
}
