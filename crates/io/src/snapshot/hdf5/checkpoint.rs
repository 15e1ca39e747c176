//! Reads and writes the group `/Checkpoint`.

use std::ops::Range;

use hdf5::File;

use crate::hdf::attributes::{Attributes, write_list, write_scalar, write_text};
use crate::snapshot::writer::Rows;
use crate::snapshot::{Checkpoint, Snapshot, Timeline};
use crate::{Error, Result, hdf};

const GROUP: &str = "Checkpoint";
const FORMAT_VERSION: u32 = 2;

/// All but the particles' state.
pub fn write(file: &File, checkpoint: &Checkpoint) -> hdf5::Result<()> {
    let group = hdf::create_group(file, GROUP)?;
    write_scalar(&group, "Version", FORMAT_VERSION)?;
    write_scalar(&group, "Step", checkpoint.step)?;
    write_scalar(&group, "TimeStep", checkpoint.time_step)?;
    write_scalar(&group, "StartTime", checkpoint.start_time)?;
    write_scalar(&group, "GravityConstant", checkpoint.gravity_constant)?;
    write_list(&group, "Softening", &checkpoint.softening)?;
    write_scalar(
        &group,
        "SinglePrecision",
        i32::from(checkpoint.single_precision),
    )?;
    write_scalar(&group, "Reproducible", i32::from(checkpoint.reproducible))?;
    let method = match (
        checkpoint.tree_tolerance,
        checkpoint.periodic,
        checkpoint.spline,
    ) {
        (None, false, _) => "direct",
        (None, true, _) => "mesh",
        (Some(_), false, false) => "tree",
        (Some(_), false, true) => "spline tree",
        (Some(_), true, _) => "treepm",
    };
    write_text(&group, "Method", method)?;
    let timeline = checkpoint.timeline.as_ref();
    for (name, value) in [
        ("Tolerance", checkpoint.tree_tolerance),
        ("Time", timeline.map(|own| own.now)),
        ("EndTime", timeline.map(|own| own.end)),
        ("Accuracy", timeline.and_then(|own| own.accuracy)),
        (
            "HubbleConstant",
            timeline.and_then(|own| own.hubble_constant),
        ),
    ] {
        value.map_or(Ok(()), |value| write_scalar(&group, name, value))?;
    }
    if let Some(Timeline { snapshots, .. }) = timeline {
        hdf::write_dataset(&group, "SnapshotTimes", &[snapshots.len()], snapshots)?;
    }
    write_scalar(&group, "MassUnit", checkpoint.mass_unit)?;
    write_list(&group, "Origin", &checkpoint.origin)?;
    for (name, value) in [
        ("Run", checkpoint.run),
        ("MeshNodes", checkpoint.mesh_nodes),
        ("SnapshotEvery", checkpoint.snapshot_every),
        ("CheckpointEvery", checkpoint.checkpoint_every),
    ] {
        value.map_or(Ok(()), |value| write_scalar(&group, name, value))?;
    }
    if !checkpoint.populations.is_empty() {
        write_text(&group, "Populations", &checkpoint.populations.join("\n"))?;
    }
    Ok(())
}

/// The state of some of `count` particles, from the row `first` on.
pub fn write_rows(file: &File, rows: &Rows, (count, first): (usize, usize)) -> hdf5::Result<()> {
    let group = file.group(GROUP)?;
    if !rows.residuals.is_empty() {
        hdf::write_rows(
            &group,
            "Residuals",
            (&[count, 6], first),
            rows.residuals.as_flattened().as_flattened(),
            false,
        )?;
    }
    hdf::write_rows(
        &group,
        "Offsets",
        (&[count, 3], first),
        rows.offsets.as_flattened(),
        false,
    )
    .map(drop)
}

pub fn read(snapshot: &Snapshot, wanted: Range<u64>) -> Result<Option<Checkpoint>> {
    let attempt = || {
        let file = hdf::open(snapshot.path())?;
        (file
            .link_exists(GROUP)
            .then(|| read_group(&file, snapshot, wanted)))
        .transpose()
    };
    attempt().map_err(|error| Error::snapshot(snapshot.path(), format!("{GROUP}: {error}")))
}

fn read_group(file: &File, snapshot: &Snapshot, wanted: Range<u64>) -> hdf5::Result<Checkpoint> {
    let group = file.group(GROUP)?;
    let attributes = Attributes::of(&group);
    let missing = |name: &str| format!("{name} is missing or damaged");
    let number = |name| attributes.number(name).ok_or_else(|| missing(name));
    let version = number("Version")?;
    if !(1.0..=f64::from(FORMAT_VERSION)).contains(&version) {
        return Err(
            format!("this has format version {version}; upgrade Corpuscle to read it").into(),
        );
    }
    let particles = (snapshot.types.iter()).fold(0, |sum, of| of.count.saturating_add(sum));
    let wanted = wanted.start.min(particles) as usize..wanted.end.min(particles) as usize;
    let read = |dataset: hdf5::Dataset| match wanted.is_empty() {
        true => Some(Vec::new()),
        false => Some(
            dataset
                .read_slice_2d::<f64, _>((wanted.clone(), ..))
                .ok()?
                .into_raw_vec_and_offset()
                .0,
        ),
    };
    let rows = |name: &str, width: usize| {
        (group.dataset(name).ok())
            .filter(|dataset| dataset.shape() == [particles as usize, width])
            .and_then(read)
            .filter(|values| values.iter().all(|value| value.is_finite()))
            .ok_or_else(|| missing(name))
    };
    let whole_number = |name| group.attr(name).and_then(|value| value.read_scalar()).ok();
    let residuals = group.link_exists("Residuals").then(|| rows("Residuals", 6));
    let residuals = residuals.transpose()?.unwrap_or_default();
    let populations = attributes.text("Populations").unwrap_or_default();
    let method = attributes.text("Method").unwrap_or_default();
    let timeline = |now| -> hdf5::Result<_> {
        Ok(Timeline {
            now,
            end: number("EndTime")?,
            snapshots: group.dataset("SnapshotTimes")?.read_raw()?,
            accuracy: attributes.number("Accuracy"),
            hubble_constant: attributes.number("HubbleConstant"),
        })
    };
    let checkpoint = Checkpoint {
        step: whole_number("Step").ok_or_else(|| missing("Step"))?,
        time_step: number("TimeStep")?,
        start_time: number("StartTime")?,
        gravity_constant: number("GravityConstant")?,
        softening: attributes.numbers("Softening").unwrap_or_default(),
        single_precision: number("SinglePrecision")? != 0.0,
        reproducible: number("Reproducible")? != 0.0,
        tree_tolerance: match &*method {
            "direct" | "mesh" => None,
            "tree" | "spline tree" | "treepm" => Some(number("Tolerance")?),
            _ => return Err(missing("Method").into()),
        },
        spline: matches!(&*method, "spline tree" | "treepm"),
        periodic: matches!(&*method, "mesh" | "treepm"),
        mesh_nodes: whole_number("MeshNodes"),
        timeline: attributes.number("Time").map(timeline).transpose()?,
        mass_unit: number("MassUnit")?,
        origin: (attributes
            .numbers("Origin")
            .and_then(|origin| origin.try_into().ok()))
        .ok_or_else(|| missing("Origin"))?,
        offsets: rows("Offsets", 3)?.as_chunks().0.to_vec(),
        residuals: residuals.as_chunks().0.as_chunks().0.to_vec(),
        run: whole_number("Run"),
        snapshot_every: whole_number("SnapshotEvery"),
        checkpoint_every: whole_number("CheckpointEvery"),
        populations: populations.lines().map(str::to_owned).collect(),
    };
    checkpoint.check_lengths(snapshot.types.len(), wanted.len() as u64)?;
    Ok(checkpoint)
}
