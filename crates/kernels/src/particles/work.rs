//! Samples the work of a set's pair loops, by which it is divided among ranks.

use super::plain_lists::in_reach;
use crate::arch::kernel::arguments;
use crate::distributed::work::pick;
use crate::geometry::Inputs;
use crate::spatial::neighbors::Search;
use crate::{ForEach, Ptr, Real};

/// What a particle costs besides its neighbors, in neighbors.
const OWN_WORK: f64 = 10.0;

arguments! {
    /// A particle's work is the number of its neighbors, with those in the skin.
    pub struct SampleNeighbors<T: Real> {
        pub inputs: Inputs<T>,
        pub search: Search<T>,
        /// No more than the search has rows.
        pub samples: Ptr<[f64; 4]>,
    }
}

impl<T: Real> ForEach for SampleNeighbors<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.samples.len()
    }

    #[inline(always)]
    unsafe fn element(&self, sample: usize) {
        let ((row, weight), mut neighbors) =
            (pick(sample, self.count(), self.search.rows.len()), 0u32);
        // SAFETY: the search is of these inputs and only read, and each call has its own sample.
        unsafe {
            in_reach(&self.search, row, |_, _, _| neighbors += 1);
            let [x, y, z] = self
                .inputs
                .position(self.search.rows.read(row).source as usize);
            self.samples.write(
                sample,
                [x, y, z, weight * (OWN_WORK + f64::from(neighbors))],
            );
        }
    }
}
