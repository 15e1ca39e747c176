//! Exclusive prefix sums, in three launches so that no block waits for another: [`SumTiles`] totals
//! each tile, [`ScanRows`] turns the totals into offsets, and [`ScanTiles`] scans each tile from
//! its offset. Sort and compaction reuse the middle step.

use bytemuck::Pod;

use crate::arch::kernel::arguments;
use crate::arch::{Shared, shared, thread, warp};
use crate::{Kernel, Ptr};

/// `u32` or `u64`.
pub trait Unsigned: Pod + Send + Sync + From<u32> + Into<u64> + sealed::Sealed {
    #[doc(hidden)]
    const ALL_ONES: Self;
    #[doc(hidden)]
    fn wrapping_add(self, other: Self) -> Self;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! unsigned {
    ($($type:ty),*) => {$(
        impl sealed::Sealed for $type {}
        impl Unsigned for $type {
            const ALL_ONES: Self = Self::MAX;

            #[inline(always)]
            fn wrapping_add(self, other: Self) -> Self {
                <$type>::wrapping_add(self, other)
            }
        }
    )*};
}
unsigned!(u32, u64);

pub(crate) const BLOCK: usize = 256;
pub(crate) const LANES: usize = warp::SIZE as usize;
pub(crate) const WARPS: usize = BLOCK / LANES;

/// Odd, so that lanes that each read their own run in shared memory have no bank conflicts.
const ITEMS: usize = 15;
/// The elements of one block.
pub const TILE: usize = BLOCK * ITEMS;

/// Tile `index` of `elements`. The last tile may be short.
#[inline(always)]
pub fn tile_of<T: Pod>(elements: Ptr<T>, index: usize, tile_len: usize) -> Ptr<T> {
    let start = index * tile_len;
    elements.window(start, tile_len.min(elements.len() - start))
}

/// Where this thread's items start if each warp takes `items` consecutive rows of 32 elements.
#[inline(always)]
pub(crate) fn first_in_rows(items: usize) -> usize {
    let own = thread::thread_idx_x() as usize;
    own / LANES * LANES * items + own % LANES
}

/// Calls `visit(row, first + row * step)` for each of `N` rows whose index is below `len`, the
/// tile's length. Full tiles skip the bounds tests.
#[inline(always)]
pub(crate) fn for_each_within<const N: usize>(
    first: usize,
    step: usize,
    len: usize,
    mut visit: impl FnMut(usize, usize),
) {
    if len == N * BLOCK {
        for row in 0..N {
            visit(row, first + row * step);
        }
    } else {
        let left = (len as u32).saturating_sub(first as u32);
        for row in 0..N {
            if ((row * step) as u32) < left {
                visit(row, first + row * step);
            }
        }
    }
}

/// This thread's items of a tile, as in [`first_in_rows`], with `padding` past the tile's end.
///
/// # Safety
/// As for [`Ptr::read`].
#[inline(always)]
pub(crate) unsafe fn read_rows<T: Pod, const N: usize>(tile: Ptr<T>, padding: T) -> [T; N] {
    let first = first_in_rows(N);
    let mut items = [padding; N];
    for_each_within::<N>(first, LANES, tile.len(), |row, index| {
        // SAFETY: guaranteed by the caller, and the index is within the tile.
        items[row] = unsafe { tile.read(index) };
    });
    items
}

/// The sum of `value` over the threads before this one, and over the whole block.
///
/// # Safety
/// The whole block calls this, with a barrier before the next use of the [`WARPS`] `warp_totals`.
#[inline(always)]
pub(crate) unsafe fn block_sums<T: Unsigned>(value: T, warp_totals: Ptr<T, Shared>) -> (T, T) {
    let (lane, own_warp) = (warp::lane_id(), thread::thread_idx_x() as usize / LANES);
    // SAFETY: a warp's last lane writes its slot, and all read after the barrier.
    unsafe {
        let mut through = value;
        for distance in [1, 2, 4, 8, 16] {
            let earlier = warp::shuffle(through, lane.wrapping_sub(distance));
            if lane >= distance {
                through = through.wrapping_add(earlier);
            }
        }
        if lane == warp::SIZE - 1 {
            warp_totals.write(own_warp, through);
        }
        let previous = warp::shuffle(through, lane.wrapping_sub(1));
        thread::sync_threads();

        let mut before = if lane == 0 { T::from(0) } else { previous };
        let mut total = T::from(0);
        for other in 0..WARPS {
            let warp_total = warp_totals.read(other);
            total = total.wrapping_add(warp_total);
            if other < own_warp {
                before = before.wrapping_add(warp_total);
            }
        }
        (before, total)
    }
}

const fn scan_bytes<T>() -> u32 {
    ((WARPS + TILE) * size_of::<T>()) as u32
}

/// Writes the exclusive sums of a tile, counting from `offset`, and returns the tile's total.
///
/// # Safety
/// The whole block calls this, with [`scan_bytes`] of shared memory and a barrier between calls.
/// The tiles are equally long, and no other block touches `to` or writes `from`.
#[inline(always)]
unsafe fn scan_tile<V: Pod + Into<T>, T: Unsigned>(from: Ptr<V>, to: Ptr<T>, offset: T) -> T {
    let warp_totals = shared::array::<T>(0, WARPS);
    let staged = shared::array::<T>(WARPS * size_of::<T>(), TILE);
    let (first, run_start) = (
        first_in_rows(ITEMS),
        thread::thread_idx_x() as usize * ITEMS,
    );
    // SAFETY: each warp uses only its own part of `staged` and of the tiles. A barrier separates
    // its row-wise global accesses from its run-wise sums.
    unsafe {
        let items = read_rows::<V, ITEMS>(from, V::zeroed());
        for (row, item) in items.into_iter().enumerate() {
            staged.write(first + row * LANES, item.into());
        }
        warp::sync_warp();

        let (mut run, mut run_total) = ([T::from(0); ITEMS], T::from(0));
        for (step, sum) in run.iter_mut().enumerate() {
            *sum = run_total;
            run_total = run_total.wrapping_add(staged.read(run_start + step));
        }
        let (before, total) = block_sums(run_total, warp_totals);
        for (step, sum) in run.into_iter().enumerate() {
            staged.write(
                run_start + step,
                offset.wrapping_add(before).wrapping_add(sum),
            );
        }
        warp::sync_warp();

        for_each_within::<ITEMS>(first, LANES, to.len(), |_, index| {
            to.write(index, staged.read(index));
        });
        total
    }
}

arguments! {
    /// One block for each tile.
    pub struct SumTiles<T: Unsigned> {
        pub values: Ptr<u32>,
        pub tile_totals: Ptr<T>,
    }
}

impl<T: Unsigned> Kernel for SumTiles<T> {
    const BLOCK: u32 = BLOCK as u32;
    const SHARED_BYTES: u32 = (WARPS * size_of::<T>()) as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        let tile = thread::block_idx_x() as usize;
        // SAFETY: the values are only read, and one thread writes the tile's total.
        unsafe {
            let mut sum = T::from(0);
            for item in read_rows::<u32, ITEMS>(tile_of(self.values, tile, TILE), 0) {
                sum = sum.wrapping_add(item.into());
            }
            let (_, total) = block_sums(sum, shared::array(0, WARPS));
            if thread::thread_idx_x() == 0 {
                self.tile_totals.write(tile, total);
            }
        }
    }
}

arguments! {
    /// Replaces each row of a table by its exclusive sums. One block for each row.
    pub struct ScanRows<T: Unsigned> {
        pub table: Ptr<T>,
        pub row_len: u64,
        pub row_totals: Ptr<T>,
    }
}

impl<T: Unsigned> Kernel for ScanRows<T> {
    const BLOCK: u32 = BLOCK as u32;
    const SHARED_BYTES: u32 = scan_bytes::<T>();

    #[inline(always)]
    unsafe fn run(&self) {
        let index = thread::block_idx_x() as usize;
        let row = tile_of(self.table, index, self.row_len as usize);
        let mut total = T::from(0);
        // SAFETY: the row belongs to this block, and all its threads loop equally often.
        unsafe {
            for tile in 0..row.len().div_ceil(TILE) {
                crate::arch::keep_loop_rolled();
                let tile = tile_of(row, tile, TILE);
                total = total.wrapping_add(scan_tile(tile, tile, total));
                thread::sync_threads();
            }
            if thread::thread_idx_x() == 0 {
                self.row_totals.write(index, total);
            }
        }
    }
}

arguments! {
    /// One block for each tile.
    pub struct ScanTiles<T: Unsigned> {
        pub values: Ptr<u32>,
        pub tile_offsets: Ptr<T>,
        pub sums: Ptr<T>,
    }
}

impl<T: Unsigned> Kernel for ScanTiles<T> {
    const BLOCK: u32 = BLOCK as u32;
    const RESIDENT_BLOCKS: u32 = 4;
    const SHARED_BYTES: u32 = scan_bytes::<T>();

    #[inline(always)]
    unsafe fn run(&self) {
        // In reverse order, to start with the values that `SumTiles` left in the cache.
        let tile = (thread::grid_dim_x() - 1 - thread::block_idx_x()) as usize;
        let (from, to) = (
            tile_of(self.values, tile, TILE),
            tile_of(self.sums, tile, TILE),
        );
        // SAFETY: the tile is this block's own.
        unsafe { scan_tile(from, to, self.tile_offsets.read(tile)) };
    }
}
