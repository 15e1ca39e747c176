//! The search on the CPU: each group of queries descends the tree together, nearest box first.

use std::ops::Range;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::arch::Global;
use corpuscle_kernels::nearest::{Heap, Problem, Tagged};
use corpuscle_kernels::tree::GROUP;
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
                // SAFETY: the caller's promise, and each group comes up once.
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

/// A cell that may still matter.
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
    /// The nearest of the deepest is last.
    pending: Vec<Pending<T>>,
}

/// A group's positions by axis, so that loops over them become SIMD. The last fills the rest.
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
    /// # Safety
    /// As for [`search`], and no other thread has this group.
    #[inline(always)]
    unsafe fn search<const PERIODIC: bool>(&mut self, problem: &Problem<T>, group: u32) {
        let (metric, len) = (problem.metric(), problem.neighbors as usize);
        let keys = Ptr::new(self.keys.as_mut_ptr() as u64, LANES * len, size_of::<T>());
        let indices = Ptr::new(
            self.indices.as_mut_ptr() as u64,
            LANES * len,
            size_of::<u32>(),
        );
        let heap_of = |lane: usize| Heap::<T, Global, 1> {
            keys: keys.window(lane * len, len),
            indices: indices.window(lane * len, if problem.keeps_indices() { len } else { 0 }),
            len: len as u32,
        };
        // SAFETY: the caller's promise. The trees are only read, and the heaps are this thread's.
        unsafe {
            let (points, cells) = (problem.points.as_slice(), problem.cells.as_slice());
            let queries = part(problem.queries.as_slice(), problem.members(group));
            let (columns, mut reach) = (Columns::new(queries), [T::ZERO; LANES]);
            for (lane, reach) in reach[..queries.len()].iter_mut().enumerate() {
                *reach = heap_of(lane).reset();
            }
            let bounds = [T::smaller, T::larger].map(|pick: fn(T, T) -> T| {
                (columns.0).map(|column| column.into_iter().fold(column[0], pick))
            });
            let center =
                [0, 1, 2].map(|axis| (bounds[0][axis] + bounds[1][axis]) * T::from_f64(0.5));

            let mut widest = reach[0];
            let mut opened = Some((problem.top[0] as u32..problem.top[1] as u32, problem.depth));
            loop {
                if let Some((siblings, depth)) = opened.take() {
                    let older = self.pending.len();
                    for cell in siblings {
                        let corners = cells[cell as usize].corners();
                        let gap = metric.between_boxes::<PERIODIC>(bounds, corners);
                        if gap < widest {
                            self.pending.push(Pending {
                                cell,
                                depth,
                                gap,
                                nearness: metric.between_boxes::<PERIODIC>([center; 2], corners),
                            });
                        }
                    }
                    self.pending[older..]
                        .sort_unstable_by_key(|cell| !cell.nearness.to_f64().to_bits());
                }
                let Some(Pending {
                    cell, depth, gap, ..
                }) = self.pending.pop()
                else {
                    break;
                };
                if gap >= widest {
                    continue;
                }
                let (corners, contents) = (
                    cells[cell as usize].corners(),
                    cells[cell as usize].contents(),
                );
                let in_reach = lanes_where(
                    #[inline(always)]
                    |lane| {
                        metric.between_boxes::<PERIODIC>([columns.get(lane); 2], corners)
                            < reach[lane]
                    },
                );
                if in_reach == 0 {
                    continue;
                }
                if depth > 0 {
                    opened = Some((contents, depth - 1));
                    continue;
                }
                let candidates = part(points, contents);
                let offered = Columns::new(candidates);
                for lane in each_lane(in_reach) {
                    let (heap, reach, mut keys) =
                        (heap_of(lane), &mut reach[lane], [T::ZERO; LANES]);
                    for (other, key) in keys.iter_mut().enumerate() {
                        *key = metric
                            .between_points::<PERIODIC>(columns.get(lane), offered.get(other));
                    }
                    let present = u32::MAX >> (LANES - candidates.len());
                    for other in each_lane(lanes_where(|other| keys[other] < *reach) & present) {
                        if keys[other] < *reach {
                            *reach = heap.replace_furthest(keys[other], candidates[other].index());
                        }
                    }
                }
                widest = reach.into_iter().fold(T::ZERO, T::larger);
            }

            for (lane, query) in queries.iter().enumerate() {
                let heap = heap_of(lane);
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
}
