//! `bench`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::context::Context;
use crate::options::SearchOptions;

#[derive(Args)]
pub struct Bench {
    /// Run only the rows whose names start with this, such as `gravity`; a full name runs that row
    #[arg(default_value = "")]
    prefix: String,
    /// Time gravity, deposit and power in their reproducible modes
    #[arg(long)]
    reproducible: bool,
    /// Keep the files of the `run` rows in a new folder within this one
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    #[command(flatten)]
    search: SearchOptions,
}

impl Bench {
    pub fn run(self, context: &mut Context, program: &Path) -> Result<()> {
        let job = corpuscle_bench::Bench {
            prefix: self.prefix,
            reproducible: self.reproducible,
            search: self.search.into(),
            keep: self.keep,
            command: program.to_owned(),
        };
        let (mut rows, mut lines) = (Vec::new(), Vec::new());
        for (name, measured) in job.run(&context.jobs)? {
            let (ms, error) = (measured.ms, measured.error);
            let mut row = json!({ "name": name, "ms": ms, "error": error });
            let mut line = format!("{name:<26}{ms:>12.4} ms   error {error:.1e}");
            for (key, value) in measured.extras {
                row[key] = value.into();
                line += &format!("   {} {value:.8}", key.replace('_', " "));
            }
            rows.push(row);
            lines.push(line);
        }
        let precision = context.jobs.precision.unwrap_or_default();
        context.report("precision", precision.to_string());
        context.report_rows("results", rows, lines);
        Ok(())
    }
}
