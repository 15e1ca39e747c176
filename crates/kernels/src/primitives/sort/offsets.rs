//! The second launch of a pass: scans each digit's counts over the groups.

use super::{Counts, RADIX};
use crate::Kernel;
use crate::arch::kernel::arguments;
use crate::arch::{keep_loop_rolled, shared, thread};
use crate::primitives::scan::BLOCK;

/// Digits per block: one sector of each row.
const COLUMNS: usize = 8;
/// Each digit's groups are split into this many ranges, one per thread.
const RANGES: usize = BLOCK / COLUMNS;
/// Loads that a thread has in flight.
const BATCH: usize = 16;

arguments! {
    /// Takes [`BLOCKS`](Self::BLOCKS) blocks.
    pub struct ScanGroups {
        pub counts: Counts,
    }
}

impl ScanGroups {
    pub const BLOCKS: u32 = (RADIX / COLUMNS) as u32;

    /// The counts of `digit` in the groups from `first` on, and zeros from `end` on.
    ///
    /// # Safety
    /// As for [`Ptr::read`](crate::Ptr::read).
    #[inline(always)]
    unsafe fn read_batch(&self, digit: usize, first: usize, end: usize) -> [u32; BATCH] {
        let table = self.counts.by_group.window(0, end * RADIX);
        let mut batch = [0; BATCH];
        for (step, count) in batch.iter_mut().enumerate() {
            if first + step < end {
                // SAFETY: guaranteed by the caller.
                *count = unsafe { table.read((first + step) * RADIX + digit) };
            }
        }
        batch
    }
}

impl Kernel for ScanGroups {
    const BLOCK: u32 = BLOCK as u32;
    const SHARED_BYTES: u32 = (BLOCK * size_of::<u32>()) as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        let own = thread::thread_idx_x() as usize;
        let (range, column) = (own / COLUMNS, own % COLUMNS);
        let digit = thread::block_idx_x() as usize * COLUMNS + column;
        let groups = self.counts.by_group.len() / RADIX;
        let table = self.counts.by_group.window(0, groups * RADIX);
        let [start, end] = [range, range + 1].map(|edge| edge * groups / RANGES);
        let range_totals = shared::array::<u32>(0, BLOCK);
        // SAFETY: each thread keeps to its own part of the table, and a barrier follows the
        // writes to shared memory.
        unsafe {
            let mut total = 0;
            for first in (start..end).step_by(BATCH) {
                keep_loop_rolled();
                total += self.read_batch(digit, first, end).iter().sum::<u32>();
            }
            range_totals.write(own, total);
            thread::sync_threads();

            let mut sum = 0;
            for earlier in 0..RANGES {
                let total = range_totals.read(earlier * COLUMNS + column);
                sum += if earlier < range { total } else { 0 };
            }
            for first in (start..end).step_by(BATCH) {
                keep_loop_rolled();
                for (step, count) in self.read_batch(digit, first, end).into_iter().enumerate() {
                    if first + step < end {
                        table.write((first + step) * RADIX + digit, sum);
                    }
                    sum += count;
                }
            }
            if range == RANGES - 1 {
                self.counts.totals.write(digit, sum);
            }
        }
    }
}
