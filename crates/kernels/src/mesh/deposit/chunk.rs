//! One block's chunk of the particles, counted by bin in shared memory.
//!
//! There may be millions of bins, but a spatially coherent chunk touches few, so they are hashed
//! into a small table. The first bin to reach a slot owns it. Particles of other bins that hash to
//! that slot have *collided*, and are handled one by one.

use bytemuck::Zeroable;

use super::{NOWHERE, Record, Source};
use crate::Ptr;
use crate::arch::kernel::arguments;
use crate::arch::{Shared, shared, thread};
pub(super) use crate::primitives::scan::BLOCK;

/// Particles per thread. Long chunks give long runs, which unordered particles need. Short ones let
/// more blocks fit on a multiprocessor.
pub const LONG: usize = 12;
pub const SHORT: usize = 8;

pub const fn chunk_len(items: usize) -> usize {
    BLOCK * items
}

pub const SLOTS: usize = 1024;

/// This thread's index, hidden from the optimizer so that values derived from it are recomputed and
/// not kept in registers across chunks.
#[inline(always)]
pub(super) fn own() -> u32 {
    crate::arch::opaque(thread::thread_idx_x())
}

arguments! {
    /// The chunks that a launch works on, assigned to its blocks round-robin.
    pub struct Chunks<S: Source> {
        pub source: S,
        /// The distance between the starts of chunks: their length, or more when sampling.
        pub step: u64,
    }
}

impl<S: Source> Chunks<S> {
    /// Calls `work(first particle, how many)` for each of this block's chunks.
    ///
    /// # Safety
    /// The source is live.
    #[inline(always)]
    pub(super) unsafe fn for_each<const ITEMS: usize>(&self, mut work: impl FnMut(usize, usize)) {
        // SAFETY: guaranteed by the caller.
        let (count, step) = (unsafe { self.source.count() }, self.step as usize);
        let mut first = thread::block_idx_x() as usize * step;
        while first < count {
            crate::arch::keep_loop_rolled();
            work(first, chunk_len(ITEMS).min(count - first));
            first += thread::grid_dim_x() as usize * step;
        }
    }

    /// This thread's items of a chunk, [`BLOCK`] apart. Those past its end are [`NOWHERE`].
    ///
    /// # Safety
    /// The source is live, and has these particles.
    #[inline(always)]
    pub(super) unsafe fn read<const ITEMS: usize, const WHOLE: bool>(
        &self,
        first: usize,
        len: usize,
    ) -> ([u32; ITEMS], [Record; ITEMS]) {
        let (own, last) = (own(), len as u32 - 1);
        let place = |item: usize| own + (item * BLOCK) as u32;
        // Clamping the index instead of branching lets all the loads start at once.
        let index = |item: usize| (first as u32 + place(item).min(last)) as usize;
        let mut raw = [S::Raw::zeroed(); ITEMS];
        let (mut tiles, mut records) = ([NOWHERE; ITEMS], [[0; 3]; ITEMS]);
        // SAFETY: guaranteed by the caller.
        unsafe {
            for (item, raw) in raw.iter_mut().enumerate() {
                *raw = self.source.fetch::<WHOLE>(index(item));
            }
            for item in 0..ITEMS {
                (tiles[item], records[item]) = self.source.decode(raw[item]);
            }
            if len < chunk_len(ITEMS)
                || (!S::DECODED && tiles.iter().fold(0, |most, &tile| tile.max(most)) == NOWHERE)
            {
                for item in 0..ITEMS {
                    let place = self::own() + (item * BLOCK) as u32;
                    if place > last {
                        tiles[item] = NOWHERE;
                    } else if !S::DECODED && tiles[item] == NOWHERE {
                        (tiles[item], records[item]) = self.source.locate(first + place as usize);
                    }
                }
            }
        }
        (tiles, records)
    }
}

/// The table, at the start of shared memory.
#[derive(Clone, Copy)]
pub(super) struct Table {
    /// The last element counts the collided particles.
    pub counts: Ptr<u32, Shared>,
    /// The bin of each slot whose count is not 0.
    pub owners: Ptr<u32, Shared>,
    /// A bin is a tile index shifted right by this many bits.
    pub shift: u32,
}

impl Table {
    pub const BYTES: usize = 4 * (2 * SLOTS + 4);

    #[inline(always)]
    pub fn new(shift: u64) -> Self {
        Self {
            counts: shared::array(4 * SLOTS, SLOTS + 1),
            owners: shared::array(0, SLOTS),
            shift: shift as u32,
        }
    }

    /// A hash under which neither consecutive bins nor nearby rows and planes of tiles collide.
    #[inline(always)]
    pub fn slot(&self, tile: u32) -> usize {
        let bin = tile >> self.shift;
        bin.wrapping_add((bin / SLOTS as u32) * 360) as usize % SLOTS
    }

    /// Calls `visit(turn, slot)` for each slot that this thread is responsible for.
    #[inline(always)]
    pub fn own_slots(mut visit: impl FnMut(usize, usize)) {
        let own = own() as usize;
        for turn in 0..SLOTS / BLOCK {
            visit(turn, own + turn * BLOCK);
        }
    }

    /// Clears the table and counts the items into it. Returns each item's rank in its slot, and a
    /// mask of the collided items, which are included in their slots' counts and ranks.
    ///
    /// # Safety
    /// The whole block calls this, after a barrier that ends all other use of the table.
    #[inline(always)]
    pub unsafe fn count<const ITEMS: usize>(&self, tiles: &[u32; ITEMS]) -> ([u32; ITEMS], u32) {
        let (mut ranks, mut collided) = ([0; ITEMS], 0);
        // SAFETY: barriers separate the clearing, the counting and the reading. Only the item of
        // rank 0 writes its slot's owner.
        unsafe {
            Self::own_slots(|_, slot| self.counts.write(slot, 0));
            if thread::thread_idx_x() == 0 {
                self.counts.write(SLOTS, 0);
            }
            thread::sync_threads();
            for item in 0..ITEMS {
                if tiles[item] != NOWHERE {
                    ranks[item] = shared::fetch_add(self.counts, self.slot(tiles[item]), 1);
                }
            }
            for item in 0..ITEMS {
                if (tiles[item] != NOWHERE) & (ranks[item] == 0) {
                    self.owners
                        .write(self.slot(tiles[item]), tiles[item] >> self.shift);
                }
            }
            thread::sync_threads();
            for (item, &tile) in tiles.iter().enumerate() {
                let owner = self.owners.read(self.slot(tile));
                collided |= u32::from((tile != NOWHERE) & (owner != tile >> self.shift)) << item;
            }
        }
        (ranks, collided)
    }
}
