//! The rows `pm`, `treepm` and `groups`: a box of dark matter, and its state after a particle-mesh run.

use std::collections::HashSet;
use std::f64::consts::TAU;

use corpuscle::cosmology::{GRAVITY_CONSTANT, HUBBLE_CONSTANT, LinearSpectrum};
use corpuscle::models::PerturbedLattice;
use corpuscle::{
    BlockSteps, Body, Cosmology, Device, Domain, FriendsOfFriends, Mesh, MeshGravity, Real, Scheme,
    TreePm,
};
use glam::DVec3;
use rayon::prelude::*;

use crate::reference::ewald;
use crate::timing::median_ms;
use crate::{Measured, Result, check_memory};

/// The particles along a side, which are 1 Mpc/h apart.
pub const CELLS: usize = 256;

/// The run takes equal steps in a, from 1/64 to 1.
const STEPS: u32 = 63;

pub const SOFTENING: f64 = 0.025;
const LINKING_LENGTH: f64 = 0.2;

/// That is the bound for a glass. In this clustered box the rms error of the forces is under 10⁻³.
const TOLERANCE: f64 = 0.1;

/// The particles that are checked.
const SAMPLES: usize = 256;

#[derive(Clone, Copy)]
pub enum UniverseRow {
    ParticleMesh,
    TreePm,
    Groups,
}

/// The end of the run, which consecutive rows share.
pub struct Universe<T> {
    side: f64,
    bodies: Vec<Body<T>>,
    run: Measured,
}

impl<T: Real> Universe<T> {
    /// The error is that of the three longest waves' growth, against linear theory.
    pub fn evolve(device: &Device, cells: usize) -> Result<Self> {
        let (planck, side, count, first) = (
            Cosmology::default(),
            cells as f64,
            cells.pow(3),
            1.0 / f64::from(STEPS + 1),
        );
        let gravity = MeshGravity::new(Mesh::cubic(2 * cells, side))
            .scheme(Scheme::Cic)
            .gravity_constant(GRAVITY_CONSTANT);
        let steps = BlockSteps::shared()
            .expansion(planck.expansion(HUBBLE_CONSTANT))
            .start_time(first);
        let bytes = gravity
            .scratch_bytes::<T>(device, count)
            .saturating_add(steps.scratch_bytes::<T>(device, count));
        check_memory(device, bytes, (count * size_of::<[T; 11]>()) as u64)?;
        let lattice =
            PerturbedLattice::new(planck, LinearSpectrum::eisenstein_hu(&planck)?, cells, side);
        let start = lattice.at_redshift::<T>(device, STEPS.into())?;
        let bodies = Vec::from_iter(
            start
                .positions
                .to_vec()?
                .into_iter()
                .map(|at| Body::new(at, T::from_f64(start.mass))),
        );
        let momenta = Vec::from_iter(
            start
                .velocities
                .to_vec()?
                .into_iter()
                .map(|velocity| velocity.map(|part| part * T::from_f64(first))),
        );
        drop(start);

        let mut simulation =
            steps.start::<T>(device, Domain::orthogonal([side; 3]), &bodies, &momenta)?;
        simulation.add(gravity.force(device, count)?);
        // The first step also loads the kernels.
        simulation.step_to(2.0 * first)?;
        let time = device.measure(|| {
            (3..=STEPS + 1).try_for_each(|step| simulation.step_to(f64::from(step) * first))
        })?;
        let (before, bodies) = (longest_waves(&bodies, side), simulation.bodies().to_vec()?);
        let error =
            (longest_waves(&bodies, side) / before * planck.growth(first)?.factor - 1.0).abs();
        Ok(Self {
            side,
            bodies,
            run: (time.as_secs_f64() * 1e3 / f64::from(STEPS - 1), error).into(),
        })
    }

    pub fn measure(&self, device: &Device, row: UniverseRow) -> Result<Measured> {
        match row {
            UniverseRow::ParticleMesh => Ok(self.run.clone()),
            UniverseRow::TreePm => self.forces(device),
            UniverseRow::Groups => self.groups(device),
        }
    }

    fn samples(&self) -> Vec<usize> {
        (0..self.bodies.len())
            .step_by((self.bodies.len() / SAMPLES) | 1)
            .collect()
    }

    /// The error is the rms of the accelerations' relative errors.
    fn forces(&self, device: &Device) -> Result<Measured> {
        let (count, samples) = (self.bodies.len(), self.samples());
        let exact = ewald::field(&self.bodies, self.side, &samples, |_, _| SOFTENING);
        let (bodies, mut accelerations) =
            (device.upload(&self.bodies)?, device.zeros::<[T; 3]>(count)?);
        let mut measure = |tolerance: f64| -> Result<_> {
            let gravity = TreePm::new(Domain::orthogonal([self.side; 3]))
                .softening(SOFTENING)
                .tolerance(tolerance);
            let mut plan = gravity.plan::<T>(device, count)?;
            let ms = median_ms(device, || plan.run(bodies.view(), accelerations.view_mut()))?;
            let found = accelerations.to_vec()?;
            let square = |(&index, &(exact, _)): (&usize, &([f64; 3], f64))| {
                DVec3::from(found[index].map(T::to_f64)).distance_squared(exact.into())
                    / DVec3::from(exact).length_squared()
            };
            Ok((
                ms,
                (samples.iter().zip(&exact).map(square).sum::<f64>() / samples.len() as f64).sqrt(),
            ))
        };
        let ((ms, error), default) = (measure(TOLERANCE)?, measure(TreePm::DEFAULT_TOLERANCE)?);
        Ok(Measured {
            ms,
            error,
            extras: vec![("default_ms", default.0), ("default_error", default.1)],
        })
    }

    /// The error is the share of the sampled particles whose group is not that of a flood fill.
    fn groups(&self, device: &Device) -> Result<Measured> {
        let friends =
            FriendsOfFriends::new(LINKING_LENGTH).domain(Domain::orthogonal([self.side; 3]));
        let (bodies, mut labels) = (
            device.upload(&self.bodies)?,
            device.zeros(self.bodies.len())?,
        );
        let (mut plan, mut groups) = (friends.plan::<T>(device, bodies.len())?, 0);
        let ms = median_ms(device, || {
            plan.run(bodies.view().positions(), labels.view_mut())
                .map(|found| groups = found)
        })?;
        let (labels, mut sizes) = (labels.to_vec()?, vec![0; groups]);
        labels.iter().for_each(|&label| sizes[label as usize] += 1);

        let at = |index: usize| DVec3::from(self.bodies[index].position.map(T::to_f64));
        let cells = (self.side / (1.01 * LINKING_LENGTH)) as i32;
        // The cell `step` among the 27 around a particle's own, which is 13.
        let cell = |index: usize, step: i32| {
            let along = |axis: usize, digit: i32| {
                ((at(index)[axis] / self.side * f64::from(cells)) as i32 + digit - 1)
                    .rem_euclid(cells)
            };
            [
                along(0, step % 3),
                along(1, step / 3 % 3),
                along(2, step / 9),
            ]
        };
        let mut sorted: Vec<_> = (0..labels.len())
            .into_par_iter()
            .map(|index| (cell(index, 13), index))
            .collect();
        sorted.par_sort_unstable();
        let is_wrong = |&first: &usize| {
            let (mut members, mut open) = (HashSet::from([first]), vec![first]);
            while let Some(own) = open.pop() {
                for near in (0..27).map(|step| cell(own, step)) {
                    let in_cell = sorted[sorted.partition_point(|entry| entry.0 < near)..]
                        .iter()
                        .take_while(|entry| entry.0 == near);
                    let is_friend = |&other: &usize| {
                        let offset = at(other) - at(own);
                        (offset - self.side * (offset / self.side).round()).length_squared()
                            <= LINKING_LENGTH.powi(2)
                    };
                    open.extend(
                        in_cell
                            .map(|entry| entry.1)
                            .filter(is_friend)
                            .filter(|&other| members.insert(other)),
                    );
                }
            }
            members.len() != sizes[labels[first] as usize]
                || members
                    .iter()
                    .any(|&member| labels[member] != labels[first])
        };
        let samples = self.samples();
        let error = samples.par_iter().filter(|first| is_wrong(first)).count() as f64
            / samples.len() as f64;
        Ok(Measured {
            ms,
            error,
            extras: vec![("groups", groups as f64), ("largest", sizes[0] as f64)],
        })
    }
}

/// The rms amplitude of the density's waves that fit the box once, in any unit.
fn longest_waves<T: Real>(bodies: &[Body<T>], side: f64) -> f64 {
    let power = |axis: usize| {
        let phases = || {
            bodies
                .par_iter()
                .map(|body| TAU * body.position[axis].to_f64() / side)
        };
        phases().map(f64::cos).sum::<f64>().powi(2) + phases().map(f64::sin).sum::<f64>().powi(2)
    };
    (0..3).map(power).sum::<f64>().sqrt()
}

#[test]
fn a_small_universe_agrees_with_its_references() -> Result<()> {
    let universe = Universe::<f32>::evolve(&Device::cpu(), 12)?;
    assert!(universe.forces(&Device::cpu())?.error < 1e-3);
    let groups = universe.groups(&Device::cpu())?;
    assert!(
        groups.error == 0.0 && groups.extras[1].1 > 20.0,
        "{groups:?}"
    );
    Ok(())
}
