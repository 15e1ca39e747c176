//! A warp's stack of index ranges, from which each lane takes one index at a time.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::Ptr;
use crate::arch::{Shared, shared, warp};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(8))]
struct Entry {
    first: u32,
    count: u32,
}

pub(super) struct Ranges {
    entries: Ptr<Entry, Shared>,
    /// The same in every lane.
    pub len: u32,
}

impl Ranges {
    /// How many ranges one pop takes from. That nearly always gives every lane an index.
    pub const WINDOW: u32 = 16;

    pub const fn bytes(capacity: usize) -> usize {
        capacity * size_of::<Entry>()
    }

    #[inline(always)]
    pub fn new(byte_offset: usize, capacity: usize) -> Self {
        let entries = shared::array(byte_offset, capacity);
        Self { entries, len: 0 }
    }

    /// Pushes the ranges of the lanes that are `willing`, with the first lane's on top.
    ///
    /// # Safety
    /// The whole warp calls it, those ranges are not empty, and there is room for them.
    #[inline(always)]
    pub unsafe fn push(&mut self, willing: bool, range: &Range<u32>) {
        // SAFETY: the caller's promise, and each lane writes its own entry above the top.
        unsafe {
            let lanes = warp::ballot(willing);
            self.len += lanes.count_ones();
            if willing {
                let entry = Entry {
                    first: range.start,
                    count: range.end - range.start,
                };
                let above = (lanes & warp::lanes_before()).count_ones();
                self.entries.write((self.len - 1 - above) as usize, entry);
            }
        }
    }

    /// Pops one index for each lane, as far as the stack has them. A lane that gets none is told
    /// so, and is given the first lane's index.
    ///
    /// # Safety
    /// The whole warp calls it, and the stack is not empty.
    #[inline(always)]
    pub unsafe fn take(&mut self) -> (u32, bool) {
        let lane = warp::lane_id();
        let holds = lane < self.len.min(Self::WINDOW);
        let slot = self.len.wrapping_sub(1 + lane) as usize;
        // SAFETY: barriers part this from the pushes on either side, and each lane touches its own
        // entry.
        unsafe {
            warp::sync_warp();
            let Entry { first, count } = match holds {
                true => self.entries.read(slot),
                false => Entry::zeroed(),
            };
            // The scan and the search take four ways at a time, as a warp waits for each shuffle.
            let mut end = count;
            for stride in [1, 4] {
                let earlier = |distance: u32| {
                    let sum = warp::shuffle(end, lane.wrapping_sub(distance));
                    if lane >= distance { sum } else { 0 }
                };
                end += earlier(stride) + earlier(2 * stride) + earlier(3 * stride);
            }
            let start = end.wrapping_sub(count);
            if holds && start < warp::SIZE && end > warp::SIZE {
                let rest = Entry {
                    first: first + (warp::SIZE - start),
                    count: end - warp::SIZE,
                };
                self.entries.write(slot, rest);
            }
            self.len -= warp::ballot(holds & (end <= warp::SIZE)).count_ones();

            let served = lane < warp::shuffle(end, Self::WINDOW - 1);
            let (wanted, mut owner) = (if served { lane } else { 0 }, 0);
            for stride in [4, 1] {
                let is_past =
                    |step: u32| u32::from(warp::shuffle(end, owner + step * stride - 1) <= wanted);
                owner += stride * (is_past(1) + is_past(2) + is_past(3));
            }
            let index = warp::shuffle(first.wrapping_sub(start), owner).wrapping_add(wanted);
            warp::sync_warp();
            (index, served)
        }
    }
}
