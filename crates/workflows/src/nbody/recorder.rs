//! Writes the state of a run: snapshots and checkpoints on the way, and the last state.

use std::num::NonZeroU64;
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};
use corpuscle::Real;
use corpuscle_io::snapshot::{Checkpoint, Header, Piece, Writer};
use corpuscle_io::table::{self, Table};
use glam::DVec3;
use rayon::prelude::*;

use super::folder::{Folder, LAST_SNAPSHOT, LAST_TABLE, snapshot_name};
use super::integrator::Integrator;
use super::{Evolution, Population, Run, Velocities};
use crate::frame::widen;
use crate::gravity::LocalBodies;
use crate::stepping::next_due;
use crate::{Context, Precision, Result, ranks};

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

/// What is written of one body, in the file's terms.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Row {
    position: [f64; 3],
    velocity: [f64; 3],
    mass: f64,
    id: u64,
    /// As in [`Checkpoint`].
    offset: [f64; 3],
    residuals: [[f64; 3]; 2],
}

fn column<V: Send>(rows: &[Row], field: impl Fn(&Row) -> V + Sync + Send) -> Vec<V> {
    rows.par_iter().with_min_len(1 << 14).map(field).collect()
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
        // The checkpoint comes first, as the snapshot can be made again from it.
        if checkpoint {
            self.write_checkpoint(simulation)?;
        }
        match self.folder.path.as_ref().filter(|_| snapshot) {
            Some(folder) => self.write(&folder.join(snapshot_name(step)), simulation, false),
            None => Ok(()),
        }
    }

    pub fn write_checkpoint<T: Real>(&self, simulation: &Integrator<T>) -> Result<PathBuf> {
        self.write(&self.folder.checkpoint, simulation, true)?;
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
        if self.run.bodies.is_snapshot
            || self.settings.periodic
            || self.settings.timeline.is_some()
            || self.intervals() != [None; 2]
        {
            let path = result.snapshot.insert(folder.join(LAST_SNAPSHOT));
            context.timed("write the snapshot", || self.write(path, simulation, false))?;
        }
        // A table could not say what its comoving numbers are.
        if self.run.universe.is_some() {
            return Ok(());
        }
        let path = result.output.insert(folder.join(LAST_TABLE));
        let as_table = |(_, rows): (usize, Vec<Row>)| {
            let mut table = Table::default();
            (table.positions, table.velocities, table.masses) = (
                column(&rows, |row| row.position),
                column(&rows, |row| row.velocity),
                column(&rows, |row| row.mass),
            );
            table
        };
        context.timed("write", || {
            self.stream(simulation, |pieces| {
                table::write_in_pieces(
                    path,
                    &self.settings.populations,
                    self.run.bodies.count,
                    pieces.map(as_table),
                )
            })
        })
    }

    /// Has the first rank `write` the bodies of all.
    fn stream<T: Real>(
        &self,
        simulation: &Integrator<T>,
        write: impl FnOnce(&mut dyn Iterator<Item = (usize, Vec<Row>)>) -> corpuscle_io::Result<()>,
    ) -> Result<()> {
        let bodies = &self.run.bodies;
        ranks::write_from_first(
            &bodies.ranks,
            bodies.own.len(),
            |own| self.download(simulation, own),
            write,
        )
    }

    /// Some of this rank's bodies.
    fn download<T: Real>(
        &self,
        simulation: &Integrator<T>,
        bodies: Range<usize>,
    ) -> Result<Vec<Row>> {
        let [offsets, velocities, of_offsets, of_velocities] =
            simulation.download(bodies.clone())?;
        let (origin, side, particles) = (
            DVec3::from(self.settings.origin),
            self.side(),
            &self.run.bodies.particles,
        );
        let factor = simulation
            .scale_factor()
            .map_or(1.0, |a| Velocities::Gadget.factor(a));
        let row = |index: usize| {
            let position = widen(offsets[index]) + visible::<T>(widen(of_offsets[index])) + origin;
            let (velocity, residual) = match of_velocities.get(index) {
                Some(&residual) => (
                    widen(velocities[index]) + visible::<T>(widen(residual)),
                    widen(residual),
                ),
                // The residual is then what the change of convention rounds away.
                None => {
                    let stored = widen(velocities[index]) / factor;
                    (stored, widen(velocities[index]) - stored * factor)
                }
            };
            Row {
                // The second remainder takes what the first has rounded to the far face.
                position: (position.to_array())
                    .map(|x| side.map_or(x, |side| x.rem_euclid(side) % side)),
                velocity: velocity.into(),
                mass: particles.masses[bodies.start + index],
                id: particles.ids[bodies.start + index],
                offset: widen(offsets[index]).into(),
                residuals: [widen(of_offsets[index]).into(), residual.into()],
            }
        };
        Ok((0..bodies.len())
            .into_par_iter()
            .with_min_len(1 << 14)
            .map(row)
            .collect())
    }

    /// That of a periodic box.
    fn side(&self) -> Option<f64> {
        self.settings
            .periodic
            .then(|| self.run.bodies.space.vectors()[0][0])
    }

    fn write<T: Real>(
        &self,
        path: &Path,
        simulation: &Integrator<T>,
        is_checkpoint: bool,
    ) -> Result<()> {
        let (Run { bodies, law, .. }, time, mut checkpoint) =
            (self.run, simulation.time(), self.settings.clone());
        checkpoint.step = simulation.steps();
        checkpoint
            .timeline
            .iter_mut()
            .for_each(|timeline| timeline.now = time);
        // If the bodies move in open space, a box that they started in is not carried over.
        let mut header = Header::default();
        (header.periodic, header.box_size) =
            (Some(checkpoint.periodic), self.side().map(|side| [side; 3]));
        header.time = Some(time);
        header.units = law.units;
        header.gravity_constant = Some(law.gravity_constant);
        self.run
            .universe
            .iter()
            .for_each(|universe| universe.describe(&mut header, time));

        let by_type = |(first, rows): (usize, Vec<Row>)| {
            bodies.types.iter().map(move |(index, of_type)| {
                let of_type = ranks::within(of_type, &(first..first + rows.len()));
                let (rows, mut piece) = (&rows[of_type], Piece::default());
                let own = &mut piece.particles;
                (own.positions, own.velocities) = (
                    column(rows, |row| row.position),
                    column(rows, |row| row.velocity),
                );
                (own.masses, own.ids, piece.particle_type) = (
                    column(rows, |row| row.mass),
                    column(rows, |row| row.id),
                    *index,
                );
                if is_checkpoint {
                    (piece.offsets, piece.residuals) = (
                        column(rows, |row| row.offset),
                        column(rows, |row| row.residuals),
                    );
                }
                piece
            })
        };
        let counts = Vec::from_iter(
            bodies
                .types
                .iter()
                .map(|(index, rows)| (*index, rows.len())),
        );
        let writer = match is_checkpoint {
            true => Writer::new(&header).checkpoint(&checkpoint),
            false => Writer::new(&header),
        };
        self.stream(simulation, |pieces| {
            writer.write_in_pieces(path, &counts, pieces.flat_map(by_type))
        })
    }
}
