//! The settings of the integrator.

use corpuscle_kernels::md::Motion;

use super::atoms::check_temperature;
use super::{Atoms, ForceField, Potential, Simulation};
use crate::error::require;
use crate::{Device, Neighbors, Ranks, Real, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Bath {
    temperature: f64,
    friction: f64,
    seed: u64,
}

/// How to integrate.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Dynamics {
    pub(super) dt: f64,
    pub(super) first_step: u64,
    pub(super) neighbors: Option<Neighbors>,
    bath: Bath,
}

impl Dynamics {
    /// Velocity Verlet at constant energy, in steps of `dt`, which may be negative.
    pub fn new(dt: f64) -> Self {
        Self {
            dt,
            first_step: 0,
            neighbors: None,
            bath: Bath::default(),
        }
    }

    /// Adds a Langevin thermostat, in the BAOAB splitting. `friction` is a rate: velocities are
    /// forgotten in about its inverse. The noise depends only on `seed`, the atom and the step.
    pub fn langevin(self, temperature: f64, friction: f64, seed: u64) -> Self {
        Self {
            bath: Bath {
                temperature,
                friction,
                seed,
            },
            ..self
        }
    }

    /// Resumes a run: the step count, and with it the time and the noise, starts here instead of at 0.
    pub fn first_step(self, first_step: u64) -> Self {
        Self { first_step, ..self }
    }

    /// How pairs are found. Its cutoff must be [the force field's](ForceField::cutoff).
    pub fn neighbors(self, neighbors: Neighbors) -> Self {
        Self {
            neighbors: Some(neighbors),
            ..self
        }
    }

    /// Copies the atoms to the device, and refuses any that overlap so that a force is not finite. Waits.
    pub fn start<T: Real, P: Potential<Real = T>>(
        &self,
        device: &Device,
        field: &ForceField<P>,
        atoms: &Atoms<T>,
    ) -> Result<Simulation<T>> {
        self.start_split(device, field, atoms, &Ranks::single()) }

    /// As [`start`](Self::start), with the box split among `ranks`. Each is given the same atoms,
    /// must then make the same calls on its simulation, and gets the results of the whole system.
    pub fn start_split<T: Real, P: Potential<Real = T>>(&self, device: &Device, field: &ForceField<P>, atoms: &Atoms<T>, ranks: &Ranks) -> Result<Simulation<T>> {
        Simulation::new(device, self, field, atoms, ranks)
    }

    /// That of a step between two others.
    pub(super) fn motion<T: Real>(&self, planar: bool) -> Result<Motion<T>> {
        let (
            dt,
            Bath {
                temperature,
                friction,
                seed,
            },
        ) = (T::from_f64(self.dt), self.bath);
        let usable = dt.is_finite() && (dt != T::ZERO || self.dt == 0.0);
        require(
            usable,
            "the time step",
            self.dt,
            format_args!("within the range of {}", T::NAME),
        )?;
        check_temperature::<T>(temperature)?;
        let usable = (0.0..f64::INFINITY).contains(&friction);
        require(usable, "the friction", friction, "finite and not negative")?;
        let forward = friction == 0.0 || self.dt >= 0.0;
        require(
            forward,
            "with a thermostat, the time step",
            self.dt,
            "not negative",
        )?;

        let loss = -(-friction * self.dt).exp_m1();
        let noise = (temperature * loss * (2.0 - loss)).sqrt();
        Ok(Motion {
            kick: dt,
            drift: dt,
            loss: T::from_f64(loss),
            noise: [noise, noise, if planar { 0.0 } else { noise }].map(T::from_f64),
            seed,
            step: 0,
        })
    }
}
