//! The settings of the integrator.

use corpuscle_kernels::md::Motion;

use super::atoms::check_temperature;
use super::{Atoms, Barostat, ForceField, PairPotential, Simulation};
use crate::error::{require, time_step};
use crate::{Device, Neighbors, Ranks, Real, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Thermostat {
    #[default]
    Langevin,
    Rescaling,
}

/// With a rate of 0 there is none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Bath {
    pub thermostat: Thermostat,
    pub temperature: f64,
    pub rate: f64,
    pub seed: u64,
}

/// The settings of the molecular integrator.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Dynamics {
    pub(super) dt: f64,
    pub(super) first_step: u64,
    pub(super) neighbors: Option<Neighbors>,
    pub(super) ranks: Ranks,
    /// Whether each rank gives and gets only its own atoms.
    pub(super) is_divided: bool,
    pub(super) bath: Bath,
    pub(super) barostat: Option<Barostat>,
}

impl Dynamics {
    /// Velocity Verlet at constant energy, in steps of `dt`, which may be negative.
    pub fn new(dt: f64) -> Self {
        Self {
            dt,
            first_step: 0,
            neighbors: None,
            ranks: Ranks::single(),
            is_divided: false,
            bath: Bath::default(),
            barostat: None,
        }
    }

    /// Adds a Langevin thermostat, in the BAOAB splitting. `friction` is a rate: velocities are
    /// forgotten in about its inverse. The noise depends only on `seed`, the atom and the step,
    /// counted on from [`Atoms::steps_taken`]. Runs from unrelated states need seeds of their own.
    pub fn langevin(self, temperature: f64, friction: f64, seed: u64) -> Self {
        let bath = Bath {
            thermostat: Thermostat::Langevin,
            temperature,
            rate: friction,
            seed,
        };
        Self { bath, ..self }
    }

    /// Adds the thermostat of stochastic velocity rescaling, in place of Langevin's. It samples the canonical
    /// ensemble, but keeps the momentum and hardly disturbs diffusion. The kinetic energy relaxes at `rate`.
    /// Atoms at rest stay so until a force moves them.
    pub fn rescaling(self, temperature: f64, rate: f64, seed: u64) -> Self {
        let bath = Bath {
            thermostat: Thermostat::Rescaling,
            temperature,
            rate,
            seed,
        };
        Self { bath, ..self }
    }

    /// Adds a barostat. It takes its temperature and its seed from the thermostat.
    pub fn barostat(self, barostat: Barostat) -> Self {
        Self {
            barostat: Some(barostat),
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
        Self {
            ranks,
            is_divided: false,
            ..self
        }
    }

    /// Like [`ranks`](Self::ranks), but no rank has all atoms. Each starts with its own and their charges, from
    /// anywhere in the box, and gets and sets only those. They are numbered in the order of the ranks. Each term of the
    /// [`Topology`](super::Topology) is given by any one rank. All else must be the same on every rank.
    pub fn divided(self, ranks: &Ranks) -> Self {
        Self {
            is_divided: true,
            ..self.ranks(ranks)
        }
    }

    /// Copies the atoms to the device, and refuses any that overlap so that a force is not finite. Waits.
    #[inline(never)]
    pub fn start<T: Real, P: PairPotential<T>>(
        &self,
        device: &Device,
        field: &ForceField<P>,
        atoms: &Atoms<T>,
    ) -> Result<Simulation<T>> {
        Simulation::new(device, self, field, atoms)
    }

    /// The thermostat's temperature, if there is one.
    pub(super) fn bath_temperature(&self) -> Option<f64> {
        (self.bath.rate > 0.0).then_some(self.bath.temperature)
    }

    /// Whether all atoms are scaled at once every few steps.
    pub(super) fn has_couplings(&self) -> bool {
        self.barostat.is_some() || self.bath.thermostat == Thermostat::Rescaling
    }

    /// The kick, drift and noise of a step in the middle of a run.
    pub(super) fn motion<T: Real>(&self, planar: bool) -> Result<Motion<T>> {
        let dt = time_step::<T>(self.dt)?;
        let Bath {
            thermostat,
            temperature,
            rate: friction,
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

        if let Some(barostat) = self.barostat {
            barostat.check()?;
            require(
                friction > 0.0,
                "with a barostat, the thermostat's rate",
                friction,
                "positive",
            )?;
        }

        let friction = if thermostat == Thermostat::Langevin {
            friction
        } else {
            0.0
        };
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
