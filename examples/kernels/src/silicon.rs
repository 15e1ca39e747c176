//! Stillinger and Weber's silicon, for examples/silicon.rs, in units of its ε and σ.
//!
//! A pair has the energy A (B/r⁴ − 1) exp(1/(r − a)). Two bonds of one atom at an angle θ add
//! λ (cos θ + ⅓)² exp(γ/(r₁ − a) + γ/(r₂ − a)), which pushes on all three atoms.

use bytemuck::{Pod, Zeroable};
use corpuscle_kernels::Real;
use corpuscle_kernels::loops::{Nearby, NeighborKernel, NeighborLoop, Pair, Scatter, Total};
use glam::Vec3;

/// a.
pub const CUTOFF: f32 = 1.8;
const A: f32 = 7.049_556;
const B: f32 = 0.602_224_6;
const LAMBDA: f32 = 21.0;
const GAMMA: f32 = 1.2;

struct Bond {
    direction: Vec3,
    inverse: f32,
    /// 1/(r − a), which stays negative even where r rounds to a.
    closeness: f32,
}

impl Bond {
    #[inline(always)]
    fn new(pair: Pair<f32>) -> Self {
        let inverse = pair.inverse_distance();
        Self {
            direction: pair.along(inverse).into(),
            inverse,
            closeness: 1.0 / (pair.distance() - CUTOFF).min(-1e-3),
        }
    }

    /// The energy of the pair, and its derivative by r.
    #[inline(always)]
    fn stretch(&self) -> (f32, f32) {
        let (repulsion, fade) = (
            B * Real::powi(self.inverse, 4),
            A * Real::exp(self.closeness),
        );
        let energy = (repulsion - 1.0) * fade;
        (
            energy,
            -4.0 * repulsion * self.inverse * fade - energy * self.closeness * self.closeness,
        )
    }

    /// The energy of the angle with another bond, and the force on this bond's far atom.
    #[inline(always)]
    fn bend(&self, other: &Self) -> (f32, Vec3) {
        let cosine = self.direction.dot(other.direction);
        let (strain, fade) = (
            cosine + 1.0 / 3.0,
            LAMBDA * Real::exp(GAMMA * (self.closeness + other.closeness)),
        );
        let energy = fade * strain * strain;
        let turning = (other.direction - cosine * self.direction) * self.inverse;
        let outward = energy * GAMMA * self.closeness * self.closeness;
        (
            energy,
            outward * self.direction - 2.0 * fade * strain * turning,
        )
    }
}

/// Adds the forces, and sums the energy.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct StillingerWeber;

impl NeighborKernel for StillingerWeber {
    type Real = f32;
    type Own = (Scatter<[f32; 3]>, Total<f64>);
    type Other = ();

    #[inline(always)]
    fn apply(&self, (force, total): &mut Self::Own, mut neighbors: Nearby<'_, Self>) {
        let mut energy = 0.0;
        while let Some(first) = neighbors.next() {
            let bond = Bond::new(first.pair);
            let (stretching, slope) = bond.stretch();
            // The neighbor meets this pair too.
            energy += 0.5 * stretching;
            *force += (slope * bond.direction).into();
            for second in neighbors.clone() {
                let other = Bond::new(second.pair);
                let ((bending, on_first), (_, on_second)) = (bond.bend(&other), other.bend(&bond));
                energy += bending;
                force.add_to(&first, on_first.into());
                force.add_to(&second, on_second.into());
                *force += (-on_first - on_second).into();
            }
        }
        *total += f64::from(energy);
    }
}

corpuscle_kernels::export_kernels! { stillinger_weber: NeighborLoop<StillingerWeber> }
