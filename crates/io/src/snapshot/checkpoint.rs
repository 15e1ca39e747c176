//! What a snapshot needs besides to continue its run bit for bit.

use hdf5::File;

use super::{Format, Snapshot};
use crate::hdf::attributes::{Attributes, write_list, write_scalar, write_text};
use crate::{Error, Result, hdf};

const GROUP: &str = "Checkpoint";
const FORMAT_VERSION: u32 = 2;

/// The state of an N-body run beyond the masses, velocities and IDs of its snapshot.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Checkpoint {
    /// The steps taken.
    pub step: u64,
    /// The length of a step.
    pub time_step: f64,
    /// The time at step 0.
    pub start_time: f64,
    /// G in the snapshot's units.
    pub gravity_constant: f64,
    /// The softening length of each type that has particles, in ascending order of type.
    pub softening: Vec<f64>,
    /// Whether the run computes in `f32`.
    pub single_precision: bool,
    /// Whether the run sums its forces in a fixed order.
    pub reproducible: bool,
    /// The tolerance of the run's tree; `None` if it sums directly.
    pub tree_tolerance: Option<f64>,
    /// The mass that the run counts as 1.
    pub mass_unit: f64,
    /// The point that the run counts positions from.
    pub origin: [f64; 3],
    /// Every particle's position relative to `origin`, in ascending order of type. The snapshot's
    /// own coordinates have been rounded by adding the two.
    pub offsets: Vec<[f64; 3]>,
    /// What rounding has left out of each particle's offset and velocity. Empty for none.
    pub residuals: Vec<[[f64; 3]; 2]>,
    /// A number that tells the run from others.
    pub run: Option<u64>,
    /// The steps between the run's snapshots.
    pub snapshot_every: Option<u64>,
    /// The steps between its checkpoints.
    pub checkpoint_every: Option<u64>,
    /// How the bodies are grouped, as in [`Table::populations`](crate::table::Table::populations).
    pub populations: Vec<String>,
}

impl Checkpoint {
    pub(super) fn check_lengths(&self, types: usize, particles: u64) -> Result<(), String> {
        let (lengths, offsets) = (self.softening.len(), self.offsets.len());
        if ![0, offsets].contains(&self.residuals.len()) {
            return Err("the checkpoint has residuals for only some of its particles".into());
        }
        if lengths == types && offsets as u64 == particles {
            return Ok(());
        }
        Err(format!(
            "the checkpoint has {lengths} softening lengths and {offsets} offsets, for {types} \
             types and {particles} particles"
        ))
    }

    pub(super) fn write(&self, file: &File) -> hdf5::Result<()> {
        let group = hdf::create_group(file, GROUP)?;
        write_scalar(&group, "Version", FORMAT_VERSION)?;
        write_scalar(&group, "Step", self.step)?;
        write_scalar(&group, "TimeStep", self.time_step)?;
        write_scalar(&group, "StartTime", self.start_time)?;
        write_scalar(&group, "GravityConstant", self.gravity_constant)?;
        write_list(&group, "Softening", &self.softening)?;
        write_scalar(&group, "SinglePrecision", i32::from(self.single_precision))?;
        write_scalar(&group, "Reproducible", i32::from(self.reproducible))?;
        match self.tree_tolerance {
            None => write_text(&group, "Method", "direct")?,
            Some(tolerance) => {
                write_text(&group, "Method", "tree")?;
                write_scalar(&group, "Tolerance", tolerance)?;
            }
        }
        write_scalar(&group, "MassUnit", self.mass_unit)?;
        write_list(&group, "Origin", &self.origin)?;
        for (name, value) in [
            ("Run", self.run),
            ("SnapshotEvery", self.snapshot_every),
            ("CheckpointEvery", self.checkpoint_every),
        ] {
            value.map_or(Ok(()), |value| write_scalar(&group, name, value))?;
        }
        if !self.populations.is_empty() {
            write_text(&group, "Populations", &self.populations.join("\n"))?;
        }
        if !self.residuals.is_empty() {
            let values = self.residuals.as_flattened().as_flattened();
            hdf::write_dataset(&group, "Residuals", &[self.residuals.len(), 6], values)?;
        }
        let shape = [self.offsets.len(), 3];
        hdf::write_dataset(&group, "Offsets", &shape, self.offsets.as_flattened()).map(drop)
    }
}

pub fn read(snapshot: &Snapshot) -> Result<Option<Checkpoint>> {
    if snapshot.header.format != Format::GadgetHdf5 {
        return Ok(None);
    }
    let attempt = || {
        let file = hdf::open(snapshot.path())?;
        (file.link_exists(GROUP).then(|| read_group(&file, snapshot))).transpose()
    };
    attempt().map_err(|error| Error::snapshot(snapshot.path(), format!("{GROUP}: {error}")))
}

fn read_group(file: &File, snapshot: &Snapshot) -> hdf5::Result<Checkpoint> {
    let group = file.group(GROUP)?;
    let attributes = Attributes::of(&group);
    let lacking = |name: &str| format!("{name} is missing or damaged");
    let number = |name| attributes.number(name).ok_or_else(|| lacking(name));
    let version = number("Version")?;
    if !(1.0..=f64::from(FORMAT_VERSION)).contains(&version) {
        return Err(
            format!("this has format version {version}; a newer Corpuscle reads it").into(),
        );
    }
    let particles = (snapshot.types.iter()).fold(0, |sum, of| of.count.saturating_add(sum));
    let rows = |name: &str, width: usize| {
        (group.dataset(name).ok())
            .filter(|dataset| dataset.shape() == [particles as usize, width])
            .and_then(|dataset| dataset.read_raw::<f64>().ok())
            .filter(|values| values.iter().all(|value| value.is_finite()))
            .ok_or_else(|| lacking(name))
    };
    let whole_number = |name| group.attr(name).and_then(|value| value.read_scalar()).ok();
    let residuals = group.link_exists("Residuals").then(|| rows("Residuals", 6));
    let residuals = residuals.transpose()?.unwrap_or_default();
    let populations = attributes.text("Populations").unwrap_or_default();
    let checkpoint = Checkpoint {
        step: whole_number("Step").ok_or_else(|| lacking("Step"))?,
        time_step: number("TimeStep")?,
        start_time: number("StartTime")?,
        gravity_constant: number("GravityConstant")?,
        softening: attributes.numbers("Softening").unwrap_or_default(),
        single_precision: number("SinglePrecision")? != 0.0,
        reproducible: number("Reproducible")? != 0.0,
        tree_tolerance: match attributes.text("Method").as_deref() {
            Some("direct") => None,
            Some("tree") => Some(number("Tolerance")?),
            _ => return Err(lacking("Method").into()),
        },
        mass_unit: number("MassUnit")?,
        origin: (attributes
            .numbers("Origin")
            .and_then(|origin| origin.try_into().ok()))
        .ok_or_else(|| lacking("Origin"))?,
        offsets: rows("Offsets", 3)?.as_chunks().0.to_vec(),
        residuals: residuals.as_chunks().0.as_chunks().0.to_vec(),
        run: whole_number("Run"),
        snapshot_every: whole_number("SnapshotEvery"),
        checkpoint_every: whole_number("CheckpointEvery"),
        populations: populations.lines().map(str::to_owned).collect(),
    };
    checkpoint.check_lengths(snapshot.types.len(), particles)?;
    Ok(checkpoint)
}
