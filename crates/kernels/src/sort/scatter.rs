//! The last launch of a pass: sorts each tile in shared memory, so that the keys of a digit leave
//! for their place side by side.

use super::{Counts, DIGIT_BITS, NARROW_ITEMS, Pass, RADIX, TILES_PER_GROUP, WIDE_ITEMS, tile_len};
use crate::arch::{Shared, shared, thread, warp};
use crate::kernel::arguments;
use crate::scan::{
    BLOCK, LANES, Unsigned, WARPS, block_sums, first_in_rows, for_each_within, read_rows, tile_of,
};
use crate::{Kernel, Ptr};

arguments! {
    /// One block for each tile.
    pub struct Scatter<K: Unsigned> {
        pub pass: Pass<K>,
        pub counts: Counts,
    }
}

/// The block's shared memory.
struct Stage<K> {
    warp_totals: Ptr<u64, Shared>,
    /// As `[warp][digit]`: first a count, then the slot of the warp's next such key.
    cursors: Ptr<u32, Shared>,
    /// For each digit, what to add to a slot to get the place in the output.
    slot_to_place: Ptr<u32, Shared>,
    values: Ptr<u32, Shared>,
    keys: Ptr<K, Shared>,
}

impl<K: Unsigned> Stage<K> {
    const CURSORS: usize = WARPS * size_of::<u64>();
    const SLOT_TO_PLACE: usize = Self::CURSORS + WARPS * RADIX * size_of::<u32>();
    const VALUES: usize = Self::SLOT_TO_PLACE + RADIX * size_of::<u32>();
    const KEYS: usize = Self::VALUES + tile_len::<K>() * size_of::<u32>();
    const BYTES: usize = Self::KEYS + tile_len::<K>() * size_of::<K>();

    #[inline(always)]
    fn new() -> Self {
        Self {
            warp_totals: shared::array(0, WARPS),
            cursors: shared::array(Self::CURSORS, WARPS * RADIX),
            slot_to_place: shared::array(Self::SLOT_TO_PLACE, RADIX),
            values: shared::array(Self::VALUES, tile_len::<K>()),
            keys: shared::array(Self::KEYS, tile_len::<K>()),
        }
    }
}

impl<K: Unsigned> Kernel for Scatter<K> {
    const BLOCK: u32 = BLOCK as u32;
    const RESIDENT_BLOCKS: u32 = 4;
    const SHARED_BYTES: u32 = Stage::<K>::BYTES as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        // SAFETY: the launch's promise.
        unsafe {
            match size_of::<K>() {
                4 => self.scatter_tile::<NARROW_ITEMS>(),
                _ => self.scatter_tile::<WIDE_ITEMS>(),
            }
        }
    }
}

impl<K: Unsigned> Scatter<K> {
    /// # Safety
    /// As for [`Kernel::run`], and the counts are those of these keys.
    #[inline(always)]
    unsafe fn scatter_tile<const ITEMS: usize>(&self) {
        let (tile, own) = (
            thread::block_idx_x() as usize,
            thread::thread_idx_x() as usize,
        );
        let (pass, stage) = (&self.pass, Stage::<K>::new());
        let cursors = stage.cursors.window(own / LANES * RADIX, RADIX);
        let own_keys = tile_of(pass.keys, tile, tile_len::<K>());
        // SAFETY: a warp keeps to its own cursors except in `place_digits`, which has a barrier
        // on each side. The counts give every key a slot and a place of its own.
        unsafe {
            // Padding has the last digit and comes last, so it gets the slots that are not sent.
            let keys = read_rows::<K, ITEMS>(own_keys, K::ALL_ONES);
            let counted = self.counted(tile);
            for row in 0..RADIX / LANES {
                cursors.write(row * LANES + own % LANES, 0);
            }
            warp::sync_warp();
            for key in keys {
                shared::increment(cursors, pass.digit.of(key));
            }
            let values = self.read_values::<ITEMS>(tile);
            thread::sync_threads();
            place_digits(&stage, counted);
            thread::sync_threads();

            for row in 0..ITEMS {
                let slot = take_slot(cursors, pass.digit.of(keys[row]));
                stage.keys.write(slot, keys[row]);
                stage.values.write(slot, values[row]);
            }
            thread::sync_threads();

            let sorted_keys = pass.sorted_keys.window(0, pass.keys.len());
            let sorted_values = pass.sorted_values.window(0, pass.keys.len());
            for_each_within::<ITEMS>(own, BLOCK, own_keys.len(), |_, slot| {
                let (key, value) = (stage.keys.read(slot), stage.values.read(slot));
                let place = stage.slot_to_place.read(pass.digit.of(key));
                let place = place.wrapping_add(slot as u32) as usize;
                sorted_keys.write(place, key);
                sorted_values.write(place, value);
            });
        }
    }

    /// How many keys have this thread's digit: in the tiles before `tile`, and in all.
    ///
    /// # Safety
    /// As for [`Kernel::run`].
    #[inline(always)]
    unsafe fn counted(&self, tile: usize) -> (u32, u32) {
        let (counts, digit) = (&self.counts, thread::thread_idx_x() as usize);
        let group = digit * counts.groups as usize + tile / TILES_PER_GROUP;
        // SAFETY: the counts are only read.
        unsafe {
            let earlier = counts.by_group.read(group) + counts.in_group.read(tile * RADIX + digit);
            (earlier, counts.totals.read(digit))
        }
    }

    /// # Safety
    /// As for [`Kernel::run`].
    #[inline(always)]
    unsafe fn read_values<const ITEMS: usize>(&self, tile: usize) -> [u32; ITEMS] {
        if self.pass.values.is_empty() {
            let first = tile * tile_len::<K>() + first_in_rows(ITEMS);
            return core::array::from_fn(|row| (first + row * LANES) as u32);
        }
        // SAFETY: the values are only read.
        unsafe { read_rows(tile_of(self.pass.values, tile, tile_len::<K>()), 0) }
    }
}

/// Turns the warps' counts of this thread's digit into their first slots, and finds where those
/// go in the output.
///
/// # Safety
/// The whole block calls this, between barriers.
#[inline(always)]
unsafe fn place_digits<K: Unsigned>(stage: &Stage<K>, (earlier, total): (u32, u32)) {
    let digit = thread::thread_idx_x() as usize;
    // SAFETY: each thread keeps to its own digit.
    unsafe {
        let (mut before_warp, mut in_tile) = ([0; WARPS], 0);
        for (warp, before) in before_warp.iter_mut().enumerate() {
            *before = in_tile;
            in_tile += stage.cursors.read(warp * RADIX + digit);
        }
        // Two scans for the barrier of one; neither half can overflow.
        let both = u64::from(total) << 32 | u64::from(in_tile);
        let (smaller, _) = block_sums(both, stage.warp_totals);
        let (first_slot, first_place) = (smaller as u32, (smaller >> 32) as u32 + earlier);
        for (warp, before) in before_warp.into_iter().enumerate() {
            stage
                .cursors
                .write(warp * RADIX + digit, first_slot + before);
        }
        stage
            .slot_to_place
            .write(digit, first_place.wrapping_sub(first_slot));
    }
}

/// Hands out the next slots of each digit, in the order of the lanes.
///
/// # Safety
/// The whole warp calls this, and the cursors are its own.
#[inline(always)]
unsafe fn take_slot(cursors: Ptr<u32, Shared>, digit: usize) -> usize {
    // SAFETY: one lane writes each cursor, with a barrier on each side.
    unsafe {
        // A ballot for each bit costs the same however the digits are spread.
        let mut peers = u32::MAX;
        for bit in 0..DIGIT_BITS {
            let clear = digit as u32 & 1 << bit == 0;
            let votes = warp::ballot(clear);
            peers &= if clear { votes } else { !votes };
        }
        let slot = cursors.read(digit) + (peers & warp::lanes_before()).count_ones();
        warp::sync_warp();
        let is_last_peer = peers & !warp::lanes_before() << 1 == 0;
        if is_last_peer {
            cursors.write(digit, slot + 1);
        }
        warp::sync_warp();
        slot as usize
    }
}
