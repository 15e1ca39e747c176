//! Interpolates to particles in no spatial order, one *slab* of the mesh at a time.
//!
//! A slab is as many consecutive nodes as stay in the cache. [`SortChunks`] sorts each *chunk* of a
//! few thousand particles by slab, so a chunk has one *run* for each. [`GatherRuns`] takes the runs
//! of all chunks slab by slab, and puts the values in place of the coordinates. [`Unsort`] brings
//! them back into the caller's order. No particle leaves its chunk, so no pass needs a global count.
//!
//! [`Survey`] decides on the device whether all this is needed, so the host does not wait.

use bytemuck::{Pod, Zeroable};

use super::{BLOCK, Sample};
use crate::arch::kernel::arguments;
use crate::arch::{atomic, keep_loop_rolled, opaque, shared, thread, warp};
use crate::geometry::sampled;
use crate::mesh::GridPosition;
use crate::primitives::look_back::take_tile;
use crate::primitives::scan::{WARPS, block_sums};
use crate::{ForEach, Kernel, Ptr, Real};

/// A block has a thread for each.
pub const MAX_SLABS: usize = BLOCK as usize;

/// The pairs of consecutive particles that the survey looks at.
pub const SURVEYED: usize = 1024;

/// As many particles as fit in shared memory, in `f32`.
const MAX_ITEMS: usize = 12;

const fn items<T>() -> usize {
    MAX_ITEMS * size_of::<f32>() / size_of::<T>()
}

pub const fn chunk_len<T>() -> usize {
    BLOCK as usize * items::<T>()
}

arguments! {
    pub struct Votes {
        /// The number of surveyed pairs that lie far apart. Empty if there was no survey.
        pub for_slabs: Ptr<u32>,
    }
}

impl Votes {
    /// # Safety
    /// The count is live, and nothing writes it meanwhile.
    #[inline(always)]
    pub(super) unsafe fn are_for_slabs(&self) -> bool {
        // SAFETY: guaranteed by the caller.
        !self.for_slabs.is_empty() && unsafe { self.for_slabs.read(0) } > SURVEYED as u32 / 2
    }
}

arguments! {
    /// Some particles, and the scratch memory to sort them in.
    pub struct Batch<T: Real> {
        /// Of at most three components.
        pub sample: Sample<T>,
        pub slabs: u64,
        /// Three planes, each of whole chunks: x, y and z in the sorted order, and then the values.
        pub sorted: Ptr<T>,
        /// Each particle's place in its sorted chunk.
        pub places: Ptr<u16>,
        /// As `[chunk][slab]`: where a run starts in its chunk, plus its length times 2^16.
        pub runs: Ptr<u32>,
        /// The counter of [`GatherRuns`]' tasks, which starts at zero.
        pub taken: Ptr<u32>,
    }
}

impl<T: Real> Batch<T> {
    #[inline(always)]
    pub fn chunks(&self) -> usize {
        self.sample.points.count().div_ceil(chunk_len::<T>())
    }

    /// A chunk's part of a plane.
    #[inline(always)]
    fn sorted(&self, plane: usize, chunk: usize) -> Ptr<T> {
        let first = (plane * self.chunks() + chunk) * chunk_len::<T>();
        self.sorted.window(first, chunk_len::<T>())
    }

    #[inline(always)]
    fn slab(&self, located: Option<GridPosition>) -> u32 {
        let [x, y, z] = self
            .sample
            .points
            .grid
            .axes
            .map(|axis| axis.cells as u32 as f32);
        let [a, b, c] = located
            .map_or([0; 3], |located| located.cell)
            .map(|cell| cell as f32);
        let share = ((a * y + b) * z + c) * (self.slabs as u32 as f32 / (x * y * z));
        (share as u32).min(self.slabs as u32 - 1)
    }
}

/// Counts the votes, which start at zero. The batch has more than [`SURVEYED`] particles.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Survey<B>(pub B);

impl<T: Real> ForEach for Survey<Batch<T>> {
    #[inline(always)]
    fn count(&self) -> usize {
        SURVEYED
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let Sample { points, votes, .. } = &self.0.sample;
        let first = sampled(index, ((points.count() - 1) / SURVEYED) as u64);
        // SAFETY: the positions are only read, and only atomics touch the votes.
        unsafe {
            let slab = |index| {
                let (located, is_near) = points.locate_near::<T>(points.position(index));
                self.0.slab(is_near.then_some(located))
            };
            if slab(first).abs_diff(slab(first + 1)) > 1 {
                atomic::add_u32(votes.for_slabs, 0, 1);
            }
        }
    }
}

/// Any number of blocks, which take the chunks round-robin.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct SortChunks<B>(pub B);

const WARP_TOTALS_AT: usize = MAX_SLABS * size_of::<u32>();
const STAGE_AT: usize = WARP_TOTALS_AT + WARPS * size_of::<u32>();

impl<T: Real> SortChunks<Batch<T>> {
    /// # Safety
    /// The whole block calls this, and the chunk is its own.
    #[inline(always)]
    unsafe fn sort<const ITEMS: usize>(&self, chunk: usize) {
        let (batch, own) = (&self.0, thread::thread_idx_x() as usize);
        let (points, first) = (&batch.sample.points, chunk * chunk_len::<T>());
        let (counts, last) = (shared::array::<u32>(0, MAX_SLABS), points.count() - 1);
        let staged = shared::array::<T>(STAGE_AT, 3 * chunk_len::<T>());
        let place_of = |item: usize| own + item * BLOCK as usize;
        // SAFETY: a barrier follows each phase that writes shared memory, and the ranks give each
        // particle a place of its own.
        unsafe {
            // A short chunk is filled up with its last particle.
            let mut positions = [[T::ZERO; 3]; ITEMS];
            for (item, position) in positions.iter_mut().enumerate() {
                *position = points.position((first + place_of(item)).min(last));
            }
            counts.write(own, 0);
            thread::sync_threads();
            // The slab, and above it the rank in the slab.
            let mut ranked = [0; ITEMS];
            let mut far = 0_u32;
            for item in 0..ITEMS {
                let (located, is_near) = points.locate_near::<T>(positions[item]);
                // The rare particle outside the box may go in any slab.
                let slab = batch.slab(is_near.then_some(located));
                ranked[item] = slab | shared::fetch_add(counts, slab as usize, 1) << 16;
                far |= u32::from(!is_near) << item;
            }
            // Only here is the index at hand, which a fault needs.
            while far != 0 {
                keep_loop_rolled();
                let index = (first + place_of(far.trailing_zeros() as usize)).min(last);
                points.locate::<T>(points.position(index), index);
                far &= far - 1;
            }
            thread::sync_threads();

            let count = counts.read(own);
            let (start, _) = block_sums(count, shared::array(WARP_TOTALS_AT, WARPS));
            counts.write(own, start);
            if own < batch.slabs as usize {
                (batch.runs.dense()).write(chunk * batch.slabs as usize + own, start | count << 16);
            }
            thread::sync_threads();

            let places = batch.places.window(first, chunk_len::<T>());
            for item in 0..ITEMS {
                let place = counts.read((ranked[item] & 0xffff) as usize) + (ranked[item] >> 16);
                places.write(place_of(item), place as u16);
                for (axis, coordinate) in positions[item].into_iter().enumerate() {
                    staged.write(axis * chunk_len::<T>() + place as usize, coordinate);
                }
            }
            thread::sync_threads();
            for axis in 0..3 {
                let sorted = batch.sorted(axis, chunk);
                for item in 0..ITEMS {
                    sorted.write(
                        place_of(item),
                        staged.read(axis * chunk_len::<T>() + place_of(item)),
                    );
                }
            }
        }
    }
}

impl<T: Real> Kernel for SortChunks<Batch<T>> {
    const BLOCK: u32 = BLOCK;
    const RESIDENT_BLOCKS: u32 = 2;
    const SHARED_BYTES: u32 = (STAGE_AT + 3 * chunk_len::<T>() * size_of::<T>()) as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        // SAFETY: all threads read the same votes, and take the same chunks.
        unsafe {
            let mut chunk = thread::block_idx_x() as usize;
            while self.0.sample.votes.are_for_slabs() && chunk < self.0.chunks() {
                keep_loop_rolled();
                match size_of::<T>() {
                    4 => self.sort::<{ items::<f32>() }>(chunk),
                    _ => self.sort::<{ items::<f64>() }>(chunk),
                }
                chunk += thread::grid_dim_x() as usize;
            }
        }
    }
}

/// Any number of blocks. They take a run for each warp from a counter, which keeps all of them
/// within about one slab.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct GatherRuns<B, const ORDER: usize>(pub B);

impl<T: Real, const ORDER: usize> GatherRuns<Batch<T>, ORDER> {
    /// # Safety
    /// The chunks are sorted, and this run is the warp's own.
    #[inline(always)]
    unsafe fn gather(&self, chunk: usize, slab: usize) {
        let (batch, sample) = (&self.0, &self.0.sample);
        let (x, y, z) = (
            batch.sorted(0, chunk),
            batch.sorted(1, chunk),
            batch.sorted(2, chunk),
        );
        // SAFETY: guaranteed by the caller, and each lane has its own places.
        unsafe {
            let run = batch.runs.dense().read(chunk * batch.slabs as usize + slab);
            let (mut place, end) = (
                (run & 0xffff) + warp::lane_id(),
                (run & 0xffff) + (run >> 16),
            );
            while place < end {
                keep_loop_rolled();
                let at = place as usize;
                let located =
                    (sample.points).locate_unchecked::<T>([x.read(at), y.read(at), z.read(at)]);
                for which in 0..sample.components as usize {
                    keep_loop_rolled();
                    let value = match located {
                        Some(GridPosition {
                            cell: [x, y, z],
                            fraction,
                        }) => {
                            // Hidden from the optimizer, which would keep every node's address in registers.
                            let cell = [opaque(x), opaque(y), opaque(z)];
                            sample.interpolate::<ORDER>(GridPosition { cell, fraction }, which)
                        }
                        None => T::ZERO,
                    };
                    batch.sorted(which, chunk).write(at, value);
                }
                place += warp::SIZE;
            }
        }
    }
}

impl<T: Real, const ORDER: usize> Kernel for GatherRuns<Batch<T>, ORDER> {
    const BLOCK: u32 = BLOCK;
    const SHARED_BYTES: u32 = size_of::<u32>() as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        let (chunks, slabs) = ((self.0.chunks() as u32).max(1), self.0.slabs as u32);
        // SAFETY: all threads read the same votes and tasks, and each run is in one task.
        unsafe {
            if !self.0.sample.votes.are_for_slabs() {
                return;
            }
            loop {
                keep_loop_rolled();
                let first = (take_tile(self.0.taken, shared::array(0, 1)) * WARPS) as u32;
                thread::sync_threads();
                if first >= chunks * slabs {
                    return;
                }
                let run = first + thread::thread_idx_x() / warp::SIZE;
                if run < chunks * slabs {
                    self.gather((run % chunks) as usize, (run / chunks) as usize);
                }
            }
        }
    }
}

/// Any number of blocks, which take the chunks round-robin.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Unsort<B>(pub B);

impl<T: Real> Kernel for Unsort<Batch<T>> {
    const BLOCK: u32 = BLOCK;

    #[inline(always)]
    unsafe fn run(&self) {
        const AT_ONCE: usize = 6;
        let (batch, sample) = (&self.0, &self.0.sample);
        let mut chunk = thread::block_idx_x() as usize;
        // SAFETY: each thread has its own values, and the rest is only read.
        unsafe {
            while sample.votes.are_for_slabs() && chunk < batch.chunks() {
                keep_loop_rolled();
                let first = chunk * chunk_len::<T>();
                for round in 0..sample.components as usize * (items::<T>() / AT_ONCE) {
                    keep_loop_rolled();
                    let (which, part) = (
                        round / (items::<T>() / AT_ONCE),
                        round % (items::<T>() / AT_ONCE),
                    );
                    let own =
                        first + part * AT_ONCE * BLOCK as usize + thread::thread_idx_x() as usize;
                    let value = |item: usize| {
                        let place = batch.places.dense().read(own + item * BLOCK as usize);
                        batch.sorted(which, chunk).read(place.into())
                    };
                    let values: [T; AT_ONCE] =
                        [value(0), value(1), value(2), value(3), value(4), value(5)];
                    for (item, &value) in values.iter().enumerate() {
                        let index = own + item * BLOCK as usize;
                        if index < sample.points.count() {
                            sample.store(index, which, value);
                        }
                    }
                }
                chunk += thread::grid_dim_x() as usize;
            }
        }
    }
}
