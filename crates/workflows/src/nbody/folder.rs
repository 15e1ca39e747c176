//! A run's output folder, and what an earlier run has left in it.

use std::fs;
use std::path::{Path, PathBuf};

use corpuscle_io::snapshot::{Checkpoint, Snapshot};
use corpuscle_io::{check_writable, is_same_file, set_aside};

use super::Run;
use crate::outputs::would_overwrite;
use crate::{Context, Error, Result};

pub const CHECKPOINT: &str = "checkpoint.hdf5";
pub const LAST_TABLE: &str = "final.txt";
pub const LAST_SNAPSHOT: &str = "final.hdf5";

pub type EnergyLog = corpuscle_io::csv::Log;

pub fn snapshot_name(step: u64) -> String {
    format!("snapshot_{step:06}.hdf5")
}

pub struct Folder {
    /// `None` if the run only updates the checkpoint that it resumes from.
    pub path: Option<PathBuf>,
    pub checkpoint: PathBuf,
    first_step: u64,
    /// Those of another run, which `overwrite` removes.
    to_remove: Vec<PathBuf>,
    /// Those of this run that are later than its checkpoint.
    to_set_aside: Vec<PathBuf>,
}

impl Folder {
    /// Refuses to mix two runs or to lose one, and changes nothing. `None` if no files are to be
    /// written. Only the first rank looks at the folder. The run comes from `source`, which is among the `inputs` or a checkpoint.
    pub fn new(
        context: &Context,
        output: Option<&Path>,
        source: &Path,
        inputs: &[PathBuf],
        run: &Run,
    ) -> Result<Option<Self>> {
        let beside_source = source.with_file_name(".");
        let is_in_own_folder = run.is_resumed && source.ends_with(CHECKPOINT);
        let path = output.or(is_in_own_folder.then_some(&beside_source));
        if path.is_none() && !run.is_resumed {
            return Ok(None);
        }
        let mut folder = Self {
            path: path.map(|path| path.components().collect()),
            checkpoint: source.to_owned(),
            first_step: run.checkpoint.step,
            to_remove: Vec::new(),
            to_set_aside: Vec::new(),
        };
        let Some(path) = &folder.path else {
            return Ok(Some(folder));
        };
        folder.checkpoint = path.join(CHECKPOINT);
        if !context.writes() {
            return Ok(Some(folder));
        }

        // Each with its step; a checkpoint may be at any.
        let mut earlier = Vec::from_iter(snapshots_in(path));
        earlier.sort();
        earlier
            .extend(stored_run(&folder.checkpoint).map(|_| (u64::MAX, folder.checkpoint.clone())));
        let has_checkpoint = earlier.last().is_some_and(|(step, _)| *step == u64::MAX);
        // A run to a time may leave nothing else. Its last state may replace the one that it starts from.
        let last = path.join(LAST_SNAPSHOT);
        if run.checkpoint.timeline.is_some() && last.is_file() && !is_same_file(&last, source) {
            earlier.insert(0, (0, last));
        }
        let is_own = run.is_resumed
            && match stored_run(&folder.checkpoint) {
                Some((other, count)) => {
                    count == run.bodies.count as u64 && is_same_run(&other, &run.checkpoint)
                }
                None => is_same_file(source.with_file_name(CHECKPOINT), &folder.checkpoint),
            };
        for (step, file) in earlier.into_iter().rev() {
            if is_own {
                let is_later = step > folder.first_step && !is_same_file(&file, source);
                folder.to_set_aside.extend(is_later.then_some(file));
            } else if !context.overwrite {
                let advice = match run.is_resumed || !has_checkpoint {
                    true => "name another folder",
                    false => "--resume continues that run",
                };
                let problem =
                    format!("is from an earlier run: {advice}, or --overwrite replaces it");
                return Err(would_overwrite(&file, problem));
            } else if inputs.iter().any(|input| is_same_file(input, &file)) {
                return Err(would_overwrite(
                    &file,
                    "is the input of this run: name another folder",
                ));
            } else {
                check_writable(&file)?;
                folder.to_remove.push(file);
            }
        }
        Ok(Some(folder))
    }

    /// Creates the folder, and makes way for the run.
    pub fn prepare(&self, context: &Context) -> Result<()> {
        let failed = |verb, path: &Path, cause| {
            Error::Input(format!("cannot {verb} {}: {cause}", path.display()))
        };
        if let Some(path) = &self.path {
            fs::create_dir_all(path).map_err(|cause| failed("create", path, cause))?;
            check_writable(path.join(LAST_TABLE))?;
            check_writable(path.join(LAST_SNAPSHOT))?;
        }
        check_writable(&self.checkpoint)?;
        for file in &self.to_remove {
            fs::remove_file(file).map_err(|cause| failed("remove", file, cause))?;
        }
        let label = format!("after_step_{}", self.first_step);
        for file in &self.to_set_aside {
            set_aside(file, &label)?;
        }
        if let count @ 1.. = self.to_set_aside.len() {
            context.note(format!(
                "{count} files from later steps now have `{label}` in their names"
            ));
        }
        Ok(())
    }

    /// Starts the log, beside the movie.
    pub fn energy_log(&self) -> Result<EnergyLog> {
        let folder = self.for_movie();
        fs::create_dir_all(&folder).map_err(|cause| {
            Error::Input(format!("cannot create {}: {cause}", folder.display()))
        })?;
        let names = [
            "step",
            "time",
            "kinetic_energy",
            "potential_energy",
            "conserved_energy",
        ];
        Ok(EnergyLog::create(folder.join("energy.csv"), &names)?)
    }

    /// A resumed run gets a folder of its own, so that the earlier frames, movie and log stay.
    pub fn for_movie(&self) -> PathBuf {
        let path = self.path.clone().unwrap_or_default();
        match self.first_step {
            0 => path,
            step => path.join(format!("from_step_{step}")),
        }
    }
}

fn snapshots_in(folder: &Path) -> impl Iterator<Item = (u64, PathBuf)> {
    // A folder that cannot be listed fails later, when it is written to.
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let step = name
            .strip_prefix("snapshot_")?
            .strip_suffix(".hdf5")?
            .parse()
            .ok()?;
        (name == snapshot_name(step)).then(|| (step, entry.path()))
    })
}

/// The settings of the checkpoint at `path`, and its number of bodies. They are empty if there is a snapshot that
/// this version cannot resume.
fn stored_run(path: &Path) -> Option<(Checkpoint, u64)> {
    if !path.is_file() || !corpuscle_io::snapshot::is_snapshot(path) {
        return None;
    }
    let read = |snapshot: Snapshot| {
        Some((
            snapshot.checkpoint_of_rows(0..0).ok()??,
            snapshot.types().iter().map(|of| of.count).sum(),
        ))
    };
    Some(Snapshot::open(path).ok().and_then(read).unwrap_or_default())
}

fn is_same_run(first: &Checkpoint, second: &Checkpoint) -> bool {
    let settings = |run: &Checkpoint| {
        let numbers = [run.time_step, run.start_time, run.gravity_constant];
        (run.run, numbers, run.origin, run.softening.clone())
    };
    settings(first) == settings(second)
}
