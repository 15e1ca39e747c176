//! The loop over central forces, which computes each pair once.
//!
//! A warp takes a *group* of particles that lie close together, and every lane sums for them all. The lanes test
//! the entries of the later half of the surrounding cells against the group's bounding box, and queue those in
//! range. Each lane then takes one from the queue and pairs it with every member. So there are no lists to
//! build or to read, and one load and three atomic additions serve eight pairs.

mod candidates;
mod run;

use bytemuck::{Pod, Zeroable};
pub use run::{CentralLoop, ForceSums};

use super::{Access, Accumulate, Pair, PairKernel, ReadOnly};
use crate::Real;

/// A force along the line between two particles, equal and opposite, and then a step on each particle. It is
/// also a [`PairKernel`].
pub trait CentralKernel: Pod + Send + Sync {
    /// The precision of the positions.
    type Real: Real;
    /// What it does with which of the particle's columns, and with global values.
    type Own: Access;
    /// Which of a neighbor's columns it reads.
    type Other: ReadOnly;

    /// Whether [`slope`](Self::slope) is 0 from the search's cutoff on, so that the loop need not test that.
    const ENDS_WITHIN_CUTOFF: bool = false;

    /// (dU/dr)/r, which must be the same from both ends. It is asked of either or of both, and also for
    /// pairs that do not count, even at distance 0. So it must do nothing else, and not panic.
    fn slope(&self, own: &Self::Own, other: &Self::Other, pair: Pair<Self::Real>) -> Self::Real;

    /// Takes the force on the particle. It may move the particle.
    fn finish(&self, own: &mut Self::Own, force: [Self::Real; 3]);

    /// If this is given, the sums in `f32` have the same bits in every run, while forces are under 10⁴ times
    /// as strong. They are rounded to 10⁻¹⁰ of it.
    #[inline(always)]
    fn typical_force(&self) -> Self::Real {
        Real::ZERO
    }
}

/// A vector and a factor that it has yet to be multiplied by, so that adding a pair's force takes
/// three fused operations and not six. A running sum's factor is a constant 1, which costs nothing.
#[doc(hidden)]
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Scaled<T>([T; 4]);

impl<T: Real> Accumulate for Scaled<T> {
    const EMPTY: Self = Self([T::ZERO, T::ZERO, T::ZERO, T::ONE]);

    #[inline(always)]
    fn merge(self, Self(other): Self) -> Self {
        let along = |axis: usize| other[axis].mul_add(other[3], self.0[axis] * self.0[3]);
        Self([along(0), along(1), along(2), T::ONE])
    }
}

#[diagnostic::do_not_recommend]
impl<K: CentralKernel> PairKernel for K {
    type Real = K::Real;
    type Own = K::Own;
    type Other = K::Other;
    type Sum = Scaled<K::Real>;

    #[inline(always)]
    fn pair(&self, own: &K::Own, other: &K::Other, pair: Pair<K::Real>) -> Self::Sum {
        let [x, y, z] = pair.separation;
        Scaled([x, y, z, self.slope(own, other, pair)])
    }

    #[inline(always)]
    fn finish(&self, own: &mut K::Own, Scaled([x, y, z, _]): Self::Sum) {
        CentralKernel::finish(self, own, [x, y, z]);
    }
}
