//! Neighbor lists that one thread can step through, for loops that need the neighbors one by one.
//!
//! Each particle has a run of *slots*, with one for every neighbor that was in reach at the last build.
//! A *pair column* has a value for each slot. After a rebuild, those values are carried to the new slots
//! of the same pairs.

use bytemuck::{Pod, Zeroable};

use super::loops::Pair;
use crate::arch::keep_loop_rolled;
use crate::arch::kernel::arguments;
use crate::primitives::rows::Rows;
use crate::spatial::neighbors::{CutoffSphere, Row, Search};
use crate::{ForEach, Ptr, Real};

/// What a slot's pair is known by after a rebuild.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Partner {
    id: u64,
    /// At the build. It tells apart the periodic images of one particle.
    separation: [f32; 3],
    padding: u32,
}

arguments! {
    pub struct PlainLists {
        /// For each row of the set, its first slot and the one after its last.
        pub runs: Ptr<[u32; 2]>,
        pub entries: Ptr<u32>,
        /// The box vectors to add to each entry. Only large particles have any, and without them this is empty.
        pub images: Ptr<[i32; 3]>,
    }
}

impl PlainLists {
    /// The entry in a slot of `row`, whose sphere is `own`, and their pair if it is within the cutoff.
    ///
    /// # Safety
    /// The lists are those of this search, and both are live and only read.
    #[inline(always)]
    pub unsafe fn pair<T: Real>(
        &self,
        search: &Search<T>,
        (row, mut own): (Row, CutoffSphere<T>),
        slot: u32,
    ) -> (u32, Option<Pair<T>>) {
        // SAFETY: the caller's promise.
        unsafe {
            if row.large != 0 {
                own = search.facing(own, self.images.read(slot as usize));
            }
            let entry = self.entries.dense().read(slot as usize);
            let other = search.spheres.read(entry as usize);
            (
                entry,
                own.reaches(other).then_some(Pair::new(own.toward(other).0)),
            )
        }
    }
}

/// Calls `visit` with the entry, the image and the separation of each neighbor in reach of a row.
///
/// # Safety
/// The search is live and only read, and has a row at `index`.
#[inline(always)]
pub(crate) unsafe fn in_reach<T: Real>(
    search: &Search<T>,
    index: usize,
    mut visit: impl FnMut(u32, [i32; 3], [T; 3]),
) {
    // SAFETY: the caller's promise.
    unsafe {
        let row = search.rows.read(index);
        let center = search.reference_spheres.read(row.entry as usize);
        let mut test = {
            #[inline(always)]
            |entries: core::ops::Range<u32>, own: CutoffSphere<T>, image: [i32; 3]| {
                for entry in entries {
                    keep_loop_rolled();
                    let other = search.reference_spheres.read(entry as usize);
                    if (entry != search.skipped(row)) & own.reaches(other)
                        && !search.exclusions.contain(row.source, entry)
                    {
                        visit(entry, image, own.toward(other).0);
                    }
                }
            }
        };
        search.walk(
            index,
            row,
            #[inline(always)]
            |entries| test(entries, center, [0; 3]),
        );
        if row.large != 0 {
            search.walk_far(
                row,
                (0, 1),
                #[inline(always)]
                |entries, image| test(entries, search.facing(center, image), image),
            );
        }
    }
}

arguments! {
    /// Counts the slots of each of the search's rows.
    pub struct CountSlots<T: Real> {
        pub search: Search<T>,
        pub counts: Ptr<u32>,
    }
}

impl<T: Real> ForEach for CountSlots<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.counts.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let mut count = 0;
        // SAFETY: the search is only read, and each call has its own count.
        unsafe {
            in_reach(&self.search, index, |_, _, _| count += 1);
            self.counts.write(index, count);
        }
    }
}

arguments! {
    /// Fills the slots, and carries the pair columns over from the lists before.
    pub struct FillSlots<T: Real> {
        pub search: Search<T>,
        /// The sums of the counts.
        pub starts: Ptr<u64>,
        /// Its runs are still the old ones.
        pub lists: PlainLists,
        /// The old and the new. Both are empty without pair columns.
        pub partners: [Ptr<Partner>; 2],
        /// For each pair column, the old values and the new, which are zero.
        pub columns: Ptr<[Rows; 2]>,
        /// The square of half the least distance between two images of a particle.
        pub same_image: f64,
    }
}

impl<T: Real> FillSlots<T> {
    /// The new slot of a partner in a run. The search spreads out from `near`, as the order changes little.
    ///
    /// # Safety
    /// This thread has written the run's partners.
    #[inline(always)]
    unsafe fn find(&self, partner: Partner, [first, end]: [u32; 2], near: u32) -> Option<u32> {
        for step in 0..2 * (end - first) {
            keep_loop_rolled();
            let slot = if step % 2 == 0 {
                near + step / 2
            } else {
                near.wrapping_sub(1 + step / 2)
            };
            if (first..end).contains(&slot) {
                // SAFETY: the caller's promise.
                let new = unsafe { self.partners[1].read(slot as usize) };
                let moved =
                    |axis: usize| f64::from(new.separation[axis] - partner.separation[axis]);
                if new.id == partner.id
                    && Pair::new([moved(0), moved(1), moved(2)]).distance_squared <= self.same_image
                {
                    return Some(slot);
                }
            }
        }
        None
    }

    /// # Safety
    /// As for [`find`](Self::find), and the old run is this particle's.
    #[inline(always)]
    unsafe fn carry(&self, old: [u32; 2], new: [u32; 2]) {
        let mut near = new[0];
        // SAFETY: the caller's promise, and the new slots are this thread's.
        unsafe {
            for from in old[0] as usize..old[1] as usize {
                keep_loop_rolled();
                let columns = (0..self.columns.len()).map(|column| self.columns.read(column));
                if columns.clone().all(|[old, _]| old.is_zero(from)) {
                    continue;
                }
                if let Some(to) = self.find(self.partners[0].read(from), new, near) {
                    columns.for_each(|[old, new]| old.copy(from, new, to as usize));
                    near = to;
                }
            }
        }
    }
}

impl<T: Real> ForEach for FillSlots<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.starts.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let (search, lists) = (&self.search, &self.lists);
        // SAFETY: each call has its own run, as long as was counted, and the rest is only read.
        unsafe {
            let first = self.starts.read(index) as u32;
            let mut end = first;
            in_reach(
                search,
                index,
                #[inline(always)]
                |entry, image, [x, y, z]| {
                    lists.entries.write(end as usize, entry);
                    if !lists.images.is_empty() {
                        lists.images.write(end as usize, image);
                    }
                    if !self.partners[1].is_empty() {
                        let partner = Partner {
                            id: search.exclusions.id_of_entry(entry as usize),
                            separation: [x.to_f64() as f32, y.to_f64() as f32, z.to_f64() as f32],
                            padding: 0,
                        };
                        self.partners[1].write(end as usize, partner);
                    }
                    end += 1;
                },
            );
            let source = search.rows.read(index).source as usize;
            if !self.partners[0].is_empty() {
                self.carry(lists.runs.read(source), [first, end]);
            }
            lists.runs.write(source, [first, end]);
        }
    }
}

arguments! {
    /// Zeroes the values of the pairs that are beyond the cutoff, unless the loop that follows is halted.
    pub struct ForgetParted<T: Real> {
        pub search: Search<T>,
        pub lists: PlainLists,
        pub column: Rows,
        pub halt: Ptr<u64>,
        pub turn: u64,
    }
}

impl<T: Real> ForEach for ForgetParted<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.search.rows.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: each call has its own run, and the rest is only read.
        unsafe {
            if self.halt.read(0) <= self.turn {
                return;
            }
            let row = self.search.rows.read(index);
            let (own, [first, end]) = (
                self.search.spheres.read(row.entry as usize),
                self.lists.runs.read(row.source as usize),
            );
            for slot in first..end {
                keep_loop_rolled();
                if self.lists.pair(&self.search, (row, own), slot).1.is_none() {
                    self.column.clear(slot as usize);
                }
            }
        }
    }
}
