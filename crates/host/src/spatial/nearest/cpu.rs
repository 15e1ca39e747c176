//! The search on the CPU: each group of queries descends the tree together, nearest box first.

use std::ops::Range;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::arch::Global;
use corpuscle_kernels::spatial::nearest::{Heap, Problem, Tagged, middle};
use corpuscle_kernels::spatial::tree::GROUP;
use rayon::prelude::*;

use crate::device::natively;
use crate::{Device, Real, Result};

const LANES: usize = GROUP as usize;

/// # Safety
/// The problem's pointers are live on the host, and its results exclusive.
pub(super) unsafe fn search<T: Real>(problem: &Problem<T>) -> Result<()> {
    let slots = LANES * problem.neighbors as usize;
    let workspace = || Workspace {
        keys: vec![T::ZERO; slots],
        indices: vec![0; slots],
        pending: Vec::new(),
    };
    let groups = (0..problem.group_count() as u32).into_par_iter();
    Device::catching::<Problem<T>, _>(|| {
        groups.for_each_init(workspace, |workspace, group| {
            natively(
                #[inline(always)]
                // SAFETY: guaranteed by the caller, and each group is visited once.
                || unsafe {
                    match problem.is_periodic() {
                        true => workspace.search::<true>(problem, group),
                        false => workspace.search::<false>(problem, group),
                    }
                },
            );
        });
    })
}

/// A cell that has yet to be visited.
#[derive(Clone, Copy)]
struct Pending<T> {
    cell: u32,
    depth: u64,
    /// The squared distances from the queries' box and from its center.
    gap: T,
    nearness: T,
}

/// One thread's working memory.
struct Workspace<T> {
    /// `[query][slot]`.
    keys: Vec<T>,
    indices: Vec<u32>,
    /// A stack, with the nearest cell of the deepest level on top.
    pending: Vec<Pending<T>>,
}

/// A group's positions as one array per axis, so that loops vectorize. The last position is
/// repeated to fill the arrays.
struct Columns<T>([[T; LANES]; 3]);

impl<T: Real> Columns<T> {
    #[inline(always)]
    fn new(points: &[Tagged<T>]) -> Self {
        let mut columns = [[T::ZERO; LANES]; 3];
        for lane in 0..LANES {
            let [x, y, z] = points[lane.min(points.len() - 1)].position;
            (columns[0][lane], columns[1][lane], columns[2][lane]) = (x, y, z);
        }
        Self(columns)
    }

    #[inline(always)]
    fn get(&self, lane: usize) -> [T; 3] {
        [self.0[0][lane], self.0[1][lane], self.0[2][lane]]
    }
}

/// The queries of one group.
struct Queries<T> {
    positions: Columns<T>,
    bounds: [[T; 3]; 2],
    /// The largest key in each heap, or zero for an inactive lane.
    reach: [T; LANES],
}

fn first_lanes(count: usize) -> u32 {
    u32::MAX >> (LANES - count)
}

#[inline(always)]
fn lanes_where(holds: impl Fn(usize) -> bool) -> u32 {
    let mut lanes = 0;
    for lane in 0..LANES {
        lanes |= u32::from(holds(lane)) << lane;
    }
    lanes
}

#[inline(always)]
fn each_lane(mut lanes: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = lanes.trailing_zeros() as usize;
        lanes &= lanes.wrapping_sub(1);
        (lane < LANES).then_some(lane)
    })
}

fn part<V>(values: &[V], range: Range<u32>) -> &[V] {
    &values[range.start as usize..range.end as usize]
}

impl<T: Real> Workspace<T> {
    /// The heap of query `lane`, which points into the workspace.
    #[inline(always)]
    fn heap(&mut self, problem: &Problem<T>, lane: usize) -> Heap<T, Global, 1> {
        let len = problem.neighbors as usize;
        let indexed = if problem.keeps_indices() { len } else { 0 };
        let (keys, indices) = (self.keys.as_mut_ptr(), self.indices.as_mut_ptr());
        Heap {
            keys: Ptr::new(keys.wrapping_add(lane * len) as u64, len, size_of::<T>()),
            indices: Ptr::new(
                indices.wrapping_add(lane * len) as u64,
                indexed,
                size_of::<u32>(),
            ),
            len: len as u32,
        }
    }

    /// # Safety
    /// As for [`search`], and no other thread has this group.
    #[inline(always)]
    unsafe fn search<const PERIODIC: bool>(&mut self, problem: &Problem<T>, group: u32) {
        // SAFETY: guaranteed by the caller. The trees are only read, and the heaps are this thread's.
        unsafe {
            let members = part(problem.queries.as_slice(), problem.members(group));
            let positions = Columns::new(members);
            let mut queries = Queries {
                bounds: [T::min, T::max].map(|pick: fn(T, T) -> T| {
                    (positions.0).map(|column| column.into_iter().fold(column[0], pick))
                }),
                positions,
                reach: [T::ZERO; LANES],
            };
            let mut limit = problem.estimated_radius_squared(queries.bounds, members.len() as u32);
            let mut searching = first_lanes(members.len());
            while searching != 0 {
                queries.reach = [T::ZERO; LANES];
                for lane in each_lane(searching) {
                    queries.reach[lane] = self.heap(problem, lane).reset(limit);
                }
                self.descend::<PERIODIC>(problem, &mut queries, limit);
                searching &= lanes_where(|lane| limit.is_finite() && queries.reach[lane] == limit);
                limit = T::from_f64(f64::INFINITY);
            }

            for (lane, query) in members.iter().enumerate() {
                let heap = self.heap(problem, lane);
                problem.store_sums(query.index(), &heap);
                if problem.lists() {
                    heap.sort();
                    for rank in 0..heap.len {
                        problem.store_neighbor(query.index(), rank, &heap);
                    }
                }
            }
        }
    }

    /// # Safety
    /// As for [`search`].
    #[inline(always)]
    unsafe fn descend<const PERIODIC: bool>(
        &mut self,
        problem: &Problem<T>,
        queries: &mut Queries<T>,
        mut widest: T,
    ) {
        // SAFETY: guaranteed by the caller, and the tree is only read.
        let (points, cells) = unsafe { (problem.points.as_slice(), problem.cells.as_slice()) };
        let (metric, center) = (problem.metric(), middle(queries.bounds));
        let mut opened = Some((problem.top[0] as u32..problem.top[1] as u32, problem.depth));
        loop {
            if let Some((siblings, depth)) = opened.take() {
                let older = self.pending.len();
                for cell in siblings {
                    let corners = cells[cell as usize].corners();
                    let gap = metric.between_boxes::<PERIODIC>(queries.bounds, corners);
                    if gap < widest {
                        let nearness = metric.between_boxes::<PERIODIC>([center; 2], corners);
                        self.pending.push(Pending {
                            cell,
                            depth,
                            gap,
                            nearness,
                        });
                    }
                }
                self.pending[older..]
                    .sort_unstable_by_key(|cell| !cell.nearness.to_f64().to_bits());
            }
            let Some(next) = self.pending.pop() else {
                return;
            };
            if next.gap >= widest {
                continue;
            }
            let (cell, positions) = (cells[next.cell as usize], &queries.positions);
            let in_reach = lanes_where(
                #[inline(always)]
                |lane| {
                    metric.between_boxes::<PERIODIC>([positions.get(lane); 2], cell.corners())
                        < queries.reach[lane]
                },
            );
            if in_reach == 0 {
                continue;
            }
            if next.depth > 0 {
                opened = Some((cell.contents(), next.depth - 1));
                continue;
            }
            let candidates = part(points, cell.contents());
            let offered = Columns::new(candidates);
            for lane in each_lane(in_reach) {
                let (heap, reach) = (self.heap(problem, lane), &mut queries.reach[lane]);
                let mut keys = [T::ZERO; LANES];
                for (other, key) in keys.iter_mut().enumerate() {
                    *key =
                        metric.between_points::<PERIODIC>(positions.get(lane), offered.get(other));
                }
                let nearer = lanes_where(|other| keys[other] < *reach);
                for other in each_lane(nearer & first_lanes(candidates.len())) {
                    if keys[other] < *reach {
                        // SAFETY: the heap is this thread's.
                        *reach = unsafe {
                            heap.replace_furthest(keys[other], candidates[other].index())
                        };
                    }
                }
            }
            widest = queries.reach.into_iter().fold(T::ZERO, T::max);
        }
    }
}
