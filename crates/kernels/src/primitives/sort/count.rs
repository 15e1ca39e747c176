//! The first launch of a sort: how often each digit occurs, for every pass.

use super::{Digit, MAX_PASSES, RADIX};
use crate::arch::kernel::arguments;
use crate::arch::{atomic, keep_loop_rolled, shared, thread};
use crate::primitives::scan::{
    BLOCK, LANES, Unsigned, first_in_rows, for_each_within, read_rows, tile_of,
};
use crate::{Kernel, Ptr};

const ITEMS: usize = 16;

arguments! {
    /// Any number of blocks, which take the tiles round-robin.
    pub struct CountDigits<K: Unsigned> {
        /// Only as many are used as there are rows of totals.
        pub digits: [Digit; MAX_PASSES],
        pub keys: Ptr<K>,
        /// As `[pass][digit]`. They are added to.
        pub totals: Ptr<u32>,
    }
}

impl<K: Unsigned> CountDigits<K> {
    /// The keys that a block takes at a time.
    pub const TILE: usize = BLOCK * ITEMS;
}

impl<K: Unsigned> Kernel for CountDigits<K> {
    const BLOCK: u32 = BLOCK as u32;
    const RESIDENT_BLOCKS: u32 = 4;
    const SHARED_BYTES: u32 = (MAX_PASSES * RADIX * size_of::<u32>()) as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        let (own, passes) = (thread::thread_idx_x() as usize, self.totals.len() / RADIX);
        let histograms = shared::array::<u32>(0, MAX_PASSES * RADIX);
        // SAFETY: barriers separate the increments from the other accesses, in which each thread
        // touches only its own digit. Only atomics touch the totals.
        unsafe {
            for pass in 0..MAX_PASSES {
                histograms.write(pass * RADIX + own, 0);
            }
            thread::sync_threads();

            let mut tile = thread::block_idx_x() as usize;
            while tile * Self::TILE < self.keys.len() {
                keep_loop_rolled();
                let own_keys = tile_of(self.keys, tile, Self::TILE);
                let keys = read_rows::<K, ITEMS>(own_keys, K::zeroed());
                for pass in 0..passes {
                    keep_loop_rolled();
                    // Indexing would copy the arguments to local memory.
                    let mut digit = self.digits[0];
                    for (other, &its_digit) in self.digits.iter().enumerate() {
                        digit = if other == pass { its_digit } else { digit };
                    }
                    let histogram = histograms.window(pass * RADIX, RADIX);
                    let first = first_in_rows(ITEMS);
                    for_each_within::<ITEMS>(first, LANES, own_keys.len(), |row, _| {
                        shared::increment(histogram, digit.of(keys[row]));
                    });
                }
                tile += thread::grid_dim_x() as usize;
            }
            thread::sync_threads();

            for pass in 0..passes {
                keep_loop_rolled();
                let count = histograms.read(pass * RADIX + own);
                if count != 0 {
                    atomic::add_u32(self.totals, pass * RADIX + own, count);
                }
            }
        }
    }
}
