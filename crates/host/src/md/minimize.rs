//! Minimizes the energy by FIRE (Bitzek and others, 2006): dynamics that is steered downhill, and stopped
//! whenever it goes uphill.

use corpuscle_kernels::md::moves::{Steer, SumPower};

use super::Simulation;
use super::step::Accelerations;
use crate::device::BUILTIN;
use crate::error::require;
use crate::{Real, Result};

/// No atom moves by more than this share of the cutoff at once. The limit is for each atom by itself, so
/// that a few which overlap do not hold up the rest.
const MAX_MOVE: f64 = 0.01;

/// The share of the velocity that is turned along the force, after a stop.
const STEERING: f64 = 0.1;

/// After so many iterations without a lower force, rounding or the cutoff's jumps set its floor.
const PATIENCE: u64 = 1000;

/// Where [`Simulation::minimize`] has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Minimum {
    /// How often the atoms were moved.
    pub iterations: u64,
    /// The root of the mean squared force on an atom.
    pub force: f64,
    /// Whether that is within the tolerance.
    pub has_converged: bool,
}

impl<T: Real> Simulation<T> {
    /// Moves the atoms downhill in the same box, until the rms force is at most `tolerance`, it has stopped
    /// falling, or `max_iterations` are done. They may start at random places. Constraints and frozen atoms
    /// hold, and the velocities and the count of steps stay. Waits.
    pub fn minimize(&mut self, tolerance: f64, max_iterations: u64) -> Result<Minimum> {
        self.minimize_while(tolerance, &mut |iterations| iterations < max_iterations)
    }

    /// As [`minimize`](Self::minimize), as long as `goes_on` agrees, given the iterations so far.
    #[inline(never)]
    pub fn minimize_while(
        &mut self,
        tolerance: f64,
        goes_on: &mut dyn FnMut(u64) -> bool,
    ) -> Result<Minimum> {
        require(tolerance >= 0.0, "the tolerance", tolerance, "0 or more")?;
        require(
            self.dynamics.dt != 0.0,
            "to minimize, the time step",
            0,
            "about that of a run",
        )?;
        self.synchronize_velocities()?;
        let found = self.descend(tolerance, goes_on);
        let found = self.explained(found)?;
        self.project_velocities()?;
        self.wrap()?;
        self.measure().map(|_| found)
    }

    fn descend(&mut self, tolerance: f64, goes_on: &mut dyn FnMut(u64) -> bool) -> Result<Minimum> {
        let (velocities, usual) = (self.atoms.vectors("descent")?, self.dynamics.dt.abs());
        self.atoms.clear(velocities)?;
        let (mut dt, mut steering, mut downhill, reach) =
            (usual, STEERING, 0, MAX_MOVE * self.cutoff);
        let (mut iterations, mut lowest) = (0, (f64::INFINITY, 0));
        loop {
            let accelerations = self.accelerate()?;
            self.accelerations = Accelerations::Stale;
            let atoms = &mut self.atoms;
            self.constraints.project(atoms, accelerations)?;
            let kernel = SumPower {
                max_acceleration: T::from_f64(reach / (dt * dt)),
            };
            let own = (
                velocities,
                accelerations,
                (atoms.types, atoms.inertias),
                self.power_sums,
            );
            atoms.set.particle_loop(&BUILTIN, kernel, own)?;
            let [power, speeds, pulls, forces] = atoms.set.get(self.power_sums)?;
            let force = (forces / atoms.set.total_len().max(1) as f64).sqrt();
            if force < 0.99 * lowest.0 {
                lowest = (force, iterations);
            }
            if force <= tolerance
                || !force.is_finite()
                || iterations - lowest.1 >= PATIENCE
                || !goes_on(iterations)
            {
                return Ok(Minimum {
                    iterations,
                    force,
                    has_converged: force <= tolerance,
                });
            }

            let (mut kept, mut turned) = (0.0, 0.0);
            if power > 0.0 {
                (kept, turned, downhill) = (
                    1.0 - steering,
                    steering * (speeds / pulls).sqrt(),
                    downhill + 1,
                );
                if downhill > 5 {
                    (dt, steering) = ((1.1 * dt).min(10.0 * usual), 0.99 * steering);
                }
            } else if iterations > 0 {
                (dt, steering, downhill) = ((0.5 * dt).max(1e-3 * usual), STEERING, 0);
            }
            let [kept, time, max_acceleration, max_speed] =
                [kept, turned + dt, reach / (dt * dt), reach / dt].map(T::from_f64);
            atoms.set.particle_loop(
                &BUILTIN,
                Steer {
                    kept,
                    time,
                    max_acceleration,
                    max_speed,
                },
                (velocities, accelerations),
            )?;
            self.accelerations = Accelerations::Zero;
            self.drift(velocities, T::from_f64(dt), [T::ZERO; 3])?;
            iterations += 1;
        }
    }
}
