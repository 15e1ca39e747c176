//! Samples of where the work is: each a position, and the work of the particles that it stands for.

use crate::arch::kernel::arguments;
use crate::geometry::{Inputs, sampled};
use crate::particles::plain_lists::in_reach;
use crate::spatial::neighbors::Search;
use crate::{ForEach, Ptr, Real};

/// What a particle costs besides its neighbors, in neighbors.
const OWN_WORK: f64 = 10.0;

/// The particle that stands for one of `samples` equal runs of `count`, and the run's length.
#[inline(always)]
fn pick(sample: usize, samples: usize, count: usize) -> (usize, f64) {
    let [start, end] = [sample, sample + 1].map(|run| run * count / samples.max(1));
    let len = end - start;
    (
        start + sampled(sample, len as u64) - sample * len,
        len as f64,
    )
}

arguments! {
    pub struct SampleWork<T: Real> {
        pub inputs: Inputs<T>,
        /// Empty if each particle counts as 1.
        pub work: Ptr<T>,
        /// No more than there are particles.
        pub samples: Ptr<[f64; 4]>,
    }
}

impl<T: Real> ForEach for SampleWork<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.samples.len()
    }

    #[inline(always)]
    unsafe fn element(&self, sample: usize) {
        let (particle, weight) = pick(sample, self.count(), self.inputs.count());
        // SAFETY: the particles are only read, and each call has its own sample.
        unsafe {
            let [x, y, z] = self.inputs.position(particle);
            let work = if self.work.is_empty() {
                1.0
            } else {
                self.work.read(particle).to_f64()
            };
            self.samples.write(sample, [x, y, z, weight * work]);
        }
    }
}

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
