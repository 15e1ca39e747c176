//! Building the lists on a GPU.
//!
//! Lanes find their neighbors at different times, and a store to part of a 32-byte sector costs
//! several times a full one. So each thread first buffers its neighbors as bit masks in shared
//! memory, and the warp then writes its lists together.

use core::num::NonZeroU32;

use bytemuck::{Pod, Zeroable};

use super::{CutoffSphere, Lists, Quad, Row, SPARE_SPHERES, Search};
use crate::arch::kernel::arguments;
use crate::arch::{Shared, keep_loop_rolled, shared, thread, warp};
use crate::{Kernel, Ptr, Real};

const BLOCK: u32 = 128;

/// Buffered masks per thread: one per line of cells at the default subdivision. A thread with more
/// writes them early.
const BUFFERED_MASKS: usize = 25;

/// Follows the last mask. No entry lies within a 16-bit offset of it.
const END: u32 = u32::MAX;

arguments! {
    /// Counts each row's neighbors, and lists them if they fit. One thread per row.
    pub struct BuildLists<T: Real> {
        pub search: Search<T>,
        pub lists: Lists,
    }
}

/// Some of the 32 entries from `first` on.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(8))]
struct Mask {
    first: u32,
    bits: u32,
}

/// The neighbors that a thread has found but not yet written.
struct PendingNeighbors {
    list: Ptr<Quad>,
    /// Those that the list has, or would have with more room.
    quads: u32,
    masks: Ptr<Mask, Shared>,
    held: u32,
}

/// # Safety
/// For each method: the list and the masks are this thread's alone, and no mask is empty.
impl PendingNeighbors {
    #[inline(always)]
    unsafe fn add(&mut self, mask: Mask) {
        // SAFETY: guaranteed by the caller.
        unsafe {
            if self.held as usize == BUFFERED_MASKS {
                self.write();
            }
            self.masks.write(self.held as usize, mask);
        }
        self.held += 1;
    }

    #[inline(always)]
    unsafe fn write(&mut self) {
        // SAFETY: guaranteed by the caller. No mask is empty, and that of `END` is never used up.
        unsafe {
            (self.masks).write(
                core::mem::take(&mut self.held) as usize,
                Mask {
                    first: END,
                    bits: 1,
                },
            );
            let (mut mask, mut taken) = (self.masks.read(0), 0_u32);
            let mut pop = |mask: &mut Mask| {
                mask.bits &= mask.bits - 1;
                taken += u32::from(mask.bits == 0);
                let next = self.masks.read(taken as usize);
                *mask = if mask.bits == 0 { next } else { *mask };
            };
            let lowest =
                |mask: Mask| mask.first + NonZeroU32::new_unchecked(mask.bits).trailing_zeros();
            while mask.first != END {
                keep_loop_rolled();
                let mut quad = Quad([lowest(mask), 0, 0, 0]);
                pop(&mut mask);
                for place in 1..Quad::PACKED {
                    let offset = lowest(mask) - quad.first();
                    if offset > u16::MAX.into() {
                        break;
                    }
                    quad.set_offset(place, offset);
                    pop(&mut mask);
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
    unsafe fn neighbors_among(&self, own: CutoffSphere<T>, row: Row, first: u32, len: u32) -> u32 {
        let (mut bits, mut left) = (0, len.next_multiple_of(SPARE_SPHERES as u32));
        // SAFETY: guaranteed by the caller, and spare spheres follow the last entry.
        unsafe {
            // From the last to the first, as each shifts the others' bits up.
            while left > 0 {
                keep_loop_rolled();
                left -= SPARE_SPHERES as u32;
                let spheres =
                    (self.search.reference_spheres).window((first + left) as usize, SPARE_SPHERES);
                for step in (0..SPARE_SPHERES).rev() {
                    bits = bits << 1 | u32::from(own.excess(spheres.read(step)).is_sign_negative());
                }
            }
            self.search
                .without(row, first, bits & u32::MAX >> (32 - len))
        }
    }
}

impl<T: Real> Kernel for BuildLists<T> {
    const BLOCK: u32 = BLOCK;
    const RESIDENT_BLOCKS: u32 = if size_of::<T>() == 4 { 7 } else { 5 };
    const SHARED_BYTES: u32 = BLOCK * ((BUFFERED_MASKS + 1) * size_of::<Mask>()) as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        let (search, index) = (
            &self.search,
            (thread::block_idx_x() * BLOCK + thread::thread_idx_x()) as usize,
        );
        // The threads' masks are interleaved, so that they lie in different banks.
        let own_first =
            shared::array::<Mask>(0, BLOCK as usize).window(thread::thread_idx_x() as usize, 1);
        let stride = BLOCK as usize * size_of::<Mask>();
        let mut pending = PendingNeighbors {
            list: Ptr::EMPTY,
            quads: 0,
            masks: Ptr::new(own_first.address(), BUFFERED_MASKS + 1, stride),
            held: 0,
        };
        // SAFETY: each thread has its own row and list, the rest is only read, and all lanes reach
        // the barrier.
        unsafe {
            let exists = index < search.rows.len() - search.large_rows as usize;
            if exists {
                let row = search.rows.read(index);
                let own = search.reference_spheres.read(row.entry as usize);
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
                                row,
                                first,
                                (entries.end - first).min(32),
                            ) {
                                0 => {}
                                bits => pending.add(Mask { first, bits }),
                            }
                            first += 32;
                        }
                    },
                );
            }
            warp::sync_warp();
            if exists {
                pending.write();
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
