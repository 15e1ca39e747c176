//! Building the lists on a GPU.
//!
//! Lanes find their neighbors at different times, and a store to part of a 32-byte sector costs
//! several times a full one. So each thread first buffers its neighbors as bit masks in shared
//! memory, and the warp then writes its lists together.

use super::{CutoffSphere, Excluded, Lists, Quad, Row, SPARE_SPHERES, Search};
use crate::arch::kernel::arguments;
use crate::arch::{keep_loop_rolled, shared, thread, warp};
use crate::{Kernel, Ptr, Real};

const BLOCK: u32 = 128;

/// Buffered masks per thread: one per row of cells at the default subdivision. A thread with more
/// flushes early.
const BUFFERED_MASKS: u32 = 25;

arguments! {
    /// Counts each row's neighbors, and lists them if they fit. One thread per row.
    pub struct BuildLists<T: Real> {
        pub search: Search<T>,
        pub lists: Lists,
    }
}

/// The neighbors that a thread has found but not yet written. Each buffered word has an entry in
/// its low half, and in its high half a mask of the 32 entries from there on.
struct PendingNeighbors {
    list: Ptr<Quad>,
    /// The start and the length of the ring buffer of masks.
    oldest: u32,
    held: u32,
    /// The remainder of the mask that is being written.
    first: u32,
    bits: u32,
    /// The neighbors in all of these.
    pending: u32,
    quads: u32,
}

/// # Safety
/// For each method: the block has the shared memory, and the list is this thread's alone.
impl PendingNeighbors {
    #[inline(always)]
    fn slot(place: u32) -> Ptr<u64, crate::arch::Shared> {
        let index = place.min(place.wrapping_sub(BUFFERED_MASKS)) * BLOCK + thread::thread_idx_x();
        shared::array(0, (BUFFERED_MASKS * BLOCK) as usize).window(index as usize, 1)
    }

    #[inline(always)]
    unsafe fn add(&mut self, first: u32, bits: u32) {
        // SAFETY: guaranteed by the caller, and each thread has its own slots.
        unsafe {
            if self.held == BUFFERED_MASKS {
                self.write(Quad::PACKED as u32 - 1);
            }
            Self::slot(self.oldest + self.held).write(0, u64::from(bits) << 32 | u64::from(first));
        }
        (self.held, self.pending) = (self.held + 1, self.pending + bits.count_ones());
    }

    /// The next neighbor, if `bits` is not zero afterwards.
    #[inline(always)]
    unsafe fn peek(&mut self) -> u32 {
        if (self.bits == 0) & (self.held > 0) {
            // SAFETY: guaranteed by the caller.
            let mask = unsafe { Self::slot(self.oldest).read(0) };
            (self.first, self.bits) = (mask as u32, (mask >> 32) as u32);
            self.oldest = if self.oldest == BUFFERED_MASKS - 1 {
                0
            } else {
                self.oldest + 1
            };
            self.held -= 1;
        }
        self.first.wrapping_add(self.bits.trailing_zeros())
    }

    #[inline(always)]
    fn pop(&mut self) {
        (self.bits, self.pending) = (self.bits & (self.bits - 1), self.pending - 1);
    }

    /// Writes quads until at most `left` neighbors are pending. Those that do not fit are counted.
    #[inline(always)]
    unsafe fn write(&mut self, left: u32) {
        // SAFETY: guaranteed by the caller.
        unsafe {
            while self.pending > left {
                keep_loop_rolled();
                let mut quad = Quad([self.peek(), 0, 0, 0]);
                self.pop();
                for place in 1..Quad::PACKED {
                    // Entries ascend, so once an offset is too large, all later ones are.
                    let offset = self.peek().wrapping_sub(quad.first());
                    if (self.bits != 0) & (offset <= u16::MAX.into()) {
                        quad.set_offset(place, offset);
                        self.pop();
                    }
                }
                if self.quads < self.list.len() as u32 {
                    self.list.write(self.quads as usize, quad);
                }
                self.quads += 1;
            }
        }
    }
}

impl<T: Real> BuildLists<T> {
    /// A bit mask of the neighbors among the `len` entries from `first` on. `len` is 1 to 32.
    ///
    /// # Safety
    /// The search is live, and has these entries.
    #[inline(always)]
    unsafe fn neighbors_among(
        &self,
        own: CutoffSphere<T>,
        excluded: &Excluded,
        first: u32,
        len: u32,
    ) -> u32 {
        let (mut bits, mut done) = (0, 0);
        // SAFETY: guaranteed by the caller, and spare spheres follow the last entry.
        unsafe {
            while done < len {
                keep_loop_rolled();
                let spheres = self
                    .search
                    .reference_spheres
                    .window((first + done) as usize, SPARE_SPHERES);
                let bit = |step: usize| u32::from(own.reaches(spheres.read(step))) << step;
                bits |= (bit(0) | bit(1) | bit(2) | bit(3)) << done;
                done += SPARE_SPHERES as u32;
            }
            self.search
                .without(excluded, first, bits & u32::MAX >> (32 - len))
        }
    }
}

impl<T: Real> Kernel for BuildLists<T> {
    const BLOCK: u32 = BLOCK;
    const SHARED_BYTES: u32 = BUFFERED_MASKS * BLOCK * size_of::<u64>() as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        let (search, index) = (
            &self.search,
            (thread::block_idx_x() * BLOCK + thread::thread_idx_x()) as usize,
        );
        let mut pending = PendingNeighbors {
            list: Ptr::EMPTY,
            oldest: 0,
            held: 0,
            first: 0,
            bits: 0,
            pending: 0,
            quads: 0,
        };
        // SAFETY: each thread has its own row and list, the rest is only read, and all lanes reach
        // the barrier.
        unsafe {
            let exists = index < search.rows.len() - search.large_rows as usize;
            if exists {
                let row = search.rows.read(index);
                let (own, excluded) = (
                    search.reference_spheres.read(row.entry as usize),
                    search.excluded(row),
                );
                pending.list = self.lists.of(index);
                search.walk(
                    index,
                    row,
                    #[inline(always)]
                    |entries| {
                        let mut first = entries.start;
                        while first < entries.end {
                            keep_loop_rolled();
                            match self.neighbors_among(
                                own,
                                &excluded,
                                first,
                                (entries.end - first).min(32),
                            ) {
                                0 => {}
                                bits => pending.add(first, bits),
                            }
                            first += 32;
                        }
                    },
                );
            }
            warp::sync_warp();
            if exists {
                pending.write(0);
                let quads = pending.quads;
                search.rows.write(
                    index,
                    Row {
                        quads,
                        ..search.rows.read(index)
                    },
                );
            }
        }
    }
}
