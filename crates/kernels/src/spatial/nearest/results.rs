//! The inputs of a search, and the results computed from each query's neighbors.

use core::f32::consts::{LN_2, PI};
use core::ops::Range;

use super::{Cell, Heap, Metric, Tagged};
use crate::arch::Space;
use crate::arch::backend::{exp_f32, log2_f32};
use crate::arch::fault::{Fault, Faults};
use crate::arch::kernel::arguments;
use crate::spatial::tree::Nodes;
use crate::{Ptr, Real};

/// The initial search radius is chosen to contain about this many times k points.
const MARGIN: f32 = 1.6;

arguments! {
    /// One term of a smoothing kernel: max(knot − q, 0) to a power, times a cubic in q.
    pub struct Ramp {
        pub knot: f64,
        pub power: u64,
        /// The cubic's coefficients, constant term first.
        pub cubic: [f64; 4],
    }
}

impl Ramp {
    /// The sum of `ramps` at `q`.
    #[inline(always)]
    pub fn sum<T: Real>(ramps: &[Self; 3], q: T) -> T {
        let mut total = T::ZERO;
        for ramp in ramps {
            let base = (T::from_f64(ramp.knot) - q).max(T::ZERO);
            let mut term = T::ZERO;
            for &coefficient in ramp.cubic.iter().rev() {
                term = term.mul_add(q, T::from_f64(coefficient));
            }
            for _ in 0..ramp.power {
                term = term * base;
            }
            total = total + term;
        }
        total
    }
}

arguments! {
    /// The outputs, in the caller's order and units. Those not requested are empty.
    pub struct Results<T: Real> {
        /// `[query][rank]`.
        pub distances: Ptr<T>,
        pub indices: Ptr<u32>,
        pub smoothing_lengths: Ptr<T>,
        pub masses: Ptr<T>,
        pub densities: Ptr<T>,
        /// Normalized to integrate to one over the unit ball.
        pub kernel: [Ramp; 3],
        pub faults: Faults,
    }
}

arguments! {
    pub struct Problem<T: Real> {
        pub points: Ptr<Tagged<T>>,
        pub cells: Ptr<Cell<T>>,
        /// The cells of the highest odd level, and how many levels of cells lie below it.
        pub top: [u64; 2],
        pub depth: u64,
        /// The queries' tree and sorted positions. They are the points' own unless the queries are
        /// separate.
        pub query_nodes: Nodes,
        pub queries: Ptr<Tagged<T>>,
        /// The range of level 1 in the queries' tree.
        pub groups: [u64; 2],
        pub neighbors: u64,
        /// The scaled periods, which are infinite along an open axis.
        pub periods: [f64; 3],
        /// The factor from scaled lengths back to the caller's units.
        pub unit: f64,
        pub results: Results<T>,
    }
}

impl<T: Real> Problem<T> {
    #[inline(always)]
    pub fn group_count(&self) -> usize {
        (self.groups[1] - self.groups[0]) as usize
    }

    /// The places of a group's queries.
    ///
    /// # Safety
    /// The queries' tree is live, and has this group.
    #[inline(always)]
    pub unsafe fn members(&self, group: u32) -> Range<u32> {
        // SAFETY: guaranteed by the caller.
        unsafe { self.query_nodes.get(self.groups[0] as u32 + group).0 }
    }

    /// Estimates, from the density of a group's `count` queries, a squared radius that contains
    /// each one's neighbors. Starting with it saves most heap insertions. A query that finds too
    /// few points within it searches again without a limit.
    #[inline(always)]
    pub fn estimated_radius_squared(&self, [low, high]: [[T; 3]; 2], count: u32) -> T {
        if count < 4 || self.queries.address() != self.points.address() {
            return T::from_f64(f64::INFINITY);
        }
        // The bounding box of n uniform points spans (n − 1)/(n + 1) of their cell along each axis.
        let count = count as f32;
        let side =
            |axis: usize| (high[axis] - low[axis]).to_f64() as f32 * (count + 1.0) / (count - 1.0);
        let cells = MARGIN * (self.neighbors as f32 + 4.0) / count * 0.75 / PI;
        let log_volume =
            log2_f32(side(0)) + log2_f32(side(1)) + log2_f32(side(2)) + log2_f32(cells);
        T::from_f64(exp_f32(log_volume * (2.0 / 3.0 * LN_2)).into())
    }

    #[inline(always)]
    pub fn metric(&self) -> Metric<T> {
        let [x, y, z] = self.periods;
        let periods = [T::from_f64(x), T::from_f64(y), T::from_f64(z)];
        Metric { periods }
    }

    #[inline(always)]
    pub fn keeps_indices(&self) -> bool {
        !self.results.indices.is_empty() || !self.results.densities.is_empty()
    }

    pub fn is_periodic(&self) -> bool {
        self.periods.iter().any(|period| period.is_finite())
    }

    /// Whether sorted neighbor distances or indices are requested.
    #[inline(always)]
    pub fn lists(&self) -> bool {
        !self.results.indices.is_empty() || !self.results.distances.is_empty()
    }

    #[inline(always)]
    fn distance(&self, key: T) -> T {
        key.sqrt() * T::from_f64(self.unit)
    }

    /// Stores the smoothing length and the density of a query, whose heap is full and unsorted.
    ///
    /// # Safety
    /// The pointers are live, and no other thread touches this query's heap or results.
    #[inline(always)]
    pub unsafe fn store_sums<S: Space, const LANES: usize>(
        &self,
        query: u32,
        heap: &Heap<T, S, LANES>,
    ) {
        let (results, query) = (&self.results, query as usize);
        // SAFETY: guaranteed by the caller, and a heap holds indices of the points.
        unsafe {
            let length = self.distance(heap.key(0));
            (results.faults).require(length.is_finite(), Fault::Separation, query);
            if !results.smoothing_lengths.is_empty() {
                results.smoothing_lengths.write(query, length);
            }
            if !results.densities.is_empty() {
                let (per_key, mut sum) = (T::ONE / heap.key(0), 0.0);
                for slot in 0..heap.len {
                    let weight = Ramp::sum(&results.kernel, (heap.key(slot) * per_key).sqrt());
                    sum +=
                        weight.to_f64() * results.masses.read(heap.index(slot) as usize).to_f64();
                }
                let length = length.to_f64();
                let density = T::from_f64(sum / length / length / length);
                (results.faults).require(density.is_finite(), Fault::Density, query);
                results.densities.write(query, density);
            }
        }
    }

    /// Stores one neighbor of a query, whose heap is sorted.
    ///
    /// # Safety
    /// The pointers are live, nothing writes the heap meanwhile, and no other thread stores this.
    #[inline(always)]
    pub unsafe fn store_neighbor<S: Space, const LANES: usize>(
        &self,
        query: u32,
        rank: u32,
        heap: &Heap<T, S, LANES>,
    ) {
        let (results, at) = (
            &self.results,
            query as usize * heap.len as usize + rank as usize,
        );
        // SAFETY: guaranteed by the caller.
        unsafe {
            if !results.distances.is_empty() {
                results.distances.write(at, self.distance(heap.key(rank)));
            }
            if !results.indices.is_empty() {
                results.indices.write(at, heap.index(rank));
            }
        }
    }
}
