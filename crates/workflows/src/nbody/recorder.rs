//! Writes the state of a run: snapshots and checkpoints on the way, and the last state.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use corpuscle::Real;
use corpuscle::leapfrog::Simulation;
use corpuscle_io::snapshot::{Checkpoint, Header, Particles, Writer};
use corpuscle_io::table::{self, Table};
use glam::DVec3;

use super::folder::{Folder, LAST_SNAPSHOT, LAST_TABLE, snapshot_name};
use super::{Evolution, Population, Run};
use crate::frame::widen;
use crate::gravity::LocalBodies;
use crate::stepping::next_due;
use crate::{Context, Precision, Result};

/// The part of a residual that is added to what is written. In `f64` it would be rounded away.
pub fn visible<T: Real>(residual: DVec3) -> DVec3 {
    match Precision::of::<T>() {
        Precision::F32 => residual,
        Precision::F64 => DVec3::ZERO,
    }
}

pub struct Recorder<'a> {
    folder: &'a Folder,
    run: &'a Run,
    /// All but the step and the bodies' state.
    settings: Checkpoint,
}

/// A simulation's state on the host.
struct State {
    table: Table,
    checkpoint: Checkpoint,
}

impl<'a> Recorder<'a> {
    pub fn new<T: Real>(
        folder: &'a Folder,
        run: &'a Run,
        local: &LocalBodies<T>,
        populations: &[Population],
    ) -> Self {
        let (mut settings, law) = (run.checkpoint.clone(), &run.law);
        (settings.offsets, settings.residuals) = (Vec::new(), Vec::new());
        settings.gravity_constant = law.gravity_constant;
        settings.softening = law.softening.clone();
        settings.single_precision = Precision::of::<T>() == Precision::F32;
        settings.reproducible = law.reproducible;
        settings.tree_tolerance = law.summation.tolerance;
        settings.mass_unit = local.mass_unit;
        settings.origin = local.frame.center.into();
        let among_kept = |population: &Population| population.among(&run.bodies).to_string();
        settings.populations = populations.iter().map(among_kept).collect();
        Self {
            folder,
            run,
            settings,
        }
    }

    /// Those of snapshots and of checkpoints.
    fn intervals(&self) -> [Option<NonZeroU64>; 2] {
        let snapshots = self.folder.path.as_ref().and(self.settings.snapshot_every);
        [snapshots, self.settings.checkpoint_every].map(|every| every.and_then(NonZeroU64::new))
    }

    fn keeps_checkpoints(&self) -> bool {
        self.run.is_resumed || self.settings.checkpoint_every.is_some()
    }

    /// The first step after `step` at which something is to be written.
    pub fn next_step(&self, step: u64) -> u64 {
        next_due(step, &self.intervals(), self.run.last_step)
    }

    pub fn record_if_due<T: Real>(&self, simulation: &Simulation<T>) -> Result<()> {
        let step = simulation.steps();
        let [snapshot, checkpoint] =
            (self.intervals()).map(|every| every.is_some_and(|k| step % k == 0));
        let checkpoint = checkpoint || step == self.run.last_step && self.keeps_checkpoints();
        if !snapshot && !checkpoint {
            return Ok(());
        }
        let state = self.download(simulation)?;
        // The checkpoint comes first, as the snapshot can be made again from it.
        if checkpoint {
            self.write(&self.folder.checkpoint, &state, true)?;
        }
        match self.folder.path.as_ref().filter(|_| snapshot) {
            Some(folder) => self.write(&folder.join(snapshot_name(step)), &state, false),
            None => Ok(()),
        }
    }

    /// For a run that stops early.
    pub fn write_checkpoint<T: Real>(&self, simulation: &Simulation<T>) -> Result<PathBuf> {
        self.write(&self.folder.checkpoint, &self.download(simulation)?, true)?;
        Ok(self.folder.checkpoint.clone())
    }

    /// Writes the last state, and enters the files into `result`.
    pub fn finish<T: Real>(
        &self,
        context: &Context,
        simulation: &Simulation<T>,
        result: &mut Evolution,
    ) -> Result<()> {
        result.checkpoint = self
            .keeps_checkpoints()
            .then(|| self.folder.checkpoint.clone());
        let Some(folder) = &self.folder.path else {
            return Ok(());
        };
        let state = self.download(simulation)?;
        if self.run.bodies.is_snapshot || self.intervals() != [None; 2] {
            let path = result.snapshot.insert(folder.join(LAST_SNAPSHOT));
            context.timed("write the snapshot", || self.write(path, &state, false))?;
        }
        let path = result.output.insert(folder.join(LAST_TABLE));
        Ok(context.timed("write", || table::write(path, &state.table))?)
    }

    fn download<T: Real>(&self, simulation: &Simulation<T>) -> Result<State> {
        let local = [simulation.bodies().positions(), simulation.velocities()];
        let [offsets, velocities] = local.map(|view| view.to_vec());
        let [of_offsets, of_velocities] = simulation.residuals().map(|view| view.to_vec());
        let residuals = of_offsets?.into_iter().zip(of_velocities?);

        let (mut checkpoint, mut table) = (self.settings.clone(), Table::default());
        checkpoint.step = simulation.steps();
        let origin = DVec3::from(checkpoint.origin);
        for ((offset, velocity), residual) in offsets?.into_iter().zip(velocities?).zip(residuals) {
            let [offset, velocity, of_offset, of_velocity] =
                [offset, velocity, residual.0, residual.1].map(widen);
            checkpoint.offsets.push(offset.into());
            checkpoint
                .residuals
                .push([of_offset.into(), of_velocity.into()]);
            table
                .positions
                .push((offset + visible::<T>(of_offset) + origin).into());
            table
                .velocities
                .push((velocity + visible::<T>(of_velocity)).into());
        }
        table.masses = self.run.bodies.particles.masses.clone();
        table.populations = checkpoint.populations.clone();
        Ok(State { table, checkpoint })
    }

    fn write(
        &self,
        path: &Path,
        State { table, checkpoint }: &State,
        is_checkpoint: bool,
    ) -> Result<()> {
        let Run { bodies, law, .. } = self.run;
        // The bodies move in open space, so a box that they started in is not carried over.
        let mut header = Header::default();
        header.periodic = Some(false);
        header.time = Some(checkpoint.start_time + checkpoint.step as f64 * checkpoint.time_step);
        header.units = law.units;
        header.gravity_constant = Some(law.gravity_constant);

        let types = Vec::from_iter(bodies.types.iter().map(|(index, rows)| {
            let mut particles = Particles::default();
            particles.positions = table.positions[rows.clone()].to_vec();
            particles.velocities = table.velocities[rows.clone()].to_vec();
            particles.masses = table.masses[rows.clone()].to_vec();
            particles.ids = bodies.particles.ids[rows.clone()].to_vec();
            (*index, particles)
        }));
        let types = Vec::from_iter(types.iter().map(|(index, particles)| (*index, particles)));
        let writer = match is_checkpoint {
            true => Writer::new(&header).checkpoint(checkpoint),
            false => Writer::new(&header),
        };
        Ok(writer.write(path, &types)?)
    }
}
