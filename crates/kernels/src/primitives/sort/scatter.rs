//! A pass: sorts each tile in shared memory, so that keys with the same digit are written
//! contiguously. A block learns where they go by looking back at the earlier tiles' counts.

use super::sectors::{FIRST_SLOT, MARGINS, NOWHERE, View, iterations};
use super::{DIGIT_BITS, Digit, NARROW_ITEMS, Pass, RADIX, WIDE_ITEMS, tile_len};
use crate::arch::kernel::arguments;
use crate::arch::{Shared, opaque, shared, thread, warp};
use crate::primitives::look_back::{Tally, take_tile};
use crate::primitives::scan::{
    BLOCK, LANES, Unsigned, WARPS, block_sums, first_in_rows, read_rows, tile_of,
};
use crate::{Kernel, Ptr};

arguments! {
    /// One block for each tile.
    pub struct Scatter<K: Unsigned> {
        pub pass: Pass<K>,
        /// The number of keys with each digit.
        pub totals: Ptr<u32>,
        /// The counter of tiles, and their reports as `[tile][digit]`, for the look-back.
        pub taken: Ptr<u32>,
        pub reports: Ptr<u32>,
        /// As many again, which are set to zero for the next pass.
        pub next_reports: Ptr<u32>,
    }
}

/// The block's shared memory.
struct Stage<K> {
    warp_totals: Ptr<u64, Shared>,
    /// As `[warp][digit]`: first a count, then the slot of the warp's next such key.
    cursors: Ptr<u32, Shared>,
    /// For each digit, what to add to a slot to get the place in the output.
    slot_to_place: Ptr<u32, Shared>,
    keys: Ptr<K, Shared>,
    /// Reuses the keys' memory once they have been written out.
    values: Ptr<u32, Shared>,
}

impl<K: Unsigned> Stage<K> {
    const CURSORS: usize = WARPS * size_of::<u64>();
    const SLOT_TO_PLACE: usize = Self::CURSORS + WARPS * RADIX * size_of::<u32>();
    const TILE: usize = Self::SLOT_TO_PLACE + RADIX * size_of::<u32>();
    const BYTES: usize = Self::TILE + (tile_len::<K>() + MARGINS) * size_of::<K>();

    #[inline(always)]
    fn new() -> Self {
        Self {
            warp_totals: shared::array(0, WARPS),
            cursors: shared::array(Self::CURSORS, WARPS * RADIX),
            slot_to_place: shared::array(Self::SLOT_TO_PLACE, RADIX),
            keys: shared::array(Self::TILE, tile_len::<K>() + MARGINS),
            values: shared::array(Self::TILE, tile_len::<K>() + MARGINS),
        }
    }
}

impl<K: Unsigned> Kernel for Scatter<K> {
    const BLOCK: u32 = BLOCK as u32;
    const RESIDENT_BLOCKS: u32 = 2;
    const SHARED_BYTES: u32 = Stage::<K>::BYTES as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        // SAFETY: guaranteed by the launch.
        unsafe {
            match size_of::<K>() {
                4 => self.scatter_tile::<NARROW_ITEMS, { iterations(NARROW_ITEMS) }>(),
                _ => self.scatter_tile::<WIDE_ITEMS, { iterations(WIDE_ITEMS) }>(),
            }
        }
    }
}

impl<K: Unsigned> Scatter<K> {
    /// # Safety
    /// As for [`Kernel::run`], and the counts are those of these keys.
    #[inline(always)]
    unsafe fn scatter_tile<const ITEMS: usize, const ITERATIONS: usize>(&self) {
        let own = thread::thread_idx_x() as usize;
        let (pass, stage) = (&self.pass, Stage::<K>::new());
        let cursors = stage.cursors.window(own / LANES * RADIX, RADIX);
        // SAFETY: a warp keeps to its own cursors except in `place_digits`, which has a barrier
        // on each side. The counts give every key a slot and a place of its own.
        unsafe {
            let tile = take_tile(self.taken, stage.slot_to_place);
            let own_keys = tile_of(pass.keys, tile, tile_len::<K>());
            // Padding has the largest digit and comes last, so it gets the slots that are not
            // written out.
            let keys = read_rows::<K, ITEMS>(own_keys, K::ALL_ONES);
            let total = self.totals.read(own);
            self.next_reports.dense().write(tile * RADIX + own, 0);
            for row in 0..RADIX / LANES {
                cursors.write(row * LANES + own % LANES, 0);
            }
            warp::sync_warp();
            for key in keys {
                shared::increment(cursors, pass.digit.of(key));
            }
            thread::sync_threads();
            let tally = self.tally(tile);
            let (in_tile, slot_to_place) = place_digits(&stage, tally, total);
            thread::sync_threads();

            // Two to a word, for want of registers.
            let mut slots = [0; ITEMS];
            // Two loops, because LLVM does not fully unroll a single one of this length.
            for row in 0..ITEMS / 2 {
                slots[row / 2] |=
                    stage_key(&stage, cursors, pass.digit, keys[row]) << (row % 2 * 16);
            }
            for row in ITEMS / 2..ITEMS {
                slots[row / 2] |=
                    stage_key(&stage, cursors, pass.digit, keys[row]) << (row % 2 * 16);
            }
            let values = self.read_values::<ITEMS>(tile);
            // As late as possible, when the earlier tiles have most likely reported.
            let earlier = tally.sum_before(in_tile);
            (stage.slot_to_place).write(own, slot_to_place.wrapping_add(earlier));
            thread::sync_threads();

            let mut places = [NOWHERE; ITERATIONS];
            let view = View::new(own_keys.len());
            let sorted_keys = pass.sorted_keys.window(0, pass.keys.len());
            for (iteration, place) in places.iter_mut().enumerate() {
                let key = stage.keys.read(view.slot(iteration));
                *place = view.place(iteration, stage.slot_to_place.read(pass.digit.of(key)));
                if *place != NOWHERE {
                    sorted_keys.write(*place as usize, key);
                }
            }
            thread::sync_threads();
            for row in 0..ITEMS {
                let slot = (slots[row / 2] >> (row % 2 * 16)) as u16;
                stage.values.write(slot.into(), values[row]);
            }
            thread::sync_threads();
            let sorted_values = pass.sorted_values.window(0, pass.keys.len());
            for (iteration, place) in places.into_iter().map(opaque).enumerate() {
                let value = stage.values.read(view.slot(iteration));
                if place < sorted_values.len() as u32 {
                    sorted_values.write(place as usize, value);
                }
            }
        }
    }

    /// Follows this thread's digit through the tiles.
    #[inline(always)]
    fn tally(&self, tile: usize) -> Tally {
        let first = self.reports.window(thread::thread_idx_x() as usize, 1);
        let (tiles, row) = (self.reports.len() / RADIX, RADIX * size_of::<u32>());
        let reports = Ptr::new(first.address(), tiles, row);
        Tally { reports, tile }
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

/// Turns the warps' counts of this thread's digit into their first slots. Reports and returns the
/// tile's count, with what to add to a slot to get its place if no earlier tile had the digit.
///
/// # Safety
/// The whole block calls this, between barriers.
#[inline(always)]
unsafe fn place_digits<K: Unsigned>(stage: &Stage<K>, tally: Tally, total: u32) -> (u32, u32) {
    let digit = thread::thread_idx_x() as usize;
    // SAFETY: each thread keeps to its own digit.
    unsafe {
        let (mut before_warp, mut in_tile) = ([0; WARPS], 0);
        for (warp, before) in before_warp.iter_mut().enumerate() {
            *before = in_tile;
            in_tile += stage.cursors.read(warp * RADIX + digit);
        }
        tally.report(in_tile);
        // Packs two scans into one, to save a barrier. Neither half can overflow.
        let both = u64::from(total) << 32 | u64::from(in_tile);
        let (smaller, _) = block_sums(both, stage.warp_totals);
        let (first_slot, first_place) = (FIRST_SLOT + smaller as u32, (smaller >> 32) as u32);
        for (warp, before) in before_warp.into_iter().enumerate() {
            stage
                .cursors
                .write(warp * RADIX + digit, first_slot + before);
        }
        (in_tile, first_place.wrapping_sub(first_slot))
    }
}

/// Puts each lane's key in the next slot of its digit, in the order of the lanes, and returns
/// that slot.
///
/// # Safety
/// The whole warp calls this, and the cursors are its own.
#[inline(always)]
unsafe fn stage_key<K: Unsigned>(
    stage: &Stage<K>,
    cursors: Ptr<u32, Shared>,
    digit: Digit,
    key: K,
) -> u32 {
    let digit = digit.of(key);
    // SAFETY: one lane writes each cursor, with a barrier on each side.
    unsafe {
        let peers = lanes_with(digit as u32);
        let slot = cursors.read(digit) + (peers & warp::lanes_before()).count_ones();
        warp::sync_warp();
        let is_last_peer = peers & !warp::lanes_before() << 1 == 0;
        if is_last_peer {
            cursors.write(digit, slot + 1);
        }
        warp::sync_warp();
        stage.keys.write(slot as usize, key);
        slot
    }
}

/// The lanes that pass the same digit, as bits. It costs the same however the digits are spread,
/// unlike the `match` instruction, whose time grows with the number of different ones.
///
/// # Safety
/// The whole warp calls this.
#[inline(always)]
unsafe fn lanes_with(digit: u32) -> u32 {
    const HALF: u32 = DIGIT_BITS / 2;
    // Each lane finds the lanes whose digit's low half, and those whose high half, equals the low
    // bits of its own lane number. That takes one operation per bit, and then two shuffles find a
    // digit's lanes.
    let mut halves = [u32::MAX; 2];
    // SAFETY: guaranteed by the caller.
    unsafe {
        for bit in 0..DIGIT_BITS {
            let clear = warp::ballot(digit & 1 << bit == 0);
            let invert = (warp::lane_id() >> (bit % HALF) & 1).wrapping_neg();
            halves[(bit / HALF) as usize] &= clear ^ invert;
        }
        warp::shuffle(halves[0], digit) & warp::shuffle(halves[1], digit >> HALF)
    }
}
