//! The search on the GPU, by one warp for each group of queries.
//!
//! Each lane holds one of up to 32 sibling boxes, and the warp picks the nearest unvisited one. If
//! that box is within reach of any query, the warp descends into it, or at the lowest level tests
//! its points.

use core::ops::Range;

use bytemuck::Zeroable;

use super::{Cell, Heap, Metric, Problem, Tagged, middle};
use crate::arch::kernel::arguments;
use crate::arch::{Shared, Space, keep_loop_rolled, shared, thread, warp};
use crate::{Kernel, Ptr, Real};

/// One bit for each of the points that the warp tested most recently, oldest in the lowest bit.
type Recent = u64;
const RECENT: u32 = Recent::BITS;

const MAX_SHARED_BYTES: usize = 48 << 10;

arguments! {
    pub struct Job<T: Real> {
        pub problem: Problem<T>,
        /// The work queue: the number of groups that warps have taken. It starts at zero.
        pub taken: Ptr<u32>,
        /// `[block][slot][lane]`, for heaps that do not fit shared memory.
        pub keys: Ptr<T>,
        pub indices: Ptr<u32>,
    }
}

impl<T: Real> Job<T> {
    const KEYS_AT: usize = RECENT as usize * size_of::<Tagged<T>>();

    /// The shared memory needed for the heaps, or `None` if it exceeds a block's limit.
    pub fn shared_bytes(neighbors: usize, keeps_indices: bool) -> Option<u32> {
        let slot = size_of::<T>() + usize::from(keeps_indices) * size_of::<u32>();
        let bytes = neighbors
            .checked_mul(32 * slot)?
            .checked_add(Self::KEYS_AT)?;
        (bytes <= MAX_SHARED_BYTES).then_some(bytes as u32)
    }
}

arguments! {
    /// `SHARED` puts the heaps in shared memory. `PERIODIC` must match the problem.
    pub struct Search<T: Real, const SHARED: bool, const PERIODIC: bool> {
        pub job: Job<T>,
    }
}

impl<T: Real, const SHARED: bool, const PERIODIC: bool> Kernel for Search<T, SHARED, PERIODIC> {
    const BLOCK: u32 = warp::SIZE;
    const RESIDENT_BLOCKS: u32 = if SHARED && size_of::<T>() == 4 {
        24
    } else {
        16
    };
    const SHARED_BYTES: u32 = if SHARED {
        MAX_SHARED_BYTES
    } else {
        Job::<T>::KEYS_AT
    } as u32;

    fn shared_bytes(&self) -> u32 {
        let problem = &self.job.problem;
        Job::<T>::shared_bytes(problem.neighbors as usize, problem.keeps_indices())
            .map_or(Self::SHARED_BYTES, |bytes| bytes.min(Self::SHARED_BYTES))
    }

    #[inline(always)]
    unsafe fn run(&self) {
        let (job, problem) = (&self.job, &self.job.problem);
        let len = 32 * problem.neighbors as usize;
        let indexed = if problem.keeps_indices() { len } else { 0 };
        // SAFETY: all lanes get the same group, no other warp does, and the heaps are this warp's.
        unsafe {
            while let Some(group) = warp::take_task(job.taken, problem.group_count()) {
                if SHARED {
                    let keys = shared::array(Job::<T>::KEYS_AT, len);
                    let indices = shared::array(Job::<T>::KEYS_AT + len * size_of::<T>(), indexed);
                    search::<T, _, PERIODIC>(problem, group, (keys, indices));
                } else {
                    let start = thread::block_idx_x() as usize * len;
                    let heaps = (
                        job.keys.window(start, len),
                        job.indices.window(start, indexed),
                    );
                    search::<T, _, PERIODIC>(problem, group, heaps);
                }
            }
        }
    }
}

/// # Safety
/// As for [`Kernel::run`], and the whole warp calls it with the same group and heaps of its own.
#[inline(always)]
unsafe fn search<T: Real, S: Space, const PERIODIC: bool>(
    problem: &Problem<T>,
    group: u32,
    (keys, indices): (Ptr<T, S>, Ptr<u32, S>),
) {
    let (lane, len) = (warp::lane_id(), problem.neighbors as u32);
    let heap_of = |lane: u32| {
        let span = 32 * len as usize - 31;
        Heap::<T, S, 32> {
            keys: keys.window(lane as usize, span),
            indices: if indices.is_empty() {
                indices
            } else {
                indices.window(lane as usize, span)
            },
            len,
        }
    };
    // SAFETY: a lane writes only its own heap, and barriers separate that from other lanes' reads.
    unsafe {
        let places = problem.members(group);
        let count = places.end - places.start;
        let point = (problem.queries.dense()).read((places.start + lane.min(count - 1)) as usize);
        let heap = heap_of(lane);
        warp::sync_warp();
        let mut query = Query::<T, S, PERIODIC> {
            position: point.position,
            reach: T::ZERO,
            heap,
            metric: problem.metric(),
            pending: 0,
            tested: 0,
        };
        let mut bounds = [point.position; 2];
        for (axis, &x) in point.position.iter().enumerate() {
            bounds[0][axis] = warp::combine(x, T::min);
            bounds[1][axis] = warp::combine(x, T::max);
        }
        let (mut limit, mut searching) = (
            problem.estimated_radius_squared(bounds, count),
            lane < count,
        );
        while warp::ballot(searching) != 0 {
            // A reach of zero makes a lane inactive.
            query.reach = if searching {
                heap.reset(limit)
            } else {
                T::ZERO
            };
            query.descend(problem, bounds, limit);
            query.insert(Recent::MAX);
            searching &= limit.is_finite() && query.reach == limit;
            limit = T::from_f64(f64::INFINITY);
        }

        if lane < count {
            problem.store_sums(point.index(), &heap);
        }
        if problem.lists() {
            if lane < count {
                heap.sort();
            }
            warp::sync_warp();
            // Eight lanes per query write whole 32-byte sectors, at the cost of 8-way bank
            // conflicts.
            for turn in 0..count.div_ceil(4) {
                let owner = 4 * turn + lane / 8;
                let (query, mut rank) = (warp::shuffle(point.index(), owner), lane % 8);
                while owner < count && rank < len {
                    problem.store_neighbor(query, rank, &heap_of(owner));
                    rank += 8;
                }
            }
        }
    }
}

/// One lane's query.
struct Query<T, S, const PERIODIC: bool> {
    position: [T; 3],
    /// The largest key in the heap.
    reach: T,
    heap: Heap<T, S, 32>,
    metric: Metric<T>,
    /// Recent points that were within reach when tested, and are not yet in the heap.
    pending: Recent,
    /// The number of points that the warp has tested. They pass through a ring buffer in shared
    /// memory.
    tested: u32,
}

/// Some sibling cells. Of the first 32, those with a bit in `left` are still to be visited.
#[derive(Clone, Copy, bytemuck::Pod, Zeroable)]
#[repr(C)]
struct Siblings {
    first: u32,
    end: u32,
    left: u32,
}

impl Siblings {
    #[inline(always)]
    fn new(cells: Range<u32>) -> Self {
        Self {
            first: cells.start,
            end: cells.end,
            left: u32::MAX >> 32u32.saturating_sub(cells.end - cells.start),
        }
    }
}

impl<T: Real, S: Space, const PERIODIC: bool> Query<T, S, PERIODIC> {
    /// # Safety
    /// As for [`search`].
    #[inline(always)]
    unsafe fn descend(&mut self, problem: &Problem<T>, bounds: [[T; 3]; 2], mut widest: T) {
        let (lane, metric, top) = (warp::lane_id(), self.metric, problem.depth as u32);
        let cell = |index: u32| -> Cell<T> {
            // SAFETY: the cells are only read, and siblings are among them.
            unsafe { problem.cells.dense().read(index as usize) }
        };
        // SAFETY: every branch depends on a ballot or a shuffle, so the warp stays converged.
        unsafe {
            let center = middle(bounds);
            let mut siblings = Siblings::new(problem.top[0] as u32..problem.top[1] as u32);
            // The traversal stack: lane d holds the unvisited siblings at depth d.
            let (mut depth, mut suspended) = (top, siblings);
            loop {
                let own = cell((siblings.first + lane).min(siblings.end - 1)).corners();
                let gap = metric.between_boxes::<PERIODIC>(bounds, own);
                // The order need not be exact, so the key's lowest bits can hold the lane.
                let nearness = metric.between_boxes::<PERIODIC>([center; 2], own);
                let rank = (nearness.to_f64() as f32).to_bits() & !31 | lane;
                loop {
                    siblings.left &= warp::ballot(gap < widest);
                    if siblings.left == 0 {
                        if siblings.end - siblings.first > 32 {
                            siblings = Siblings::new(siblings.first + 32..siblings.end);
                        } else if depth == top {
                            return;
                        } else {
                            depth += 1;
                            siblings = warp::shuffle(suspended, depth);
                        }
                        break;
                    }
                    let is_left = siblings.left >> lane & 1 == 1;
                    let nearest =
                        warp::combine(if is_left { rank } else { u32::MAX }, u32::min) % 32;
                    siblings.left &= !(1 << nearest);
                    let next = cell(siblings.first + nearest);
                    let distance =
                        metric.between_boxes::<PERIODIC>([self.position; 2], next.corners());
                    if warp::ballot(distance < self.reach) == 0 {
                        continue;
                    }
                    if depth > 0 {
                        if lane == depth {
                            suspended = siblings;
                        }
                        (depth, siblings) = (depth - 1, Siblings::new(next.contents()));
                        break;
                    }
                    self.test_points(problem.points, next.contents(), (bounds, widest));
                    if !widest.is_finite() {
                        self.insert(Recent::MAX);
                    }
                    widest = warp::combine(self.reach, T::max);
                }
            }
        }
    }

    /// Tests each query against those of a group's points that are within `widest` of `bounds`.
    ///
    /// # Safety
    /// As for [`search`].
    #[inline(always)]
    unsafe fn test_points(
        &mut self,
        points: Ptr<Tagged<T>>,
        places: Range<u32>,
        (bounds, widest): ([[T; 3]; 2], T),
    ) {
        const UNROLL: u32 = 4;
        let (lane, ring) = (warp::lane_id(), Self::ring());
        // SAFETY: each lane writes its own slot, with a barrier on either side of the others' reads.
        unsafe {
            let place = places.start + lane;
            let point = points.dense().read(place.min(places.end - 1) as usize);
            let gap = (self.metric).between_boxes::<PERIODIC>(bounds, [point.position; 2]);
            let matters = (place < places.end) & (gap < widest);
            let lanes = warp::ballot(matters);
            let (count, before) = (
                lanes.count_ones(),
                (lanes & warp::lanes_before()).count_ones(),
            );
            let padded = count.next_multiple_of(UNROLL);
            self.insert(!(Recent::MAX << padded));
            warp::sync_warp();
            let rank = if matters {
                before
            } else {
                count + lane - before
            };
            if rank < padded {
                ring.write((self.tested.wrapping_add(rank) % RECENT) as usize, point);
            }
            warp::sync_warp();

            let (mut nearer, mut first) = (0u32, 0);
            while first < count {
                keep_loop_rolled();
                let some = ring.window(
                    (self.tested.wrapping_add(first) % RECENT) as usize,
                    UNROLL as usize,
                );
                let mut bits = 0;
                for step in 0..UNROLL {
                    bits |= u32::from(self.key(&some.read(step as usize)) < self.reach) << step;
                }
                nearer |= bits << first;
                first += UNROLL;
            }
            nearer &= !u32::MAX.unbounded_shl(count);
            self.pending = (self.pending | Recent::from(nearer)).rotate_right(padded);
            self.tested = self.tested.wrapping_add(padded);
        }
    }

    /// Inserts pending points into the heaps until no lane has one in the mask `due`. Each leaf is
    /// near only a few of the queries, so deferring insertions keeps more lanes busy.
    ///
    /// # Safety
    /// As for [`search`].
    #[inline(always)]
    unsafe fn insert(&mut self, due: Recent) {
        // SAFETY: the ring holds the recent points, and the heap is this lane's.
        unsafe {
            while warp::ballot(self.pending & due != 0) != 0 {
                if self.pending != 0 {
                    let slot = self.tested.wrapping_add(self.pending.trailing_zeros()) % RECENT;
                    let point = Self::ring().read(slot as usize);
                    self.pending &= self.pending - 1;
                    let key = self.key(&point);
                    if key < self.reach {
                        self.reach = self.heap.replace_furthest(key, point.index());
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn ring() -> Ptr<Tagged<T>, Shared> {
        shared::array(0, RECENT as usize)
    }

    #[inline(always)]
    fn key(&self, point: &Tagged<T>) -> T {
        (self.metric).between_points::<PERIODIC>(self.position, point.position)
    }
}
