use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use corpuscle_io::snapshot::{Header, Snapshot};
use corpuscle_io::table::Table;
use serde_json::{Value, json};

use crate::context::Context;
use crate::input::{Source, TABLE_TYPE};

#[derive(Args)]
pub struct Info {
    /// A snapshot (any part, the base name or the folder) or a table
    file: PathBuf,
}

/// What the file holds of one particle type.
struct Row {
    index: usize,
    count: u64,
    mass: f64,
    has_smoothing_lengths: bool,
    fields: Vec<String>,
}

impl Info {
    pub fn execute(&self, mut context: Context) -> Result<()> {
        let source = context.on_host("open", || Source::open(&self.file))?;
        let rows = match &source {
            Source::Table(table) => {
                context.report("format", "table");
                report_header(&mut context, &Header::default());
                rows_of_table(table)
            }
            Source::Snapshot(snapshot) => {
                context.report("format", snapshot.header().format.to_string());
                report_header(&mut context, snapshot.header());
                if let Some(checkpoint) = snapshot.checkpoint()? {
                    context.report("checkpoint_step", checkpoint.step);
                }
                context.on_host("sum the masses", || rows_of_snapshot(snapshot))?
            }
        };
        let (values, lines) = rows
            .iter()
            .map(|row| (row.to_json(), row.to_line()))
            .unzip();
        context.report_rows("types", values, lines);
        context.finish()
    }
}

fn report_header(context: &mut Context, header: &Header) {
    let cosmology = header.cosmology.map(|cosmology| {
        json!({
            "scale_factor": cosmology.scale_factor,
            "redshift": cosmology.redshift,
            "hubble_parameter": cosmology.hubble_parameter,
            "omega_matter": cosmology.omega_matter,
            "omega_lambda": cosmology.omega_lambda,
        })
    });
    let units = header.units.map(|units| {
        json!({
            "length_cm": units.length_cm,
            "mass_g": units.mass_g,
            "velocity_cm_per_s": units.velocity_cm_per_s,
        })
    });
    let from_units = header.units.map(|units| units.gravity_constant());
    context.report("box", header.box_size.map(Vec::from));
    context.report("periodic", header.periodic);
    context.report("dimensions", header.dimensions);
    context.report("time", header.time);
    context.report("cosmology", cosmology);
    context.report("units", units);
    context.report("gravity_constant", header.gravity_constant.or(from_units));
    context.report("kernel", header.kernel.map(|kernel| kernel.to_string()));
}

fn rows_of_table(table: &Table) -> Vec<Row> {
    Vec::from_iter((!table.is_empty()).then(|| Row {
        index: TABLE_TYPE,
        count: table.len() as u64,
        mass: table.masses.iter().sum(),
        has_smoothing_lengths: false,
        fields: Vec::new(),
    }))
}

fn rows_of_snapshot(snapshot: &Snapshot) -> Result<Vec<Row>> {
    let rows = snapshot.types().iter().map(|of| {
        Ok(Row {
            index: of.index,
            count: of.count,
            mass: snapshot.total_mass(of.index)?,
            has_smoothing_lengths: of.has_smoothing_lengths,
            fields: snapshot.field_names(of.index),
        })
    });
    rows.collect()
}

impl Row {
    fn to_json(&self) -> Value {
        json!({
            "type": self.index,
            "count": self.count,
            "mass": self.mass,
            "smoothing_lengths": self.has_smoothing_lengths,
            "fields": self.fields,
        })
    }

    fn to_line(&self) -> String {
        let Self {
            index, count, mass, ..
        } = self;
        let mut line = format!("type {index:<21}{count} particles of total mass {mass:?}");
        if !self.fields.is_empty() {
            line += &format!("\n{:<26}{}", "  fields", self.fields.join(", "));
        }
        line
    }
}
