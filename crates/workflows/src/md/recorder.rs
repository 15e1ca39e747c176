//! Takes a run's samples, frames and checkpoints when they are due, and writes them at once.

use std::num::NonZeroU64;
use std::ops::Range;
use std::path::{Path, PathBuf};

use corpuscle::Real;
use corpuscle_io::atoms::{Atoms, RunSettings, write_checkpoint, write_xyz};
use corpuscle_io::csv::Log;
use corpuscle_io::{set_aside, unused_path};
use serde::Serialize;

use super::files::{Files, MdOutputs};
use super::frames::Frames;
use super::record::RunRecord;
use super::system::System;
use crate::outputs::write_csv;
use crate::stepping::next_due;
use crate::{Context, Error, Result};

const DEFAULT_INTERVAL: NonZeroU64 = NonZeroU64::new(100).unwrap();
const DEFAULT_RDF_BINS: usize = 100;

const LOG_COLUMNS: [&str; 8] = [
    "step",
    "time",
    "temperature",
    "potential_energy",
    "kinetic_energy",
    "energy",
    "virial",
    "pressure",
];

/// Means over a run's samples.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
#[expect(
    missing_docs,
    reason = "each is the mean of its namesake in `MdResult`"
)]
pub struct Means {
    /// How many samples were averaged.
    pub samples: usize,
    pub mean_temperature: f64,
    pub mean_potential_energy: f64,
    pub mean_kinetic_energy: f64,
    pub mean_energy: f64,
    pub mean_virial: f64,
    pub mean_pressure: f64,
}

/// Every rank measures and gathers, as those calls are collective, but only one writes.
pub struct Recorder<'a> {
    context: &'a Context,
    files: &'a Files,
    /// Those of samples, frames and checkpoints.
    intervals: [Option<NonZeroU64>; 3],
    rdf_range: f64,
    trajectory: Option<Frames>,
    log: Option<Log<8>>,
    /// The number of averaged samples, and their sums in the order of [`LOG_COLUMNS`].
    sums: (usize, [f64; 8]),
    /// Each bin's radius, g and coordination; the last two summed over the averaged samples.
    shells: Vec<[f64; 3]>,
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
        let is_sampled =
            outputs.log.is_some() || outputs.rdf.is_some() || outputs.average_from.is_some();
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
            rdf_range: outputs.rdf_range.unwrap_or(record.force_field.cutoff),
            trajectory: None,
            log: None,
            sums: (0, [0.0; 8]),
            shells: Vec::new(),
        };
        if outputs.rdf.is_some() {
            // A box without a g(r) is refused now, and not after the steps that are left out.
            recorder.shells = vec![[0.0; 3]; recorder.measure_shells(system)?.len()];
        }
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
        recorder.log = (outputs
            .log
            .as_ref()
            .map(|path| Log::create(path, LOG_COLUMNS)))
        .transpose()?;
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
        let row = sample.then(|| self.sample(system)).transpose()?;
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
        if let Some((log, row)) = self.log.as_mut().zip(row)
            && let Err(error) = log.push(row)
        {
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
        Ok(self.log.iter().try_for_each(Log::sync)?)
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

    fn measure_shells<T: Real>(&self, system: &mut System<T>) -> Result<Vec<[f64; 3]>> {
        let bins = self.files.outputs.rdf_bins.unwrap_or(DEFAULT_RDF_BINS);
        let shells = system
            .simulation
            .radial_distribution(self.rdf_range, bins)?;
        Ok(Vec::from_iter(
            shells
                .iter()
                .map(|shell| [shell.radius, shell.g, shell.coordination]),
        ))
    }

    /// Returns the log's row, in which the pressure of open space is NaN.
    fn sample<T: Real>(&mut self, system: &mut System<T>) -> Result<[f64; 8]> {
        let (step, now) = (system.simulation.steps(), system.measure()?);
        let row = [
            step as f64,
            system.simulation.time(),
            now.temperature,
            now.potential_energy,
            now.kinetic_energy,
            now.energy,
            now.virial,
            now.pressure.unwrap_or(f64::NAN),
        ];
        if Some(step) >= self.files.outputs.average_from {
            self.sums = (
                self.sums.0 + 1,
                std::array::from_fn(|at| self.sums.1[at] + row[at]),
            );
            if self.files.outputs.rdf.is_some() {
                let shells = self.measure_shells(system)?;
                for (sums, [radius, g, coordination]) in self.shells.iter_mut().zip(shells) {
                    *sums = [radius, sums[1] + g, sums[2] + coordination];
                }
            }
        }
        Ok(row)
    }

    fn write_rdf(&self) -> Result<()> {
        let count = self.sums.0 as f64;
        let Some(path) =
            (self.files.outputs.rdf.as_ref()).filter(|_| count > 0.0 && self.context.writes())
        else {
            return Ok(());
        };
        let means = self
            .shells
            .iter()
            .map(|&[r, g, within]| [r, g / count, within / count]);
        write_csv(path, ["r", "g", "coordination"], &Vec::from_iter(means))
    }

    pub fn finish<T: Real>(mut self, system: &mut System<T>) -> Result<Option<Means>> {
        let MdOutputs {
            checkpoint,
            last_state,
            ..
        } = &self.files.outputs;
        if checkpoint.is_some() || last_state.is_some() {
            let record = system.record.clone();
            let state = system.state(self.context)?;
            checkpoint
                .iter()
                .try_for_each(|path| self.write_checkpoint(path, state, &record))?;
            state.settings = record.for_frames();
            if let Some(path) = last_state.as_ref().filter(|_| self.context.writes()) {
                self.context.timed("write", || write_xyz(path, state))?;
            }
        }
        if checkpoint.is_none() {
            self.sync(&system.record)?;
            self.write_rdf()?;
        }
        let (samples, sums) = self.sums;
        let [
            _,
            _,
            temperature,
            potential,
            kinetic,
            energy,
            virial,
            pressure,
        ] = sums.map(|sum| sum / samples as f64);
        Ok((samples > 0).then_some(Means {
            samples,
            mean_temperature: temperature,
            mean_potential_energy: potential,
            mean_kinetic_energy: kinetic,
            mean_energy: energy,
            mean_virial: virial,
            mean_pressure: pressure,
        }))
    }
}
