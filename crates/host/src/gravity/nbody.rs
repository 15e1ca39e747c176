//! The usual N-body run: the leapfrog, with self-gravity as its first force.

use super::GravityForce;
use crate::dynamics::leapfrog::Simulation;
use crate::{Body, Device, Domain, Gravity, Real, Result};

/// Starts a [`Simulation`] of bodies under their own gravity.
///
/// ```
/// use corpuscle::{Device, Gravity, Leapfrog, models};
///
/// let cluster = models::plummer::<f32>(500, 1)?;
/// let leapfrog = Leapfrog::new(Gravity::direct().softening(0.05), 0.01);
/// let mut simulation = leapfrog.start(&Device::auto()?, &cluster.bodies, &cluster.velocities)?;
///
/// let before = simulation.conserved()?.energy;
/// simulation.advance(100)?;
/// assert!((simulation.conserved()?.energy / before - 1.0).abs() < 1e-3);
/// # Ok::<(), corpuscle::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Leapfrog {
    gravity: Gravity,
    dt: f64,
    first_step: u64,
}

impl Leapfrog {
    /// Steps of `dt`, which may be negative, under the bodies' own `gravity`.
    pub fn new(gravity: Gravity, dt: f64) -> Self {
        Self {
            gravity,
            dt,
            first_step: 0,
        }
    }

    /// Resumes a run: the step count, and with it the time, starts here instead of at 0.
    pub fn first_step(self, first_step: u64) -> Self {
        Self { first_step, ..self }
    }

    /// The bytes that a simulation of `bodies` bodies takes on the device.
    pub fn scratch_bytes<T: Real>(&self, device: &Device, bodies: usize) -> u64 {
        let gravity = GravityForce::<T>::bytes_needed(&self.gravity, device, bodies);
        Simulation::<T>::bytes_needed(device, bodies).saturating_add(gravity)
    }

    /// Copies the initial state to the device. Waits.
    pub fn start<T: Real>(
        &self,
        device: &Device,
        bodies: &[impl Copy + Into<Body<T>>],
        velocities: &[impl Copy + Into<[T; 3]>],
    ) -> Result<Simulation<T>> {
        device.check_memory(self.scratch_bytes::<T>(device, bodies.len()))?;
        let gravity = self.gravity.force(device, bodies.len())?;
        let mut simulation = Simulation::new(device, Domain::open(), self.dt, bodies, velocities)?;
        simulation.add(gravity);
        Ok(simulation
            .first_step(self.first_step)
            .divided(&self.gravity.divided))
    }
}
