//! Finds each particle's neighbors among the sorted sites, and lists them.
//!
//! Where a list starts is known only once all are counted. So the search leaves its *hits* in rows
//! of one length, from which whole warps then write the lists. Only a particle whose hits do not
//! fit is searched a second time.

use bytemuck::{Pod, Zeroable};

use super::super::Lanes;
use super::grids::{ArrangeBatch, SPARE_SITES};
use crate::arch::kernel::arguments;
use crate::arch::{keep_loop_rolled, opaque};
use crate::geometry::{Entry, dot, shifted};
use crate::{ForEach, Ptr, Real};

/// A neighbor's site, and the box vectors to add to that.
#[derive(Clone, Copy)]
struct Hit {
    site: u32,
    shift: [i32; 3],
}

/// Four hits, as a store to part of a sector is slow. Each has five bits for each axis of its
/// shift, and above them its site's distance from the particle's own.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct PackedHits([u32; 4]);

const SHIFT_BIAS: i32 = 16;
const SITE_BIAS: u32 = 1 << 16;

impl Hit {
    /// The packed hit, and whether that holds all of it.
    #[inline(always)]
    fn packed(self, own: usize) -> (u32, bool) {
        let [x, y, z] = self.shift;
        let [x, y, z] = [
            (x + SHIFT_BIAS) as u32,
            (y + SHIFT_BIAS) as u32,
            (z + SHIFT_BIAS) as u32,
        ];
        let site = (self.site + SITE_BIAS).wrapping_sub(own as u32);
        (
            site << 15 | (z << 10 | y << 5) | x,
            (site < 2 * SITE_BIAS) & (x | y | z < 32),
        )
    }

    #[inline(always)]
    fn unpack(word: u32, own: usize) -> Self {
        let along = |axis: u32| (word >> (5 * axis) & 31) as i32 - SHIFT_BIAS;
        Self {
            site: own as u32 + (word >> 15) - SITE_BIAS,
            shift: [along(0), along(1), along(2)],
        }
    }
}

arguments! {
    /// Counts each particle's neighbors, and keeps the first hits.
    pub struct SearchBatch<T: Real> {
        pub sorted: ArrangeBatch<T>,
        /// Where each cell starts among the sites, and where the last ends.
        pub starts: Ptr<u32>,
        pub counts: Ptr<u32>,
        /// A row for each site.
        pub hits: Ptr<PackedHits>,
        pub row_len: u64,
        /// For each site, 1 if its row has all its hits.
        pub is_whole: Ptr<u32>,
    }
}

impl<T: Real> SearchBatch<T> {
    /// Calls `visit` for each neighbor of the site at `own`.
    ///
    /// # Safety
    /// The sites are arranged, and only read.
    #[inline(always)]
    unsafe fn each(&self, own: usize, mut visit: impl FnMut(Hit)) {
        let (all, starts) = (&self.sorted.all, self.starts);
        // SAFETY: guaranteed by the caller, and a sweep stays within its grid.
        unsafe {
            // Reading these again keeps them out of the inner loops' registers.
            let site = || self.sorted.sites.dense().read(opaque(own as u32) as usize);
            let sweeps = || self.sorted.sweeps.dense().read(opaque(own as u32) as usize);
            let (here, grid) = (site().position, sweeps());
            let mut z = grid.along(2);
            while z.left() > 0 {
                let mut y = sweeps().along(1);
                while y.left() > 0 {
                    let mut x = sweeps().along(0);
                    let line =
                        site().first_cell + (z.cell() * grid.cells(1) + y.cell()) * grid.cells(0);
                    while x.left() > 0 {
                        keep_loop_rolled();
                        let (len, shift) = (
                            x.left().min(grid.cells(0) - x.cell()),
                            [x.shift(), y.shift(), z.shift()],
                        );
                        let cells = starts.window((line + x.cell()) as usize, len as usize + 1);
                        let (mut first, end) = (cells.read(0), cells.read(len as usize));
                        let mut moved = [0.0; 3];
                        if x.shift() | y.shift() | z.shift() != 0 {
                            moved = shifted(
                                moved,
                                shift,
                                all.boxes.dense().read(site().system as usize).vectors,
                            );
                        }
                        while first < end {
                            keep_loop_rolled();
                            let mut near =
                                self.near_among(here, moved, first, (end - first).min(32));
                            let itself = (own as u32).wrapping_sub(first);
                            if (shift[0] | shift[1] | shift[2] == 0) & (itself < 32) {
                                near &= !(1 << itself);
                            }
                            while near != 0 {
                                keep_loop_rolled();
                                visit(Hit {
                                    site: first + near.trailing_zeros(),
                                    shift,
                                });
                                near &= near - 1;
                            }
                            first += 32;
                        }
                        x.advance(x.left().min(grid.cells(0) - x.cell()), grid.cells(0));
                    }
                    y.advance(1, grid.cells(1));
                }
                z.advance(1, grid.cells(2));
            }
        }
    }

    /// A bit for each of `len` sites from `first` on that is within the cutoff once it is `moved`.
    ///
    /// # Safety
    /// As for [`each`](Self::each), and there are so many sites, from 1 to 32.
    #[inline(always)]
    unsafe fn near_among(&self, here: [f64; 3], moved: [f64; 3], first: u32, len: u32) -> u32 {
        const AT_ONCE: usize = SPARE_SITES + 1;
        let (cutoff, mut bits, mut left) = (
            self.sorted.all.cutoff,
            0,
            len.next_multiple_of(AT_ONCE as u32),
        );
        // From the last to the first, as each shifts the others' bits up.
        while left > 0 {
            keep_loop_rolled();
            left -= AT_ONCE as u32;
            let sites = self.sorted.sites.window((first + left) as usize, AT_ONCE);
            for step in (0..AT_ONCE).rev() {
                // SAFETY: guaranteed by the caller, and spare sites follow the last.
                let there = unsafe { sites.read(step) }.position;
                // In this order both ends of a pair get the same distance.
                let along = |axis: usize| (there[axis] - here[axis]) + moved[axis];
                let apart = [along(0), along(1), along(2)];
                bits = bits << 1 | u32::from(dot(apart, apart) < cutoff * cutoff);
            }
        }
        bits & u32::MAX >> (32 - len)
    }

    #[inline(always)]
    fn row(&self, site: usize) -> Ptr<PackedHits> {
        self.hits
            .window(site * self.row_len as usize, self.row_len as usize)
    }
}

impl<T: Real> ForEach for SearchBatch<T> {
    const RESIDENT_BLOCKS: u32 = 4;

    #[inline(always)]
    fn count(&self) -> usize {
        self.sorted.entries.len()
    }

    #[inline(always)]
    unsafe fn element(&self, site: usize) {
        let (mut count, mut held, mut all_fit) = (0_u32, [0; 4], true);
        // Finding the row again keeps its address out of the search's registers.
        let row = || self.row(opaque(site as u32) as usize);
        // SAFETY: each call has its own count and row.
        unsafe {
            let store = |place: u32, held| {
                if place < self.row_len as u32 {
                    row().write(place as usize, PackedHits(held));
                }
            };
            self.each(
                site,
                #[inline(always)]
                |hit| {
                    let (word, fits) = hit.packed(site);
                    (held, all_fit) = ([held[1], held[2], held[3], word], all_fit & fits);
                    if count % 4 == 3 {
                        store(count / 4, held);
                    }
                    count = count.saturating_add(1);
                },
            );
            match count % 4 {
                0 => {}
                1 => store(count / 4, [held[3], 0, 0, 0]),
                2 => store(count / 4, [held[2], held[3], 0, 0]),
                _ => store(count / 4, [held[1], held[2], held[3], 0]),
            }
            let source = self.sorted.entries.dense().read(site).source;
            self.counts.write(source as usize, count);
            self.is_whole
                .dense()
                .write(site, (all_fit & (count as usize <= 4 * row().len())).into());
        }
    }
}

arguments! {
    /// The lists of a finished search. Those that end past the arrays' length are left out.
    pub struct BatchLists<T: Real> {
        pub search: SearchBatch<T>,
        pub lanes: Lanes,
        pub offsets: Ptr<u64>,
        pub indices: Ptr<u32>,
        pub shifts: Ptr<[i32; 3]>,
    }
}

/// # Safety
/// For both: the offsets are those of the counts, and nothing else touches the list that is written.
impl<T: Real> BatchLists<T> {
    /// A site's entry, and the start and the length of its list, which is 0 if that is left out.
    #[inline(always)]
    unsafe fn list(&self, site: usize) -> (Entry, usize, usize) {
        // SAFETY: guaranteed by the caller.
        unsafe {
            let own = self.search.sorted.entries.dense().read(site);
            let offset =
                |past: usize| self.offsets.dense().read(own.source as usize + past) as usize;
            let (start, end) = (offset(0), offset(1));
            (
                own,
                start,
                if end <= self.indices.len() {
                    end - start
                } else {
                    0
                },
            )
        }
    }

    #[inline(always)]
    unsafe fn write(&self, pair: usize, own: Entry, hit: Hit) {
        // SAFETY: guaranteed by the caller.
        unsafe {
            let other = self.search.sorted.entries.dense().read(hit.site as usize);
            let along = |axis: usize| hit.shift[axis] + other.image[axis] - own.image[axis];
            self.indices.dense().write(pair, other.source);
            self.shifts
                .dense()
                .write(pair, [along(0), along(1), along(2)]);
        }
    }
}

/// Writes the lists whose hits fit their rows.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct ListHits<L>(pub L);

impl<T: Real> ForEach for ListHits<BatchLists<T>> {
    const RESIDENT_BLOCKS: u32 = 4;

    #[inline(always)]
    fn count(&self) -> usize {
        self.0.lanes.elements(self.0.search.count())
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let (lanes, site) = (self.0.lanes, self.0.lanes.list(index));
        // SAFETY: each call has its own places in the list.
        unsafe {
            let ((own, start, len), row) = (self.0.list(site), self.0.search.row(site));
            let words = Ptr::<u32>::new(row.address(), 4 * row.len(), size_of::<u32>());
            if self.0.search.is_whole.dense().read(site) == 1 {
                lanes.each(
                    index,
                    len,
                    #[inline(always)]
                    |place| {
                        self.0
                            .write(start + place, own, Hit::unpack(words.read(place), site))
                    },
                );
            }
        }
    }
}

/// Writes the other lists.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct SearchAgain<L>(pub L);

impl<T: Real> ForEach for SearchAgain<BatchLists<T>> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.0.search.count()
    }

    #[inline(always)]
    unsafe fn element(&self, site: usize) {
        // SAFETY: each call has its own list, and finds as many hits as the first search.
        unsafe {
            let (own, mut next, len) = self.0.list(site);
            if len > 0 && self.0.search.is_whole.dense().read(site) == 0 {
                self.0.search.each(
                    site,
                    #[inline(always)]
                    |hit| {
                        self.0.write(next, own, hit);
                        next += 1;
                    },
                );
            }
        }
    }
}
