//! Tail corrections: the energy and pressure beyond the cutoff in a uniform fluid, for any
//! potential.

use std::f64::consts::TAU;

use super::field::Pairs;
use super::{Atoms, PairPotential, Truncation};
use crate::error::require;
use crate::{Real, Result};

/// Enough to integrate Lennard-Jones to 1e-13.
const PANELS: u32 = 128;

/// The corrections in a volume of 1.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tail {
    pub energy: f64,
    pub pressure: f64,
}

impl Tail {
    /// U = (2π/V) Σ N_a N_b ∫ r² U dr, and p = −(2π/3V²) Σ N_a N_b ∫ r³ U′ dr.
    pub fn of<T: Real, P: PairPotential<T>>(
        pairs: &Pairs<T, P>,
        atoms: &Atoms<T>,
        counts: &[u64],
    ) -> Result<Self> {
        let truncation = pairs.field.truncation;
        let plain = truncation == Truncation::Plain;
        require(
            plain,
            "with tail corrections, the truncation",
            truncation,
            "plain",
        )?;
        let volume = atoms.volume().filter(|_| !atoms.planar);
        let closed = "periodic in three dimensions";
        require(
            volume.is_some(),
            "with tail corrections, the box",
            atoms.domain,
            closed,
        )?;
        let types = atoms.masses.len();
        let mut tail = Self::default();
        for (index, (potential, cutoff)) in pairs.potentials.iter().zip(&pairs.cutoffs).enumerate()
        {
            let weight = TAU * counts[index / types] as f64 * counts[index % types] as f64;
            let [energy, virial] = integrals(potential, *cutoff)?;
            tail.energy += weight * energy;
            tail.pressure -= weight * virial / 3.0;
        }
        Ok(tail)
    }
}

/// ∫ r² U dr and ∫ r³ U′ dr from the cutoff c on, by Gauss's three-point rule in u = c/r.
fn integrals<T: Real, P: PairPotential<T>>(potential: &P, cutoff: f64) -> Result<[f64; 2]> {
    let remainder = |r: f64| (r.powi(3) * potential.evaluate(r).energy).abs();
    let (near, far) = (remainder(100.0 * cutoff), remainder(1000.0 * cutoff));
    require(
        far <= 0.2 * near,
        "with tail corrections, |r³U| at 100 and 1000 cutoffs",
        [near, far],
        format_args!("falling as 1/r or faster in {}", T::NAME),
    )?;
    let (side, mut sums) = (0.15f64.sqrt(), [0.0; 2]);
    for panel in 0..PANELS {
        for (offset, weight) in [(-side, 5.0 / 18.0), (0.0, 8.0 / 18.0), (side, 5.0 / 18.0)] {
            let r = cutoff * f64::from(PANELS) / (f64::from(panel) + 0.5 + offset);
            let (found, weight) = (potential.evaluate(r), weight * r.powi(4) / cutoff);
            sums[0] += weight * found.energy;
            sums[1] += weight * found.slope * r * r;
        }
    }
    Ok(sums.map(|sum| sum / f64::from(PANELS)))
}
