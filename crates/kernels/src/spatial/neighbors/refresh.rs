//! Keeps the entries' positions up to date between builds.

use super::entries::NO_LINK;
use super::{Cells, CutoffSphere};
use crate::arch::kernel::arguments;
use crate::arch::{atomic, keep_loop_rolled};
use crate::geometry::{AffineMap, Entry, Inputs};
use crate::{ForEach, Ptr, Real};

arguments! {
    /// Copies the particles' positions to their entries, and checks whether the search is still
    /// valid.
    pub struct Refresh<T: Real> {
        pub inputs: Inputs<T>,
        /// The particle index of the first input. Entries of particles outside the inputs are
        /// unchanged.
        pub first_source: u64,
        pub cells: Cells,
        pub margin: f64,
        /// The skin, less what the deformation of the box has used up.
        pub skin: f64,
        /// 1 if the box vectors have changed since the build. Displacements are then measured
        /// after `to_reference` has taken the positions back to the box of the build.
        pub deformed: u64,
        pub to_reference: AffineMap,
        pub entries: Ptr<Entry>,
        pub spheres: Ptr<CutoffSphere<T>>,
        pub reference_spheres: Ptr<CutoffSphere<T>>,
        /// Lowered to `turn` if a particle has moved more than half the skin. Growth of its cutoff
        /// counts as movement. If empty, nothing is checked.
        pub halt: Ptr<u64>,
        pub turn: u64,
    }
}

impl<T: Real> ForEach for Refresh<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: each call has its own sphere, only atomics touch `halt`, and the rest is only read.
        unsafe {
            let (entry, listed) = (self.entries.read(index), self.reference_spheres.read(index));
            let source = (entry.source as usize).wrapping_sub(self.first_source as usize);
            if source >= self.inputs.count() {
                return;
            }
            let (position, cutoff) = (self.inputs.position(source), self.inputs.cutoff(source));
            let position = self.cells.shifted(position, entry.image);
            let mut sphere = CutoffSphere::new(position, cutoff);
            self.spheres.write(index, sphere);
            if self.deformed != 0 {
                sphere = CutoffSphere::new(self.to_reference.apply(position), cutoff);
            }

            let mut max_displacement = self.skin / 2.0;
            if !self.inputs.cutoffs.is_empty() {
                let growth = cutoff + self.margin - listed.range_squared.sqrt().to_f64();
                max_displacement = if cutoff >= 0.0 {
                    max_displacement - growth.max(0.0)
                } else {
                    -1.0
                };
            }
            // Written so that NaN fails the test, and so does infinity when the skin is infinite.
            let moved = listed.toward(sphere).1;
            let holds = (max_displacement >= 0.0)
                & (moved <= T::from_f64(max_displacement * max_displacement))
                & moved.is_finite();
            if !holds && !self.halt.is_empty() {
                atomic::min_u64(self.halt, 0, self.turn);
            }
        }
    }
}

arguments! {
    /// A refresh by the pair loop that moves the particles, which saves a launch and a pass over
    /// them. It writes other spheres than those that the loop reads.
    pub struct OwnRefresh<T: Real> {
        pub refresh: Refresh<T>,
        /// See [`FillEntries::links`](super::FillEntries::links). Empty for no refresh.
        pub links: Ptr<u32>,
    }
}

impl<T: Real> OwnRefresh<T> {
    /// Refreshes a particle's own `entry` and its ghosts.
    ///
    /// # Safety
    /// All is live, and this thread alone changes that particle, which it has done.
    #[inline(always)]
    pub(crate) unsafe fn particle(&self, mut entry: u32) {
        while !self.links.is_empty() && entry != NO_LINK {
            keep_loop_rolled();
            // SAFETY: guaranteed by the caller, and the links are only read.
            unsafe {
                let next = self.links.dense().read(entry as usize);
                self.refresh.element(entry as usize);
                entry = next;
            }
        }
    }
}
