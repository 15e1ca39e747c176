//! `groups`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use corpuscle_workflows::groups::{self, DEFAULT_MIN_MEMBERS};

use crate::context::Context;
use crate::options::{BoxOptions, InputOptions};
use crate::values;

#[derive(Args)]
pub struct Groups {
    #[command(flatten)]
    input: InputOptions,
    /// The particle types, which are linked together [default: 1, or all if there is none]
    #[arg(long = "type", value_name = "T", value_delimiter = ',')]
    types: Vec<usize>,
    /// The linking length in mean spacings [default: 0.2]
    #[arg(long, value_name = "B", value_parser = values::positive, allow_hyphen_values = true)]
    linking_length: Option<f64>,
    /// The linking length in the file's units, instead of --linking-length
    #[arg(long, value_name = "D", value_parser = values::positive, allow_hyphen_values = true)]
    linking_distance: Option<f64>,
    /// The members of the smallest group
    #[arg(long, value_name = "M", default_value_t = DEFAULT_MIN_MEMBERS, value_parser = values::count)]
    min_members: usize,
    /// Take M200 at 200 times the mean density, instead of the critical one
    #[arg(long)]
    mean_density: bool,
    /// Each particle's group, from 0 by falling size, or −1
    #[arg(long, value_name = "F.npy")]
    labels: Option<PathBuf>,
    /// The catalog, as .csv or .hdf5; may be repeated
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    #[command(flatten)]
    space: BoxOptions,
}

impl Groups {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let job = groups::Groups {
            input: self.input.into(),
            types: self.types,
            linking_length: self.linking_length,
            linking_distance: self.linking_distance,
            min_members: Some(self.min_members),
            mean_density: self.mean_density,
            boundaries: self.space.into(),
            labels: self.labels,
            outputs: self.output,
        };
        context.report_all(job.run(&context.jobs)?)
    }
}
