//! From sums over atoms to thermodynamics.

use corpuscle_kernels::md::Sums;
use glam::DVec3;

use super::Atoms;
use super::atoms::volume;
use super::tail::Tail;
use crate::{Domain, Real};

/// Totals over all atoms at one instant, summed in `f64`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Measurement {
    /// Kinetic plus potential.
    pub energy: f64,
    /// The energy less each pair's value at the cutoff. With plain truncation `energy` jumps when
    /// a pair crosses the cutoff, and this is what a run without a thermostat conserves.
    pub conserved_energy: f64,
    /// Σ m v²/2.
    pub kinetic_energy: f64,
    /// That of the force field, with `tail_energy`, and of any added forces.
    pub potential_energy: f64,
    /// Σ r·f of the force field, the constraints and any added forces, without the tail. Not divided by 3.
    pub virial: f64,
    /// Σ m v.
    pub momentum: [f64; 3],
    /// Of the motion about the center of mass, which has 3N − 3 degrees of freedom, or in the plane
    /// 2N − 2. Along an axis with frozen atoms, each of the others has one, and each constraint takes
    /// one away. It is 0 for fewer than two atoms.
    pub temperature: f64,
    /// The mean of the tensor's diagonal.
    pub pressure: Option<f64>,
    /// (Σ m v v + Σ r f)/V, plus `tail_pressure` on the diagonal. `None` if an axis is open.
    pub pressure_tensor: Option<[[f64; 3]; 3]>,
    /// V, or the area in the plane. `None` if an axis is open.
    pub volume: Option<f64>,
    /// The tail correction to the energy, or 0.
    pub tail_energy: f64,
    /// The tail correction to the pressure, or 0.
    pub tail_pressure: f64,
}

/// The properties of the system that stay the same during a run.
pub(super) struct Invariants {
    pub atoms_by_type: Vec<u64>,
    pub dimensions: usize,
    pub degrees_of_freedom: usize,
    pub mass: f64,
    /// 1 along each axis on which momentum is conserved, else 0.
    conserves_momentum: DVec3,
    tail: Tail,
}

impl Invariants {
    pub fn new<T: Real>(
        atoms: &Atoms<T>,
        counts: Vec<u64>,
        tail: Tail,
        constraints: usize,
    ) -> Self {
        Self {
            dimensions: atoms.dimensions(),
            degrees_of_freedom: atoms
                .degrees_of_freedom(&counts)
                .saturating_sub(constraints),
            mass: counts
                .iter()
                .zip(&atoms.masses)
                .map(|(&count, mass)| count as f64 * mass)
                .sum(),
            conserves_momentum: atoms.conserves_momentum(&counts),
            atoms_by_type: counts,
            tail,
        }
    }

    pub fn volume(&self, domain: Domain) -> Option<f64> {
        volume(domain, self.dimensions == 2)
    }

    /// The velocity of the center of mass, along the axes on which it is conserved.
    pub fn drift(&self, momentum: DVec3) -> DVec3 {
        momentum * self.conserves_momentum / self.mass
    }

    pub fn measurement(&self, sums: &Sums, domain: Domain) -> Measurement {
        let volume = self.volume(domain);
        let density = volume.map_or(0.0, f64::recip);
        let (tail_energy, tail_pressure) = (
            self.tail.energy * density,
            self.tail.pressure * density * density,
        );
        let (virial, flux, momentum) = (&sums[1..7], &sums[7..13], DVec3::from_slice(&sums[13..]));
        let trace = |tensor: &[f64]| tensor[..3].iter().sum::<f64>();
        let (kinetic_energy, potential_energy) = (trace(flux) / 2.0, sums[0] + tail_energy);
        let bulk = self.drift(momentum).dot(momentum);
        let thermal = (trace(flux) - bulk).max(0.0);
        let pressure_tensor = volume.map(|volume| {
            let tail = |part: usize| if part < 3 { tail_pressure } else { 0.0 };
            let element = |part: usize| (flux[part] + virial[part]) / volume + tail(part);
            [[0, 3, 4], [3, 1, 5], [4, 5, 2]].map(|row| row.map(element))
        });
        Measurement {
            energy: kinetic_energy + potential_energy,
            conserved_energy: kinetic_energy + potential_energy - sums[16],
            kinetic_energy,
            potential_energy,
            virial: trace(virial),
            momentum: momentum.into(),
            temperature: match self.degrees_of_freedom {
                0 => 0.0,
                degrees => thermal / degrees as f64,
            },
            pressure: pressure_tensor
                .map(|[x, y, z]| (x[0] + y[1] + z[2]) / self.dimensions as f64),
            pressure_tensor,
            volume,
            tail_energy,
            tail_pressure,
        }
    }
}
