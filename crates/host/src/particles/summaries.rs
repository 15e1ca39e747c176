//! Reductions over a set's columns and neighbors.

use std::marker::PhantomData;

use corpuscle_kernels::particles::CountNeighbors;

use super::{Column, IDS, NeighborSearch, ParticleSet};
use crate::device::BUILTIN;
use crate::primitives::reduce::{Summary, moments_named};
use crate::{Real, Result};

impl<T: Real> ParticleSet<T> {
    /// Enqueues a pair loop that writes each particle's number of neighbors to `counts`.
    pub fn count_neighbors(&mut self, search: NeighborSearch, counts: Column<u32>) -> Result<()> {
        self.pair_loop(
            &BUILTIN,
            search,
            CountNeighbors::<T>(PhantomData),
            counts,
            (),
        )
    }

    /// The sum, the extremes and the norms of a column. A value that is not finite is an error
    /// that names its particle's id. Waits.
    pub fn summarize<V: Real>(&mut self, column: Column<V>) -> Result<Summary> {
        // One number is laid out as an array of one.
        self.summarize_components(Column::<[V; 1]>::new(column.0))
            .map(|[summary]| summary)
    }

    /// As [`summarize`](Self::summarize), for each component of a column of vectors.
    pub fn summarize_components<V: Real, const N: usize>(
        &mut self,
        column: Column<[V; N]>,
    ) -> Result<[Summary; N]> {
        // A rebuild that is still to come changes the order of the ids, but not their place.
        let ids = self.ptr(IDS);
        // SAFETY: the ids are this set's, one for each row of the column.
        let own = unsafe { moments_named(self.view(column)?, ids)? };
        let all = self.ranks.all_gather(&own)?;
        Ok(std::array::from_fn(|component| {
            Summary::of(all.iter().skip(component).step_by(N))
        }))
    }
}
