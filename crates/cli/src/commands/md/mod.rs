mod field;
mod outputs;
mod physics;
mod settings;
mod system;

use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use corpuscle::Real;
use corpuscle::md::Measurement;
use corpuscle_io::atoms::{Atoms, Format};
pub use outputs::{XYZ, write_frame};
use serde_json::json;

use self::outputs::{Outputs, Recorder};
use self::settings::Settings;
use self::system::System;
use super::Job;
use crate::configuration::Configuration;
use crate::context::Context;
use crate::progress::Progress;
use crate::search::Search;
use crate::sharing::require_same_input;
use crate::values::usage_error;

#[derive(Args)]
pub struct Md {
    #[command(flatten)]
    configuration: Configuration,
    /// How many steps; with 0 the file is only measured
    #[arg(long, value_name = "N")]
    steps: u64,
    /// Continue the run whose checkpoint is FILE, with its physics, until it has taken --steps in all
    #[arg(long, conflicts_with_all = ["cell", "periodic", "open"])]
    resume: bool,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    search: Search,
    #[command(flatten)]
    outputs: Outputs,
}

impl Md {
    /// A resumed run may repeat any of its options alone, so these are no rules of the parser.
    fn check_usage(&self) -> Result<()> {
        let has = |name| self.settings.has(name);
        if !has("--cutoff") {
            return Err(usage_error("md needs --cutoff, unless it is to --resume"));
        }
        if has("--friction") && !has("--langevin") {
            return Err(usage_error("--friction needs --langevin"));
        }
        if has("--buckingham") && ["--epsilon", "--sigma", "--mixing"].into_iter().any(has) {
            return Err(usage_error(
                "--epsilon, --sigma and --mixing are for Lennard-Jones, not --buckingham",
            ));
        }
        Ok(())
    }

    /// The run's settings, and the step that it resumes at.
    fn settle<T: Real>(&self, atoms: &mut Atoms) -> Result<(Settings, Option<u64>)> {
        if self.resume {
            let (settings, step) = (
                self.settings.resumed(atoms, T::NAME)?,
                atoms.step.unwrap_or(0),
            );
            ensure!(
                self.steps >= step,
                "it is already at step {step}, and --steps counts from the start of its run"
            );
            say!("resuming at step {step}");
            return Ok((settings, Some(step)));
        }
        if atoms.format == Format::Checkpoint {
            say!("note: this is a new run from the checkpoint's state; --resume continues its own");
        }
        let mut settings = self.settings.clone();
        system::prepare(atoms, &settings.physics)?;
        if settings.physics.file_coefficients {
            settings.add_file_pairs(field::file_pairs(atoms, &settings.physics)?)?;
        }
        atoms.settings = settings.spelled(T::NAME);
        Ok((settings, None))
    }
}

impl Job for Md {
    fn run<T: Real>(&self, context: &mut Context) -> Result<()> {
        if !self.resume {
            self.check_usage()?;
        }
        let mut atoms = context.on_host("read", || self.configuration.read())?;
        let in_file = || self.configuration.file.display().to_string();
        let (settings, resumed_at) = self.settle::<T>(&mut atoms).with_context(in_file)?;
        let (physics, first) = (&settings.physics, resumed_at.unwrap_or(0));
        let cutoff = physics.cutoff.unwrap_or_default();
        let steps = [first, self.steps];
        require_same_input(&context.ranks, (atoms.len(), steps, &atoms.settings))?;
        let mut recorder = Recorder::new(&self.outputs, steps, cutoff, context.writes())?;
        let mut system = System::<T>::start(context, atoms, physics, &self.search, resumed_at)?;
        let initial = system.simulation.measure()?;

        let (mut progress, start) = (
            Progress::new(self.steps - first, &context.ranks)?,
            Instant::now(),
        );
        recorder.record_if_due(&mut system)?;
        while system.simulation.steps() < self.steps {
            let (step, simulation) = (system.simulation.steps(), &mut system.simulation);
            progress.take(step, recorder.next_step(step) - step, |count| {
                simulation.advance(count).and_then(|()| simulation.wait())
            })?;
            recorder.record_if_due(&mut system)?;
        }
        let rate = (self.steps - first) as f64 / start.elapsed().as_secs_f64();
        drop(progress);

        let simulation = &mut system.simulation;
        context.report("particles", simulation.len());
        context.report("steps", simulation.steps());
        context.report("time", simulation.time());
        report(
            context,
            initial,
            simulation.measure()?,
            physics.tail_corrections,
        );
        context.report("rebuilds", simulation.rebuilds()?);
        context.report("steps_per_second", rate);
        recorder.finish(context, &mut system)
    }
}

fn report(context: &mut Context, initial: Measurement, last: Measurement, has_tail: bool) {
    context.report("potential_energy", last.potential_energy);
    context.report("kinetic_energy", last.kinetic_energy);
    context.report("virial", last.virial);
    context.report("temperature", last.temperature);
    context.report("pressure", last.pressure);
    context.report("pressure_tensor", json!(last.pressure_tensor));
    if has_tail {
        context.report("tail_energy", last.tail_energy);
        context.report("tail_pressure", last.tail_pressure);
    }
    context.report("momentum", last.momentum.to_vec());
    context.report("energy_initial", initial.energy);
    context.report("energy_final", last.energy);
    // Not a number, and so null, if the initial energy is zero.
    context.report(
        "energy_drift",
        (last.energy - initial.energy) / initial.energy.abs(),
    );
}
