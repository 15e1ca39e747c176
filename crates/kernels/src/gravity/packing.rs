//! From the caller's layout to that of [`Sum`](super::Sum), and back.

use bytemuck::{Pod, Zeroable};

use super::{Outputs, Schedule, Survey, Units, bodies_per_lane};
use crate::arch::kernel::arguments;
use crate::geometry::Body;
use crate::primitives::reduce::Reduction;
use crate::{ForEach, Ptr, Real};

/// The sums are indexed `[tile][component][lane]`, with three accelerations and a potential.
pub const SUMS_PER_TILE: usize = 4 * 32;

/// A body, aligned for 16-byte accesses.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Packed<T>(pub Body<T>);

// SAFETY: a `Body`.
unsafe impl<T: Real> Zeroable for Packed<T> {}
// SAFETY: a `Body` is 16 or 32 bytes long, so the alignment adds no padding.
unsafe impl<T: Real> Pod for Packed<T> {}

arguments! {
    /// Surveys the bodies, and in the same launch copies them, padded to whole groups, and clears the
    /// sums. The copies are still in the caller's units.
    pub struct Pack<T: Real> {
        pub survey: Survey<T>,
        pub packed_sources: Ptr<Packed<T>>,
        /// Empty if the targets are the sources.
        pub packed_targets: Ptr<Packed<T>>,
        pub sums: Ptr<f64>,
    }
}

impl<T: Real> Reduction for Pack<T> {
    type Value = [T; 2];
    const IDENTITY: [T; 2] = Survey::<T>::IDENTITY;

    #[inline(always)]
    fn count(&self) -> usize {
        // There are at least four sums for each packed target.
        self.packed_sources.len().max(self.sums.len() / 4)
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) -> [T; 2] {
        let (
            Survey {
                sources, targets, ..
            },
            quarter,
        ) = (self.survey, self.sums.len() / 4);
        // SAFETY: each access is checked against its length, and this call alone writes `index`.
        unsafe {
            let largest = self.survey.element(index);
            if index < self.packed_sources.len() {
                self.packed_sources
                    .write(index, Packed(sources.body(index, &Units::CALLERS)));
            }
            if index < self.packed_targets.len() {
                self.packed_targets
                    .write(index, Packed(Units::CALLERS.target(targets, index)));
            }
            for part in 0..if index < quarter { 4 } else { 0 } {
                self.sums.write(part * quarter + index, 0.0);
            }
            largest
        }
    }

    #[inline(always)]
    fn merge(a: [T; 2], b: [T; 2]) -> [T; 2] {
        Survey::<T>::merge(a, b)
    }

    #[inline(always)]
    unsafe fn finish(&self, largest: [T; 2]) {
        // SAFETY: guaranteed by the caller.
        unsafe { self.survey.finish(largest) }
    }
}

arguments! {
    /// Adds up each target's slots, in order, and stores its result.
    pub struct Unpack<T: Real> {
        pub schedule: Schedule,
        pub sums: Ptr<f64>,
        pub units: Ptr<Units>,
        pub outputs: Outputs<T>,
    }
}

impl<T: Real> ForEach for Unpack<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.outputs.targets()
    }

    #[inline(always)]
    unsafe fn element(&self, target: usize) {
        let (tile, lane, per_group) = (target / 32, target % 32, bodies_per_lane::<T>());
        let mut total = [0.0; 4];
        // SAFETY: the sums and units are only read, and this call alone stores this target.
        unsafe {
            for slot in self.schedule.slots_of((tile / per_group) as u64) {
                let tile = slot as usize * per_group + tile % per_group;
                let sums = self.sums.window(tile * SUMS_PER_TILE, SUMS_PER_TILE);
                for (component, total) in total.iter_mut().enumerate() {
                    *total += sums.read(component * 32 + lane);
                }
            }
            self.outputs.store(target, total, &self.units.read(0));
        }
    }
}
