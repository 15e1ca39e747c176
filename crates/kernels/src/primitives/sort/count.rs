//! The first launch of a pass: how often each digit occurs in each tile.

use super::{Counts, Digit, NARROW_ITEMS, RADIX, TILES_PER_GROUP, WIDE_ITEMS, tile_len};
use crate::arch::kernel::arguments;
use crate::arch::{keep_loop_rolled, shared, thread};
use crate::primitives::scan::{BLOCK, Unsigned, read_rows, tile_of};
use crate::{Kernel, Ptr};

arguments! {
    /// One block for each group of tiles.
    pub struct CountDigits<K: Unsigned> {
        pub digit: Digit,
        pub keys: Ptr<K>,
        pub counts: Counts,
    }
}

impl<K: Unsigned> Kernel for CountDigits<K> {
    const BLOCK: u32 = BLOCK as u32;
    const RESIDENT_BLOCKS: u32 = 4;
    const SHARED_BYTES: u32 = (TILES_PER_GROUP * RADIX * size_of::<u32>()) as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        // SAFETY: guaranteed by the launch.
        unsafe {
            match size_of::<K>() {
                4 => self.count_group::<NARROW_ITEMS>(),
                _ => self.count_group::<WIDE_ITEMS>(),
            }
        }
    }
}

impl<K: Unsigned> CountDigits<K> {
    /// # Safety
    /// As for [`Kernel::run`].
    #[inline(always)]
    unsafe fn count_group<const ITEMS: usize>(&self) {
        let (group, own) = (
            thread::block_idx_x() as usize,
            thread::thread_idx_x() as usize,
        );
        let histograms = shared::array::<u32>(0, TILES_PER_GROUP * RADIX);
        let keys = tile_of(self.keys, group, TILES_PER_GROUP * tile_len::<K>());
        // SAFETY: barriers separate the increments from the other accesses, in which each thread
        // touches only its own digit.
        unsafe {
            for tile in 0..TILES_PER_GROUP {
                histograms.write(tile * RADIX + own, 0);
            }
            thread::sync_threads();

            for tile in 0..keys.len().div_ceil(tile_len::<K>()) {
                keep_loop_rolled();
                // Padding inflates the count of the last digit in the last tile, which affects no
                // offset.
                for key in read_rows::<K, ITEMS>(tile_of(keys, tile, tile_len::<K>()), K::ALL_ONES)
                {
                    shared::increment(histograms, tile * RADIX + self.digit.of(key));
                }
            }
            thread::sync_threads();

            let in_group = tile_of(self.counts.in_group, group, TILES_PER_GROUP * RADIX);
            let mut count = 0;
            for tile in 0..TILES_PER_GROUP {
                in_group.write(tile * RADIX + own, count);
                count += histograms.read(tile * RADIX + own);
            }
            self.counts.by_group.write(group * RADIX + own, count);
        }
    }
}
