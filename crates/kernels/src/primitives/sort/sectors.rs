//! Assigns the slots of a sorted tile to the threads that write them out.
//!
//! A store to part of a 32-byte sector is slow. That is unavoidable at the ends of a digit's run,
//! but a warp that took 32 slots at a time would also split a sector in every iteration. So the
//! warps' windows on the tile overlap, and each warp writes only the sectors that lie entirely
//! within its window.

use crate::arch::{thread, warp};
use crate::primitives::scan::{BLOCK, WARPS};

/// The 32-bit values in a sector.
const SECTOR: u32 = 8;
/// The distance, in slots, between the windows of consecutive warps.
const ADVANCE: u32 = warp::SIZE - (SECTOR - 1);
const SLOTS_PER_ITERATION: usize = ADVANCE as usize * WARPS;

/// The tile's first slot. It is offset because its first sector may start earlier.
pub(super) const FIRST_SLOT: u32 = SECTOR - 1;
/// The maximum number of slots that are read but lie outside the tile. Their contents are ignored.
pub(super) const MARGINS: usize = SLOTS_PER_ITERATION + 2 * FIRST_SLOT as usize;
/// Marks a slot that this thread does not write out.
pub(super) const NOWHERE: u32 = u32::MAX;

/// The number of iterations that cover a tile of `items` keys per thread.
pub(super) const fn iterations(items: usize) -> usize {
    (FIRST_SLOT as usize + items * BLOCK).div_ceil(SLOTS_PER_ITERATION)
}

/// The slots that this thread reads, one per iteration.
#[derive(Clone, Copy)]
pub(super) struct View {
    first: u32,
    /// From the first to the end of the tile.
    left: i32,
}

impl View {
    #[inline(always)]
    pub fn new(tile_len: usize) -> Self {
        let first = thread::thread_idx_x() / warp::SIZE * ADVANCE + warp::lane_id();
        let left = (FIRST_SLOT + tile_len as u32).wrapping_sub(first) as i32;
        Self { first, left }
    }

    #[inline(always)]
    pub fn slot(self, iteration: usize) -> usize {
        self.first as usize + iteration * SLOTS_PER_ITERATION
    }

    /// The output index of this iteration's slot, given the offset of its digit's run.
    #[inline(always)]
    pub fn place(self, iteration: usize, slot_to_place: u32) -> u32 {
        let passed = (iteration * SLOTS_PER_ITERATION) as u32;
        let in_tile = (iteration > 0 || self.first >= FIRST_SLOT) & ((passed as i32) < self.left);
        let place = slot_to_place.wrapping_add(self.first + passed);
        let first_lane_of_sector = warp::lane_id().wrapping_sub(place % SECTOR);
        if in_tile & (first_lane_of_sector < ADVANCE) {
            place
        } else {
            NOWHERE
        }
    }
}
