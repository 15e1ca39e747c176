//! A pair kernel that is not a force, for examples/sph_density.rs.

use bytemuck::{Pod, Zeroable};
use corpuscle_kernels::loops::{Pair, PairKernel, PairLoop, Read, Write};

/// ρ = Σ m W(r, H) with the cubic spline, over the neighbors and the particle itself.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Density;

impl PairKernel for Density {
    type Real = f32;
    /// The support radius H, and the density.
    type Own = (Read<f32>, Write<f32>);
    /// The mass.
    type Other = Read<f32>;
    type Sum = f32;

    #[inline(always)]
    fn pair(&self, (radius, _): &Self::Own, mass: &Read<f32>, pair: Pair<f32>) -> f32 {
        // A pair is within the larger of its two radii, so q can pass 1.
        let q = pair.distance() * (1.0 / **radius);
        let (outer, inner) = ((1.0 - q).max(0.0), (0.5 - q).max(0.0));
        **mass * (outer * outer * outer - 4.0 * inner * inner * inner)
    }

    #[inline(always)]
    fn finish(&self, (radius, density): &mut Self::Own, sum: f32) {
        density.set(16.0 / core::f32::consts::PI * sum / (**radius * **radius * **radius));
    }
}

corpuscle_kernels::export_kernels! { sph_density: PairLoop<Density> }
