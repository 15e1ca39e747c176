//! A max-heap of the nearest points that one query has found so far.

use crate::arch::Space;
use crate::{Ptr, Real};

/// A binary max-heap whose slots are `LANES` elements apart, so that a warp's heaps interleave.
///
/// # Safety
/// For each method: the elements are live, and no other thread touches them meanwhile.
#[derive(Clone, Copy)]
pub struct Heap<T, S, const LANES: usize> {
    /// Squared distances.
    pub keys: Ptr<T, S>,
    /// Empty if no result needs them.
    pub indices: Ptr<u32, S>,
    pub len: u32,
}

#[allow(clippy::missing_safety_doc, reason = "stated once for the type")]
impl<T: Real, S: Space, const LANES: usize> Heap<T, S, LANES> {
    #[inline(always)]
    pub unsafe fn key(&self, slot: u32) -> T {
        // SAFETY: guaranteed by the caller.
        unsafe { self.keys.dense().read(slot as usize * LANES) }
    }

    /// Zero if indices are not kept.
    #[inline(always)]
    pub unsafe fn index(&self, slot: u32) -> u32 {
        match self.indices.is_empty() {
            true => 0,
            // SAFETY: guaranteed by the caller.
            false => unsafe { self.indices.dense().read(slot as usize * LANES) },
        }
    }

    #[inline(always)]
    unsafe fn set(&self, slot: u32, key: T, index: u32) {
        // SAFETY: guaranteed by the caller.
        unsafe {
            self.keys.dense().write(slot as usize * LANES, key);
            if !self.indices.is_empty() {
                self.indices.dense().write(slot as usize * LANES, index);
            }
        }
    }

    /// Fills the heap with placeholders whose key is `limit`, and returns `limit`.
    #[inline(always)]
    pub unsafe fn reset(&self, limit: T) -> T {
        for slot in 0..self.len {
            // SAFETY: guaranteed by the caller.
            unsafe { self.set(slot, limit, 0) };
        }
        limit
    }

    /// Replaces the furthest point, and returns the new largest key.
    #[inline(always)]
    pub unsafe fn replace_furthest(&self, key: T, index: u32) -> T {
        let (mut hole, last) = (0, self.len - 1);
        // SAFETY: guaranteed by the caller, and no child is beyond the last slot.
        unsafe {
            while 2 * hole < last {
                let left = 2 * hole + 1;
                let (mut child, mut larger) = (left, self.key(left));
                // No key is negative.
                let right = if left < last {
                    self.key(left + 1)
                } else {
                    T::ZERO
                };
                if right > larger {
                    (child, larger) = (left + 1, right);
                }
                if larger <= key {
                    break;
                }
                self.keys.dense().write(hole as usize * LANES, larger);
                if !self.indices.is_empty() {
                    self.indices
                        .dense()
                        .write(hole as usize * LANES, self.index(child));
                }
                hole = child;
            }
            self.set(hole, key, index);
            self.key(0)
        }
    }

    /// Leaves the slots in ascending order.
    #[inline(always)]
    pub unsafe fn sort(&self) {
        for len in (1..self.len).rev() {
            // SAFETY: guaranteed by the caller.
            unsafe {
                let (key, index) = (self.key(len), self.index(len));
                self.set(len, self.key(0), self.index(0));
                Self { len, ..*self }.replace_furthest(key, index);
            }
        }
    }
}
