//! The loop over pairs.

use core::marker::PhantomData;
use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{Access, Job, MAX_OTHERS, PairSum, ReadOnly, Slot, Totals};
use crate::arch::kernel::{arguments, mix};
use crate::arch::{keep_loop_rolled, thread};
use crate::spatial::neighbors::{CutoffSphere, Lists, OwnRefresh, Quad, Row, Search};
use crate::{Kernel, Real};

/// A sum over each particle's neighbors, and then a step on the particle. The fields are constants,
/// of at most 256 bytes.
///
/// A pair is visited from both of its ends, so halve what belongs to the pair, such as its energy.
pub trait PairKernel: Pod + Send + Sync {
    /// The precision of the positions.
    type Real: Real;
    /// What it does with which of the particle's columns, and with global values.
    type Own: Access;
    /// Which of a neighbor's columns it reads.
    type Other: ReadOnly;
    /// What one pair contributes.
    type Sum: PairSum;

    /// The contribution of one neighbor within the cutoff.
    fn pair(&self, own: &Self::Own, other: &Self::Other, pair: Pair<Self::Real>) -> Self::Sum;

    /// Takes the sum over all neighbors. It may move the particle: no neighbor sees that until the
    /// next loop.
    fn finish(&self, own: &mut Self::Own, sum: Self::Sum);
}

/// Where a neighbor is, or the periodic image of it that is in reach.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Pair<T> {
    /// From the particle to the neighbor.
    pub separation: [T; 3],
    /// The square of its length.
    pub distance_squared: T,
}

impl<T: Real> Pair<T> {
    /// A pair at this separation, to test a kernel with.
    pub fn new(separation: [T; 3]) -> Self {
        let [x, y, z] = separation;
        Self {
            separation,
            distance_squared: z.mul_add(z, y.mul_add(y, x * x)),
        }
    }

    /// r.
    #[inline(always)]
    pub fn distance(self) -> T {
        self.distance_squared * self.distance_squared.inverse_sqrt_or_zero()
    }

    /// 1/r, to about two units in the last place and much faster than a division. Not finite at 0.
    #[inline(always)]
    pub fn inverse_distance(self) -> T {
        self.distance_squared.inverse_sqrt()
    }

    /// 1/r², likewise.
    #[inline(always)]
    pub fn inverse_distance_squared(self) -> T {
        self.distance_squared.reciprocal()
    }

    /// The separation times `factor`: for a force, (dU/dr)/r.
    #[inline(always)]
    pub fn along(self, factor: T) -> [T; 3] {
        let [x, y, z] = self.separation;
        [x * factor, y * factor, z * factor]
    }
}

arguments! {
    #[doc(hidden)]
    pub struct Neighborhood<T: Real> {
        pub job: Job,
        pub search: Search<T>,
        pub lists: Lists,
        /// Copies of columns, with a row for each sphere.
        pub others: [Slot; MAX_OTHERS],
        /// 2 to this power of threads share a particle, where particles alone would not fill a GPU.
        pub team_bits: u64,
        pub own_refresh: OwnRefresh<T>,
    }
}

impl<T: Real> Neighborhood<T> {
    /// The same loop on some of the search's rows, which start at a whole group of lists or are
    /// large.
    pub fn part(mut self, rows: Range<usize>) -> Self {
        let (search, lists) = (&mut self.search, &mut self.lists);
        lists.quads = lists
            .quads
            .part(rows.start * lists.room as usize..usize::MAX);
        self.job.particles = rows.len() as u64;
        for grid in [&mut search.grid, &mut search.large_grid] {
            grid.cell_positions = grid.cell_positions.part(rows.clone());
        }
        search.rows = search.rows.part(rows);
        self
    }
}

/// The loop that runs a [`PairKernel`]: the type to list in
/// [`export_kernels!`](crate::export_kernels).
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct PairLoop<K: PairKernel>(pub(super) Neighborhood<K::Real>, PhantomData<K>);

// SAFETY: transparent over a Pod.
unsafe impl<K: PairKernel> Zeroable for PairLoop<K> {}
// SAFETY: transparent over a Pod.
unsafe impl<K: PairKernel> Pod for PairLoop<K> {}

/// The particle whose neighbors are being summed.
pub(super) struct Center<'a, K: PairKernel> {
    kernel: K,
    own: K::Own,
    sphere: CutoffSphere<K::Real>,
    pub around: &'a Neighborhood<K::Real>,
}

/// # Safety
/// For each method: the neighborhood is live and of the kernel's types, and only read meanwhile.
impl<K: PairKernel> Center<'_, K> {
    #[inline(always)]
    unsafe fn load(&self, entry: u32) -> (CutoffSphere<K::Real>, K::Other) {
        let Neighborhood { search, others, .. } = self.around;
        // SAFETY: the caller's promise.
        unsafe {
            (
                search.spheres.window(entry as usize, 1).read(0),
                K::Other::load(others, entry as usize),
            )
        }
    }

    /// What a neighbor contributes, if it is within the cutoff.
    #[inline(always)]
    pub fn term(&self, sphere: CutoffSphere<K::Real>, other: &K::Other) -> Option<K::Sum> {
        let (separation, distance_squared) = self.sphere.toward(sphere);
        match self.sphere.reaches(sphere) {
            true => Some(self.kernel.pair(
                &self.own,
                other,
                Pair {
                    separation,
                    distance_squared,
                },
            )),
            false => None,
        }
    }

    #[inline(always)]
    fn add(&self, sum: &mut K::Sum, (sphere, other): &(CutoffSphere<K::Real>, K::Other)) {
        if let Some(term) = self.term(*sphere, other) {
            *sum = sum.plus(term);
        }
    }

    /// Adds `N` of a quad's neighbors from `start` on. Their loads are all in flight at once.
    #[inline(always)]
    unsafe fn add_listed<const N: usize>(&self, sum: &mut K::Sum, quad: Quad, start: usize) {
        // SAFETY: the caller's promise. An offset of 0 loads the quad's first entry again.
        let load =
            |step: usize| unsafe { self.load(quad.first() + quad.offset(start + step.min(N - 1))) };
        let neighbors = [load(0), load(1), load(2), load(3)];
        for (step, neighbor) in neighbors[..N].iter().enumerate() {
            let exists = (start + step == 0) | (quad.offset(start + step) != 0);
            if exists & self.sphere.reaches(neighbor.0) {
                self.add(sum, neighbor);
            }
        }
    }

    /// Over every `parts`-th quad of the list, from `part` on.
    #[inline(always)]
    unsafe fn sum_list(&self, index: usize, row: Row, part: u32, parts: u32) -> K::Sum {
        let (list, quads) = (self.around.lists.of(index), row.quads);
        let (mut sum, mut place) = (K::Sum::NO_PAIRS, part);
        if place >= quads {
            return sum;
        }
        // SAFETY: the caller's promise.
        unsafe {
            let mut next = list.read(place as usize);
            while place < quads {
                keep_loop_rolled();
                let quad = next;
                place += parts;
                // A quad ahead, as the lists come from main memory.
                if place < quads {
                    next = list.read(place as usize);
                }
                self.add_listed::<4>(&mut sum, quad, 0);
                if quad.offset(4) != 0 {
                    self.add_listed::<{ Quad::PACKED - 4 }>(&mut sum, quad, 4);
                }
            }
        }
        sum
    }

    /// Over every `parts`-th entry of each row of cells, from `part` on.
    #[inline(always)]
    unsafe fn sum_cells(&self, index: usize, row: Row, part: u32, parts: u32) -> K::Sum {
        let (search, mut sum) = (&self.around.search, K::Sum::NO_PAIRS);
        // SAFETY: the caller's promise.
        unsafe {
            search.walk(
                index,
                row,
                #[inline(always)]
                |entries| {
                    let mut entry = entries.start + part;
                    while entry < entries.end {
                        keep_loop_rolled();
                        let other = self.load(entry);
                        if (entry != search.skipped(row)) & self.sphere.reaches(other.0)
                            && !search.exclusions.contain(row.source, entry)
                        {
                            self.add(&mut sum, &other);
                        }
                        entry += parts;
                    }
                },
            );
        }
        sum
    }

    /// Over a large particle's small neighbors, in every `parts`-th line of cells from `part` on.
    #[inline(always)]
    unsafe fn sum_far(mut self, row: Row, part: u32, parts: u32) -> K::Sum {
        let (search, mut sum) = (&self.around.search, K::Sum::NO_PAIRS);
        // SAFETY: the caller's promise.
        unsafe {
            search.walk_far(
                row,
                (part, parts),
                #[inline(always)]
                |entries, image| {
                    self.sphere = search.facing(search.spheres.read(row.entry as usize), image);
                    for entry in entries {
                        keep_loop_rolled();
                        let other = self.load(entry);
                        if self.sphere.reaches(other.0)
                            && !search.exclusions.contain(row.source, entry)
                        {
                            self.add(&mut sum, &other);
                        }
                    }
                },
            );
        }
        sum
    }
}

/// # Safety
/// For each unsafe method: the neighborhood is live and of the kernel's types, `index` is that of
/// one of its rows, and no other thread finishes that row meanwhile.
#[doc(hidden)]
#[allow(clippy::missing_safety_doc, reason = "stated once")]
impl<K: PairKernel> PairLoop<K> {
    pub fn new(neighborhood: Neighborhood<K::Real>) -> Self {
        const {
            Job::check::<K, K::Own>();
            assert!(
                K::Other::SLOTS <= MAX_OTHERS,
                "a kernel reads at most 8 columns of a neighbor"
            );
        }
        Self(neighborhood, PhantomData)
    }

    #[inline(always)]
    unsafe fn subject(&self, row: Row) -> Center<'_, K> {
        let Neighborhood { job, search, .. } = &self.0;
        // SAFETY: the caller's promise.
        unsafe {
            Center {
                kernel: job.kernel(),
                own: K::Own::load(&job.own, row.source as usize),
                sphere: search.spheres.read(row.entry as usize),
                around: &self.0,
            }
        }
    }

    #[inline(always)]
    unsafe fn sum(&self, index: usize, row: Row, part: u32, parts: u32) -> K::Sum {
        // SAFETY: the caller's promise.
        unsafe {
            match self.0.lists.holds(row) {
                true => self.subject(row).sum_list(index, row, part, parts),
                false => self.sum_without_list(index, row, part, parts),
            }
        }
    }

    #[inline(always)]
    unsafe fn sum_without_list(&self, index: usize, row: Row, part: u32, parts: u32) -> K::Sum {
        // SAFETY: the caller's promise.
        unsafe {
            let near = self.subject(row).sum_cells(index, row, part, parts);
            match row.large {
                0 => near,
                _ => near.plus(self.subject(row).sum_far(row, part, parts)),
            }
        }
    }

    #[inline(always)]
    pub(super) unsafe fn finish(&self, row: Row, sum: K::Sum, totals: &mut Totals) {
        let job = &self.0.job;
        // SAFETY: the caller's promise. Loading again here keeps what only `finish` uses out of the
        // registers during the sum.
        unsafe {
            let mut own = K::Own::load(&job.own, row.source as usize);
            job.kernel::<K>().finish(&mut own, sum);
            own.store(&job.own, row.source as usize, totals);
        }
    }

    /// All the work on a row, for the CPU.
    #[cfg(not(target_arch = "nvptx64"))]
    #[inline(always)]
    pub unsafe fn visit(&self, index: usize, totals: &mut Totals) {
        // SAFETY: the caller's promise.
        unsafe {
            let row = self.0.search.rows.read(index);
            let sum = match self.0.lists.holds(row) {
                true => self.subject(row).sum_in_batches(index, row),
                false => self.sum_without_list(index, row, 0, 1),
            };
            self.finish(row, sum, totals);
        }
    }
}

impl<K: PairKernel> Kernel for PairLoop<K> {
    const BLOCK: u32 = 128;
    const LAYOUT: u64 = mix(&[
        size_of::<K>() as u64,
        align_of::<K>() as u64,
        size_of::<K::Real>() as u64,
        size_of::<K::Sum>() as u64,
        K::Own::LAYOUT,
        K::Other::LAYOUT,
    ]);

    #[inline(always)]
    unsafe fn run(&self) {
        let Neighborhood {
            job,
            search,
            team_bits,
            ..
        } = &self.0;
        let (thread, parts) = (
            thread::block_idx_x() * Self::BLOCK + thread::thread_idx_x(),
            1 << *team_bits as u32,
        );
        let (index, part) = ((thread >> *team_bits as u32) as usize, thread & (parts - 1));
        let (mut row, mut sum, mut totals) = (Row::zeroed(), K::Sum::NO_PAIRS, Totals::zeroed());
        // SAFETY: all threads agree on the halt and on the teams' size. A team's first thread
        // alone finishes its row, after the shuffles that wait for the others' reads.
        unsafe {
            let exists = index < search.rows.len();
            if exists {
                row = search.rows.read(index);
            }
            if job.is_halted() {
                return;
            }
            if exists {
                sum = self.sum(index, row, part, parts);
            }
            let mut distance = parts / 2;
            while distance > 0 {
                keep_loop_rolled();
                sum = sum.plus(sum.shuffled(thread ^ distance));
                distance /= 2;
            }
            if exists & (part == 0) {
                self.finish(row, sum, &mut totals);
                self.0.own_refresh.particle(row.entry);
            }
            job.add_totals::<K::Own>(&totals);
        }
    }
}
