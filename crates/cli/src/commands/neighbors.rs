//! `neighbors`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use corpuscle_workflows::neighbors;

use crate::context::Context;
use crate::options::{BoxOptions, InputOptions, SearchOptions};
use crate::values;

#[derive(Args)]
#[command(mut_arg("skin", |skin| skin.hide(true)))]
pub struct Neighbors {
    #[command(flatten)]
    input: InputOptions,
    /// Pairs are closer than this
    #[arg(long, value_name = "R", value_parser = values::positive, allow_hyphen_values = true)]
    cutoff: f64,
    /// Keep only these types, by name or number [default: all]
    #[arg(long = "type", value_name = "T", value_delimiter = ',')]
    types: Vec<String>,
    /// The list, as .npy or .csv: indices i and j from 0, the distance, and the box vectors to add to j
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// List each pair at both of its ends
    #[arg(long)]
    full: bool,
    /// Report the fewest and the most neighbors, and how full the cells are
    #[arg(long)]
    statistics: bool,
    #[command(flatten)]
    space: BoxOptions,
    #[command(flatten)]
    search: SearchOptions,
}

impl Neighbors {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let job = neighbors::Neighbors {
            input: self.input.into(),
            cutoff: self.cutoff,
            types: self.types,
            boundaries: self.space.into(),
            output: self.output,
            full: self.full,
            statistics: self.statistics,
            search: self.search.into(),
        };
        context.report_all(job.run(&context.jobs)?)
    }
}
