//! A leapfrog in which each body has a time step of its own, in static or expanding space.
//!
//! The caller chooses the *longest* steps, at whose ends all bodies are in step. Within one, a body
//! halves its own step until that is at most √(2ηε/|a|), as in Gadget: η is the *accuracy*, ε its
//! softening length and a its acceleration. All bodies drift, but forces are computed only for the
//! *active* ones, whose steps end. A *slow* force acts only at the ends of the longest steps.
//!
//! ```
//! use corpuscle::{BlockSteps, Device, Domain, Gravity, models};
//!
//! let (device, cluster) = (Device::auto()?, models::plummer::<f32>(200, 1)?);
//! let steps = BlockSteps::new(0.01);
//! let mut simulation = steps.start(&device, Domain::open(), &cluster.bodies, &cluster.velocities)?;
//! simulation.add(Gravity::direct().softening(0.01).force(&device, 200)?);
//!
//! let before = simulation.conserved()?.energy;
//! for step in 1..=8 {
//!     simulation.step_to(step as f64 / 8.0)?;
//! }
//! assert!((simulation.conserved()?.energy / before - 1.0).abs() < 1e-3);
//! # Ok::<(), corpuscle::Error>(())
//! ```

mod expansion;
mod simulation;
mod step;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub use expansion::Expansion;
use expansion::Static;
pub use simulation::Simulation;

use super::softening::Softening;
use crate::{Body, Device, Domain, Ranks, Real, Result};

/// Starts a [`Simulation`] with individual time steps.
#[derive(Clone)]
#[must_use]
pub struct BlockSteps {
    softening: Softening,
    accuracy: f64,
    start_time: f64,
    expansion: Arc<dyn Expansion>,
    ranks: Ranks,
}

impl BlockSteps {
    /// The [`accuracy`](Self::accuracy), until another is set.
    pub const DEFAULT_ACCURACY: f64 = 0.025;

    /// Steps for bodies with this positive softening length, from time 0 on, in static space.
    pub fn new(softening: f64) -> Self {
        let mut lengths = Softening::default();
        lengths.default = softening;
        Self {
            softening: lengths,
            accuracy: Self::DEFAULT_ACCURACY,
            start_time: 0.0,
            expansion: Arc::new(Static),
            ranks: Ranks::single(),
        }
    }

    /// Every body takes the longest steps, whatever its acceleration.
    pub fn shared() -> Self {
        Self::new(1.0).accuracy(f64::INFINITY)
    }

    /// η. The error of the energy is about proportional to it, and the time to its inverse root.
    pub fn accuracy(self, accuracy: f64) -> Self {
        Self { accuracy, ..self }
    }

    /// Gives ranges of bodies, which may not overlap, softening lengths of their own.
    pub fn softening_by_range(
        mut self,
        lengths: impl IntoIterator<Item = (Range<usize>, f64)>,
    ) -> Self {
        self.softening.set_ranges(lengths);
        self
    }

    /// The time of the initial state.
    pub fn start_time(self, start_time: f64) -> Self {
        Self { start_time, ..self }
    }

    /// Makes space expand. Time is then the scale factor a, positions and softening lengths are
    /// comoving, and a velocity is a² dx/dt: the peculiar velocity times a. Forces have no factor of a.
    pub fn expansion(self, expansion: impl Expansion + 'static) -> Self {
        Self {
            expansion: Arc::new(expansion),
            ..self
        }
    }

    /// Says that each of `ranks` has some of the bodies. They then take their steps together, and totals are over
    /// them all. Forces between bodies must be [divided](crate::Gravity::divided) too.
    pub fn divided(self, ranks: &Ranks) -> Self {
        Self {
            ranks: ranks.clone(),
            ..self
        }
    }

    /// The bytes that a simulation takes on the device, without its forces.
    pub fn scratch_bytes<T: Real>(&self, device: &Device, bodies: usize) -> u64 {
        Simulation::<T>::bytes_needed(device, bodies)
    }

    /// Copies the initial state to the device. No force acts until you [add](Simulation::add) one. A
    /// periodic `domain` must be rectangular. Waits.
    pub fn start<T: Real>(
        &self,
        device: &Device,
        domain: Domain,
        bodies: &[impl Copy + Into<Body<T>>],
        velocities: &[impl Copy + Into<[T; 3]>],
    ) -> Result<Simulation<T>> {
        device.check_memory(self.scratch_bytes::<T>(device, bodies.len()))?;
        Simulation::new(
            self,
            domain,
            device.upload_as(bodies)?,
            device.upload_as(velocities)?,
        )
    }
}

impl fmt::Debug for BlockSteps {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "BlockSteps({:?} at accuracy {})",
            self.softening, self.accuracy
        )
    }
}

/// Where the next step from `now` ends, among equal ones that reach `stop` and are at most `longest`.
pub fn next_time(now: f64, stop: f64, longest: f64) -> f64 {
    match ((stop - now) / longest - 1e-6).ceil() {
        ..=1.0 => stop,
        steps => now + (stop - now) / steps,
    }
}
