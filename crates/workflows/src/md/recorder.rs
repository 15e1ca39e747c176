//! What a run writes, and when. Frames and rows are in their files as soon as they are taken.

use std::num::NonZeroU64;
use std::ops::Range;
use std::path::{Path, PathBuf};

use corpuscle::Real;
use corpuscle_io::atoms::{
    Atoms, Reader, RunSettings, Trajectory, is_checkpoint, write_checkpoint, write_xyz,
};
use corpuscle_io::csv::Log;
use corpuscle_io::{is_same_file, set_aside, unused_path};
use serde::Serialize;

use super::record::{RunRecord, Schedule};
use super::system::System;
use crate::outputs::{Outputs, Role, XYZ, require_extension, would_overwrite, write_csv};
use crate::stepping::next_due;
use crate::{Context, Result};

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

/// What a run writes, and when. A resumed run keeps the intervals that are not set.
#[derive(Clone, Debug, Default)]
pub struct MdOutputs {
    /// The last state, as `.xyz`.
    pub last_state: Option<PathBuf>,
    /// A trajectory, as `.xyz`.
    pub trajectory: Option<PathBuf>,
    /// The steps between its frames; by default 100. The last step has one too.
    pub trajectory_every: Option<NonZeroU64>,
    /// Energies, temperature and pressure at each sample, as `.csv`.
    pub log: Option<PathBuf>,
    /// g(r), averaged over the samples, as `.csv`.
    pub rdf: Option<PathBuf>,
    /// Its bins; by default 100.
    pub rdf_bins: Option<usize>,
    /// Its greatest distance; by default the cutoff.
    pub rdf_range: Option<f64>,
    /// The steps between samples; by default 100 if anything needs them. The last step has one too.
    pub sample_every: Option<NonZeroU64>,
    /// Leaves the samples before this step out of g(r) and the means.
    pub average_from: Option<u64>,
    /// The state to resume from, as `.hdf5`. It is written at the start, at the end, and when the
    /// run is cancelled. A resumed run by default updates the one that it started from.
    pub checkpoint: Option<PathBuf>,
    /// Writes it at this interval too.
    pub checkpoint_every: Option<NonZeroU64>,
}

impl MdOutputs {
    pub(super) fn schedule(&self, stored: Option<Schedule>) -> Schedule {
        let stored = stored.unwrap_or_default();
        Schedule {
            trajectory_every: self.trajectory_every.or(stored.trajectory_every),
            sample_every: self.sample_every.or(stored.sample_every),
            checkpoint_every: self.checkpoint_every.or(stored.checkpoint_every),
        }
    }
}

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

/// The outputs of a run under their final names, checked and so far untouched.
pub struct Files {
    outputs: MdOutputs,
    steps: Range<u64>,
    is_resumed: bool,
    /// Those of this run's later steps that are in the way.
    to_set_aside: Vec<PathBuf>,
}

impl Files {
    /// `resumed` is the checkpoint that the run continues from.
    pub fn new(
        context: &Context,
        asked: &MdOutputs,
        inputs: &[PathBuf],
        resumed: Option<&Path>,
        steps: Range<u64>,
    ) -> Result<Self> {
        ensure_settings!(
            asked.average_from <= Some(steps.end),
            "--average-from is beyond the last step"
        );
        ensure_settings!(
            asked.checkpoint_every.is_none() || asked.checkpoint.is_some() || resumed.is_some(),
            "--checkpoint-every needs --checkpoint"
        );
        let (mut outputs, mut to_set_aside) = (asked.clone(), Vec::new());
        if let Some(path) = &outputs.checkpoint {
            require_extension(path, &["hdf5", "h5"])?;
        }
        let mut claims = Outputs::new(context, &inputs[0]);
        let (mut of_trajectory, mut of_checkpoint) = (Role::Trajectory, Role::Checkpoint);
        if let Some(source) = resumed {
            (of_trajectory, of_checkpoint) = (Role::ResumedTrajectory, Role::ResumedCheckpoint);
            // A resumed run's tables get names of their own, so that the earlier ones stay.
            for path in [&mut outputs.log, &mut outputs.rdf].into_iter().flatten() {
                require_extension(path, &["csv"])?;
                if steps.start > 0 {
                    *path = path.with_extension(format!("from_step_{}.csv", steps.start));
                }
                to_set_aside.extend(path.is_file().then(|| path.clone()));
            }
            let path = outputs.checkpoint.get_or_insert(source.to_owned());
            if context.writes() && is_checkpoint(path) && !is_same_file(&path, source) {
                let (own, other) = (Reader::new().read(source)?, Reader::new().read(&path)?);
                if own.run == other.run && (own.run.is_some() || own.settings == other.settings) {
                    to_set_aside.extend((other.step > own.step).then(|| path.clone()));
                } else if !context.overwrite {
                    let problem = "is the checkpoint of another run: name another file; --overwrite replaces it";
                    return Err(would_overwrite(path, problem));
                }
            }
        }
        for (path, extensions, role) in [
            (&outputs.checkpoint, &[][..], of_checkpoint),
            (&outputs.trajectory, &XYZ, of_trajectory),
            (&outputs.last_state, &XYZ, Role::LastState),
            (&outputs.log, &["csv"], Role::Result),
            (&outputs.rdf, &["csv"], Role::Result),
        ] {
            let Some(path) = path else { continue };
            if !extensions.is_empty() {
                require_extension(path, extensions)?;
            }
            claims.claim(path, role)?;
        }
        claims.spare(inputs)?;
        Ok(Self {
            outputs,
            steps,
            is_resumed: resumed.is_some(),
            to_set_aside,
        })
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        let all = &self.outputs;
        let paths = [
            &all.last_state,
            &all.trajectory,
            &all.log,
            &all.rdf,
            &all.checkpoint,
        ];
        paths.into_iter().flatten().cloned().collect()
    }
}

/// Every rank measures and gathers, as those calls are collective, but only one writes.
pub struct Recorder<'a> {
    context: &'a Context,
    files: &'a Files,
    /// Those of samples, frames and checkpoints.
    intervals: [Option<NonZeroU64>; 3],
    rdf_range: f64,
    trajectory: Option<Trajectory>,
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
        let open = |path| match files.is_resumed {
            true => Trajectory::resume(path, start),
            false => Trajectory::create(path),
        };
        recorder.trajectory = outputs.trajectory.as_ref().map(open).transpose()?;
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
        if !frame && checkpoint.is_none() {
            // Only one process has the whole state at hand for a checkpoint after a failed write.
            let is_alone = self.context.ranks.size() == 1;
            return self
                .append(row, None)
                .inspect_err(|_| drop(is_alone.then(|| self.stop_early(system))));
        }
        let record = system.record.clone();
        let state = self.context.timed("download", || system.state())?;
        state.settings = record.for_frames();
        if let Err(error) = self.append(row, Some(&*state).filter(|_| frame)) {
            // The checkpoint may be on a disk that still has room.
            let _ =
                (self.checkpoint_path()).map(|path| self.write_checkpoint(&path, state, &record));
            return Err(error);
        }
        checkpoint.map_or(Ok(()), |path| self.write_checkpoint(path, state, &record))
    }

    fn append(&mut self, row: Option<[f64; 8]>, frame: Option<&Atoms>) -> Result<()> {
        if let Some((log, row)) = self.log.as_mut().zip(row) {
            log.push(row)?;
        }
        if let Some((trajectory, frame)) = self.trajectory.as_mut().zip(frame)
            && trajectory.last_step() != frame.step
        {
            self.context
                .timed("write frames", || trajectory.push(frame))?;
        }
        Ok(())
    }

    /// The one that was asked for, or else a free name beside another output.
    fn checkpoint_path(&self) -> Option<PathBuf> {
        self.files.outputs.checkpoint.clone().or_else(|| {
            let other = self.files.paths().into_iter().next()?;
            Some(unused_path(other.with_extension("hdf5"), "checkpoint"))
        })
    }

    /// The other files reach the disk first, so that they never lag behind it.
    fn write_checkpoint(&self, path: &Path, state: &mut Atoms, record: &RunRecord) -> Result<()> {
        if !self.context.writes() {
            return Ok(());
        }
        self.trajectory.iter().try_for_each(Trajectory::sync)?;
        self.log.iter().try_for_each(Log::sync)?;
        state.settings = Some(RunSettings::Json(record.to_json()));
        self.context
            .timed("write checkpoints", || write_checkpoint(path, state))?;
        self.write_rdf()
    }

    /// Writes a checkpoint if the run has any output at all, and returns its path.
    pub fn stop_early<T: Real>(&self, system: &mut System<T>) -> Result<Option<PathBuf>> {
        let Some(path) = self.checkpoint_path() else {
            return Ok(None);
        };
        let record = system.record.clone();
        self.write_checkpoint(&path, system.state()?, &record)?;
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

    pub fn finish<T: Real>(self, system: &mut System<T>) -> Result<Option<Means>> {
        let MdOutputs {
            checkpoint,
            last_state,
            ..
        } = &self.files.outputs;
        if checkpoint.is_some() || last_state.is_some() {
            let record = system.record.clone();
            let state = self.context.timed("download", || system.state())?;
            checkpoint
                .iter()
                .try_for_each(|path| self.write_checkpoint(path, state, &record))?;
            state.settings = record.for_frames();
            if let Some(path) = last_state.as_ref().filter(|_| self.context.writes()) {
                self.context.timed("write", || write_xyz(path, state))?;
            }
        }
        if checkpoint.is_none() {
            self.trajectory.iter().try_for_each(Trajectory::sync)?;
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
