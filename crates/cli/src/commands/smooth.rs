//! `smooth`: smoothing lengths, densities and lists of nearest neighbors.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use corpuscle_io::{check_writable, npy};

use super::{Job, Scalar};
use crate::bodies::quantile;
use crate::context::Context;
use crate::input::Source;
use crate::selection::Selection;
use crate::smoothing::{DEFAULT_NEIGHBORS, Smoothing};
use crate::sph_kernel::{self, KernelName};
use crate::stream::CHUNK;
use crate::values::{self, usage_error};
use crate::wrapping::Wrapping;

const NPY: &[&str] = &["npy"];

#[derive(Args)]
pub struct Smooth {
    /// A snapshot (any part, the base name or the folder), or a table of `m x y z`
    file: PathBuf,
    /// The particle types, which are searched together [default: all]
    #[arg(long = "type", value_name = "T", value_delimiter = ',')]
    types: Vec<usize>,
    /// How many neighbors, the particle itself counted
    #[arg(long, value_name = "K", default_value_t = DEFAULT_NEIGHBORS)]
    neighbors: NonZeroUsize,
    /// Each particle's distance to its K-th nearest
    #[arg(short, long, value_name = "F.npy", value_parser = values::file_of_type(NPY))]
    output: PathBuf,
    /// Each particle's SPH density, with that distance as the support radius
    #[arg(long, value_name = "F.npy", value_parser = values::file_of_type(NPY))]
    densities: Option<PathBuf>,
    /// N × K distances, the nearest first
    #[arg(long, value_name = "F.npy", value_parser = values::file_of_type(NPY))]
    distances: Option<PathBuf>,
    /// N × K neighbors in that order, as rows of these arrays
    #[arg(long, value_name = "F.npy", value_parser = values::file_of_type(NPY))]
    indices: Option<PathBuf>,
    /// The kernel of the densities [default: the file's own]
    #[arg(long, ignore_case = true, requires = "densities")]
    kernel: Option<KernelName>,
    #[command(flatten)]
    wrapping: Wrapping,
}

impl Smooth {
    fn outputs(&self) -> Vec<PathBuf> {
        let others = [&self.densities, &self.distances, &self.indices];
        let others = others.into_iter().flatten();
        [&self.output].into_iter().chain(others).cloned().collect()
    }

    fn check(&self) -> Result<()> {
        let outputs = self.outputs();
        if (1..outputs.len()).any(|at| outputs[..at].contains(&outputs[at])) {
            return Err(usage_error("each output needs a file of its own"));
        }
        if self.densities.is_some() && self.neighbors.get() == 1 {
            return Err(usage_error(
                "--densities needs at least 2 --neighbors, as the nearest is the particle",
            ));
        }
        Ok(outputs.iter().try_for_each(check_writable)?)
    }
}

impl Job for Smooth {
    fn run<T: Scalar>(&self, context: &mut Context) -> Result<()> {
        self.check()?;
        let source = context.on_host("open", || Source::open(&self.file))?;
        let (header, selection) = (source.header(), Selection::new(&source, &self.types)?);
        let (count, neighbors) = (selection.count as usize, self.neighbors.get());
        ensure!(
            count == 0 || neighbors <= count,
            "{neighbors} neighbors are more than the {count} particles: lower --neighbors"
        );
        let periodic_box = self.wrapping.periodic_box(&header)?;
        let mut smoothing = Smoothing::new(neighbors, periodic_box, &header);
        (smoothing.distances, smoothing.indices) =
            (self.distances.is_some(), self.indices.is_some());
        if self.densities.is_some() {
            let dimensions = header.dimensions.unwrap_or(3);
            ensure!(
                dimensions >= 3,
                "{} is a {dimensions}-D run, and --densities has three-dimensional kernels only",
                self.file.display()
            );
            smoothing.densities = Some(sph_kernel::settle(self.kernel, &header)?);
        }

        let found = smoothing.run::<T>(context, count, &mut selection.chunks(CHUNK)?)?;
        context.report("particles", count);
        context.report("types", selection.types.clone());
        context.report("neighbors", neighbors);
        context.report("periodic", periodic_box.is_some());
        let median = (count > 0).then(|| quantile(found.lengths.wide(), 0.5));
        context.report("median_length", median);

        // All that can be refused is, before the first file is written.
        let lengths = found.lengths.narrow("smoothing length")?;
        let densities = found.densities.narrow("density")?;
        let distances = found.distances.narrow("distance")?;
        context.on_host("write", || {
            let lists = [count, neighbors];
            npy::write(&self.output, &[count], &lengths)?;
            (self.densities.iter()).try_for_each(|path| npy::write(path, &[count], &densities))?;
            (self.distances.iter()).try_for_each(|path| npy::write(path, &lists, &distances))?;
            (self.indices.iter()).try_for_each(|path| npy::write(path, &lists, &found.indices))
        })?;
        context.report_outputs(&self.outputs());
        Ok(())
    }
}
