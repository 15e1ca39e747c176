//! Adds the gravity that other ranks have found to the bodies that it is for.

use super::Outputs;
use crate::arch::atomic;
use crate::arch::fault::{Fault, all_finite};
use crate::arch::kernel::arguments;
use crate::{ForEach, Ptr, Real};

/// What it costs to send a body and to put it into a tree, in the tree's interactions.
pub const WORK_PER_BODY: f64 = 30.0;

arguments! {
    pub struct AddResults<T: Real> {
        /// The body of each result. A body may have several.
        pub bodies: Ptr<u32>,
        /// An acceleration, and a potential if those are wanted or else the work that it took.
        pub results: Ptr<[T; 4]>,
        /// They are always added to.
        pub outputs: Outputs<T>,
        /// Empty if the work is not wanted.
        pub work: Ptr<T>,
    }
}

impl<T: Real> ForEach for AddResults<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.results.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let Outputs {
            accelerations,
            potentials,
            faults,
            ..
        } = self.outputs;
        // SAFETY: each result is of a body, and only atomics touch the sums.
        unsafe {
            let (body, [x, y, z, last]) =
                (self.bodies.read(index) as usize, self.results.read(index));
            if !self.work.is_empty() {
                atomic::add_real(self.work, body, last + T::from_f64(WORK_PER_BODY));
            }
            if !self.outputs.is_active(body) {
                return;
            }
            faults.require(
                all_finite([x, y, z]) & last.is_finite(),
                Fault::Field,
                self.outputs.first_target as usize + body,
            );
            if !accelerations.is_empty() {
                let sum = Ptr::<T>::new(accelerations.element(body) as u64, 3, size_of::<T>());
                atomic::add_real(sum, 0, x);
                atomic::add_real(sum, 1, y);
                atomic::add_real(sum, 2, z);
            }
            if !potentials.is_empty() {
                atomic::add_real(potentials, body, last);
            }
        }
    }
}
