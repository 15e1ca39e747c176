//! Pair potentials of your own, for examples/own_potential.rs.

use bytemuck::{Pod, Zeroable};
use corpuscle_kernels::loops::Pair;
use corpuscle_kernels::md::{Interaction, Potential};
use corpuscle_kernels::{Number, Real};

/// U = depth ((1 − e)² − 1), with e = exp(−stiffness (r − length)).
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Morse {
    /// Of the well.
    pub depth: f32,
    /// The inverse of its width.
    pub stiffness: f32,
    /// Where its bottom is.
    pub length: f32,
}

impl Potential for Morse {
    type Real = f32;

    #[inline(always)]
    fn at(&self, pair: Pair<f32>) -> Interaction<f32> {
        let e = Real::exp(self.stiffness * (self.length - pair.distance()));
        let derivative = 2.0 * self.depth * self.stiffness * e * (1.0 - e);
        Interaction::new(
            self.depth * e * (e - 2.0),
            derivative * pair.inverse_distance(),
        )
    }
}

/// U = repulsion/r¹² − attraction/r⁶, to time beside the built-in Lennard-Jones.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct TwelveSix {
    /// 4εσ¹².
    pub repulsion: f32,
    /// 4εσ⁶.
    pub attraction: f32,
}

impl Potential for TwelveSix {
    type Real = f32;

    #[inline(always)]
    fn at(&self, pair: Pair<f32>) -> Interaction<f32> {
        let inverse = pair.inverse_distance_squared();
        let sixth = inverse * inverse * inverse;
        // Products of constants are taken outside the loop, but rustc fuses nothing by itself.
        let slope = Number::mul_add(-12.0 * self.repulsion, sixth, 6.0 * self.attraction);
        Interaction::new(
            (self.repulsion * sixth - self.attraction) * sixth,
            slope * sixth * inverse,
        )
    }
}

corpuscle_kernels::export_potentials! {
    morse: Morse,
    twelve_six: TwelveSix,
}
