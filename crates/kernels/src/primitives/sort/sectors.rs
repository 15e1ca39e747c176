//! Which thread sends which slot of a sorted tile.
//!
//! A store that fills only part of a 32-byte sector is slow. Those at the ends of a digit's run
//! cannot be helped, but a warp that took 32 slots at a time would also cut a sector in two at every
//! turn. So the warps' views of the tile overlap, and each sends only the sectors that start early
//! enough to lie wholly within its view.

use crate::arch::{thread, warp};
use crate::primitives::scan::{BLOCK, WARPS};

/// The 32-bit values in a sector.
const SECTOR: u32 = 8;
/// How many slots a warp's view starts after the last warp's.
const ADVANCE: u32 = warp::SIZE - (SECTOR - 1);
const SLOTS_PER_TURN: usize = ADVANCE as usize * WARPS;

/// Where the tile starts, since its first sector may start before it.
pub(super) const FIRST_SLOT: u32 = SECTOR - 1;
/// The most slots that are seen but lie outside the tile. They hold garbage.
pub(super) const MARGINS: usize = SLOTS_PER_TURN + 2 * FIRST_SLOT as usize;
/// The place of a slot that this thread does not send.
pub(super) const NOWHERE: u32 = u32::MAX;

/// The turns that cover a tile of `items` for each thread.
pub(super) const fn turns(items: usize) -> usize {
    (FIRST_SLOT as usize + items * BLOCK).div_ceil(SLOTS_PER_TURN)
}

/// The slots that this thread sees, one in each turn.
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
    pub fn slot(self, turn: usize) -> usize {
        self.first as usize + turn * SLOTS_PER_TURN
    }

    /// Where to send this turn's slot, given how far its digit's run moves.
    #[inline(always)]
    pub fn place(self, turn: usize, slot_to_place: u32) -> u32 {
        let passed = (turn * SLOTS_PER_TURN) as u32;
        let in_tile = (turn > 0 || self.first >= FIRST_SLOT) & ((passed as i32) < self.left);
        let place = slot_to_place.wrapping_add(self.first + passed);
        let first_lane_of_sector = warp::lane_id().wrapping_sub(place % SECTOR);
        if in_tile & (first_lane_of_sector < ADVANCE) {
            place
        } else {
            NOWHERE
        }
    }
}
