//! The loop over central forces, which computes each pair once.
//!
//! A warp takes a *group* of particles that lie close together, and every lane sums for them all. The lanes test
//! the entries of the later half of the surrounding cells against the group's bounding box, and queue those in
//! range. Each lane then takes one from the queue and pairs it with every member. So there are no lists to
//! build or to read, and one load and three atomic additions serve eight pairs.

use bytemuck::{Pod, Zeroable};

use super::{Access, Accumulate, Neighborhood, Pair, PairKernel, PairLoop, ReadOnly, Totals};
use crate::arch::kernel::arguments;
use crate::arch::{Shared, atomic, keep_loop_rolled, opaque, shared, thread, warp};
use crate::geometry::plus;
use crate::spatial::neighbors::{CutoffSphere, NO_LINK, Partners, Row, Search};
use crate::{Kernel, Ptr, Real};

/// A force along the line between two particles, equal and opposite, and then a step on each particle. It is
/// also a [`PairKernel`].
pub trait CentralKernel: Pod + Send + Sync {
    /// The precision of the positions.
    type Real: Real;
    /// What it does with which of the particle's columns, and with global values.
    type Own: Access;
    /// Which of a neighbor's columns it reads.
    type Other: ReadOnly;

    /// (dU/dr)/r, which must be the same from both ends. It is asked of either or of both, and also for
    /// pairs that do not count, even at distance 0. So it must do nothing else, and not panic.
    fn slope(&self, own: &Self::Own, other: &Self::Other, pair: Pair<Self::Real>) -> Self::Real;

    /// Takes the force on the particle. It may move the particle.
    fn finish(&self, own: &mut Self::Own, force: [Self::Real; 3]);

    /// If this is given, the sums in `f32` have the same bits in every run, while forces are under 10⁴ times
    /// as strong. They are rounded to 10⁻¹⁰ of it.
    #[inline(always)]
    fn typical_force(&self) -> Self::Real {
        Real::ZERO
    }
}

/// A vector and a factor that it has yet to be multiplied by, so that adding a pair's force takes
/// three fused operations and not six. A running sum's factor is a constant 1, which costs nothing.
#[doc(hidden)]
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Scaled<T>([T; 4]);

impl<T: Real> Accumulate for Scaled<T> {
    const EMPTY: Self = Self([T::ZERO, T::ZERO, T::ZERO, T::ONE]);

    #[inline(always)]
    fn merge(self, Self(other): Self) -> Self {
        let along = |axis: usize| other[axis].mul_add(other[3], self.0[axis] * self.0[3]);
        Self([along(0), along(1), along(2), T::ONE])
    }
}

#[diagnostic::do_not_recommend]
impl<K: CentralKernel> PairKernel for K {
    type Real = K::Real;
    type Own = K::Own;
    type Other = K::Other;
    type Sum = Scaled<K::Real>;

    #[inline(always)]
    fn pair(&self, own: &K::Own, other: &K::Other, pair: Pair<K::Real>) -> Self::Sum {
        let [x, y, z] = pair.separation;
        Scaled([x, y, z, self.slope(own, other, pair)])
    }

    #[inline(always)]
    fn finish(&self, own: &mut K::Own, Scaled([x, y, z, _]): Self::Sum) {
        CentralKernel::finish(self, own, [x, y, z]);
    }
}

const GROUP: usize = 8;
const WARPS: u32 = 4;

/// The queue is a ring. It holds what is left of a batch, and four more entries for each lane.
const QUEUE: u32 = 256;

arguments! {
    #[doc(hidden)]
    pub struct ForceSums {
        /// The x of each entry, then the y, then the z. They are zero between loops.
        pub sums: Ptr<f64>,
        /// From a particle's own entry, these lead through its ghosts.
        pub links: Ptr<u32>,
        /// 0 in the launch that sums the forces, and 1 in the next, which finishes the particles.
        pub finishes: u64,
    }
}

/// The loop that runs a [`CentralKernel`]: list it in [`export_kernels!`](crate::export_kernels), beside the
/// kernel's [`PairLoop`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CentralLoop<K: CentralKernel>(PairLoop<K>, ForceSums);

// SAFETY: both fields are Pod, and whole 64-bit words.
unsafe impl<K: CentralKernel> Zeroable for CentralLoop<K> {}
// SAFETY: both fields are Pod, and whole 64-bit words.
unsafe impl<K: CentralKernel> Pod for CentralLoop<K> {}

/// Whether `entry` comes before `end`, and is in range of a box. Rounding is monotonic, so no point of the
/// box finds it nearer.
///
/// # Safety
/// The search is live, and `end` is at most the number of its entries.
#[inline(always)]
unsafe fn is_in_range<T: Real>(
    search: &Search<T>,
    [low, high]: [CutoffSphere<T>; 2],
    entry: u32,
    end: u32,
) -> bool {
    // SAFETY: spare spheres follow the last entry.
    let at = unsafe { search.spheres.dense().read(entry.min(end) as usize) }.position;
    let gap = |axis: usize| {
        (low.position[axis] - at[axis])
            .max(at[axis] - high.position[axis])
            .max(T::ZERO)
    };
    (entry < end) & (Pair::new([gap(0), gap(1), gap(2)]).distance_squared < low.range_squared)
}

/// A warp's search for the entries that a group may reach, among those that follow its first.
struct Candidates<T> {
    first_entry: u32,
    /// Those of the first member and the last, which are in one line.
    cells: [u32; 2],
    /// The low and the high corner of the members' bounding box. Registers are too few to hold them.
    corners: Ptr<CutoffSphere<T>, Shared>,
    /// The next line of cells, and the entries that are left of the one before.
    line: u32,
    left: [u32; 2],
    /// The entries of one line for each lane.
    ahead: [u32; 2],
    queue: Ptr<u32, Shared>,
    /// How many have been taken from it, and put in.
    head: u32,
    tail: u32,
}

/// # Safety
/// For each method: the search is live and has the group, and the whole warp makes the call.
impl<T: Real> Candidates<T> {
    #[inline(always)]
    fn lines(search: &Search<T>) -> u32 {
        let [_, y, z] = search.grid.stencil.halo;
        1 + y + z * (2 * y + 1)
    }

    #[inline(always)]
    unsafe fn entries_of(&self, search: &Search<T>, line: u32) -> [u32; 2] {
        let ([x, y, _], steps) = (search.grid.stencil.halo, search.grid.stencil.steps);
        let (plane, row) = (
            (line + y) / (2 * y + 1).max(1),
            (line + y) % (2 * y + 1).max(1),
        );
        let offset = plane * steps[1] + row * steps[0] - y * steps[0];
        // SAFETY: the halo keeps these cells within the padded grid.
        let start =
            |cell: u32| unsafe { search.grid.starts.dense().read((cell + offset) as usize) };
        let first = start(self.cells[0] - x).max(self.first_entry + 1);
        [first, start(self.cells[1] + x + 1)]
    }

    /// The next entries to test, of which up to 64 are taken. After the last line there are none.
    #[inline(always)]
    unsafe fn next_run(&mut self, search: &Search<T>) -> [u32; 2] {
        if (self.left[0] >= self.left[1]) & (self.line < Self::lines(search)) {
            // SAFETY: the caller's promise.
            unsafe {
                if self.line.is_multiple_of(32) {
                    self.ahead = self.entries_of(
                        search,
                        (self.line + warp::lane_id()).min(Self::lines(search) - 1),
                    );
                }
                self.left = warp::shuffle(self.ahead, self.line);
            }
            self.line += 1;
        }
        let run = self.left;
        self.left[0] += 64;
        run
    }

    #[inline(always)]
    unsafe fn push(&mut self, entry: u32, is_kept: bool) {
        // SAFETY: the caller's promise, and each lane has its own place.
        unsafe {
            let lanes = warp::ballot(is_kept);
            if is_kept {
                let place = self.tail + (lanes & warp::lanes_before()).count_ones();
                self.queue.write((place % QUEUE) as usize, entry);
            }
            self.tail += lanes.count_ones();
        }
    }

    /// One for each lane, or `None` for all at the end. A lane that is left over gets the group's first entry.
    #[inline(always)]
    unsafe fn next(&mut self, search: &Search<T>) -> Option<u32> {
        let lane = warp::lane_id();
        // SAFETY: the caller's promise, and the barriers keep the queue's reads apart from its writes.
        unsafe {
            while (self.tail - self.head < 32)
                & ((self.left[0] < self.left[1]) | (self.line < Self::lines(search)))
            {
                keep_loop_rolled();
                let ([a, a_end], [c, c_end]) = (self.next_run(search), self.next_run(search));
                let (a, b, c, d) = (a + lane, a + lane + 32, c + lane, c + lane + 32);
                let corners = [self.corners.read(0), self.corners.read(1)];
                // All four loads are in flight at once.
                let kept = [
                    is_in_range(search, corners, a, a_end),
                    is_in_range(search, corners, b, a_end),
                    is_in_range(search, corners, c, c_end),
                    is_in_range(search, corners, d, c_end),
                ];
                self.push(a, kept[0]);
                self.push(b, kept[1]);
                self.push(c, kept[2]);
                self.push(d, kept[3]);
            }
            if self.head == self.tail {
                return None;
            }
            warp::sync_warp();
            let entry = match self.head + lane < self.tail {
                true => self.queue.read(((self.head + lane) % QUEUE) as usize),
                false => self.first_entry,
            };
            warp::sync_warp();
            self.head = self.tail.min(self.head + 32);
            Some(entry)
        }
    }
}

/// # Safety
/// For each unsafe method: the neighborhood is live and of the kernel's types, the sums are its search's, and
/// the whole warp makes the call, but for `add`.
impl<T: Real, K: CentralKernel<Real = T>> CentralLoop<K> {
    /// The search has one cutoff and no folds, and no particle is its own neighbor.
    #[doc(hidden)]
    pub fn new(neighborhood: Neighborhood<T>, sums: ForceSums) -> Self {
        Self(PairLoop::new(neighborhood), sums)
    }

    #[doc(hidden)]
    pub fn blocks(&self) -> usize {
        let rows_per_warp = if self.1.finishes == 0 { GROUP } else { 32 };
        (self.0.0.search.rows.len()).div_ceil(WARPS as usize * rows_per_warp)
    }

    #[inline(always)]
    fn sums_along(&self, axis: usize) -> Ptr<f64> {
        let entries = self.1.links.len();
        self.1.sums.window(axis * entries, entries)
    }

    /// Multiples of a small power of two add up in `f64` without rounding, and so in any order.
    #[inline(always)]
    unsafe fn add(&self, entry: u32, force: [T; 3]) {
        let shift = self.0.0.job.kernel::<K>().typical_force() * T::from_f64(1.0 / 4096.0);
        for (axis, part) in force.into_iter().enumerate() {
            let rounded = if size_of::<T>() == 4 {
                part + shift - shift
            } else {
                part
            };
            // SAFETY: only atomics touch the sums in this launch.
            unsafe { atomic::add_f64(self.sums_along(axis), entry as usize, rounded.to_f64()) };
        }
    }

    /// A bit for each member that excludes `entry`.
    #[inline(always)]
    unsafe fn excluders(&self, partners: Ptr<Partners, Shared>, entry: u32) -> u32 {
        let exclusions = &self.0.0.search.exclusions;
        // SAFETY: the caller's promise.
        unsafe {
            let (tag, mut is_suspect, mut found) = (exclusions.tag(entry), false, 0);
            for member in 0..GROUP {
                is_suspect |= partners.read(member).may_have(tag);
            }
            for member in 0..if is_suspect { opaque(GROUP as u32) } else { 0 } {
                keep_loop_rolled();
                found |= u32::from(exclusions.lists(partners.read(member as usize), entry, tag))
                    << member;
            }
            found
        }
    }

    /// Sums the pairs of the `len` rows from `first` on, which lie in one line from one of the `cells` to the other.
    #[inline(always)]
    unsafe fn sum_group(&self, first: u32, len: u32, cells: [u32; 2]) {
        let Neighborhood {
            job,
            search,
            others,
            ..
        } = &self.0.0;
        let (kernel, lane) = (job.kernel::<K>(), warp::lane_id());
        // SAFETY: the caller's promise, and each warp has its own shared memory.
        unsafe {
            let base = warp::index_in_block() as usize * Self::WARP_BYTES;
            let centers = shared::array::<CutoffSphere<T>>(base, GROUP + 2);
            let partners = shared::array(base + size_of::<[CutoffSphere<T>; GROUP + 2]>(), GROUP);
            let queue = shared::array(base + Self::WARP_BYTES - 4 * QUEUE as usize, QUEUE as usize);
            // A short group repeats its last member.
            let row = |member: u32| {
                search
                    .rows
                    .dense()
                    .read((first + member.min(len - 1)) as usize)
            };
            warp::sync_warp();
            if (lane as usize) < GROUP {
                let Row { entry, source, .. } = row(lane);
                centers.write(lane as usize, search.spheres.dense().read(entry as usize));
                if !search.exclusions.is_empty() {
                    partners.write(
                        lane as usize,
                        search.exclusions.partners.dense().read(source as usize),
                    );
                }
            }
            let owns: [_; GROUP] = core::array::from_fn(
                #[inline(always)]
                |member| K::Own::load(&job.own, row(member as u32).source as usize),
            );
            warp::sync_warp();
            let (first_entry, range_squared) = (row(0).entry, centers.read(0).range_squared);
            let [mut low, mut high] = [centers.read(0).position; 2];
            for member in 1..GROUP {
                for (axis, place) in centers.read(member).position.into_iter().enumerate() {
                    (low[axis], high[axis]) = (low[axis].min(place), high[axis].max(place));
                }
            }
            let corners = centers.window(GROUP, 2);
            if lane < 2 {
                let position = if lane == 0 { low } else { high };
                corners.write(
                    lane as usize,
                    CutoffSphere {
                        position,
                        range_squared,
                    },
                );
            }
            warp::sync_warp();
            let mut candidates = Candidates {
                first_entry,
                cells,
                corners,
                line: 0,
                left: [0; 2],
                ahead: [0; 2],
                queue,
                head: 0,
                tail: 0,
            };
            let mut forces = [[T::ZERO; 3]; GROUP];
            while let Some(entry) = candidates.next(search) {
                keep_loop_rolled();
                let sphere = search.spheres.dense().read(entry as usize);
                let other = K::Other::load(others, entry as usize);
                // The members' entries are consecutive, and a pair belongs to the earlier of its two.
                let mut owners = (1 << (entry - first_entry).min(len)) - 1;
                if !search.exclusions.is_empty() {
                    owners &= !self.excluders(partners, entry);
                }
                let mut back = [T::ZERO; 3];
                for member in 0..GROUP {
                    let (center, own) = (centers.read(member), &owns[member]);
                    let (separation, distance_squared) = center.toward(sphere);
                    // Without a branch, the members' long chains of arithmetic overlap.
                    let slope = kernel.slope(
                        own,
                        &other,
                        Pair {
                            separation,
                            distance_squared,
                        },
                    );
                    let counts = (owners & 1 << member != 0) & (distance_squared < range_squared);
                    let slope = core::hint::select_unpredictable(counts, slope, T::ZERO);
                    forces[member] = plus(forces[member], slope, separation);
                    back = plus(back, -slope, separation);
                }
                if (back[0] != T::ZERO) | (back[1] != T::ZERO) | (back[2] != T::ZERO) {
                    self.add(entry, back);
                }
            }
            let mut own = [T::ZERO; 3];
            for (member, force) in forces.into_iter().enumerate() {
                let total = warp::combine(force, |a, b| [a[0] + b[0], a[1] + b[1], a[2] + b[2]]);
                if lane as usize == member {
                    own = total;
                }
            }
            if lane < len {
                self.add(first_entry + lane, own);
            }
        }
    }

    /// Cuts the warp's rows into groups where a line ends or has a long gap.
    #[inline(always)]
    unsafe fn sum_rows(&self) {
        let search = &self.0.0.search;
        // SAFETY: the caller's promise.
        unsafe {
            let mut first = GROUP as u32 * (thread::block_idx_x() * WARPS + warp::index_in_block());
            let end = (search.rows.len() as u32).min(first + GROUP as u32);
            while first < end {
                keep_loop_rolled();
                let row = first + warp::lane_id();
                let cell = search
                    .grid
                    .cell_positions
                    .dense()
                    .read(row.min(end - 1) as usize)
                    .cell;
                let start = warp::shuffle(cell, 0);
                // Two halos lie between one line's last cell and the next line's first.
                let len =
                    warp::ballot((row < end) & (cell - start <= 2 * search.grid.stencil.halo[0]))
                        .count_ones();
                self.sum_group(first, len, [start, warp::shuffle(cell, len - 1)]);
                first += len;
            }
        }
    }

    /// Each thread takes the sums of one particle and its ghosts.
    #[inline(always)]
    unsafe fn finish_rows(&self) {
        let Neighborhood {
            job,
            search,
            own_refresh,
            ..
        } = &self.0.0;
        let index = (thread::block_idx_x() * Self::BLOCK + thread::thread_idx_x()) as usize;
        let mut totals = Totals::zeroed();
        // SAFETY: the caller's promise, and an entry is of one particle.
        unsafe {
            if index < search.rows.len() {
                let row = search.rows.dense().read(index);
                let (mut entry, mut force) = (row.entry as usize, [0.0; 3]);
                while entry != NO_LINK as usize {
                    keep_loop_rolled();
                    let along = |axis: usize| self.sums_along(axis).read(entry);
                    let (sum, next) = (
                        [along(0), along(1), along(2)],
                        self.1.links.dense().read(entry),
                    );
                    force = plus(force, 1.0, sum);
                    // The test makes the stores wait for the loads. A store to a line that is still being
                    // fetched stalls the whole multiprocessor.
                    if (sum[0] != 0.0) | (sum[1] != 0.0) | (sum[2] != 0.0) {
                        for axis in 0..3 {
                            self.sums_along(axis).write(entry, 0.0);
                        }
                    }
                    entry = next as usize;
                }
                let along = |axis: usize| T::from_f64(force[axis]);
                self.0.finish(
                    row,
                    Scaled([along(0), along(1), along(2), T::ONE]),
                    &mut totals,
                );
                own_refresh.particle(row.entry);
            }
            job.add_totals::<K::Own>(&totals);
        }
    }

    /// The members' spheres, two corners, the members' partners, and the queue.
    const WARP_BYTES: usize = size_of::<[CutoffSphere<T>; GROUP + 2]>()
        + size_of::<[Partners; GROUP]>()
        + 4 * QUEUE as usize;
}

impl<K: CentralKernel> Kernel for CentralLoop<K> {
    const BLOCK: u32 = 32 * WARPS;
    const RESIDENT_BLOCKS: u32 = if size_of::<K::Real>() == 4 { 4 } else { 2 };
    const SHARED_BYTES: u32 = WARPS * Self::WARP_BYTES as u32;
    const LAYOUT: u64 = PairLoop::<K>::LAYOUT;

    #[inline(always)]
    unsafe fn run(&self) {
        // SAFETY: all threads agree on the halt, and so do the two launches.
        unsafe {
            match (self.0.0.job.is_halted(), self.1.finishes) {
                (true, _) => {}
                (false, 0) => self.sum_rows(),
                (false, _) => self.finish_rows(),
            }
        }
    }
}
