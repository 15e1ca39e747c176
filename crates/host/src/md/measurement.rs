//! From sums over atoms to thermodynamics.

use corpuscle_kernels::md::Sums;
use glam::DVec3;

use super::Atoms;
use super::tail::Tail;
use crate::Real;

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
    /// Σ U over pairs, plus `tail_energy` and the energy of any added forces.
    pub potential_energy: f64,
    /// Σ r·f over the pairs within the cutoff, plus that of any added forces. Not divided by 3.
    pub virial: f64,
    /// Σ m v.
    pub momentum: [f64; 3],
    /// Of the motion about the center of mass, which has 3N − 3 degrees of freedom, or in the plane
    /// 2N − 2. Along an axis with frozen atoms, each of the others has one. It is 0 for fewer than two atoms.
    pub temperature: f64,
    /// The mean of the tensor's diagonal.
    pub pressure: Option<f64>,
    /// (Σ m v v + Σ r f)/V, plus `tail_pressure` on the diagonal. `None` if an axis is open.
    pub pressure_tensor: Option<[[f64; 3]; 3]>,
    /// The tail correction to the energy, or 0.
    pub tail_energy: f64,
    /// The tail correction to the pressure, or 0.
    pub tail_pressure: f64,
}

/// The properties of the system that stay the same during a run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Invariants {
    pub dimensions: usize,
    pub volume: Option<f64>,
    degrees_of_freedom: usize,
    pub mass: f64,
    /// 1 along each axis on which momentum is conserved, else 0.
    conserves_momentum: DVec3,
    tail: Tail,
}

impl Invariants {
    pub fn new<T: Real>(atoms: &Atoms<T>, tail: Tail) -> Self {
        Self {
            dimensions: atoms.dimensions(),
            volume: atoms.volume(),
            degrees_of_freedom: atoms.degrees_of_freedom(),
            mass: atoms
                .types
                .iter()
                .map(|&kind| atoms.masses[kind as usize])
                .sum(),
            conserves_momentum: atoms.conserves_momentum(),
            tail,
        }
    }

    pub fn measurement(&self, sums: &Sums) -> Measurement {
        let (virial, flux, momentum) = (&sums[1..7], &sums[7..13], DVec3::from_slice(&sums[13..]));
        let trace = |tensor: &[f64]| tensor[..3].iter().sum::<f64>();
        let (kinetic_energy, potential_energy) = (trace(flux) / 2.0, sums[0] + self.tail.energy);
        let bulk = (momentum * self.conserves_momentum).length_squared() / self.mass;
        let thermal = (trace(flux) - bulk).max(0.0);
        let pressure_tensor = self.volume.map(|volume| {
            let tail = |part: usize| if part < 3 { self.tail.pressure } else { 0.0 };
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
            tail_energy: self.tail.energy,
            tail_pressure: self.tail.pressure,
        }
    }
}
