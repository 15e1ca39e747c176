//! `smooth`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use corpuscle::projection::SphKernel;
use corpuscle_workflows::smooth::{self, DEFAULT_NEIGHBORS};

use crate::context::Context;
use crate::options::{BoxOptions, InputOptions};
use crate::values;

#[derive(Args)]
pub struct Smooth {
    #[command(flatten)]
    input: InputOptions,
    /// The particle types, which are searched together [default: all]
    #[arg(long = "type", value_name = "T", value_delimiter = ',')]
    types: Vec<usize>,
    /// How many neighbors, the particle itself counted
    #[arg(long, value_name = "K", default_value_t = DEFAULT_NEIGHBORS)]
    neighbors: NonZeroUsize,
    /// Each particle's distance to its K-th nearest
    #[arg(short, long, value_name = "F.npy")]
    output: PathBuf,
    /// Each particle's SPH density, with that distance as the support radius
    #[arg(long, value_name = "F.npy")]
    densities: Option<PathBuf>,
    /// N × K distances, the nearest first
    #[arg(long, value_name = "F.npy")]
    distances: Option<PathBuf>,
    /// N × K neighbors in that order, as rows of these arrays
    #[arg(long, value_name = "F.npy")]
    indices: Option<PathBuf>,
    /// The kernel of the densities [default: the file's own]
    #[arg(long, ignore_case = true, requires = "densities", value_parser = values::kernel())]
    kernel: Option<SphKernel>,
    #[command(flatten)]
    space: BoxOptions,
}

impl Smooth {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let job = smooth::Smooth {
            input: self.input.into(),
            types: self.types,
            neighbors: Some(self.neighbors),
            boundaries: self.space.into(),
            kernel: self.kernel,
            output: Some(self.output),
            densities: self.densities,
            distances: self.distances,
            indices: self.indices,
        };
        context.report_all(job.run(&context.jobs)?)
    }
}
