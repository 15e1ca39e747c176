//! A run's settings, as its checkpoint keeps them.

use std::num::NonZeroU64;

use corpuscle_io::atoms::{Atoms, RunSettings};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::force_field::{ForceField, Form};
use super::{ForceFieldSettings, Pressure, Units};
use crate::{Error, Precision, Result};

/// Readers of XYZ limit the length of a line.
const MAX_BYTES_IN_XYZ: usize = 100_000;

/// What a frame of XYZ says in place of a force field, if it lacks the atoms' bonds or charges.
pub const INCOMPLETE_FRAME: &str = r#"{"lacks":"bonds or charges"}"#;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Bath {
    pub temperature: f64,
    pub friction: f64,
}

/// The steps between outputs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Schedule {
    pub trajectory_every: Option<NonZeroU64>,
    pub sample_every: Option<NonZeroU64>,
    pub checkpoint_every: Option<NonZeroU64>,
}

/// All that decides a run's course, besides its atoms.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunRecord {
    /// `None` until it is chosen.
    pub precision: Option<Precision>,
    /// Likewise.
    pub dt: Option<f64>,
    pub force_field: ForceField,
    pub planar: bool,
    /// That of the first velocities.
    pub temperature: Option<f64>,
    pub langevin: Option<Bath>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rescaling: Option<Bath>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pressure: Option<Pressure>,
    pub seed: u64,
    /// The seed mixed with the initial state, so that the stages of a run differ in their noise.
    pub noise_key: u64,
    /// The fingerprint of the initial state.
    pub start: Option<u64>,
    pub schedule: Schedule,
}

/// What a frame of XYZ keeps of the record.
#[derive(Serialize, Deserialize)]
struct InFrame {
    force_field: ForceField,
}

impl RunRecord {
    pub fn of(checkpoint: &Atoms) -> Result<Option<Self>> {
        let parse = |settings: &RunSettings| match settings {
            RunSettings::Json(text) => from_json(text),
            RunSettings::Options(words) => from_version_1(words, checkpoint).ok_or_else(|| {
                Error::Input(format!("the checkpoint's options are unknown: {words:?}"))
            }),
        };
        checkpoint.settings.as_ref().map(parse).transpose()
    }

    pub fn bath(&self) -> Option<Bath> {
        self.langevin.or(self.rescaling)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// A force field that the user has not typed, or whose units the velocities are in, travels
    /// with every frame.
    pub fn for_frames(&self, has_bonds_or_charges: bool) -> Option<RunSettings> {
        if has_bonds_or_charges {
            return Some(RunSettings::Json(INCOMPLETE_FRAME.into()));
        }
        let force_field = self.force_field.clone();
        if !force_field.is_from_file && force_field.units == Units::Lj {
            return None;
        }
        let text = force_field
            .tables
            .is_empty()
            .then(|| serde_json::to_string(&InFrame { force_field }).ok())
            .flatten();
        // An empty object makes the next run ask for the force field.
        Some(RunSettings::Json(
            text.filter(|text| text.len() <= MAX_BYTES_IN_XYZ)
                .unwrap_or("{}".into()),
        ))
    }
}

/// That of the run which wrote a checkpoint or a frame.
pub fn force_field_of(atoms: &Atoms) -> Result<Option<ForceField>> {
    match &atoms.settings {
        Some(RunSettings::Json(text)) => Ok(Some(from_json::<InFrame>(text)?.force_field)),
        _ => Ok(RunRecord::of(atoms)?.map(|record| record.force_field)),
    }
}

fn from_json<V: DeserializeOwned>(text: &str) -> Result<V> {
    serde_json::from_str(text).map_err(|cause| {
        Error::Input(format!(
            "the settings of the run that wrote it are incomplete ({cause}): give its force field"
        ))
    })
}

/// Version 1 kept the options of the command, with their defaults spelled out.
fn from_version_1(words: &[String], atoms: &Atoms) -> Option<RunRecord> {
    let all = |name: &str| {
        let prefix = format!("--{name}=");
        Vec::from_iter(words.iter().filter_map(|word| word.strip_prefix(&prefix)))
    };
    let text = |name| all(name).last().map(|value| value.trim().to_lowercase());
    let number = |name| text(name)?.parse::<f64>().ok();
    let has = |name: &str| words.contains(&format!("--{name}"));
    fn named<V: DeserializeOwned>(name: String) -> Option<V> {
        serde_json::from_value(name.into()).ok()
    }

    let mut base = match text("buckingham") {
        Some(list) => {
            let values = list.split(',').map(|value| value.trim().parse().ok());
            ForceField::plain(Form::Buckingham, Some(values.collect::<Option<_>>()?))
        }
        None => ForceField::plain(
            Form::LennardJones,
            Some(vec![number("epsilon")?, number("sigma")?]),
        ),
    };
    base.is_from_file = has("file-coefficients");
    let pairs = all("file-pair").into_iter().chain(all("pair"));
    let asked = ForceFieldSettings {
        cutoff: number("cutoff"),
        pairs: pairs.map(|pair| pair.parse().ok()).collect::<Option<_>>()?,
        mixing: Some(named(text("mixing")?)?),
        truncation: Some(named(text("truncation")?)?),
        tail_corrections: has("tail-corrections"),
        ..ForceFieldSettings::default()
    };
    let seed = text("seed")?.parse().ok()?;
    Some(RunRecord {
        precision: Some(named(text("precision")?)?),
        dt: Some(number("dt")?),
        force_field: ForceField::new(&asked, Some(base), atoms).ok()?,
        planar: has("planar"),
        temperature: number("temperature"),
        langevin: number("langevin").map(|temperature| Bath {
            temperature,
            friction: number("friction").unwrap_or(1.0),
        }),
        rescaling: None,
        pressure: None,
        seed,
        noise_key: seed,
        start: None,
        schedule: Schedule::default(),
    })
}
