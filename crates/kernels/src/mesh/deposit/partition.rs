//! Groups particles by bin: count, scan the counts, place. The order within a bin is arbitrary.
//!
//! For each bin in its chunk, a block needs one global atomic and writes one contiguous run.
//! Particles in no spatial order would give runs of length one, so the same kernels first group
//! them into coarse bins. [`Survey`] makes that decision on the device, so the host does not wait.

use bytemuck::{Pod, Zeroable};

use super::chunk::{BLOCK, Chunks, LONG, SLOTS, Table, chunk_len, own};
use super::{NOWHERE, Records, Source, record_words};
use crate::arch::kernel::arguments;
use crate::arch::{atomic, shared, thread};
use crate::primitives::scan::{WARPS, block_sums};
use crate::{Kernel, Ptr};

arguments! {
    /// The bins that a launch groups into, and the condition under which it runs.
    pub struct Route {
        /// The number of runs that [`Survey`] counted.
        pub runs: Ptr<u32>,
        /// The launch does nothing unless that number is in this inclusive range.
        pub wanted: [u64; 2],
        /// A bin is a tile index shifted right by this many bits.
        pub shift: u64,
        /// For each bin: its count, or where its next particle goes.
        pub counters: Ptr<u32>,
    }
}

impl Route {
    /// # Safety
    /// `runs` is live, and nothing writes it meanwhile.
    #[inline(always)]
    unsafe fn is_taken(&self) -> bool {
        // SAFETY: guaranteed by the caller.
        let runs = u64::from(unsafe { self.runs.read(0) });
        (self.wanted[0] <= runs) & (runs <= self.wanted[1])
    }
}

arguments! {
    /// Counts the runs that a sample of chunks would give if they were grouped directly by tile.
    pub struct Survey<S: Source> {
        pub chunks: Chunks<S>,
        pub runs: Ptr<u32>,
    }
}

impl<S: Source> Kernel for Survey<S> {
    const BLOCK: u32 = BLOCK as u32;
    const SHARED_BYTES: u32 = Table::BYTES as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        // SAFETY: all threads take the same chunks, and only atomics touch the sum.
        unsafe {
            self.chunks.for_each::<LONG>(
                #[inline(always)]
                |first, len| {
                    let (tiles, _) = self.chunks.read::<LONG, false>(first, len);
                    let table = Table::new(0);
                    let mut runs = table.count(&tiles).1.count_ones();
                    Table::own_slots(|_, slot| runs += u32::from(table.counts.read(slot) != 0));
                    atomic::add_u32(self.runs, 0, runs);
                    thread::sync_threads();
                },
            );
        }
    }
}

arguments! {
    /// Adds each bin's particles to its counter.
    pub struct Count<S: Source> {
        pub chunks: Chunks<S>,
        pub route: Route,
    }
}

impl<S: Source> Kernel for Count<S> {
    const BLOCK: u32 = BLOCK as u32;
    const RESIDENT_BLOCKS: u32 = if size_of::<S::Real>() == 4 { 3 } else { 2 };
    const SHARED_BYTES: u32 = Table::BYTES as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        let (table, counters) = (Table::new(self.route.shift), self.route.counters);
        // SAFETY: all threads take the same route and chunks, and only atomics touch the counters.
        // After the last barrier a thread keeps to its own slots until the next chunk's first.
        unsafe {
            if !self.route.is_taken() {
                return;
            }
            self.chunks.for_each::<LONG>(
                #[inline(always)]
                |first, len| {
                    let (tiles, _) = self.chunks.read::<LONG, false>(first, len);
                    let (_, collided) = table.count(&tiles);
                    if collided != 0 {
                        for (item, &tile) in tiles.iter().enumerate() {
                            if collided >> item & 1 == 1 {
                                shared::fetch_add(table.counts, table.slot(tile), u32::MAX);
                                atomic::add_u32(counters, (tile >> table.shift) as usize, 1);
                            }
                        }
                    }
                    thread::sync_threads();
                    Table::own_slots(|_, slot| match table.counts.read(slot) {
                        0 => {}
                        count => atomic::add_u32(counters, table.owners.read(slot) as usize, count),
                    });
                },
            );
        }
    }
}

/// Writes each particle where its bin's counter points, and advances that.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Place<S: Source, const ITEMS: usize> {
    pub chunks: Chunks<S>,
    pub route: Route,
    pub to: Records<S::Real>,
}

// SAFETY: every field is Pod.
unsafe impl<S: Source, const ITEMS: usize> Zeroable for Place<S, ITEMS> {}
// SAFETY: the fields are whole words, so `repr(C)` puts no padding between or after them.
unsafe impl<S: Source, const ITEMS: usize> Pod for Place<S, ITEMS> {}

const WARP_TOTALS_AT: usize = Table::BYTES;
const STAGE_AT: usize = WARP_TOTALS_AT + 4 * WARPS;

impl<S: Source, const ITEMS: usize> Kernel for Place<S, ITEMS> {
    const BLOCK: u32 = BLOCK as u32;
    const RESIDENT_BLOCKS: u32 = match size_of::<S::Real>() {
        4 if ITEMS < LONG => 3,
        4 => 2,
        _ => 1,
    };
    const SHARED_BYTES: u32 = (STAGE_AT + (8 + 4) * chunk_len(ITEMS)) as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        // SAFETY: all threads take the same route and chunks.
        unsafe {
            if self.route.is_taken() {
                self.chunks.for_each::<ITEMS>(
                    #[inline(always)]
                    |first, len| self.place(first, len),
                );
            }
        }
    }
}

impl<S: Source, const ITEMS: usize> Place<S, ITEMS> {
    /// Sorts a chunk by bin in shared memory, with the collided particles last, so that neighboring
    /// threads write neighboring records.
    ///
    /// # Safety
    /// The whole block calls this, and the counters leave room for what [`Count`] found.
    #[inline(always)]
    unsafe fn place(&self, first: usize, len: usize) {
        let (table, counters) = (Table::new(self.route.shift), self.route.counters);
        let sorted_tiles = shared::array::<u32>(STAGE_AT + 8 * chunk_len(ITEMS), chunk_len(ITEMS));
        // SAFETY: each item has its own place in the chunk and in the output, and a barrier
        // follows each phase that writes shared memory.
        unsafe {
            let (tiles, records) = self.chunks.read::<ITEMS, true>(first, len);
            let (mut places, collided, collided_count) = rank(&table, &tiles);

            // `counts` is reused for the slots' starts in the chunk, and `owners` for their offsets
            // from there to the output.
            let (mut counts, mut offsets, mut sum) = ([0; SLOTS / BLOCK], [0; SLOTS / BLOCK], 0);
            Table::own_slots(|turn, slot| {
                counts[turn] = table.counts.read(slot);
                sum += counts[turn];
                if counts[turn] != 0 {
                    offsets[turn] = atomic::fetch_add_u32(
                        counters,
                        table.owners.read(slot) as usize,
                        counts[turn],
                    );
                }
            });
            let (own_start, grouped) = block_sums(sum, shared::array(WARP_TOTALS_AT, WARPS));
            let mut start = own_start;
            Table::own_slots(|turn, slot| {
                table.counts.write(slot, start);
                start += counts[turn];
            });
            thread::sync_threads();

            for item in 0..ITEMS {
                let start = table.counts.read(table.slot(tiles[item]));
                places[item] += if collided >> item & 1 == 1 {
                    grouped
                } else {
                    start
                };
                if tiles[item] == NOWHERE {
                    places[item] = NOWHERE;
                } else {
                    sorted_tiles.write(places[item] as usize, tiles[item]);
                }
            }
            stage(&places, |item| records[item][0]);
            start = own_start;
            Table::own_slots(|turn, slot| {
                table.owners.write(slot, offsets[turn].wrapping_sub(start));
                start += counts[turn];
            });
            thread::sync_threads();

            let (own, mut targets) = (own() as usize, [NOWHERE; ITEMS]);
            for (item, target) in targets.iter_mut().enumerate() {
                let place = (own + item * BLOCK) as u32;
                if place < grouped + collided_count {
                    let tile = sorted_tiles.read(place as usize);
                    *target = match place < grouped {
                        true => table.owners.read(table.slot(tile)).wrapping_add(place),
                        false => atomic::fetch_add_u32(counters, (tile >> table.shift) as usize, 1),
                    };
                    if !self.to.tiles.is_empty() {
                        self.to.tiles.window(*target as usize, 1).write(0, tile);
                    }
                }
            }
            emit(&targets, self.to.words[0]);
            #[allow(clippy::needless_range_loop, reason = "`records` is indexed by item")]
            for word in 1..record_words::<S::Real>() {
                thread::sync_threads();
                stage(&places, |item| records[item][word]);
                thread::sync_threads();
                emit(&targets, self.to.words[word]);
            }
            let weights = self.chunks.source.weights();
            if !weights.is_empty() {
                let mut own_weights = [S::Real::zeroed(); ITEMS];
                for (item, weight) in own_weights.iter_mut().enumerate() {
                    *weight = weights.read(first + (own + item * BLOCK).min(len - 1));
                }
                thread::sync_threads();
                stage(&places, |item| own_weights[item]);
                thread::sync_threads();
                emit(&targets, self.to.weights);
            }
        }
    }
}

/// Returns each item's rank (in its slot, or among the collided items), the mask of collided items,
/// and their number in the block. The table's counts then exclude them.
///
/// # Safety
/// As for [`Table::count`].
#[inline(always)]
unsafe fn rank<const ITEMS: usize>(
    table: &Table,
    tiles: &[u32; ITEMS],
) -> ([u32; ITEMS], u32, u32) {
    // SAFETY: all threads read the same number of collided items, and barriers separate the phases.
    unsafe {
        let (mut ranks, collided) = table.count(tiles);
        let mut next_collided = 0;
        if collided != 0 {
            next_collided = shared::fetch_add(table.counts, SLOTS, collided.count_ones());
        }
        thread::sync_threads();
        let collided_count = table.counts.read(SLOTS);
        if collided_count != 0 {
            Table::own_slots(|_, slot| table.counts.write(slot, 0));
            thread::sync_threads();
            for item in 0..ITEMS {
                if collided >> item & 1 == 1 {
                    ranks[item] = next_collided;
                    next_collided += 1;
                } else if tiles[item] != NOWHERE {
                    ranks[item] = shared::fetch_add(table.counts, table.slot(tiles[item]), 1);
                }
            }
            thread::sync_threads();
        }
        (ranks, collided, collided_count)
    }
}

/// Puts each item's `value` at its place in the chunk.
///
/// # Safety
/// The block's places differ, and nothing reads the stage meanwhile.
#[inline(always)]
unsafe fn stage<V: Pod, const ITEMS: usize>(places: &[u32; ITEMS], value: impl Fn(usize) -> V) {
    for (item, &place) in places.iter().enumerate() {
        if place != NOWHERE {
            // SAFETY: guaranteed by the caller.
            unsafe { shared::array(STAGE_AT, chunk_len(ITEMS)).write(place as usize, value(item)) };
        }
    }
}

/// Copies this thread's part of the stage to its `targets`.
///
/// # Safety
/// The grid's targets differ, and nothing writes the stage meanwhile.
#[inline(always)]
unsafe fn emit<V: Pod, const ITEMS: usize>(targets: &[u32; ITEMS], to: Ptr<V>) {
    let (own, staged) = (
        own() as usize,
        shared::array::<V>(STAGE_AT, chunk_len(ITEMS)),
    );
    for (item, &target) in targets.iter().enumerate() {
        // SAFETY: guaranteed by the caller.
        unsafe {
            let value = staged.read(own + item * BLOCK);
            if target != NOWHERE {
                to.window(target as usize, 1).write(0, value);
            }
        }
    }
}
