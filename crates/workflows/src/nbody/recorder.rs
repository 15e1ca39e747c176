//! Writes the state of a run: snapshots and checkpoints on the way, and the last state.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use corpuscle::Real;
use corpuscle_io::snapshot::{Checkpoint, Header, Particles, Writer};
use corpuscle_io::table::{self, Table};
use glam::DVec3;
use rayon::prelude::*;

use super::folder::{Folder, LAST_SNAPSHOT, LAST_TABLE, snapshot_name};
use super::integrator::Integrator;
use super::{Evolution, Population, Run, Velocities};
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
    last_step: u64,
    /// The steps that end at the times of snapshots.
    timed_snapshots: Vec<u64>,
}

/// A simulation's state on the host.
struct State {
    table: Table,
    time: f64,
    /// It has the bodies' state only if that was asked for.
    checkpoint: Checkpoint,
}

impl<'a> Recorder<'a> {
    pub fn new<T: Real>(
        folder: &'a Folder,
        run: &'a Run,
        (local, simulation): (&LocalBodies<T>, &Integrator<T>),
        populations: &[Population],
        (dt, last_step): (f64, u64),
    ) -> Self {
        let (mut settings, law) = (run.checkpoint.clone(), &run.law);
        (settings.offsets, settings.residuals) = (Vec::new(), Vec::new());
        settings.gravity_constant = law.gravity_constant;
        settings.softening = law.softening.clone();
        settings.single_precision = Precision::of::<T>() == Precision::F32;
        settings.reproducible = law.reproducible;
        settings.time_step = dt;
        law.summation.store(&mut settings);
        settings.mass_unit = local.mass_unit;
        settings.origin = local.frame.center.into();
        let among_kept = |population: &Population| population.among(&run.bodies).to_string();
        settings.populations = populations.iter().map(among_kept).collect();
        let times = settings
            .timeline
            .iter()
            .flat_map(|timeline| &timeline.snapshots);
        let steps = times.filter_map(|&time| simulation.step_at(time));
        Self {
            last_step,
            timed_snapshots: steps.filter(|_| folder.path.is_some()).collect(),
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
        let timed = self.timed_snapshots.iter().find(|&&due| due > step);
        next_due(step, &self.intervals(), *timed.unwrap_or(&self.last_step))
    }

    pub fn record_if_due<T: Real>(&self, simulation: &Integrator<T>) -> Result<()> {
        let step = simulation.steps();
        let [snapshot, checkpoint] =
            (self.intervals()).map(|every| every.is_some_and(|k| step % k == 0));
        let snapshot = snapshot || self.timed_snapshots.contains(&step);
        let checkpoint = checkpoint || step == self.last_step && self.keeps_checkpoints();
        if !snapshot && !checkpoint {
            return Ok(());
        }
        let state = self.download(simulation, checkpoint)?;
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
    pub fn write_checkpoint<T: Real>(&self, simulation: &Integrator<T>) -> Result<PathBuf> {
        self.write(
            &self.folder.checkpoint,
            &self.download(simulation, true)?,
            true,
        )?;
        Ok(self.folder.checkpoint.clone())
    }

    /// Writes the last state, and enters the files into `result`.
    pub fn finish<T: Real>(
        &self,
        context: &Context,
        simulation: &Integrator<T>,
        result: &mut Evolution,
    ) -> Result<()> {
        result.checkpoint = self
            .keeps_checkpoints()
            .then(|| self.folder.checkpoint.clone());
        let Some(folder) = &self.folder.path else {
            return Ok(());
        };
        result.snapshots = Vec::from_iter(
            self.timed_snapshots
                .iter()
                .map(|&step| folder.join(snapshot_name(step))),
        );
        let state = context.timed("download", || self.download(simulation, false))?;
        if self.run.bodies.is_snapshot
            || self.settings.periodic
            || self.settings.timeline.is_some()
            || self.intervals() != [None; 2]
        {
            let path = result.snapshot.insert(folder.join(LAST_SNAPSHOT));
            context.timed("write the snapshot", || self.write(path, &state, false))?;
        }
        // A table could not say what its comoving numbers are.
        if self.run.universe.is_some() {
            return Ok(());
        }
        let path = result.output.insert(folder.join(LAST_TABLE));
        Ok(context.timed("write", || table::write(path, &state.table))?)
    }

    fn download<T: Real>(&self, simulation: &Integrator<T>, for_checkpoint: bool) -> Result<State> {
        let (offsets, [velocities, of_offsets, of_velocities]) = (
            simulation.positions().to_vec()?,
            simulation.download_rest()?,
        );
        let (mut checkpoint, mut table, time) =
            (self.settings.clone(), Table::default(), simulation.time());
        checkpoint.step = simulation.steps();
        checkpoint
            .timeline
            .iter_mut()
            .for_each(|timeline| timeline.now = time);

        let rows = || (0..offsets.len()).into_par_iter().with_min_len(1 << 14);
        let (origin, side) = (DVec3::from(checkpoint.origin), self.side());
        let position = |row: usize| {
            let position = widen(offsets[row]) + visible::<T>(widen(of_offsets[row])) + origin;
            // The second remainder takes what the first has rounded to the far face.
            position
                .to_array()
                .map(|x| side.map_or(x, |side| x.rem_euclid(side) % side))
        };
        let factor = simulation
            .scale_factor()
            .map_or(1.0, |a| Velocities::Gadget.factor(a));
        let velocity = |row: usize| match of_velocities.get(row) {
            Some(&residual) => (
                widen(velocities[row]) + visible::<T>(widen(residual)),
                widen(residual),
            ),
            // The residual is then what the change of convention rounds away.
            None => {
                let stored = widen(velocities[row]) / factor;
                (stored, widen(velocities[row]) - stored * factor)
            }
        };
        table.positions = rows().map(position).collect();
        table.velocities = rows().map(|row| velocity(row).0.into()).collect();
        table.masses = self.run.bodies.particles.masses.clone();
        table.populations = checkpoint.populations.clone();
        if for_checkpoint {
            checkpoint.offsets = rows().map(|row| widen(offsets[row]).into()).collect();
            checkpoint.residuals = rows()
                .map(|row| [widen(of_offsets[row]).into(), velocity(row).1.into()])
                .collect();
        }
        Ok(State {
            table,
            time,
            checkpoint,
        })
    }

    /// That of a periodic box.
    fn side(&self) -> Option<f64> {
        self.settings
            .periodic
            .then(|| self.run.bodies.space.vectors()[0][0])
    }

    fn write(
        &self,
        path: &Path,
        State {
            table,
            time,
            checkpoint,
        }: &State,
        is_checkpoint: bool,
    ) -> Result<()> {
        let Run { bodies, law, .. } = self.run;
        // If the bodies move in open space, a box that they started in is not carried over.
        let mut header = Header::default();
        (header.periodic, header.box_size) =
            (Some(checkpoint.periodic), self.side().map(|side| [side; 3]));
        header.time = Some(*time);
        header.units = law.units;
        header.gravity_constant = Some(law.gravity_constant);
        self.run
            .universe
            .iter()
            .for_each(|universe| universe.describe(&mut header, *time));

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
