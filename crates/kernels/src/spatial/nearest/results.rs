//! One search, and what it makes of each query's neighbors.

use core::f32::consts::{LN_2, PI};
use core::ops::Range;

use super::{Cell, Heap, Metric, Tagged};
use crate::arch::Space;
use crate::arch::backend::{exp_f32, log2_f32};
use crate::arch::fault::{Fault, Faults};
use crate::arch::kernel::arguments;
use crate::spatial::tree::Nodes;
use crate::{Ptr, Real};

/// The likely reach is expected to hold this many times the neighbors.
const MARGIN: f32 = 1.6;

arguments! {
    /// One term of a smoothing kernel: max(knot − q, 0) to a power, times a cubic in q.
    pub struct Ramp {
        pub knot: f64,
        pub power: u64,
        /// From the constant up.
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
    /// In the caller's order and units. What was not asked for is empty.
    pub struct Results<T: Real> {
        /// `[query][rank]`.
        pub distances: Ptr<T>,
        pub indices: Ptr<u32>,
        pub smoothing_lengths: Ptr<T>,
        pub masses: Ptr<T>,
        pub densities: Ptr<T>,
        /// With an integral of one over the unit ball.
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
        /// The points' tree and the points again, if they are the queries.
        pub query_nodes: Nodes,
        pub queries: Ptr<Tagged<T>>,
        /// The queries' level 1.
        pub groups: [u64; 2],
        pub neighbors: u64,
        /// In the points' scale, and infinite along an open axis.
        pub periods: [f64; 3],
        /// The inverse of that scale.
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

    /// A squared distance that is likely to hold the neighbors of each of a group's `count` queries,
    /// from their own density. Starting with it saves most insertions, and a query that finds too
    /// few within it searches again without a limit.
    #[inline(always)]
    pub fn estimated_radius(&self, [low, high]: [[T; 3]; 2], count: u32) -> T {
        if count < 4 || self.queries.address() != self.points.address() {
            return T::from_f64(f64::INFINITY);
        }
        // The box of n points falls short of their cell by (n − 1)/(n + 1) along each axis.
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

    /// Whether the neighbors themselves are wanted, in order.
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
