//! From the caller's layout to that of [`Sum`](super::Sum), and back.

use bytemuck::{Pod, Zeroable};

use super::{Outputs, Schedule, Sources, Units, bodies_per_lane};
use crate::arch::kernel::arguments;
use crate::geometry::Body;
use crate::{ForEach, Ptr, Real};

/// The sums are indexed `[tile][component][lane]`, with three accelerations and a potential.
pub const SUMS_PER_TILE: usize = 4 * 32;

/// A body in the sum's units, aligned for 16-byte accesses.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Packed<T>(pub Body<T>);

// SAFETY: a `Body`.
unsafe impl<T: Real> Zeroable for Packed<T> {}
// SAFETY: a `Body` is 16 or 32 bytes long, so the alignment adds no padding.
unsafe impl<T: Real> Pod for Packed<T> {}

arguments! {
    /// Converts the bodies, pads them to whole groups, and clears the sums.
    pub struct Pack<T: Real> {
        pub sources: Sources<T>,
        pub packed_sources: Ptr<Packed<T>>,
        /// Both are empty if the targets are the sources.
        pub targets: Ptr<[T; 3]>,
        pub packed_targets: Ptr<Packed<T>>,
        pub units: Ptr<Units>,
        pub sums: Ptr<f64>,
    }
}

impl<T: Real> ForEach for Pack<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        // There are four sums for each packed target.
        self.packed_sources.len().max(self.sums.len())
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: each access is checked against its length, and this call alone writes `index`.
        unsafe {
            let units = self.units.read(0);
            if index < self.packed_sources.len() {
                self.packed_sources
                    .write(index, Packed(self.sources.body(index, &units)));
            }
            if index < self.packed_targets.len() {
                self.packed_targets
                    .write(index, Packed(units.target(self.targets, index)));
            }
            if index < self.sums.len() {
                self.sums.write(index, 0.0);
            }
        }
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
