//! Counts neighbors as a pair loop meets them.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use crate::Real;
use crate::particles::loops::{Pair, PairKernel, Write};

/// Writes each particle's number of neighbors.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct CountNeighbors<T>(pub PhantomData<T>);

impl<T: Real> PairKernel for CountNeighbors<T> {
    type Real = T;
    type Own = Write<u32>;
    type Other = ();
    type Sum = u32;

    #[inline(always)]
    fn pair(&self, _: &Write<u32>, (): &(), _: Pair<T>) -> u32 {
        1
    }

    #[inline(always)]
    fn finish(&self, count: &mut Write<u32>, sum: u32) {
        count.set(sum);
    }
}
