//! Exclusive prefix sums. [`Scan`] takes a long array in one pass, with a block for each tile.
//! [`ScanRows`] takes the rows of a small table, with a block for each row.

use bytemuck::Pod;

use super::look_back::{sum_before, take_tile};
use crate::arch::kernel::arguments;
use crate::arch::{Shared, shared, thread, warp};
use crate::{Kernel, Ptr};

/// `u32` or `u64`.
pub trait Unsigned: Pod + Send + Sync + From<u32> + Into<u64> + sealed::Sealed {
    #[doc(hidden)]
    const ALL_ONES: Self;
    #[doc(hidden)]
    fn wrapping_add(self, other: Self) -> Self;
    #[doc(hidden)]
    fn low_bits_of(value: u64) -> Self;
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

            #[inline(always)]
            fn low_bits_of(value: u64) -> Self {
                value as Self
            }
        }
    )*};
}
unsigned!(u32, u64);

pub(crate) const BLOCK: usize = 256;
pub(crate) const LANES: usize = warp::SIZE as usize;
pub(crate) const WARPS: usize = BLOCK / LANES;

/// Items per thread. Large tiles leave a long array fewer to look back over.
const ITEMS: usize = 32;
const ROW_ITEMS: usize = 8;
const ROWS_AT_ONCE: usize = 4;

/// The values that one block of a [`Scan`] takes.
pub const TILE_LEN: usize = BLOCK * ITEMS;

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

/// The sum of `value` over this lane and those before it.
///
/// # Safety
/// The whole warp calls this.
#[inline(always)]
unsafe fn sum_through_lane<T: Unsigned>(mut value: T) -> T {
    let lane = warp::lane_id();
    for distance in [1, 2, 4, 8, 16] {
        // SAFETY: guaranteed by the caller.
        let earlier = unsafe { warp::shuffle(value, lane.wrapping_sub(distance)) };
        if lane >= distance {
            value = value.wrapping_add(earlier);
        }
    }
    value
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
        let through = sum_through_lane(value);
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

/// Shared memory starts with two words for [`Scan`] itself.
const WARP_TOTALS_AT: usize = 2 * size_of::<u64>();

const STAGED_AT: usize = WARP_TOTALS_AT + WARPS * size_of::<u64>();

const fn scan_bytes<V>(items: usize) -> u32 {
    (STAGED_AT + BLOCK * items * size_of::<V>()) as u32
}

/// Writes the exclusive sums of a tile, and returns the sum that would come next. They count from
/// what `offset` makes of the tile's total; the whole block calls it.
///
/// # Safety
/// The whole block calls this, with [`scan_bytes`] of shared memory and a barrier between calls.
/// The tiles are equally long, and no other block touches `to` or writes `from`.
#[inline(always)]
unsafe fn scan_tile<V: Pod + Into<T>, T: Unsigned, const ITEMS: usize>(
    from: Ptr<V>,
    to: Ptr<T>,
    offset: impl FnOnce(T) -> T,
) -> T {
    let warp_totals = shared::array::<T>(WARP_TOTALS_AT, WARPS);
    let (staged, first) = (
        shared::array::<V>(STAGED_AT, BLOCK * ITEMS),
        first_in_rows(ITEMS),
    );
    // SAFETY: each thread keeps to its own places, and all lanes take every row.
    unsafe {
        // The items wait in shared memory, so that more blocks can be loading at once.
        let mut own_total = T::from(0);
        for (row, item) in read_rows::<V, ITEMS>(from, V::zeroed())
            .into_iter()
            .enumerate()
        {
            staged.write(first + row * LANES, item);
            own_total = own_total.wrapping_add(item.into());
        }
        let (before, total) = block_sums(own_total, warp_totals);
        let offset = offset(total);

        let mut before_row = offset.wrapping_add(warp::shuffle(before, 0));
        for first_row in (0..ITEMS as u32).step_by(ROWS_AT_ONCE) {
            crate::arch::keep_loop_rolled();
            for row in 0..ROWS_AT_ONCE {
                let index = first + (first_row as usize + row) * LANES;
                let item: T = staged.read(index).into();
                let through = sum_through_lane(item);
                if (index as u32) < to.len() as u32 {
                    let before = T::low_bits_of(through.into().wrapping_sub(item.into()));
                    to.write(index, before_row.wrapping_add(before));
                }
                before_row = before_row.wrapping_add(warp::shuffle(through, warp::SIZE - 1));
            }
        }
        offset.wrapping_add(total)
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
    const SHARED_BYTES: u32 = scan_bytes::<T>(ROW_ITEMS);

    #[inline(always)]
    unsafe fn run(&self) {
        let index = thread::block_idx_x() as usize;
        let row = tile_of(self.table, index, self.row_len as usize);
        let mut total = T::from(0);
        // SAFETY: the row belongs to this block, and all its threads loop equally often.
        unsafe {
            for tile in 0..row.len().div_ceil(BLOCK * ROW_ITEMS) {
                crate::arch::keep_loop_rolled();
                let tile = tile_of(row, tile, BLOCK * ROW_ITEMS);
                total = scan_tile::<_, _, ROW_ITEMS>(tile, tile, |_| total);
                thread::sync_threads();
            }
            if thread::thread_idx_x() == 0 {
                self.row_totals.write(index, total);
            }
        }
    }
}

arguments! {
    /// One block for each tile, and one if there are no values.
    pub struct Scan<T: Unsigned> {
        pub values: Ptr<u32>,
        pub sums: Ptr<T>,
        pub total: Ptr<T>,
        /// The counter of tiles, and each tile's report, for the look-back.
        pub taken: Ptr<u32>,
        pub reports: Ptr<u64>,
    }
}

impl<T: Unsigned> Kernel for Scan<T> {
    const BLOCK: u32 = BLOCK as u32;
    const RESIDENT_BLOCKS: u32 = 5;
    const SHARED_BYTES: u32 = scan_bytes::<u32>(ITEMS);

    #[inline(always)]
    unsafe fn run(&self) {
        let (own, shared_offset) = (thread::thread_idx_x(), shared::array::<u64>(0, 1));
        // SAFETY: the tile is this block's own, and a barrier follows each write of a shared word.
        unsafe {
            let tile = take_tile(self.taken, shared::array(size_of::<u64>(), 1));
            let (from, to) = (
                tile_of(self.values, tile, TILE_LEN),
                tile_of(self.sums, tile, TILE_LEN),
            );
            let offset = |total: T| {
                if own < warp::SIZE {
                    let before = sum_before(self.reports, tile, total.into());
                    if own == 0 {
                        shared_offset.write(0, before);
                    }
                }
                thread::sync_threads();
                T::low_bits_of(shared_offset.read(0))
            };
            let through = scan_tile::<_, _, ITEMS>(from, to, offset);
            if (own == 0) & (tile + 1 == self.reports.len()) {
                self.total.write(0, through);
            }
        }
    }
}
