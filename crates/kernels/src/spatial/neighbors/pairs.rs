//! Exact pair lists in the caller's order: one pass counts the pairs, and a second writes them.

use super::{Cells, Row, Search};
use crate::arch::keep_loop_rolled;
use crate::arch::kernel::arguments;
use crate::geometry::Inputs;
use crate::{ForEach, Number, Ptr, Real};

arguments! {
    pub struct Pairs<T: Real> {
        pub inputs: Inputs<T>,
        pub cells: Cells,
        pub search: Search<T>,
        /// 1 for half lists, in which only a pair's owner lists it.
        pub half: u64,
    }
}

/// Whether a half list stores the pair under `own`: the lower index does. For a particle's own
/// images, the sign of the shift's first nonzero component decides.
#[inline(always)]
fn owns(own: u32, other: u32, [x, y, z]: [i32; 3]) -> bool {
    let forward = (x > 0) | (x == 0) & ((y > 0) | (y == 0) & (z >= 0));
    (own < other) | (own == other) & forward
}

impl<T: Real> Pairs<T> {
    /// Calls `visit` with the index, the shift and the squared distance of each of a row's
    /// neighbors, and returns the row.
    ///
    /// # Safety
    /// The search is valid for the inputs, both are live and only read, and `index` is one of its
    /// rows.
    #[inline(always)]
    unsafe fn each(&self, index: usize, mut visit: impl FnMut(u32, [i32; 3], f64)) -> Row {
        let Self { inputs, search, .. } = self;
        // SAFETY: guaranteed by the caller.
        unsafe {
            let row = search.rows.read(index);
            let (sphere, image) = (
                search.reference_spheres.read(row.entry as usize),
                search.entries.read(row.entry as usize).image,
            );
            let (position, cutoff) = (
                inputs.position(row.source as usize),
                inputs.cutoff(row.source as usize),
            );
            let excluded = search.excluded(row);
            search.walk(
                search.cell_positions.read(index),
                #[inline(always)]
                |entries| {
                    for entry in entries {
                        keep_loop_rolled();
                        // The spheres are rounded, so they are used only to reject pairs beyond the
                        // margin.
                        let listed = search.reference_spheres.window(entry as usize, 1).read(0);
                        let rough = sphere.toward(listed).1;
                        let far = (rough > sphere.range_squared) & (rough > listed.range_squared);
                        if far | (entry == excluded.entry) {
                            continue;
                        }
                        let other = search.entries.window(entry as usize, 1).read(0);
                        let periods = |axis: usize| other.image[axis] - image[axis];
                        let shift = [periods(0), periods(1), periods(2)];
                        if (self.half != 0) & !owns(row.source, other.source, shift) {
                            continue;
                        }
                        // This arithmetic is exactly antisymmetric, so both particles agree on a
                        // pair that is at the cutoff.
                        let there = inputs.position(other.source as usize);
                        let apart = |axis: usize| there[axis] - position[axis];
                        let [x, y, z] = self.cells.shifted([apart(0), apart(1), apart(2)], shift);
                        let squared = Number::mul_add(z, z, Number::mul_add(y, y, x * x));
                        let range = cutoff.max(inputs.cutoff(other.source as usize));
                        if squared < range * range && !search.excludes_by_id(&excluded, entry) {
                            visit(other.source, shift, squared);
                        }
                    }
                },
            );
            row
        }
    }
}

arguments! {
    pub struct CountPairs<T: Real> {
        pub pairs: Pairs<T>,
        /// One count per particle or, if `spacing` is over 1, for one sampled row in every
        /// `spacing`.
        pub counts: Ptr<u32>,
        pub spacing: u64,
    }
}

impl<T: Real> ForEach for CountPairs<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.counts.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // Golden-ratio offsets keep the sample from aliasing with a lattice.
        let within = (u64::from((index as u32).wrapping_mul(0x9e37_79b9)) * self.spacing) >> 32;
        let mut count = 0;
        // SAFETY: each call has its own count, and the rest is only read.
        unsafe {
            let row = self.pairs.each(
                index * self.spacing as usize + within as usize,
                #[inline(always)]
                |_, _, _| count += 1,
            );
            let place = match self.spacing {
                1 => row.source as usize,
                _ => index,
            };
            self.counts.write(place, count);
        }
    }
}

arguments! {
    pub struct ListPairs<T: Real> {
        pub pairs: Pairs<T>,
        /// The prefix sums of the counts from [`CountPairs`].
        pub offsets: Ptr<u64>,
        pub indices: Ptr<u32>,
        /// These two are empty unless requested.
        pub distances: Ptr<T>,
        pub shifts: Ptr<[i32; 3]>,
    }
}

impl<T: Real> ForEach for ListPairs<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.pairs.search.rows.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: each call keeps to its own particle's range of the lists, and the rest is only read.
        unsafe {
            let own = self.pairs.search.rows.read(index).source as usize;
            let mut places = self.offsets.read(own) as usize..self.offsets.read(own + 1) as usize;
            self.pairs.each(
                index,
                #[inline(always)]
                |other, shift, squared| {
                    let Some(place) = places.next() else {
                        return;
                    };
                    self.indices.write(place, other);
                    if !self.distances.is_empty() {
                        self.distances
                            .write(place, T::from_f64(Real::sqrt(squared)));
                    }
                    if !self.shifts.is_empty() {
                        self.shifts.write(place, shift);
                    }
                },
            );
        }
    }
}
