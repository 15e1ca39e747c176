//! `info`.

use anyhow::Result;
use clap::Args;
use corpuscle_workflows::info::{TypeInfo, summarize};

use crate::context::Context;
use crate::options::InputOptions;

#[derive(Args)]
pub struct Info {
    #[command(flatten)]
    input: InputOptions,
}

impl Info {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let summary = summarize(&context.jobs, &self.input.into())?;
        context.report_all(summary.entries)?;
        let rows = summary.types.iter().map(serde_json::to_value);
        let lines = summary.types.iter().map(line).collect();
        context.report_rows("types", rows.collect::<Result<_, _>>()?, lines);
        Ok(())
    }
}

fn line(of: &TypeInfo) -> String {
    let name = of.name.clone().unwrap_or(of.number.to_string());
    let mass = (of.mass).map_or("without masses".into(), |mass| {
        format!("of total mass {mass:?}")
    });
    let mut line = format!("type {name:<21}{} particles {mass}", of.count);
    if let Some(fields) = of.fields.as_ref().filter(|fields| !fields.is_empty()) {
        line += &format!("\n{:<26}{}", "  fields", fields.join(", "));
    }
    line
}
