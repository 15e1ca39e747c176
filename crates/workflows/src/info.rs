//! A summary of a file.

use corpuscle_io::atoms::{Atoms, RunSettings};
use corpuscle_io::snapshot::{Header, Snapshot};
use glam::DVec3;
use serde_json::{Map, Value, json};

use crate::input::{Contents, Source, type_number};
use crate::{Context, Input, Result};

/// What a file holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// What it says as a whole, such as `format` and `box`. The entries depend on the format, and
    /// are null where the file is silent. For typed values, read it with `corpuscle_io`.
    pub entries: Map<String, Value>,
    /// The types that have particles.
    pub types: Vec<TypeInfo>,
}

/// What a file holds of one type of particle.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct TypeInfo {
    /// The number that selects it.
    #[serde(rename = "type")]
    pub number: usize,
    /// The species or label of atoms.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// How many particles it has.
    pub count: u64,
    /// Their total mass. Atoms without masses count as 1 each.
    pub mass: Option<f64>,
    /// Whether they have smoothing lengths; `None` for atoms.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub smoothing_lengths: Option<bool>,
    /// Their datasets; `None` for atoms.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<Vec<String>>,
}

/// Summarizes a snapshot, a table or a file of atoms.
pub fn summarize(context: &Context, input: &Input) -> Result<Summary> {
    let source = Source::open(context, input)?;
    let (entries, types) = match &source.contents {
        Contents::Atoms(atoms) => (describe_atoms(atoms), types_of_atoms(atoms)),
        Contents::Table(table) => {
            let only = source.types().into_iter().filter(|of| of.count > 0);
            let types = only.map(|of| TypeInfo {
                number: of.index,
                name: None,
                count: of.count,
                mass: table.has_masses.then(|| table.masses.iter().sum()),
                smoothing_lengths: Some(false),
                fields: Some(Vec::new()),
            });
            (
                describe_header("table".into(), &source.header),
                types.collect(),
            )
        }
        Contents::Snapshot(snapshot) => {
            let mut entries = describe_header(source.header.format.to_string(), &source.header);
            if let Some(checkpoint) = snapshot.checkpoint()? {
                entries["checkpoint_step"] = checkpoint.step.into();
            }
            (
                entries,
                context.timed("sum the masses", || types_of_snapshot(snapshot))?,
            )
        }
    };
    let entries = entries.as_object().cloned().unwrap_or_default();
    Ok(Summary { entries, types })
}

fn describe_atoms(atoms: &Atoms) -> Value {
    let cell = atoms.cell;
    let mut entries = json!({
        "format": atoms.format.to_string(),
        "box": cell.map(|cell| cell.vectors.map(|edge| DVec3::from(edge).length())),
        "box_vectors": cell.map(|cell| cell.vectors),
        "box_origin": cell.map(|cell| cell.origin),
        "periodic": cell.is_some_and(|cell| cell.periodic.contains(&true)),
        "periodic_axes": cell.map(|cell| cell.periodic),
        "frames": atoms.frames,
        "step": atoms.step,
        "time": atoms.time,
        "units": atoms.units,
        "has_velocities": atoms.velocities.len() + atoms.momenta.len() > 0,
        "has_masses": !atoms.masses.is_empty(),
        "has_charges": atoms.is_charged(),
        "bonded_terms": atoms.bonded_terms(),
    });
    match &atoms.settings {
        Some(RunSettings::Json(text)) => entries["settings"] = text.as_str().into(),
        Some(RunSettings::Options(words)) => entries["settings"] = words.join(" ").into(),
        None => {}
    }
    entries
}

fn types_of_atoms(atoms: &Atoms) -> Vec<TypeInfo> {
    let mut types =
        Vec::from_iter(
            atoms
                .type_names
                .iter()
                .enumerate()
                .map(|(index, name)| TypeInfo {
                    number: type_number(atoms, index),
                    name: Some(name.clone()),
                    ..TypeInfo::default()
                }),
        );
    for (at, &of) in atoms.types.iter().enumerate() {
        let of = &mut types[of as usize];
        of.count += 1;
        *of.mass.get_or_insert(0.0) += atoms.masses.get(at).unwrap_or(&1.0);
    }
    types.retain(|of| of.count > 0);
    types
}

fn describe_header(format: String, header: &Header) -> Value {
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
    json!({
        "format": format,
        "box": header.box_size,
        "periodic": header.periodic,
        "walls": Some(header.walls).filter(|walls| walls.contains(&true)),
        "dimensions": header.dimensions,
        "time": header.time,
        "cosmology": cosmology,
        "units": units,
        "gravity_constant": header.gravity_constant.or(from_units),
        "kernel": header.kernel.map(|kernel| kernel.to_string()),
    })
}

fn types_of_snapshot(snapshot: &Snapshot) -> Result<Vec<TypeInfo>> {
    let describe = |of: &corpuscle_io::snapshot::ParticleType| {
        Ok(TypeInfo {
            number: of.index,
            name: None,
            count: of.count,
            mass: of
                .has_masses
                .then(|| snapshot.total_mass(of.index))
                .transpose()?,
            smoothing_lengths: Some(of.has_smoothing_lengths),
            fields: Some(snapshot.field_names(of.index)),
        })
    };
    snapshot.types().iter().map(describe).collect()
}
