//! Counts all pairs, each once, without lists.
//!
//! A pair is counted at the end whose entry comes first, which halves the candidates. Nearly all
//! are decided by their rounded spheres. Only those within rounding of the cutoff take the exact
//! test, so the count is that of the lists.

use super::{CutoffSphere, Pairs, SPARE_SPHERES};
use crate::arch::keep_loop_rolled;
use crate::arch::kernel::arguments;
use crate::{ForEach, Ptr, Real};

arguments! {
    pub struct TotalPairs<T: Real> {
        /// Not for half lists.
        pub pairs: Pairs<T>,
        /// The most that rounding changes a squared distance near the cutoff.
        pub tolerance: f64,
        /// Each row's share of the total.
        pub counts: Ptr<u32>,
    }
}

impl<T: Real> TotalPairs<T> {
    /// Bit masks of the `len` entries from `first` on, at most 32: those that are surely within
    /// range, and those that may be.
    ///
    /// # Safety
    /// The search is live, and has these entries.
    #[inline(always)]
    unsafe fn classify(&self, own: CutoffSphere<T>, first: u32, len: u32) -> (u32, u32) {
        let tolerance = T::from_f64(self.tolerance);
        let (mut inside, mut outside, mut done) = (0, 0, 0);
        while done < len {
            keep_loop_rolled();
            let spheres =
                (self.pairs.search.spheres).window((first + done) as usize, SPARE_SPHERES);
            let (mut more_inside, mut more_outside) = (0, 0);
            for step in 0..SPARE_SPHERES {
                // SAFETY: guaranteed by the caller, and spare spheres follow the last entry.
                let other = unsafe { spheres.read(step) };
                let excess = own.toward(other).1 - own.range_squared.max(other.range_squared);
                more_inside |= u32::from(excess < -tolerance) << step;
                more_outside |= u32::from(excess > tolerance) << step;
            }
            (inside, outside) = (inside | more_inside << done, outside | more_outside << done);
            done += SPARE_SPHERES as u32;
        }
        let wanted = u32::MAX >> (32 - len);
        (inside & wanted, !outside & wanted)
    }
}

impl<T: Real> ForEach for TotalPairs<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.counts.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let (search, mut count) = (&self.pairs.search, 0);
        // SAFETY: each call has its own count, and the rest is only read.
        unsafe {
            let row = search.rows.read(index);
            let (own, sphere) = (
                self.pairs.subject(row),
                search.spheres.read(row.entry as usize),
            );
            let earliest = row.entry + u32::from(search.with_self == 0);
            search.walk(
                index,
                row,
                #[inline(always)]
                |entries| {
                    let mut first = entries.start.max(earliest);
                    while first < entries.end {
                        keep_loop_rolled();
                        let (sure, possible) =
                            self.classify(sphere, first, (entries.end - first).min(32));
                        let sure = if search.exclusions.is_empty() {
                            sure
                        } else {
                            0
                        };
                        count += sure.count_ones();
                        let mut doubtful = possible & !sure;
                        while doubtful != 0 {
                            keep_loop_rolled();
                            let entry = first + doubtful.trailing_zeros();
                            count += u32::from(self.pairs.neighbor(&own, entry, [0; 3]).is_some());
                            doubtful &= doubtful - 1;
                        }
                        first += 32;
                    }
                },
            );
            self.counts.write(index, count);
        }
    }
}
