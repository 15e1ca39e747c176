//! Writes the state of a run: snapshots and checkpoints on the way, and the last state.

use std::num::NonZeroU64;
use std::path::Path;

use anyhow::Result;
use clap::Args;
use corpuscle::leapfrog::Simulation;
use corpuscle::{Body, Real};
use corpuscle_io::snapshot::{Checkpoint, Header, Particles, Writer};
use corpuscle_io::table;

use crate::bodies::{Loaded, to_table};
use crate::context::Context;

pub const LAST_TABLE: &str = "final.txt";
const LAST_SNAPSHOT: &str = "final.hdf5";
const CHECKPOINT: &str = "checkpoint.hdf5";

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Snapshots")]
pub struct Schedule {
    /// Write snapshot_STEP.hdf5 at step 0 and every K steps
    #[arg(long, value_name = "K", requires = "output")]
    snapshot_every: Option<NonZeroU64>,
    /// Replace checkpoint.hdf5 every K steps and after the last
    #[arg(long, value_name = "K", requires = "output")]
    checkpoint_every: Option<NonZeroU64>,
}

/// When a run began, and how it steps.
#[derive(Clone, Copy)]
pub struct Clock {
    /// The time at step 0.
    pub start_time: f64,
    pub dt: f64,
}

impl Clock {
    pub fn time_at(self, step: u64) -> f64 {
        self.start_time + step as f64 * self.dt
    }
}

pub struct Recorder<'a, T> {
    pub schedule: Schedule,
    pub folder: &'a Path,
    pub loaded: &'a Loaded<T>,
    pub clock: Clock,
    pub last_step: u64,
}

/// A simulation's state, on the host.
struct State<T> {
    step: u64,
    bodies: Vec<Body<T>>,
    table: table::Table,
}

impl<T: Real> Recorder<'_, T> {
    /// The first step after `step` at which something is to be written.
    pub fn next_step(&self, step: u64) -> Option<u64> {
        let intervals = [self.schedule.snapshot_every, self.schedule.checkpoint_every];
        let next = |every: NonZeroU64| step.checked_add(1)?.checked_next_multiple_of(every.get());
        intervals.into_iter().flatten().filter_map(next).min()
    }

    pub fn record_if_due(&self, simulation: &Simulation<T>) -> Result<()> {
        let step = simulation.steps();
        let due = |every: NonZeroU64| step % every == 0;
        let snapshot = self.schedule.snapshot_every.is_some_and(due);
        let checkpoint = (self.schedule.checkpoint_every)
            .is_some_and(|every| due(every) || step == self.last_step);
        if !snapshot && !checkpoint {
            return Ok(());
        }
        let state = self.download(simulation)?;
        if snapshot {
            self.write(&format!("snapshot_{step:06}.hdf5"), &state, None)?;
        }
        if checkpoint {
            self.write(CHECKPOINT, &state, Some(&self.checkpoint(&state)))?;
        }
        Ok(())
    }

    pub fn finish(&self, context: &mut Context, simulation: &Simulation<T>) -> Result<()> {
        let state = self.download(simulation)?;
        let path = self.folder.join(LAST_TABLE);
        context.on_host("write", || table::write(&path, &state.table))?;
        context.report("output", path.to_string_lossy());
        let Schedule {
            snapshot_every,
            checkpoint_every,
        } = self.schedule;
        if self.loaded.input.header.is_some() || snapshot_every.or(checkpoint_every).is_some() {
            context.on_host("write the snapshot", || {
                self.write(LAST_SNAPSHOT, &state, None)
            })?;
            context.report(
                "snapshot",
                self.folder.join(LAST_SNAPSHOT).to_string_lossy(),
            );
        }
        if checkpoint_every.is_some() {
            context.report("checkpoint", self.folder.join(CHECKPOINT).to_string_lossy());
        }
        Ok(())
    }

    fn download(&self, simulation: &Simulation<T>) -> Result<State<T>> {
        let (bodies, velocities) = (
            simulation.bodies().to_vec()?,
            simulation.velocities().to_vec()?,
        );
        let masses = self.loaded.input.table.masses.clone();
        Ok(State {
            step: simulation.steps(),
            table: to_table(masses, &bodies, &velocities, self.loaded.reference)?,
            bodies,
        })
    }

    fn checkpoint(&self, state: &State<T>) -> Checkpoint {
        let Loaded { law, reference, .. } = self.loaded;
        let mut checkpoint = Checkpoint::default();
        checkpoint.step = state.step;
        checkpoint.time_step = self.clock.dt;
        checkpoint.start_time = self.clock.start_time;
        checkpoint.gravity_constant = law.gravity_constant;
        checkpoint.softening = law.softening.clone();
        checkpoint.single_precision = size_of::<T>() == size_of::<f32>();
        checkpoint.reproducible = law.reproducible;
        checkpoint.tree_tolerance = law.method.tolerance();
        checkpoint.mass_unit = reference.mass_unit;
        checkpoint.origin = reference.origin;
        checkpoint.offsets = state
            .bodies
            .iter()
            .map(|body| body.position.map(T::to_f64))
            .collect();
        checkpoint
    }

    fn write(&self, name: &str, state: &State<T>, checkpoint: Option<&Checkpoint>) -> Result<()> {
        let input = &self.loaded.input;
        // The bodies move in open space, so a box that they started in is not carried over.
        let mut header = Header::default();
        header.periodic = Some(false);
        header.time = Some(self.clock.time_at(state.step));
        header.units = input.header.as_ref().and_then(|header| header.units);
        header.gravity_constant = Some(self.loaded.law.gravity_constant);

        let types: Vec<_> = (input.types.iter())
            .map(|(index, bodies)| {
                let mut particles = Particles::default();
                particles.positions = state.table.positions[bodies.clone()].to_vec();
                particles.velocities = state.table.velocities[bodies.clone()].to_vec();
                particles.masses = state.table.masses[bodies.clone()].to_vec();
                particles.ids = input.ids[bodies.clone()].to_vec();
                (*index, particles)
            })
            .collect();
        let types: Vec<_> = types
            .iter()
            .map(|(index, particles)| (*index, particles))
            .collect();
        let writer = checkpoint
            .into_iter()
            .fold(Writer::new(&header), Writer::checkpoint);
        Ok(writer.write(self.folder.join(name), &types)?)
    }
}
