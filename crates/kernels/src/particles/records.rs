//! Records of which each particle has any number. Its *run* is the first of them and the one after the last.

use crate::arch::keep_loop_rolled;
use crate::arch::kernel::arguments;
use crate::{ForEach, Ptr};

arguments! {
    /// The runs of some rows. As a kernel, it counts their records.
    pub struct ChosenRuns {
        pub runs: Ptr<[u32; 2]>,
        /// Empty to choose all in order.
        pub rows: Ptr<u32>,
        pub counts: Ptr<u32>,
    }
}

impl ChosenRuns {
    /// # Safety
    /// The runs and the rows are live and only read, and `index` is under the number of counts.
    #[inline(always)]
    unsafe fn run(&self, index: usize) -> [u32; 2] {
        // SAFETY: the caller's promise.
        unsafe {
            self.runs.read(match self.rows.is_empty() {
                true => index,
                false => self.rows.read(index) as usize,
            })
        }
    }
}

impl ForEach for ChosenRuns {
    #[inline(always)]
    fn count(&self) -> usize {
        self.counts.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: each call has its own count.
        unsafe {
            let [first, end] = self.run(index);
            self.counts.write(index, end - first);
        }
    }
}

arguments! {
    /// Lays the chosen runs end to end.
    pub struct JoinRuns {
        pub chosen: ChosenRuns,
        /// The sums of their counts.
        pub starts: Ptr<u64>,
        /// The new runs, which count from `first`.
        pub joined: Ptr<[u32; 2]>,
        pub first: u64,
        /// For each new place, the old one.
        pub order: Ptr<u32>,
    }
}

impl ForEach for JoinRuns {
    #[inline(always)]
    fn count(&self) -> usize {
        self.joined.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: the starts give each call its own places.
        unsafe {
            let ([from, end], start) = (self.chosen.run(index), self.starts.read(index));
            for step in 0..end - from {
                keep_loop_rolled();
                self.order
                    .write(start as usize + step as usize, from + step);
            }
            let first = (self.first + start) as u32;
            self.joined.write(index, [first, first + end - from]);
        }
    }
}
