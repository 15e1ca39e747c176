//! Takes a run's samples, frames and checkpoints when they are due, and writes them at once.

use std::num::NonZeroU64;
use std::ops::Range;
use std::path::{Path, PathBuf};

use corpuscle::Real;
use corpuscle_io::atoms::{
    Atoms, RunSettings, check_lammps_data, write_checkpoint, write_lammps_data, write_xyz,
};
use corpuscle_io::csv::Log;
use corpuscle_io::{npy, set_aside, unused_path};

use super::files::{Files, LAMMPS_DATA, MdOutputs};
use super::frames::Frames;
use super::record::RunRecord;
use super::samples::{MSD_COLUMNS, Means, Samples, column_names};
use super::system::System;
use crate::outputs::has_extension;
use crate::stepping::next_due;
use crate::{Context, Error, Result};

const DEFAULT_INTERVAL: NonZeroU64 = NonZeroU64::new(100).unwrap();

/// Every rank measures and gathers, as those calls are collective, but only one writes.
pub struct Recorder<'a> {
    context: &'a Context,
    files: &'a Files,
    /// Those of samples, frames and checkpoints.
    intervals: [Option<NonZeroU64>; 3],
    trajectory: Option<Frames>,
    /// That of the totals, and that of the displacements.
    logs: [Option<Log>; 2],
    samples: Samples<'a>,
    type_names: Vec<String>,
}

impl<'a> Recorder<'a> {
    /// Opens the files. `start` is the state as it was read.
    pub fn new<T: Real>(
        context: &'a Context,
        files: &'a Files,
        record: &RunRecord,
        system: &mut System<T>,
        start: &Atoms,
    ) -> Result<Self> {
        let (outputs, schedule) = (&files.outputs, record.schedule);
        let is_sampled = [&outputs.log, &outputs.rdf, &outputs.msd]
            .iter()
            .any(|path| path.is_some())
            || outputs.average_from.is_some()
            || record.pressure.is_some();
        (outputs
            .last_state
            .iter()
            .filter(|path| has_extension(path, &LAMMPS_DATA)))
        .try_for_each(|path| check_lammps_data(path, start))?;
        let mut recorder = Self {
            context,
            files,
            intervals: [
                schedule
                    .sample_every
                    .or(is_sampled.then_some(DEFAULT_INTERVAL)),
                (outputs.trajectory.as_ref())
                    .map(|_| schedule.trajectory_every.unwrap_or(DEFAULT_INTERVAL)),
                schedule.checkpoint_every,
            ],
            trajectory: None,
            logs: [None, None],
            samples: Samples::new(outputs, system)?,
            type_names: column_names(start),
        };
        if !context.writes() {
            return Ok(recorder);
        }
        let checkpoint = files.is_resumed.then_some(start);
        let open = |(path, every): (&PathBuf, _)| Frames::open(path, system, every, checkpoint);
        let trajectory = outputs.trajectory.as_ref().zip(recorder.intervals[1]);
        recorder.trajectory = trajectory.map(open).transpose()?;
        let mut moved = Vec::from_iter(
            recorder
                .trajectory
                .iter()
                .flat_map(|file| file.set_aside().map(Path::to_owned)),
        );
        for path in &files.to_set_aside {
            moved.push(set_aside(
                path,
                &format!("after_step_{}", files.steps.start),
            )?);
        }
        for path in moved {
            context.note(format!(
                "what was written after the checkpoint is now in {}",
                path.display()
            ));
        }
        let create = |path: &Option<PathBuf>, names| {
            path.as_ref()
                .map(|path| Log::create(path, names))
                .transpose()
        };
        recorder.logs = [
            create(&outputs.log, recorder.samples.columns)?,
            create(&outputs.msd, &MSD_COLUMNS)?,
        ];
        Ok(recorder)
    }

    /// The first step after `step` at which something is due.
    pub fn next_step(&self, step: u64) -> u64 {
        next_due(step, &self.intervals, self.files.steps.end)
    }

    pub fn record_if_due<T: Real>(&mut self, system: &mut System<T>) -> Result<()> {
        let (step, Range { start, end }) = (system.simulation.steps(), self.files.steps.clone());
        let is_due = |every: NonZeroU64| step % every == 0 || step == end;
        let [sample, frame, checkpoint] = self.intervals.map(|every| every.is_some_and(is_due));
        let checkpoint = if step == start {
            !self.files.is_resumed
        } else {
            checkpoint
        };
        let checkpoint = self
            .files
            .outputs
            .checkpoint
            .as_ref()
            .filter(|_| checkpoint && step < end);
        let rows = sample.then(|| self.samples.take(system)).transpose()?;
        let (context, record) = (self.context, system.record.clone());
        let mut at_step = (frame || checkpoint.is_some())
            .then(|| system.download(context))
            .transpose()?;
        if let Some(at_step) = at_step.as_ref().filter(|_| checkpoint.is_some()) {
            system.file_state.update(at_step)?;
        }
        if let Some(trajectory) = &mut self.trajectory {
            let written = match at_step.take_if(|_| frame) {
                Some(at_step) => trajectory.push(context, at_step),
                None => trajectory.check(context),
            };
            written.map_err(|error| self.save_last_frame(&record, error))?;
        }
        let rows = rows.map_or([None, None], |(totals, displacement)| {
            [Some(totals), displacement.map(Vec::from)]
        });
        let mut pairs = self
            .logs
            .iter_mut()
            .zip(rows)
            .filter_map(|(log, row)| log.as_mut().zip(row));
        if let Err(error) = pairs.try_for_each(|(log, row)| log.push(&row)) {
            // Only one process has the whole state at hand. The checkpoint may be on a disk that
            // still has room.
            drop((context.ranks.size() == 1).then(|| self.stop_early(system)));
            return Err(error.into());
        }
        let state = &mut system.file_state.atoms;
        checkpoint.map_or(Ok(()), |path| self.write_checkpoint(path, state, &record))
    }

    /// Writes the frame that has failed with `error` as a checkpoint, which may be on a disk that
    /// still has room.
    fn save_last_frame(&mut self, record: &RunRecord, error: Error) -> Error {
        let state = self.trajectory.as_mut().and_then(Frames::last_tried);
        if let Some((mut state, path)) = state.map(std::mem::take).zip(self.checkpoint_path()) {
            drop(self.write_checkpoint(&path, &mut state, record));
        }
        error
    }

    /// Waits until the frames and the rows so far are on the disk.
    fn sync(&mut self, record: &RunRecord) -> Result<()> {
        let context = self.context;
        let written = self
            .trajectory
            .iter_mut()
            .try_for_each(|frames| frames.wait(context));
        written.map_err(|error| self.save_last_frame(record, error))?;
        self.trajectory
            .iter_mut()
            .try_for_each(|frames| frames.sync(context))?;
        Ok(self.logs.iter().flatten().try_for_each(Log::sync)?)
    }

    /// The one that was asked for, or else a free name beside another output.
    fn checkpoint_path(&self) -> Option<PathBuf> {
        self.files.outputs.checkpoint.clone().or_else(|| {
            let other = self.files.paths().into_iter().next()?;
            Some(unused_path(other.with_extension("hdf5"), "checkpoint"))
        })
    }

    /// The other files reach the disk first, so that they never lag behind it.
    fn write_checkpoint(
        &mut self,
        path: &Path,
        state: &mut Atoms,
        record: &RunRecord,
    ) -> Result<()> {
        if !self.context.writes() {
            return Ok(());
        }
        self.sync(record)?;
        state.settings = Some(RunSettings::Json(record.to_json()));
        self.context
            .timed("write checkpoints", || write_checkpoint(path, state))?;
        self.write_rdf()
    }

    /// Writes a checkpoint if the run has any output at all, and returns its path.
    pub fn stop_early<T: Real>(&mut self, system: &mut System<T>) -> Result<Option<PathBuf>> {
        let Some(path) = self.checkpoint_path() else {
            return Ok(None);
        };
        let record = system.record.clone();
        self.write_checkpoint(&path, system.state(self.context)?, &record)?;
        Ok(Some(path))
    }

    fn write_rdf(&self) -> Result<()> {
        let mut path = self
            .files
            .outputs
            .rdf
            .iter()
            .filter(|_| self.context.writes());
        path.try_for_each(|path| self.samples.write_rdf(path, &self.type_names))
    }

    fn write_forces<T: Real>(&self, path: &Path, system: &mut System<T>) -> Result<()> {
        let mut rows = Vec::from_iter(
            system
                .file_state
                .atoms
                .ids
                .iter()
                .zip(system.simulation.forces()?),
        );
        rows.sort_by_key(|(id, _)| **id);
        let values = Vec::from_iter(rows.iter().flat_map(|(_, force)| force.map(T::to_f64)));
        if self.context.writes() {
            npy::write(path, &[rows.len(), 3], &values)?;
        }
        Ok(())
    }

    pub fn finish<T: Real>(mut self, system: &mut System<T>) -> Result<Option<Means>> {
        let MdOutputs {
            checkpoint,
            last_state,
            forces,
            ..
        } = &self.files.outputs;
        if checkpoint.is_some() || last_state.is_some() {
            let record = system.record.clone();
            let state = system.state(self.context)?;
            checkpoint
                .iter()
                .try_for_each(|path| self.write_checkpoint(path, state, &record))?;
            state.settings = record.for_frames(state);
            if let Some(path) = last_state.as_ref().filter(|_| self.context.writes()) {
                state.units = Some(record.force_field.units.to_string());
                let write = if has_extension(path, &LAMMPS_DATA) {
                    write_lammps_data
                } else {
                    write_xyz
                };
                self.context.timed("write", || write(path, state))?;
            }
        }
        if checkpoint.is_none() {
            self.sync(&system.record)?;
            self.write_rdf()?;
        }
        forces
            .iter()
            .try_for_each(|path| self.write_forces(path, system))?;
        Ok(self.samples.means())
    }
}
