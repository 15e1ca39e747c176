//! The settings of the integrator.

use corpuscle_kernels::md::Motion;

use super::atoms::check_temperature;
use super::{Atoms, ForceField, Potential, Simulation};
use crate::error::{require, time_step};
use crate::{Device, Neighbors, Ranks, Real, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Bath {
    temperature: f64,
    friction: f64,
    seed: u64,
}

/// The settings of the molecular integrator.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Dynamics {
    pub(super) dt: f64,
    pub(super) first_step: u64,
    pub(super) neighbors: Option<Neighbors>,
    pub(super) ranks: Ranks,
    bath: Bath,
}

impl Dynamics {
    /// Velocity Verlet at constant energy, in steps of `dt`, which may be negative.
    pub fn new(dt: f64) -> Self {
        Self {
            dt,
            first_step: 0,
            neighbors: None,
            ranks: Ranks::single(),
            bath: Bath::default(),
        }
    }

    /// Adds a Langevin thermostat, in the BAOAB splitting. `friction` is a rate: velocities are
    /// forgotten in about its inverse. The noise depends only on `seed`, the atom and the step,
    /// counted on from [`Atoms::steps_taken`]. Runs from unrelated states need seeds of their own.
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

    /// Splits the box among `ranks`. Each starts from the same atoms, must then make the same calls
    /// on its simulation, and gets the results of the whole system.
    pub fn ranks(self, ranks: &Ranks) -> Self {
        let ranks = ranks.clone();
        Self { ranks, ..self }
    }

    /// Copies the atoms to the device, and refuses any that overlap so that a force is not finite. Waits.
    #[inline(never)]
    pub fn start<T: Real, P: Potential<Real = T>>(
        &self,
        device: &Device,
        field: &ForceField<P>,
        atoms: &Atoms<T>,
    ) -> Result<Simulation<T>> {
        Simulation::new(device, self, field, atoms)
    }

    /// The thermostat's temperature, if there is one.
    pub(super) fn bath_temperature(&self) -> Option<f64> {
        (self.bath.friction > 0.0).then_some(self.bath.temperature)
    }

    /// The kick, drift and noise of a step in the middle of a run.
    pub(super) fn motion<T: Real>(&self, planar: bool) -> Result<Motion<T>> {
        let dt = time_step::<T>(self.dt)?;
        let Bath {
            temperature,
            friction,
            seed,
        } = self.bath;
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
