//! Exact pair lists in the caller's order: one pass counts the pairs, and a second writes them.
//!
//! A *task* is a small particle's row, or one of the parts that a large particle's row is cut into.

use super::{Row, Search};
use crate::arch::keep_loop_rolled;
use crate::arch::kernel::arguments;
use crate::geometry::{Inputs, sampled};
use crate::{ForEach, Number, Ptr, Real};

arguments! {
    pub struct Pairs<T: Real> {
        pub inputs: Inputs<T>,
        pub search: Search<T>,
        /// 1 for half lists, in which only a pair's owner lists it.
        pub half: u64,
        /// A large particle's row has 2 to this power of parts.
        pub part_bits: u64,
    }
}

/// Whether a half list stores the pair under `own`: the lower index does. For a particle's own
/// images, the sign of the shift's first nonzero component decides.
#[inline(always)]
fn owns(own: u32, other: u32, [x, y, z]: [i32; 3]) -> bool {
    let forward = (x > 0) | (x == 0) & ((y > 0) | (y == 0) & (z >= 0));
    (own < other) | (own == other) & forward
}

/// A particle whose pairs are decided in `f64`, from the inputs themselves.
pub(super) struct Subject {
    source: u32,
    image: [i32; 3],
    position: [f64; 3],
    cutoff: f64,
}

/// A neighbor's index, its shift and its squared distance.
type Neighbor = (u32, [i32; 3], f64);

/// # Safety
/// For each unsafe method: the search is valid for the inputs, both are live and only read, and the
/// rows, entries and tasks are the search's own.
impl<T: Real> Pairs<T> {
    #[inline(always)]
    pub fn small_rows(&self) -> usize {
        self.search.rows.len() - self.search.large_rows as usize
    }

    /// The parts of all large rows.
    #[inline(always)]
    pub fn parts(&self) -> usize {
        (self.search.large_rows << self.part_bits) as usize
    }

    /// The index of a task's row, and which part of it the task is.
    #[inline(always)]
    fn row_of(&self, task: usize) -> (usize, u32) {
        let beyond = task.saturating_sub(self.small_rows());
        let index = task - beyond + (beyond >> self.part_bits);
        (index, beyond as u32 & ((1 << self.part_bits) - 1))
    }

    #[inline(always)]
    pub(super) unsafe fn subject(&self, row: Row) -> Subject {
        // SAFETY: guaranteed by the caller.
        unsafe {
            Subject {
                source: row.source,
                image: self.search.entries.read(row.entry as usize).image,
                position: self.inputs.position(row.source as usize),
                cutoff: self.inputs.cutoff(row.source as usize),
            }
        }
    }

    /// The `image` of an entry, if that is a neighbor that the subject lists.
    #[inline(always)]
    pub(super) unsafe fn neighbor(
        &self,
        own: &Subject,
        entry: u32,
        image: [i32; 3],
    ) -> Option<Neighbor> {
        let Self { inputs, search, .. } = self;
        // SAFETY: guaranteed by the caller.
        unsafe {
            let other = search.entries.window(entry as usize, 1).read(0);
            let periods = |axis: usize| other.image[axis] + image[axis] - own.image[axis];
            let shift = [periods(0), periods(1), periods(2)];
            if (self.half != 0) & !owns(own.source, other.source, shift) {
                return None;
            }
            // This arithmetic is exactly antisymmetric, so both particles agree on a pair that is
            // at the cutoff.
            let there = inputs.position(other.source as usize);
            let apart = |axis: usize| there[axis] - own.position[axis];
            let [x, y, z] = search.cells.shifted([apart(0), apart(1), apart(2)], shift);
            let squared = Number::mul_add(z, z, Number::mul_add(y, y, x * x));
            let range = own.cutoff.max(inputs.cutoff(other.source as usize));
            (squared < range * range && !search.exclusions.contain(own.source, entry)).then_some((
                other.source,
                shift,
                squared,
            ))
        }
    }

    /// Calls `visit` with each of a task's neighbors, and returns its row.
    #[inline(always)]
    unsafe fn each(&self, task: usize, mut visit: impl FnMut(Neighbor)) -> Row {
        let (search, (index, part)) = (&self.search, self.row_of(task));
        // SAFETY: guaranteed by the caller.
        unsafe {
            let row = search.rows.read(index);
            let (own, sphere) = (
                self.subject(row),
                search.reference_spheres.read(row.entry as usize),
            );
            if row.large != 0 {
                search.walk_far(
                    row,
                    (part, 1 << self.part_bits),
                    #[inline(always)]
                    |entries, image| {
                        for entry in entries {
                            keep_loop_rolled();
                            if let Some(found) = self.neighbor(&own, entry, image) {
                                visit(found);
                            }
                        }
                    },
                );
            }
            if part > 0 {
                return row;
            }
            search.walk(
                index,
                row,
                #[inline(always)]
                |entries| {
                    for entry in entries {
                        keep_loop_rolled();
                        // The spheres are rounded, so they are used only to reject pairs beyond the
                        // margin.
                        let listed = search.reference_spheres.window(entry as usize, 1).read(0);
                        let rough = sphere.toward(listed).1;
                        let far = (rough > sphere.range_squared) & (rough > listed.range_squared);
                        if far | (entry == search.skipped(row)) {
                            continue;
                        }
                        if let Some(found) = self.neighbor(&own, entry, [0; 3]) {
                            visit(found);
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
        /// One count per particle and then one per part of a large row. Or, if `spacing` is over 1,
        /// one for a sample of every `spacing` small rows.
        pub counts: Ptr<u32>,
        pub spacing: u64,
    }
}

impl<T: Real> ForEach for CountPairs<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        match self.spacing {
            1 => self.pairs.small_rows() + self.pairs.parts(),
            _ => self.counts.len(),
        }
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let mut count = 0;
        // SAFETY: each call has its own count, and the rest is only read.
        unsafe {
            let row = self.pairs.each(
                sampled(index, self.spacing),
                #[inline(always)]
                |_| count += 1,
            );
            let place = match (self.spacing, row.large) {
                (1, 0) => row.source as usize,
                (1, _) => index + self.pairs.search.large_rows as usize,
                _ => index,
            };
            self.counts.write(place, count);
        }
    }
}

arguments! {
    /// Gives each large particle the count of all its parts.
    pub struct SumParts {
        /// Only the large ones.
        pub rows: Ptr<Row>,
        pub part_bits: u64,
        /// The prefix sums of the parts' counts, which wrap, and their total.
        pub part_starts: Ptr<u32>,
        pub counts: Ptr<u32>,
    }
}

impl ForEach for SumParts {
    #[inline(always)]
    fn count(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: each call has its own count, and the rest is only read.
        unsafe {
            let start = |row: usize| self.part_starts.read(row << self.part_bits);
            let count = start(index + 1).wrapping_sub(start(index));
            self.counts
                .write(self.rows.read(index).source as usize, count);
        }
    }
}

arguments! {
    pub struct ListPairs<T: Real> {
        pub pairs: Pairs<T>,
        /// The prefix sums of the counts from [`CountPairs`]: of the particles, and of the parts.
        pub offsets: Ptr<u64>,
        pub part_starts: Ptr<u32>,
        pub indices: Ptr<u32>,
        /// These two are empty unless requested.
        pub distances: Ptr<T>,
        pub shifts: Ptr<[i32; 3]>,
    }
}

impl<T: Real> ForEach for ListPairs<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.pairs.small_rows() + self.pairs.parts()
    }

    #[inline(always)]
    unsafe fn element(&self, task: usize) {
        let (index, part) = self.pairs.row_of(task);
        // SAFETY: each call keeps to its own task's range of the lists, and the rest is only read.
        unsafe {
            let own = self.pairs.search.rows.read(index).source as usize;
            let mut places = self.offsets.read(own) as usize..self.offsets.read(own + 1) as usize;
            if let Some(at) = task.checked_sub(self.pairs.small_rows()) {
                let before = self.part_starts.read(at - part as usize);
                let within = |at: usize| self.part_starts.read(at).wrapping_sub(before) as usize;
                places = places.start + within(at)..places.start + within(at + 1);
            }
            self.pairs.each(
                task,
                #[inline(always)]
                |(other, shift, squared)| {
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
