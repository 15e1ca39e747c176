//! Computes each sorted point's height: the number of levels on which a node starts there.

use core::ops::Range;

use super::{GROUP, levels_below};
use crate::arch::atomic;
use crate::arch::kernel::arguments;
use crate::{ForEach, Ptr};

/// The range of keys around `index` that match its key in all but the lowest `bits`.
///
/// # Safety
/// The keys are live, dense and sorted, and nothing writes them meanwhile.
#[inline(always)]
unsafe fn cell_around(keys: Ptr<u64>, index: u32, bits: u32) -> Range<u32> {
    // SAFETY: guaranteed by the caller, and no step goes beyond its `room`.
    let prefix = |index: u32| unsafe { keys.dense().read(index as usize) }.unbounded_shr(bits);
    let own = prefix(index);
    let before = furthest(index, |steps| prefix(index - steps) == own);
    let after = furthest(keys.len() as u32 - 1 - index, |steps| {
        prefix(index + steps) == own
    });
    index - before..index + after + 1
}

/// The largest number of steps, up to `room`, for which `inside` holds, by galloping search.
#[inline(always)]
fn furthest(room: u32, inside: impl Fn(u32) -> bool) -> u32 {
    let (mut steps, mut stride) = (0, 1);
    while stride <= room - steps && inside(steps + stride) {
        steps += stride;
        stride *= 2;
    }
    while stride > 1 {
        stride /= 2;
        if stride <= room - steps && inside(steps + stride) {
            steps += stride;
        }
    }
    steps
}

/// The points that share the key at `index`, and whether refined keys are needed to separate them.
///
/// Keys are relative to the bounds of a segment, whose number is stored above their `key_bits`. If
/// all keys of a segment are equal, its points coincide and refinement cannot help.
///
/// # Safety
/// As for [`cell_around`].
#[inline(always)]
pub(super) unsafe fn dense_cell_around(
    keys: Ptr<u64>,
    index: u32,
    key_bits: u64,
) -> (Range<u32>, bool) {
    // SAFETY: guaranteed by the caller, and both neighbors are checked to exist.
    unsafe {
        let dense_cell = cell_around(keys, index, 0);
        let segment = |index: u32| keys.dense().read(index as usize) >> key_bits;
        let divisible = dense_cell.end - dense_cell.start > GROUP
            && ((dense_cell.start > 0 && segment(dense_cell.start - 1) == segment(index))
                || (dense_cell.end < keys.len() as u32
                    && segment(dense_cell.end) == segment(index)));
        (dense_cell, divisible)
    }
}

arguments! {
    /// Computes the heights. A node starts at a point on every level whose capacity is less than
    /// the population of the smallest cell that contains both the point and its predecessor.
    pub struct Heights {
        pub keys: Ptr<u64>,
        pub key_bits: u64,
        /// One for each point, one for the end, and zeros to fill the last word.
        pub heights: Ptr<u8>,
        /// Counts the dense cells that need refined keys.
        pub dense_cells: Ptr<u64>,
    }
}

impl ForEach for Heights {
    #[inline(always)]
    fn count(&self) -> usize {
        self.heights.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let (keys, place) = (self.keys.dense(), index as u32);
        // SAFETY: the keys are only read, and this call alone writes this height.
        unsafe {
            if index == 0 || index >= keys.len() {
                let is_edge = index <= keys.len();
                return self.heights.write(index, if is_edge { u8::MAX } else { 0 });
            }
            let differing = keys.read(index - 1) ^ keys.read(index);
            // At a segment boundary, the height from the coarser keys stands.
            if differing >> self.key_bits != 0 {
                return;
            }
            let size = if differing == 0 {
                let (dense_cell, divisible) = dense_cell_around(keys, place, self.key_bits);
                let rank = place - dense_cell.start;
                if divisible && rank == 1 {
                    atomic::add_u64(self.dense_cells, 0, 1);
                }
                // Points with equal keys are bisected by their order.
                let half = 1 << rank.trailing_zeros();
                half + half.min(dense_cell.end - place)
            } else {
                let cell = cell_around(keys, place, u64::BITS - differing.leading_zeros());
                cell.end - cell.start
            };
            self.heights.write(index, levels_below(size) as u8);
        }
    }
}
