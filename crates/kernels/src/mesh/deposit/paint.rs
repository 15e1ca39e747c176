//! Sums each tile's records in shared memory, and adds the tile to the mesh.
//!
//! A group of more than [`LARGE_GROUP`] records would keep one block busy while the others idle. So
//! [`PaintLargeGroups`] first sums such a group in *pieces*, one per block, into a *slot* in global
//! memory that [`Paint`] then reads.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{Patch, Records, Tiling, Total, Units, max_nodes};
use crate::arch::fault::{Fault, Faults};
use crate::arch::kernel::arguments;
use crate::arch::{Shared, atomic, keep_loop_rolled, shared, thread};
use crate::mesh::Grid;
use crate::primitives::bisect::first_reaching;
use crate::{ForEach, Kernel, Ptr, Real};

/// The number of records in a piece. A batch is a whole number of pieces.
pub const LARGE_GROUP: usize = 1 << 15;

/// How many of a thread's records are on their way from memory. A multiple of four.
const PREFETCHED_ROUNDS: u32 = 8;

/// The 32-bit words of a tile's sums, plane by plane.
pub const fn slot_words<const WIDE: bool>(order: usize) -> usize {
    Units::<WIDE>::PLANES * max_nodes(order)
}

arguments! {
    /// The ranges of the records. They are stored by batch, and within a batch in one group per
    /// tile.
    pub struct Groups {
        /// The end of each batch's group for each tile, relative to the batch's start.
        pub ends: Ptr<u32>,
        pub batches: u64,
        pub batch_len: u64,
        pub tiles: u64,
        /// For each piece, the tile of its first record; `tiles` if it has none.
        pub leaders: Ptr<u32>,
    }
}

impl Groups {
    /// # Safety
    /// The ends are live and final, and there is such a group.
    #[inline(always)]
    unsafe fn records(&self, batch: u32, tile: u32) -> Range<u32> {
        let row = self.ends.window(
            (u64::from(batch) * self.tiles) as usize,
            self.tiles as usize,
        );
        // SAFETY: guaranteed by the caller.
        let (before, end) = unsafe {
            (
                row.read(tile.saturating_sub(1) as usize),
                row.read(tile as usize),
            )
        };
        let first = batch * self.batch_len as u32;
        first + if tile == 0 { 0 } else { before }..first + end
    }
}

/// Fills in the `leaders`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct FindLargeGroups(pub Groups);

impl ForEach for FindLargeGroups {
    #[inline(always)]
    fn count(&self) -> usize {
        self.0.leaders.len()
    }

    #[inline(always)]
    unsafe fn element(&self, piece: usize) {
        let Groups {
            ends,
            batch_len,
            tiles,
            leaders,
            ..
        } = self.0;
        let (record, batch_len) = ((piece * LARGE_GROUP) as u32, (batch_len as u32).max(1));
        let row = ends.window(
            (u64::from(record / batch_len) * tiles) as usize,
            tiles as usize,
        );
        // SAFETY: the ends are only read, and each call has its own leader.
        unsafe { leaders.write(piece, first_reaching(row, record % batch_len + 1) as u32) }
    }
}

arguments! {
    /// The tiles `first + step * i` for each `i` below `counts`, axis by axis.
    pub struct TileSet {
        pub first: [u64; 3],
        pub counts: [u64; 3],
        pub step: u64,
    }
}

impl TileSet {
    #[inline(always)]
    pub fn count(&self) -> usize {
        (self.counts[0] * self.counts[1] * self.counts[2]) as usize
    }

    #[inline(always)]
    pub fn tile(&self, index: u32) -> [u32; 3] {
        let (y, z) = (
            (self.counts[1] as u32).max(1),
            (self.counts[2] as u32).max(1),
        );
        let at = |axis: usize, place: u32| self.first[axis] as u32 + self.step as u32 * place;
        [at(0, index / z / y), at(1, index / z % y), at(2, index % z)]
    }
}

arguments! {
    pub struct Canvas<T: Real> {
        pub grid: Grid,
        pub tiling: Tiling,
        pub records: Records<T>,
        pub groups: Groups,
        /// See [`Units::new`].
        pub weight_scales: Ptr<[f64; 2]>,
        /// Each large group's sums, in the slot of the piece where it starts. Zero before and after
        /// a deposit.
        pub slots: Ptr<u32>,
        pub set: TileSet,
        pub mesh: Ptr<T>,
        pub faults: Faults,
    }
}

/// A block's sums.
#[derive(Clone, Copy)]
struct Tile<'a, T: Real, const ORDER: usize, const WIDE: bool> {
    canvas: &'a Canvas<T>,
    words: Ptr<u32, Shared>,
    units: Units<WIDE>,
}

/// A thread for every two columns of a full tile.
const fn block_size(order: usize) -> u32 {
    ((15 + order) * (15 + order)).next_multiple_of(64) as u32 / 2
}

/// Calls `visit` on this thread's share of `0..count`.
#[inline(always)]
fn distribute(count: usize, order: usize, mut visit: impl FnMut(u32)) {
    let mut index = thread::thread_idx_x();
    while index < count as u32 {
        keep_loop_rolled();
        visit(index);
        index += block_size(order);
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
struct Line([u32; 4]);

/// # Safety
/// For each method: the canvas is live, the whole block calls it, and a barrier follows.
impl<'a, T: Real, const ORDER: usize, const WIDE: bool> Tile<'a, T, ORDER, WIDE> {
    const PLANES: usize = Units::<WIDE>::PLANES;
    const PLANE: usize = max_nodes(ORDER);
    const LINES: usize = slot_words::<WIDE>(ORDER).div_ceil(4);

    #[inline(always)]
    unsafe fn cleared(canvas: &'a Canvas<T>) -> Self {
        let lines = shared::array(0, Self::LINES);
        // SAFETY: each thread has its own lines.
        unsafe {
            distribute(Self::LINES, ORDER, |line| {
                lines.write(line as usize, Line([0; 4]))
            });
            let words = shared::array(0, slot_words::<WIDE>(ORDER));
            Self {
                canvas,
                words,
                units: Units::new(canvas.weight_scales),
            }
        }
    }

    #[inline(always)]
    unsafe fn add(self, node: u32, total: Total) {
        // SAFETY: only atomics touch the node until the barrier.
        total.add_to(Self::PLANES, |plane, value| unsafe {
            shared::fetch_add(self.words, plane * Self::PLANE + node as usize, value)
        });
    }

    #[inline(always)]
    unsafe fn add_patch(self, patch: Patch<T, ORDER>) {
        // SAFETY: only atomics touch the nodes until the barrier.
        unsafe {
            if WIDE {
                return patch.each::<WIDE>(|_, node, share| self.add(node as u32, share));
            }
            // A narrow sum rarely carries, so one test covers the whole patch.
            let (mut before, mut most) = ([[0; ORDER]; ORDER], 0);
            patch.each::<WIDE>(|[b, c], node, share| {
                before[b][c] = shared::fetch_add(self.words, node, share.low);
                most = most.max(before[b][c]);
            });
            if most > u32::MAX - Units::<WIDE>::PER_WEIGHT as u32 {
                patch.each::<WIDE>(|[b, c], node, share| {
                    if before[b][c].checked_add(share.low).is_none() {
                        shared::increment(self.words, Self::PLANE + node);
                    }
                });
            }
        }
    }

    #[inline(always)]
    unsafe fn read(self, node: u32) -> Total {
        // SAFETY: nothing writes the node until the barrier.
        Total::from_planes(Self::PLANES, |plane| unsafe {
            self.words.read(plane * Self::PLANE + node as usize)
        })
    }

    /// Starts bringing the first records of a group into the cache, a sector by each thread.
    #[inline(always)]
    fn prefetch(canvas: &Canvas<T>, records: &Range<u32>) {
        for round in 0..PREFETCHED_ROUNDS / 4 {
            let index = records.start + 4 * (round * block_size(ORDER) + thread::thread_idx_x());
            if index < records.end {
                canvas.records.prefetch(index as usize);
            }
        }
    }

    #[inline(always)]
    unsafe fn paint(self, records: Range<u32>) {
        let Canvas {
            grid,
            tiling,
            records: all,
            ..
        } = self.canvas;
        // SAFETY: the records are only read, and within the range.
        let fetch = |index: u32| unsafe {
            let index = index.min(records.end - 1) as usize;
            (all.read(index), self.units.weight(all.weights, index))
        };
        let (mut index, step) = (records.start + thread::thread_idx_x(), block_size(ORDER));
        if index >= records.end {
            return;
        }
        let mut ahead = fetch(index);
        while index < records.end {
            keep_loop_rolled();
            let (record, weight) = ahead;
            ahead = fetch(index + step);
            if index + PREFETCHED_ROUNDS * step < records.end {
                all.prefetch((index + PREFETCHED_ROUNDS * step) as usize);
            }
            // SAFETY: a record's nodes lie in its tile.
            tiling.spread(
                grid,
                record,
                weight,
                #[inline(always)]
                |patch| unsafe { self.add_patch(patch) },
            );
            index += step;
        }
    }

    #[inline(always)]
    fn slot(self, group: &Range<u32>) -> Ptr<u32> {
        let words = slot_words::<WIDE>(ORDER);
        self.canvas
            .slots
            .window(group.start as usize / LARGE_GROUP * words, words)
    }

    #[inline(always)]
    unsafe fn add_to_slot(self, group: &Range<u32>) {
        let slot = self.slot(group);
        // SAFETY: only atomics touch the slot in this launch.
        distribute(self.canvas.tiling.nodes(), ORDER, |node| unsafe {
            self.read(node).add_to(Self::PLANES, |plane, value| {
                atomic::fetch_add_u32(slot, plane * Self::PLANE + node as usize, value)
            });
        });
    }

    #[inline(always)]
    unsafe fn take_slot(self, group: &Range<u32>) {
        let slot = self.slot(group);
        // SAFETY: the slot is this tile's alone, and each thread has its own nodes of it.
        distribute(self.canvas.tiling.nodes(), ORDER, |node| unsafe {
            let at = |plane: usize| plane * Self::PLANE + node as usize;
            self.add(
                node,
                Total::from_planes(Self::PLANES, |plane| slot.read(at(plane))),
            );
            (0..Self::PLANES).for_each(|plane| slot.write(at(plane), 0));
        });
    }

    /// Where a tile wraps around the box onto itself, adds each duplicate node to its first
    /// occurrence.
    #[inline(always)]
    unsafe fn fold(self) {
        // SAFETY: the nodes that are read are not among those that are added to.
        distribute(self.canvas.tiling.nodes(), ORDER, |node| unsafe {
            let first = self.canvas.tiling.first_duplicate(node);
            if first != node {
                self.add(first, self.read(node));
            }
        });
    }

    #[inline(always)]
    unsafe fn add_to_mesh(self, tile: [u32; 3]) {
        let Canvas {
            grid,
            tiling,
            mesh,
            faults,
            ..
        } = self.canvas;
        let [x, y, z] = &grid.axes;
        let distinct = tiling.distinct.map(|side| side as u32);
        let corner = |axis: usize| tile[axis] << tiling.bits[axis];
        let (row, columns) = (
            (tiling.sides[2] as u32).max(1),
            tiling.sides[1] as u32 * tiling.sides[2] as u32,
        );
        // The planes that exist, and the mesh's plane of the first.
        let (lead, last) = (x.reach as u32 - 1, x.nodes as u32 - 1);
        let planes = match x.period == 0.0 {
            true => lead.saturating_sub(corner(0))..distinct[0].min(x.cells as u32 - corner(0)),
            false => 0..distinct[0],
        };
        let (first, plane) = (x.node(corner(0), planes.start), y.nodes * z.nodes);
        distribute(columns as usize, ORDER, |column| {
            let (b, c) = (column / row, column % row);
            let (j, k) = (y.node(corner(1), b), z.node(corner(2), c));
            if (b >= distinct[1])
                | (c >= distinct[2])
                | (j >= y.nodes as u32)
                | (k >= z.nodes as u32)
            {
                return;
            }
            let (in_plane, mut i) = (u64::from(j) * z.nodes + u64::from(k), first);
            for a in planes.clone() {
                keep_loop_rolled();
                // SAFETY: the node exists, and only atomics touch the mesh.
                unsafe {
                    let (node, total) = (
                        (u64::from(i) * plane + in_plane) as usize,
                        self.read(a * columns + column),
                    );
                    if !total.is_zero() {
                        let value = self.units.value::<T>(total);
                        faults.require(!WIDE || value.is_finite(), Fault::Node, node);
                        atomic::add_real(mesh.window(node, 1), 0, value);
                    }
                }
                i = if i == last { 0 } else { i + 1 };
            }
        });
    }
}

/// One block for each piece.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct PaintLargeGroups<C, const ORDER: usize, const WIDE: bool>(pub C);

impl<T: Real, const ORDER: usize, const WIDE: bool> Kernel
    for PaintLargeGroups<Canvas<T>, ORDER, WIDE>
{
    const BLOCK: u32 = block_size(ORDER);
    const SHARED_BYTES: u32 = 16 * Tile::<T, ORDER, WIDE>::LINES as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        let (groups, piece) = (&self.0.groups, thread::block_idx_x());
        let (start, batch_len) = (piece * LARGE_GROUP as u32, (groups.batch_len as u32).max(1));
        let (batch, end) = (start / batch_len, start + LARGE_GROUP as u32);
        let mut previous = u32::MAX;
        // A large group is longer than a piece, so it contains the first record of this piece or
        // the next.
        for leader in piece..(piece + 2).min(groups.leaders.len() as u32) {
            keep_loop_rolled();
            // SAFETY: all threads read the same groups, and so reach the same barriers.
            unsafe {
                let tile = groups.leaders.read(leader as usize);
                if tile == core::mem::replace(&mut previous, tile) || tile == groups.tiles as u32 {
                    continue;
                }
                let group = groups.records(batch, tile);
                let own = group.start.max(start)..group.end.min(end);
                if group.len() <= LARGE_GROUP || own.is_empty() {
                    continue;
                }
                let sums = Tile::<T, ORDER, WIDE>::cleared(&self.0);
                thread::sync_threads();
                sums.paint(own);
                thread::sync_threads();
                sums.add_to_slot(&group);
                thread::sync_threads();
            }
        }
    }
}

/// One block for each tile of the set.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Paint<C, const ORDER: usize, const WIDE: bool>(pub C);

impl<T: Real, const ORDER: usize, const WIDE: bool> Kernel for Paint<Canvas<T>, ORDER, WIDE> {
    const BLOCK: u32 = block_size(ORDER);
    const SHARED_BYTES: u32 = 16 * Tile::<T, ORDER, WIDE>::LINES as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        let Canvas {
            tiling,
            groups,
            set,
            ..
        } = &self.0;
        let tile = set.tile(thread::block_idx_x());
        // SAFETY: all threads read the same groups, and so reach the same barriers.
        unsafe {
            let mut next = groups.records(0, tiling.index(tile));
            Tile::<T, ORDER, WIDE>::prefetch(&self.0, &next);
            let (sums, mut painted) = (Tile::<T, ORDER, WIDE>::cleared(&self.0), false);
            thread::sync_threads();
            for batch in 1..groups.batches as u32 + 1 {
                keep_loop_rolled();
                let records = next;
                next = groups.records(batch.min(groups.batches as u32 - 1), tiling.index(tile));
                if batch < groups.batches as u32 {
                    Tile::<T, ORDER, WIDE>::prefetch(&self.0, &next);
                }
                painted |= !records.is_empty();
                match records.len() > LARGE_GROUP {
                    true => sums.take_slot(&records),
                    false => sums.paint(records),
                }
            }
            if !painted {
                return;
            }
            thread::sync_threads();
            if tiling.overlaps_itself() {
                sums.fold();
                thread::sync_threads();
            }
            sums.add_to_mesh(tile);
        }
    }
}
