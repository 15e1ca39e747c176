//! The two launches of the loop: the first sums the forces, and the second finishes the particles.

use bytemuck::{Pod, Zeroable};

use super::candidates::{Candidates, QUEUE, bounding_box};
use super::{CentralKernel, Scaled};
use crate::arch::kernel::arguments;
use crate::arch::{Shared, atomic, keep_loop_rolled, opaque, shared, thread, warp};
use crate::geometry::plus;
use crate::particles::loops::{Access, Neighborhood, Pair, PairLoop, Totals};
use crate::spatial::neighbors::{CutoffSphere, NO_LINK, Partners, Row};
use crate::{Kernel, Ptr, Real};

const GROUP: usize = 8;
const WARPS: u32 = 4;

// What a launch does.
const SUM: u64 = 0;
const FINISH: u64 = 1;

arguments! {
    #[doc(hidden)]
    pub struct ForceSums {
        /// The x of each entry, then the y, then the z. They are zero between loops.
        pub sums: Ptr<f64>,
        /// From a particle's own entry, these lead through its ghosts.
        pub links: Ptr<u32>,
    }
}

/// The loop that runs a [`CentralKernel`]: list it in [`export_kernels!`](crate::export_kernels), beside the
/// kernel's [`PairLoop`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CentralLoop<K: CentralKernel> {
    pairs: PairLoop<K>,
    forces: ForceSums,
    phase: u64,
}

// SAFETY: all fields are Pod, and whole 64-bit words.
unsafe impl<K: CentralKernel> Zeroable for CentralLoop<K> {}
// SAFETY: all fields are Pod, and whole 64-bit words.
unsafe impl<K: CentralKernel> Pod for CentralLoop<K> {}

/// Sums each member's force over the warp, and leaves it in the four lanes from 4 × member on. At each of the
/// first three exchanges, a lane hands over half of the members that it has left.
///
/// # Safety
/// The whole warp makes the call.
#[inline(always)]
unsafe fn sum_over_lanes<T: Real>(mut forces: [[T; 3]; GROUP]) -> [T; 3] {
    let lane = warp::lane_id();
    let exchange = |kept, given, distance: u32| {
        // SAFETY: the caller's promise.
        let taken = unsafe { warp::shuffle(given, lane ^ distance) };
        plus(kept, T::ONE, taken)
    };
    macro_rules! halve {
        ($($half:literal)*) => {$(
            for member in 0..$half {
                let (low, high) = (forces[member], forces[member + $half]);
                let (kept, given) = if lane & (4 * $half) == 0 { (low, high) } else { (high, low) };
                forces[member] = exchange(kept, given, 4 * $half);
            }
        )*};
    }
    halve!(4 2 1);
    let force = exchange(forces[0], forces[0], 2);
    exchange(force, force, 1)
}

/// # Safety
/// For each unsafe method: the neighborhood is live and of the kernel's types, the sums are its search's, and
/// the whole warp makes the call, but for `add`.
impl<T: Real, K: CentralKernel<Real = T>> CentralLoop<K> {
    /// To be launched in this order. The search has one cutoff and no folds, and no particle is its own neighbor.
    #[doc(hidden)]
    pub fn phases(neighborhood: Neighborhood<T>, forces: ForceSums) -> [Self; 2] {
        [SUM, FINISH].map(|phase| Self {
            pairs: PairLoop::new(neighborhood),
            forces,
            phase,
        })
    }

    #[doc(hidden)]
    pub fn blocks(&self) -> usize {
        let rows_per_warp = if self.phase == SUM { GROUP } else { 32 };
        (self.pairs.0.search.rows.len()).div_ceil(WARPS as usize * rows_per_warp)
    }

    #[inline(always)]
    fn sums_along(&self, axis: usize) -> Ptr<f64> {
        let entries = self.forces.links.len();
        self.forces.sums.window(axis * entries, entries)
    }

    /// Multiples of a small power of two add up in `f64` without rounding, and so in any order.
    #[inline(always)]
    unsafe fn add(&self, entry: u32, force: [T; 3]) {
        let shift = self.pairs.0.job.kernel::<K>().typical_force() * T::from_f64(1.0 / 4096.0);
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
        let exclusions = &self.pairs.0.search.exclusions;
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
        } = &self.pairs.0;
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
            let [center, half] = bounding_box::<T, GROUP>(core::array::from_fn(
                #[inline(always)]
                |member| centers.read(member),
            ));
            let bounds = centers.window(GROUP, 2);
            if lane == 0 {
                bounds.write(0, center);
                bounds.write(1, half);
            }
            warp::sync_warp();
            let mut candidates = Candidates::new(first_entry, cells, bounds, queue);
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
                    let counts = (owners & 1 << member != 0)
                        & (K::ENDS_WITHIN_CUTOFF || distance_squared < range_squared);
                    let slope = core::hint::select_unpredictable(counts, slope, T::ZERO);
                    forces[member] = plus(forces[member], slope, separation);
                    back = plus(back, -slope, separation);
                }
                if (back[0] != T::ZERO) | (back[1] != T::ZERO) | (back[2] != T::ZERO) {
                    self.add(entry, back);
                }
            }
            let own = sum_over_lanes(forces);
            if lane.is_multiple_of(4) & (lane / 4 < len) {
                self.add(first_entry + lane / 4, own);
            }
        }
    }

    /// Cuts the warp's rows into groups where a line ends or has a long gap.
    #[inline(always)]
    unsafe fn sum_rows(&self) {
        let search = &self.pairs.0.search;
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
        } = &self.pairs.0;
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
                        self.forces.links.dense().read(entry),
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
                self.pairs.finish(
                    row,
                    Scaled([along(0), along(1), along(2), T::ONE]),
                    &mut totals,
                );
                own_refresh.particle(row.entry);
            }
            job.add_totals::<K::Own>(&totals);
        }
    }

    /// The members' spheres, their bounding box, the members' partners, and the queue.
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
            match (self.pairs.0.job.is_halted(), self.phase) {
                (true, _) => {}
                (false, SUM) => self.sum_rows(),
                (false, _) => self.finish_rows(),
            }
        }
    }
}
