//! What a run writes, and when.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use corpuscle::Real;
use corpuscle_io::atoms::{Atoms, Trajectory, write_checkpoint};
use corpuscle_io::check_writable;

use super::system::System;
use crate::commands::write_csv;
use crate::context::Context;
use crate::values::{self, file_of_type, usage_error};

/// The extensions of extended XYZ.
pub const XYZ: &[&str] = &["xyz", "extxyz"];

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

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Outputs {
    /// The last state, as .xyz
    #[arg(short, long, value_name = "FILE", value_parser = file_of_type(XYZ))]
    output: Option<PathBuf>,
    /// A trajectory, as .xyz
    #[arg(long, value_name = "FILE", value_parser = file_of_type(XYZ))]
    trajectory: Option<PathBuf>,
    /// Steps between its frames
    #[arg(long, value_name = "K", default_value = "100", requires = "trajectory")]
    trajectory_every: NonZeroU64,
    /// Energies, temperature and pressure at each sample, as .csv
    #[arg(long, value_name = "FILE", value_parser = file_of_type(&["csv"]))]
    log: Option<PathBuf>,
    /// g(r), averaged over the samples, as .csv
    #[arg(long, value_name = "FILE", value_parser = file_of_type(&["csv"]))]
    rdf: Option<PathBuf>,
    /// Its bins
    #[arg(long, value_name = "N", default_value = "100", value_parser = values::nodes, requires = "rdf")]
    rdf_bins: usize,
    /// Its greatest distance [default: the cutoff]
    #[arg(long, value_name = "R", value_parser = values::positive, requires = "rdf")]
    rdf_range: Option<f64>,
    /// Steps between samples, whose means are reported [default: 100 if they are asked for]
    #[arg(long, value_name = "K")]
    sample_every: Option<NonZeroU64>,
    /// Leave the samples before this step out of g(r) and the means
    #[arg(long, value_name = "STEP")]
    average_from: Option<u64>,
    /// The state to --resume from, as .hdf5; written at the end
    #[arg(long, value_name = "FILE", value_parser = file_of_type(&["hdf5", "h5"]))]
    checkpoint: Option<PathBuf>,
    /// Write it after every K steps too, with the other files so far
    #[arg(long, value_name = "K", requires = "checkpoint")]
    checkpoint_every: Option<NonZeroU64>,
}

pub fn write_frame(path: &Path, atoms: &Atoms) -> corpuscle_io::Result<()> {
    let mut file = Trajectory::create(path)?;
    file.push(atoms)?;
    file.finish()
}

/// A resumed run's tables get names of their own, so that the earlier ones stay.
fn continuation(path: &Path, first_step: u64) -> PathBuf {
    match first_step {
        0 => path.to_owned(),
        _ => path.with_extension(format!("from_step_{first_step}.csv")),
    }
}

/// Every rank measures and gathers, as those calls are collective, but only one writes.
pub struct Recorder<'a> {
    writes: bool,
    options: &'a Outputs,
    steps: [u64; 2],
    cutoff: f64,
    trajectory: Option<Trajectory>,
    log: Option<PathBuf>,
    rdf: Option<PathBuf>,
    sample_every: Option<NonZeroU64>,
    /// In the order of [`LOG_COLUMNS`]; the pressure is NaN in open space.
    samples: Vec<[f64; 8]>,
    /// Each bin's radius, g and coordination, summed over the averaged samples.
    shells: Vec<[f64; 3]>,
}

impl<'a> Recorder<'a> {
    /// For a run from one of `steps` to the other. Fails now if a file could not be written later.
    pub fn new(options: &'a Outputs, steps: [u64; 2], cutoff: f64, writes: bool) -> Result<Self> {
        let table =
            |path: &Option<PathBuf>| path.as_deref().map(|path| continuation(path, steps[0]));
        let is_sampled =
            options.log.is_some() || options.rdf.is_some() || options.average_from.is_some();
        let mut recorder = Self {
            writes,
            options,
            steps,
            cutoff,
            trajectory: None,
            log: table(&options.log),
            rdf: table(&options.rdf),
            sample_every: options
                .sample_every
                .or(NonZeroU64::new(100).filter(|_| is_sampled)),
            samples: Vec::new(),
            shells: Vec::new(),
        };
        if options.average_from > Some(steps[1]) {
            return Err(usage_error("--average-from is beyond the last step"));
        }
        let paths = recorder.paths();
        for (index, path) in paths.iter().enumerate() {
            if paths[..index].contains(path) {
                return Err(usage_error(format!(
                    "two outputs are named {}",
                    path.display()
                )));
            }
        }
        if !writes {
            return Ok(recorder);
        }
        paths.iter().try_for_each(check_writable)?;
        let open = |path| match steps[0] {
            0 => Trajectory::create(path),
            step => Trajectory::resume(path, step),
        };
        recorder.trajectory = options.trajectory.as_ref().map(open).transpose()?;
        Ok(recorder)
    }

    fn paths(&self) -> Vec<PathBuf> {
        let Outputs {
            output,
            trajectory,
            checkpoint,
            ..
        } = self.options;
        let all = [output, trajectory, &self.log, &self.rdf, checkpoint];
        all.into_iter().flatten().cloned().collect()
    }

    /// Those of samples, frames and checkpoints.
    fn intervals(&self) -> [Option<NonZeroU64>; 3] {
        let frames = (self.options.trajectory.as_ref()).map(|_| self.options.trajectory_every);
        [self.sample_every, frames, self.options.checkpoint_every]
    }

    /// The first step after `step` at which something is due.
    pub fn next_step(&self, step: u64) -> u64 {
        let intervals = self.intervals().into_iter().flatten();
        let due = intervals.map(|every| (step - step % every).saturating_add(every.get()));
        due.fold(self.steps[1], u64::min)
    }

    /// The last step always has a sample and a frame.
    pub fn record_if_due<T: Real>(&mut self, system: &mut System<T>) -> Result<()> {
        let (step, [first, last]) = (system.simulation.steps(), self.steps);
        let is_due = |every: NonZeroU64| step % every == 0 || step == last;
        let [sample, frame, checkpoint] = self.intervals().map(|every| every.is_some_and(is_due));
        if step == first && self.rdf.is_some() {
            // A box without a g(r) is refused now, and not after the steps that are left out.
            self.shells = vec![[0.0; 3]; self.measure_shells(system)?.len()];
        }
        if sample {
            self.sample(system)?;
        }
        if frame {
            let state = system.state()?;
            (self.trajectory.iter_mut()).try_for_each(|file| file.push(state))?;
        }
        if let Some(path) = &self.options.checkpoint
            && checkpoint
            && step != first
            && step != last
        {
            // The checkpoint comes last, so that the others never lag behind it.
            self.trajectory
                .as_mut()
                .map(Trajectory::publish)
                .transpose()?;
            self.write_tables()?;
            self.write_state(system, |state| write_checkpoint(path, state))?;
        }
        Ok(())
    }

    fn write_state<T: Real>(
        &self,
        system: &mut System<T>,
        write: impl FnOnce(&Atoms) -> corpuscle_io::Result<()>,
    ) -> Result<()> {
        let state = system.state()?;
        if self.writes {
            write(state)?;
        }
        Ok(())
    }

    fn measure_shells<T: Real>(&self, system: &mut System<T>) -> Result<Vec<[f64; 3]>> {
        let range = self.options.rdf_range.unwrap_or(self.cutoff);
        let shells = system
            .simulation
            .radial_distribution(range, self.options.rdf_bins)?;
        Ok(shells
            .iter()
            .map(|shell| [shell.radius, shell.g, shell.coordination])
            .collect())
    }

    fn sample<T: Real>(&mut self, system: &mut System<T>) -> Result<()> {
        let (step, now) = (system.simulation.steps(), system.simulation.measure()?);
        self.samples.push([
            step as f64,
            system.simulation.time(),
            now.temperature,
            now.potential_energy,
            now.kinetic_energy,
            now.energy,
            now.virial,
            now.pressure.unwrap_or(f64::NAN),
        ]);
        if self.rdf.is_some() && Some(step) >= self.options.average_from {
            let shells = self.measure_shells(system)?;
            for (sums, [radius, g, coordination]) in self.shells.iter_mut().zip(shells) {
                *sums = [radius, sums[1] + g, sums[2] + coordination];
            }
        }
        Ok(())
    }

    fn averaged(&self) -> &[[f64; 8]] {
        let from = self.options.average_from.unwrap_or(0) as f64;
        &self.samples[self.samples.partition_point(|sample| sample[0] < from)..]
    }

    fn write_tables(&self) -> Result<()> {
        if !self.writes {
            return Ok(());
        }
        if let Some(path) = &self.log {
            write_csv(path, LOG_COLUMNS, &self.samples)?;
        }
        let count = self.averaged().len() as f64;
        if let Some(path) = self.rdf.as_ref().filter(|_| count > 0.0) {
            let means = self
                .shells
                .iter()
                .map(|&[r, g, within]| [r, g / count, within / count]);
            write_csv(path, ["r", "g", "coordination"], &Vec::from_iter(means))?;
        }
        Ok(())
    }

    pub fn finish<T: Real>(mut self, context: &mut Context, system: &mut System<T>) -> Result<()> {
        self.trajectory.take().map(Trajectory::finish).transpose()?;
        self.write_tables()?;
        if let Some(path) = &self.options.output {
            self.write_state(system, |state| write_frame(path, state))?;
        }
        if let Some(path) = &self.options.checkpoint {
            self.write_state(system, |state| write_checkpoint(path, state))?;
        }
        let samples = self.averaged();
        if !samples.is_empty() {
            context.report("samples", samples.len());
            for (column, name) in LOG_COLUMNS.iter().enumerate().skip(2) {
                let sum: f64 = samples.iter().map(|sample| sample[column]).sum();
                context.report(&format!("mean_{name}"), sum / samples.len() as f64);
            }
        }
        context.report_outputs(&self.paths());
        Ok(())
    }
}
