use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use corpuscle_io::atoms::Atoms;
use corpuscle_io::snapshot::{Header, Snapshot};
use corpuscle_io::table::Table;
use glam::DVec3;
use serde_json::{Value, json};

use crate::configuration::{AtomOptions, type_number};
use crate::context::Context;
use crate::input::{Source, TABLE_TYPE};

#[derive(Args)]
pub struct Info {
    /// A snapshot (any part, the base name or the folder), a table, XYZ or LAMMPS data
    file: PathBuf,
    #[command(flatten)]
    options: AtomOptions,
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
        if let Some(atoms) = context.on_host("read atoms", || self.options.read(&self.file))? {
            report_atoms(&mut context, &atoms);
            return context.finish();
        }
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

fn report_atoms(context: &mut Context, atoms: &Atoms) {
    let cell = atoms.cell;
    let lengths = cell.map(|cell| cell.vectors.map(|edge| DVec3::from(edge).length()));
    context.report("format", atoms.format.to_string());
    context.report("box", json!(lengths));
    context.report("box_vectors", json!(cell.map(|cell| cell.vectors)));
    context.report("box_origin", json!(cell.map(|cell| cell.origin)));
    context.report(
        "periodic",
        cell.is_some_and(|cell| cell.periodic.contains(&true)),
    );
    context.report("periodic_axes", json!(cell.map(|cell| cell.periodic)));
    context.report("frames", atoms.frames);
    context.report("step", atoms.step);
    context.report("time", atoms.time);
    context.report(
        "has_velocities",
        atoms.velocities.len() + atoms.momenta.len() > 0,
    );
    context.report("has_masses", !atoms.masses.is_empty());
    context.report("has_charges", atoms.is_charged());
    context.report("bonded_terms", atoms.bonded_terms);
    if !atoms.settings.is_empty() {
        context.report("settings", atoms.settings.join(" "));
    }
    let mut totals = vec![(0_u64, 0.0); atoms.type_names.len()];
    for (at, &of) in atoms.types.iter().enumerate() {
        let (count, mass) = &mut totals[of as usize];
        *count += 1;
        *mass += atoms.masses.get(at).unwrap_or(&1.0);
    }
    let present = (totals.into_iter().enumerate()).filter(|(_, (count, _))| *count > 0);
    let (rows, lines) = present
        .map(|(index, (count, mass))| {
            let (number, name) = (type_number(atoms, index), &atoms.type_names[index]);
            let row = json!({ "type": number, "name": name, "count": count, "mass": mass });
            (row, type_line(name, count, mass))
        })
        .unzip();
    context.report_rows("types", rows, lines);
}

fn type_line(name: &str, count: u64, mass: f64) -> String {
    format!("type {name:<21}{count} particles of total mass {mass:?}")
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
        let mut line = type_line(&self.index.to_string(), self.count, self.mass);
        if !self.fields.is_empty() {
            line += &format!("\n{:<26}{}", "  fields", self.fields.join(", "));
        }
        line
    }
}
