//! Sums over the atoms at one instant.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use super::Species;
use crate::Real;
use crate::geometry::{outer, scaled};
use crate::particles::loops::{Bins, Pair, PairKernel, Read, Table, Total};

/// The energy; Σ r f and Σ m v v, each as xx, yy, zz, xy, xz, yz; Σ m v; and the energy
/// that the pairs would have at the cutoff.
pub type Sums = [f64; 17];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Measure<S>(pub S);

impl<T: Real, S: Species<Real = T>> PairKernel for Measure<S> {
    type Real = T;
    /// First the velocity.
    type Own = (Read<[T; 3]>, Total<Sums>, S::Own);
    type Other = S::Other;
    type Sum = [T; 8];

    #[inline(always)]
    fn pair(&self, own: &Self::Own, other: &S::Other, pair: Pair<T>) -> [T; 8] {
        let interaction = self.0.between(&own.2, other, pair);
        let [xx, yy, zz, xy, xz, yz] = outer(pair.along(-interaction.slope), pair.separation);
        let jump = self.0.jump(&own.2, other, pair);
        [interaction.energy, xx, yy, zz, xy, xz, yz, jump]
    }

    #[inline(always)]
    fn finish(&self, (velocity, total, own): &mut Self::Own, pairs: [T; 8]) {
        let mass = self.0.inertia(own).mass.to_f64();
        let velocity = [
            velocity[0].to_f64(),
            velocity[1].to_f64(),
            velocity[2].to_f64(),
        ];
        let (flux, mut sums) = (outer(scaled(velocity, mass), velocity), [0.0; 17]);
        for index in 0..17 {
            sums[index] = match index {
                // Each pair is met from both ends.
                0..7 => 0.5 * pairs[index].to_f64(),
                7..13 => flux[index - 7],
                13..16 => mass * velocity[index - 13],
                _ => 0.5 * pairs[7].to_f64(),
            };
        }
        sums[0] += self.0.own_energy(own).to_f64();
        *total += sums;
    }
}

/// Counts pairs, from both ends, in shells of equal width that reach to the cutoff. Each pair of
/// groups of types has shells of its own.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct CountShells<T> {
    inverse_width: f64,
    shells: u32,
    groups: u32,
    real: PhantomData<T>,
}

impl<T> CountShells<T> {
    /// There is at least one shell.
    pub fn new(cutoff: f64, shells: u32, groups: u32) -> Self {
        Self {
            inverse_width: f64::from(shells) / cutoff,
            shells,
            groups,
            real: PhantomData,
        }
    }
}

impl<T: Real> PairKernel for CountShells<T> {
    type Real = T;
    /// The counts, the type, and the group by type.
    type Own = (Bins, Read<u32>, Table<u32>);
    type Other = Read<u32>;
    type Sum = u32;

    #[inline(always)]
    fn pair(&self, (bins, kind, groups): &Self::Own, other: &Read<u32>, pair: Pair<T>) -> u32 {
        // Rounding can carry a pair that is within the cutoff past the last shell.
        let shell = ((pair.distance().to_f64() * self.inverse_width) as u32).min(self.shells - 1);
        let group = |kind: u32| groups.get(kind as usize).unwrap_or(0);
        let first = (group(**kind) * self.groups + group(**other)) * self.shells;
        bins.add((first + shell) as usize, 1.0);
        0
    }

    #[inline(always)]
    fn finish(&self, _: &mut Self::Own, _: u32) {}
}
