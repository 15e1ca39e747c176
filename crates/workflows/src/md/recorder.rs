//! Takes a run's samples, frames and checkpoints when they are due, and writes them at once.

use std::num::NonZeroU64;
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};
use corpuscle::Real;
use corpuscle_io::atoms::{
    Atoms, Pieces, RunSettings, check_lammps_data, write_checkpoint, write_lammps_data, write_xyz,
};
use corpuscle_io::csv::Log;
use corpuscle_io::{set_aside, unused_path};

use super::files::{Files, LAMMPS_DATA, MdOutputs};
use super::frames::Frames;
use super::pieces::{to_compare, write_atoms};
use super::record::RunRecord;
use super::samples::{MSD_COLUMNS, Means, Samples, column_names};
use super::system::System;
use crate::outputs::has_extension;
use crate::ranks::{sample, write_npy};
use crate::statistics::sample_stride;
use crate::stepping::next_due;
use crate::{Context, Error, Result};

const DEFAULT_INTERVAL: NonZeroU64 = NonZeroU64::new(100).unwrap();

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ForceRow {
    id: u64,
    force: [f64; 3],
}

/// Its calls are collective, but only the first rank has files.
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
        .try_for_each(|path| {
            write_atoms(&context.ranks, start, |all| {
                Ok(check_lammps_data(path, all)?)
            })
        })?;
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
        let checkpoint = files
            .is_resumed
            .then(|| to_compare(&context.ranks, start))
            .transpose()?;
        if !context.writes() {
            return Ok(recorder);
        }
        let checkpoint = checkpoint.as_deref();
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
        let is_gathered = frame && context.ranks.size() > 1;
        if let Some(at_step) = at_step
            .as_ref()
            .filter(|_| checkpoint.is_some() || is_gathered)
        {
            system.file_state.update(at_step)?;
        }
        if is_gathered {
            self.gather_frame(system)?;
        } else if let Some(trajectory) = &mut self.trajectory {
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
            // The checkpoint may be on a disk that still has room. Other ranks know nothing of this failure.
            drop((context.ranks.size() == 1).then(|| self.stop_early(system)));
            return Err(error.into());
        }
        let state = &mut system.file_state.atoms;
        checkpoint.map_or(Ok(()), |path| self.write_checkpoint(path, state, &record))
    }

    /// Writes the state that the ranks have just downloaded as a frame. If that fails, tries a checkpoint.
    fn gather_frame<T: Real>(&mut self, system: &mut System<T>) -> Result<()> {
        let (context, step, state) = (
            self.context,
            system.simulation.steps(),
            &mut system.file_state.atoms,
        );
        state.settings = system.frame_settings.clone();
        let push = |all: &dyn Pieces| {
            self.trajectory
                .iter_mut()
                .try_for_each(|frames| frames.push_now(step, all))
        };
        let written = context.timed("write frames", || write_atoms(&context.ranks, state, push));
        if let Some(path) = self.checkpoint_path().filter(|_| written.is_err()) {
            drop(self.write_checkpoint(&path, state, &system.record));
        }
        written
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
        let context = self.context;
        state.settings = Some(RunSettings::Json(record.to_json()));
        write_atoms(&context.ranks, state, |all| {
            self.sync(record)?;
            context.timed("write checkpoints", || write_checkpoint(path, all))?;
            self.write_rdf()
        })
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

    /// In the order of the file's ids.
    fn write_forces<T: Real>(&self, path: &Path, system: &mut System<T>) -> Result<()> {
        let (ranks, forces, atoms) = (
            &self.context.ranks,
            system.simulation.forces()?,
            &system.file_state.atoms,
        );
        let total = atoms.total();
        let mut known = sample(
            ranks,
            (&atoms.ids, atoms.part.before),
            0..total,
            sample_stride(total),
        )?;
        known.sort_unstable();
        let rows = (atoms.ids.iter().zip(forces)).map(|(&id, force)| ForceRow {
            id,
            force: force.map(T::to_f64),
        });
        let rank = |row: &ForceRow| {
            known.partition_point(|&id| id < row.id) * ranks.size() / (known.len() + 1)
        };
        let mut rows = ranks.deal(rows.collect(), rank)?;
        rows.sort_by_key(|row| row.id);
        write_npy(
            ranks,
            path,
            &[total, 3],
            &Vec::from_iter(rows.iter().flat_map(|row| row.force)),
        )
    }

    pub fn finish<T: Real>(mut self, system: &mut System<T>) -> Result<Option<Means>> {
        let MdOutputs {
            checkpoint,
            last_state,
            forces,
            ..
        } = &self.files.outputs;
        if checkpoint.is_some() || last_state.is_some() {
            let (record, frame_settings) = (system.record.clone(), system.frame_settings.clone());
            let state = system.state(self.context)?;
            checkpoint
                .iter()
                .try_for_each(|path| self.write_checkpoint(path, state, &record))?;
            state.settings = frame_settings;
            if let Some(path) = last_state {
                state.units = Some(record.force_field.units.to_string());
                let write = if has_extension(path, &LAMMPS_DATA) {
                    write_lammps_data
                } else {
                    write_xyz
                };
                self.context.timed("write", || {
                    write_atoms(&self.context.ranks, state, |all| Ok(write(path, all)?))
                })?;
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
