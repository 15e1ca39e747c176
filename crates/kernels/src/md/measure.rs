//! Sums over the atoms at one instant.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use super::{Mixed, Potential, Species};
use crate::Real;
use crate::particles::loops::{Bins, Pair, PairKernel, Read, Total};

/// The energy; Σ r f and Σ m v v, each as xx, yy, zz, xy, xz, yz; Σ m v; and the energy
/// that the pairs would have at the cutoff.
pub type Sums = [f64; 17];

#[inline(always)]
fn outer<T: Real>([x, y, z]: [T; 3], factor: T) -> [T; 6] {
    let [a, b, c] = [x * factor, y * factor, z * factor];
    [a * x, b * y, c * z, a * y, a * z, b * z]
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Measure<P>(pub Mixed<P>);

impl<T: Real, P: Potential<Real = T>> PairKernel for Measure<P> {
    type Real = T;
    /// First the velocity.
    type Own = (Read<[T; 3]>, Total<Sums>, <Mixed<P> as Species>::Own);
    type Other = Read<u32>;
    type Sum = [T; 8];

    #[inline(always)]
    fn pair(&self, own: &Self::Own, other: &Read<u32>, pair: Pair<T>) -> [T; 8] {
        let interaction = self.0.between(&own.2, other, pair);
        let [xx, yy, zz, xy, xz, yz] = outer(pair.separation, -interaction.slope);
        let jump = self.0.jump(&own.2, other, pair);
        [interaction.energy, xx, yy, zz, xy, xz, yz, jump]
    }

    #[inline(always)]
    fn finish(&self, (velocity, total, own): &mut Self::Own, pairs: [T; 8]) {
        let mass = self.0.mass(own).to_f64();
        let velocity = [
            velocity[0].to_f64(),
            velocity[1].to_f64(),
            velocity[2].to_f64(),
        ];
        let (flux, mut sums) = (outer(velocity, mass), [0.0; 17]);
        for index in 0..17 {
            sums[index] = match index {
                // Each pair is met from both ends.
                0..7 => 0.5 * pairs[index].to_f64(),
                7..13 => flux[index - 7],
                13..16 => mass * velocity[index - 13],
                _ => 0.5 * pairs[7].to_f64(),
            };
        }
        *total += sums;
    }
}

/// Counts pairs, from both ends, in shells of equal width that reach to the cutoff.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct CountShells<T> {
    inverse_width: f64,
    last: u32,
    real: PhantomData<T>,
}

impl<T> CountShells<T> {
    /// There is at least one shell.
    pub fn new(cutoff: f64, shells: u32) -> Self {
        Self {
            inverse_width: f64::from(shells) / cutoff,
            last: shells - 1,
            real: PhantomData,
        }
    }
}

impl<T: Real> PairKernel for CountShells<T> {
    type Real = T;
    type Own = Bins;
    type Other = ();
    type Sum = u32;

    #[inline(always)]
    fn pair(&self, bins: &Bins, (): &(), pair: Pair<T>) -> u32 {
        // Rounding can carry a pair that is within the cutoff past the last shell.
        let shell = ((pair.distance().to_f64() * self.inverse_width) as u32).min(self.last);
        bins.add(shell as usize, 1.0);
        0
    }

    #[inline(always)]
    fn finish(&self, _: &mut Bins, _: u32) {}
}
