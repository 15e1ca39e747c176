//! The loop that hands a particle its neighbors one by one.

use core::marker::PhantomData;
use core::ops::{AddAssign, Range};

use bytemuck::{Pod, Zeroable};

use super::access::{layout, sealed};
use super::{Access, Job, MAX_OTHERS, Neighborhood, Pair, ReadOnly, Slot, Totals};
use crate::arch::kernel::mix;
use crate::arch::{atomic, keep_loop_rolled};
use crate::particles::plain_lists::PlainLists;
use crate::spatial::neighbors::{CutoffSphere, Row};
use crate::{Kernel, Ptr, Real};

/// Work on a particle with all its neighbors at hand: for terms of three bodies, for forces back onto
/// the neighbors, and for pairs with a history. The fields are constants, of at most 256 bytes.
///
/// Where a sum over pairs will do, a [`PairKernel`](super::PairKernel) is faster.
pub trait NeighborKernel: Pod + Send + Sync {
    /// The precision of the positions.
    type Real: Real;
    /// What it does with which of the particle's columns, and with global values. It may hold
    /// [`Scatter`] and [`PairState`].
    type Own: Access;
    /// Which of a neighbor's columns it reads.
    type Other: ReadOnly;

    /// The work on one particle. It may move it: no neighbor sees that until the next loop.
    fn apply(&self, own: &mut Self::Own, neighbors: Nearby<'_, Self>);
}

/// An iterator over the neighbors within the cutoff. Clone it to go over them again, or over the rest.
#[derive(Clone)]
pub struct Nearby<'a, K: NeighborKernel> {
    of: &'a NeighborLoop<K>,
    center: (Row, CutoffSphere<K::Real>),
    slots: Range<u32>,
}

/// One neighbor, or the periodic image of it that is in reach.
#[derive(Debug)]
pub struct Neighbor<'a, T, Other> {
    /// Where it is.
    pub pair: Pair<T>,
    /// Its values, as they were before the loop.
    pub other: Other,
    row: u32,
    slot: u32,
    /// The row and the slot mean nothing outside this particle's call.
    call: PhantomData<&'a ()>,
}

impl<'a, K: NeighborKernel> Iterator for Nearby<'a, K> {
    type Item = Neighbor<'a, K::Real, K::Other>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let NeighborLoop { around, lists, .. } = self.of;
        loop {
            keep_loop_rolled();
            let slot = self.slots.next()?;
            // SAFETY: only `visit` makes this iterator, for slots of its own search.
            unsafe {
                if let (entry, Some(pair)) = lists.pair(&around.search, self.center, slot) {
                    return Some(Neighbor {
                        pair,
                        other: K::Other::load(&around.others, entry as usize),
                        row: around.search.entries.read(entry as usize).source,
                        slot,
                        call: PhantomData,
                    });
                }
            }
        }
    }
}

impl<K: NeighborKernel> core::fmt::Debug for Nearby<'_, K> {
    fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(formatter, "Nearby(at most {})", self.slots.len())
    }
}

/// A column of `[T; N]` that a particle adds to with `+=`, and for a neighbor with
/// [`add_to`](Self::add_to). The last bits of the sums vary from run to run.
#[derive(Debug)]
pub struct Scatter<V> {
    own: V,
    column: Ptr<V>,
}

impl<T: Real, const N: usize> Scatter<[T; N]> {
    /// Adds to the value of a neighbor.
    #[inline(always)]
    pub fn add_to<R, Other>(&self, neighbor: &Neighbor<'_, R, Other>, term: [T; N]) {
        self.add_to_row(neighbor.row as usize, term);
    }

    #[inline(always)]
    fn add_to_row(&self, row: usize, term: [T; N]) {
        let numbers = Ptr::new(self.column.address(), N * self.column.len(), size_of::<T>());
        for (part, &term) in term.iter().enumerate() {
            // SAFETY: this exists only within its loop, in which only atomics touch the column.
            unsafe { atomic::add_real(numbers, N * row + part, term) };
        }
    }
}

impl<V: super::Accumulate> AddAssign<V> for Scatter<V> {
    #[inline(always)]
    fn add_assign(&mut self, term: V) {
        self.own = self.own.merge(term);
    }
}

impl<V> sealed::Sealed for Scatter<V> {}
impl<T: Real, const N: usize> Access for Scatter<[T; N]> {
    const LAYOUT: u64 = layout::<[T; N]>(10);

    #[inline(always)]
    unsafe fn load(slots: &[Slot], _: usize) -> Self {
        Self {
            own: [T::ZERO; N],
            column: slots[0].ptr(),
        }
    }

    #[inline(always)]
    unsafe fn store(&self, _: &[Slot], index: usize, _: &mut [f64]) {
        self.add_to_row(index, self.own);
    }
}

/// A value that this particle keeps for each neighbor, through all rebuilds. It is zero when the pair
/// comes within the cutoff. The neighbor has a value of its own for the same pair.
#[derive(Debug)]
pub struct PairState<V>(Ptr<V>);

impl<V: Pod> PairState<V> {
    /// The value for a neighbor.
    #[inline(always)]
    pub fn get<T, Other>(&self, neighbor: &Neighbor<'_, T, Other>) -> V {
        // SAFETY: a loop takes only its own search's pair columns, and the slot is this particle's.
        unsafe { self.0.read(neighbor.slot as usize) }
    }

    /// Overwrites it.
    #[inline(always)]
    pub fn set<T, Other>(&mut self, neighbor: &Neighbor<'_, T, Other>, value: V) {
        // SAFETY: as for `get`.
        unsafe { self.0.write(neighbor.slot as usize, value) }
    }
}

impl<V> sealed::Sealed for PairState<V> {}
impl<V: Pod> Access for PairState<V> {
    const LAYOUT: u64 = layout::<V>(11);

    #[inline(always)]
    unsafe fn load(slots: &[Slot], _: usize) -> Self {
        Self(slots[0].ptr())
    }
}

/// The loop that runs a [`NeighborKernel`]: the type to list in
/// [`export_kernels!`](crate::export_kernels).
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NeighborLoop<K: NeighborKernel> {
    around: Neighborhood<K::Real>,
    lists: PlainLists,
    kernel: PhantomData<K>,
}

// SAFETY: two Pods of whole words, with no padding between them.
unsafe impl<K: NeighborKernel> Zeroable for NeighborLoop<K> {}
// SAFETY: as above.
unsafe impl<K: NeighborKernel> Pod for NeighborLoop<K> {}

#[doc(hidden)]
impl<K: NeighborKernel> NeighborLoop<K> {
    pub fn new(around: Neighborhood<K::Real>, lists: PlainLists) -> Self {
        const {
            Job::check::<K, K::Own>();
            assert!(
                K::Other::SLOTS <= MAX_OTHERS,
                "a kernel reads at most 8 columns of a neighbor"
            );
        }
        Self {
            around,
            lists,
            kernel: PhantomData,
        }
    }

    /// # Safety
    /// All is live and of the kernel's types, the lists are those of the search, and this call alone has
    /// its row at `index`.
    #[inline(always)]
    pub unsafe fn visit(&self, index: usize, totals: &mut Totals) {
        let Neighborhood {
            job,
            search,
            own_refresh,
            ..
        } = &self.around;
        // SAFETY: the caller's promise.
        unsafe {
            let row = search.rows.read(index);
            let (mut own, [first, end]) = (
                K::Own::load(&job.own, row.source as usize),
                self.lists.runs.read(row.source as usize),
            );
            let center = (row, search.spheres.read(row.entry as usize));
            job.kernel::<K>().apply(
                &mut own,
                Nearby {
                    of: self,
                    center,
                    slots: first..end,
                },
            );
            own.store(&job.own, row.source as usize, totals);
            own_refresh.particle(row.entry);
        }
    }
}

impl<K: NeighborKernel> Kernel for NeighborLoop<K> {
    const BLOCK: u32 = 128;
    const LAYOUT: u64 = mix(&[
        size_of::<K>() as u64,
        align_of::<K>() as u64,
        size_of::<K::Real>() as u64,
        K::Own::LAYOUT,
        K::Other::LAYOUT,
    ]);

    #[inline(always)]
    unsafe fn run(&self) {
        // SAFETY: each row is visited once.
        unsafe {
            self.around.job.on_gpu::<K::Own>(
                #[inline(always)]
                |index, totals| self.visit(index, totals),
            );
        }
    }
}
