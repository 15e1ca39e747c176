//! Initial conditions for N-body runs.
//!
//! A [`Model`] holds bodies and their velocities in units with G = 1, with a suitable softening length
//! and time step. The same count and seed always give the same bodies. [`PerturbedLattice`] starts a
//! cosmological run.

mod collision;
mod galaxy;
mod perturbed_lattice;
mod plummer;
mod random;

pub use collision::collision;
use glam::DVec3;
pub use perturbed_lattice::{InitialConditions, PerturbedLattice};
pub use plummer::plummer;

use crate::device::buffer::bytes_of;
use crate::device::host_memory;
use crate::imaging::render::Population;
use crate::{Body, Device, Real, Result};

/// A set of bodies whose center of mass is at rest at the origin.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Model<T> {
    /// Positions and masses.
    pub bodies: Vec<Body<T>>,
    /// The velocity of each body.
    pub velocities: Vec<[T; 3]>,
    /// The model's components (disk, bulge, halo), for a [`Renderer`](crate::Renderer).
    pub populations: Vec<Population>,
    /// A softening length that suits the model.
    pub softening: f64,
    /// A time step that suits that softening.
    pub dt: f64,
}

#[derive(Clone, Copy, Default)]
struct Particle {
    mass: f64,
    position: DVec3,
    velocity: DVec3,
}

/// Checks that the host has memory for the `f64` particles and the finished model together.
fn check_count(count: usize) -> Result<()> {
    Device::cpu().check_memory(bytes_of::<[Particle; 3]>(count))
}

/// Brings the center of mass to rest at the origin.
fn center(particles: &mut [Particle]) {
    let mass: f64 = particles.iter().map(|particle| particle.mass).sum();
    let mean = |of: fn(&Particle) -> DVec3| {
        particles
            .iter()
            .map(|p| of(p) * (p.mass / mass))
            .sum::<DVec3>()
    };
    let (position, velocity) = (mean(|p| p.position), mean(|p| p.velocity));
    for particle in particles {
        particle.position -= position;
        particle.velocity -= velocity;
    }
}

impl<T: Real> Model<T> {
    fn new(
        mut particles: Vec<Particle>,
        populations: Vec<Population>,
        softening: f64,
        dt: f64,
    ) -> Result<Self> {
        center(&mut particles);
        let narrow = |vector: DVec3| vector.to_array().map(T::from_f64);
        let body = |p: &Particle| Body::new(narrow(p.position), T::from_f64(p.mass));
        Ok(Self {
            bodies: host_memory::collect(particles.iter().map(body))?,
            velocities: host_memory::collect(particles.iter().map(|p| narrow(p.velocity)))?,
            populations,
            softening,
            dt,
        })
    }
}
