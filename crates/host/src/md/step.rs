//! One step of velocity Verlet.
//!
//! As a rule the terms kick the velocities, and the pair loop then adds its own kick and moves the atoms.
//! Constraints and couplings must come between kick and drift. So with those the forces go to a column of
//! accelerations, and the step is taken *in parts*.

use bytemuck::Zeroable;
use corpuscle_kernels::md::Motion;
use corpuscle_kernels::md::moves::Kick;

use super::Simulation;
use super::atom_set::Vectors;
use super::coupling::{INTERVAL, Scaling};
use crate::error::require;
use crate::{Real, Result};

/// What the column of accelerations holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Accelerations {
    Zero,
    Current,
    Stale,
}

impl<T: Real> Simulation<T> {
    fn is_in_parts(&self) -> bool {
        self.constraints.count > 0 || self.dynamics.has_couplings()
    }

    pub(super) fn noise_step(&self) -> u64 {
        self.atoms.step.wrapping_add(self.noise_offset)
    }

    pub(super) fn step(&mut self) -> Result<()> {
        let (dt, motion) = (
            self.dynamics.dt,
            Motion {
                step: self.noise_step(),
                ..self.motion
            },
        );
        if self.is_in_parts() {
            self.step_in_parts(motion)?;
        } else {
            self.kick(
                self.atoms.velocities,
                if self.lagging { dt } else { dt / 2.0 },
                motion,
            )?;
            self.accelerations = Accelerations::Stale;
        }
        (self.atoms.step, self.lagging) = (self.atoms.step + 1, true);
        self.atoms.time = self.clock.1 + (self.atoms.step - self.clock.0) as f64 * dt;
        Ok(())
    }

    /// Adds the acceleration times `time` to a column, and then does the rest of `motion`.
    fn kick(&mut self, column: Vectors<T>, time: f64, motion: Motion<T>) -> Result<()> {
        let is_velocity = column == self.atoms.velocities;
        for (term, lead) in self.terms.iter_mut().zip(&mut self.leads) {
            let lead = if is_velocity { lead } else { &mut 0.0 };
            term.kick(&mut self.atoms, column, time - *lead)?;
            *lead = time;
        }
        let motion = Motion {
            kick: T::from_f64(time),
            ..motion
        };
        self.pair_loop
            .step(&mut self.atoms, column, motion, self.short_steps)?;
        if is_velocity {
            self.leads.fill(0.0);
        }
        Ok(())
    }

    /// The column of accelerations, which is brought up to date.
    pub(super) fn accelerate(&mut self) -> Result<Vectors<T>> {
        require(
            !self.is_torn,
            "the last step",
            format_args!("cut short by an error"),
            "whole",
        )?;
        let column = self.atoms.vectors("acceleration")?;
        if self.accelerations == Accelerations::Stale {
            self.atoms.clear(column)?;
        }
        if self.accelerations != Accelerations::Current {
            self.accelerations = Accelerations::Stale;
            self.kick(column, 1.0, Motion::zeroed())?;
            self.accelerations = Accelerations::Current;
        }
        Ok(column)
    }

    /// A Langevin thermostat acts between the two half kicks here. The constraints then take from its noise
    /// just what they should.
    fn step_in_parts(&mut self, motion: Motion<T>) -> Result<()> {
        let (accelerations, dt) = (self.accelerate()?, self.dynamics.dt);
        let is_due = self.dynamics.has_couplings() && self.atoms.step.is_multiple_of(INTERVAL);
        let Scaling { loss, gain, strain } = if is_due {
            self.couple()?
        } else {
            Scaling::default()
        };
        let [loss, gain, strain] = [loss + (1.0 - loss) * motion.loss.to_f64(), gain, strain]
            .map(|vector| vector.to_array().map(T::from_f64));
        let kick = Kick {
            closing: T::from_f64(if self.lagging { dt / 2.0 } else { 0.0 }),
            loss,
            gain,
            noise: motion.noise,
            seed: motion.seed,
            step: motion.step,
            opening: T::from_f64(dt / 2.0),
            clears: 1,
        };
        self.atoms
            .kick(self.atoms.velocities, accelerations, kick)?;
        (self.accelerations, self.is_torn) = (Accelerations::Zero, true);
        self.drift(self.atoms.velocities, motion.drift, strain)?;
        self.is_torn = false;
        Ok(())
    }

    /// Moves the atoms as far as the constraints let them.
    pub(super) fn drift(&mut self, velocities: Vectors<T>, time: T, strain: [T; 3]) -> Result<()> {
        self.constraints
            .prepare_drift(&mut self.atoms, velocities, time, strain)?;
        self.atoms.drift(velocities, time, strain)
    }

    pub(super) fn project_velocities(&mut self) -> Result<()> {
        let velocities = self.atoms.velocities;
        self.constraints.project(&mut self.atoms, velocities)
    }

    /// Applies the pending half kick, so that the velocities are at the time of the positions.
    pub(super) fn synchronize_velocities(&mut self) -> Result<()> {
        let (velocities, time) = (
            self.atoms.velocities,
            if self.lagging {
                self.dynamics.dt / 2.0
            } else {
                0.0
            },
        );
        if self.is_in_parts() {
            let accelerations = self.accelerate()?;
            if self.lagging {
                self.atoms.kick(
                    velocities,
                    accelerations,
                    Kick {
                        closing: T::from_f64(time),
                        ..Kick::zeroed()
                    },
                )?;
                self.lagging = false;
                self.project_velocities()?;
            }
        } else if self.lagging || self.leads.iter().any(|&lead| lead != 0.0) {
            self.kick(velocities, time, Motion::zeroed())?;
            self.lagging = false;
        }
        Ok(())
    }
}
