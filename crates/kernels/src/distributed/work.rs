//! Samples of where the work is: each a position, and the work of the particles that it stands for.

use crate::arch::kernel::arguments;
use crate::geometry::{Inputs, sampled};
use crate::{ForEach, Ptr, Real};

/// The particle that stands for one of `samples` equal runs of `count`, and the run's length.
#[inline(always)]
pub(crate) fn pick(sample: usize, samples: usize, count: usize) -> (usize, f64) {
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
