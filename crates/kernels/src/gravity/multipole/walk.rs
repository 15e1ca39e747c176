//! The descent of the tree on the GPU, by one warp for each group of targets.
//!
//! The lanes test 32 nodes at a time. Far nodes are queued until each lane can add one to its part
//! of the group's series. Near leaves are queued until they fill a tile of 32 bodies, which each
//! lane then sums for its own target.

use core::mem::MaybeUninit;

use super::near::Target;
use super::ranges::Ranges;
use super::{Group, Problem, Series, Size, Source, UNSHIFTED};
use crate::arch::kernel::arguments;
use crate::arch::{keep_loop_rolled, opaque, shared, warp};
use crate::geometry::{Body, plus};
use crate::gravity::{Law, Packed, Pull};
use crate::spatial::tree::MAX_LEVELS;
use crate::{Kernel, Ptr, Real};

/// Deeper nodes are on top of the stack, so a level is empty before anything is pushed to it.
const OPEN: usize = 32 * MAX_LEVELS;
const NEAR: usize = 32 + Ranges::WINDOW as usize;
const FAR: usize = 64;

const NEAR_AT: usize = Ranges::bytes(OPEN);
const FAR_AT: usize = NEAR_AT + Ranges::bytes(NEAR);
const TASK_AT: usize = FAR_AT + FAR * size_of::<u32>();
const TILE_AT: usize = TASK_AT + size_of::<Task<f64, true>>();

/// What all lanes have in common during one descent. It is read from shared memory at each use, as the
/// registers are full.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Task<T, const SPLINE: bool> {
    /// The places of the targets, and of the sources that are the same bodies in this image.
    places: [u32; 2],
    own: [u32; 2],
    /// The group's index, its images that are still to come, and padding.
    rest: [u32; 4],
    /// Shifted to the image.
    group: Group<T>,
    law: Law<T, SPLINE>,
    shift: [T; 3],
    padding: [T; 2],
}

// SAFETY: eight words and 16 numbers, which fill a multiple of 16 bytes.
unsafe impl<T: Real, const SPLINE: bool> bytemuck::Zeroable for Task<T, SPLINE> {}
// SAFETY: as above.
unsafe impl<T: Real, const SPLINE: bool> bytemuck::Pod for Task<T, SPLINE> {}

arguments! {
    pub struct Walk<T: Real, const POTENTIAL: bool, const SPLINE: bool> {
        pub problem: Problem<T>,
        /// Counts the groups that warps have taken, from zero.
        pub taken: Ptr<u32>,
    }
}

impl<T: Real, const POTENTIAL: bool, const SPLINE: bool> Kernel for Walk<T, POTENTIAL, SPLINE> {
    const BLOCK: u32 = warp::SIZE;
    const RESIDENT_BLOCKS: u32 = if size_of::<T>() == 4 { 16 } else { 8 };
    const SHARED_BYTES: u32 = (TILE_AT + 32 * size_of::<Packed<T>>()) as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        // SAFETY: all lanes get the same group, and no other warp does.
        unsafe {
            while let Some(task) = warp::take_task(self.taken, self.problem.tasks()) {
                self.sum(self.problem.group_of(task));
            }
        }
    }
}

/// # Safety
/// For each: as for [`Kernel::run`], and the whole warp calls it with the same group.
impl<T: Real, const POTENTIAL: bool, const SPLINE: bool> Walk<T, POTENTIAL, SPLINE> {
    #[inline(always)]
    unsafe fn sum(&self, mut index: u32) {
        let (problem, lane) = (&self.problem, warp::lane_id());
        let (mut pull, mut series) = (Pull::filled(T::ZERO), Series::filled(T::ZERO));
        // SAFETY: the trees are only read, all lanes take the same branches up to the store, and barriers
        // part the writes of the task from its reads.
        unsafe {
            let group = |index: u32| -> Group<T> { problem.groups.read(index as usize) };
            let mut images = if SPLINE {
                problem.images(&group(index), &problem.units.read(0))
            } else {
                1 << UNSHIFTED
            };
            while images != 0 {
                keep_loop_rolled();
                let (image, units) = (images.trailing_zeros(), problem.units.read(0));
                let ((places, own), shift) = (problem.members(index), problem.shift(image, &units));
                let task = Task::<T, SPLINE> {
                    places: [places.start, places.end],
                    own: if image == UNSHIFTED {
                        [own.start, own.end]
                    } else {
                        [0; 2]
                    },
                    rest: [index, images & (images - 1), 0, 0],
                    group: group(index).shifted(shift),
                    law: Law::new(&units, &problem.split),
                    shift,
                    padding: [T::ZERO; 2],
                };
                warp::sync_warp();
                if lane == 0 {
                    shared::array(TASK_AT, 1).write(0, task);
                }
                warp::sync_warp();
                if task.own[0] < task.own[1] {
                    let mut target = self.target(&task, pull);
                    target.meet_own(self.body(&task), places.end - places.start);
                    pull = target.pull;
                }
                self.descend(&mut pull, &mut series);
                [index, images, ..] = Self::task().rest;
                if !SPLINE {
                    break;
                }
            }

            for bit in 0..warp::SIZE.ilog2() {
                keep_loop_rolled();
                series = series.map(
                    #[inline(always)]
                    |share| share + warp::shuffle(share, lane ^ (1 << bit)),
                );
            }
            let task = Self::task();
            if task.places[0] + lane < task.places[1] {
                let far = group(index).pull_of(&series, self.body(&task).position);
                problem.store(task.places[0] + lane, far.plus(pull));
            }
        }
    }

    #[inline(always)]
    unsafe fn task() -> Task<T, SPLINE> {
        // SAFETY: `sum` has written it.
        unsafe { shared::array(TASK_AT, 1).read(0) }
    }

    /// This lane's target, or the last if there are fewer.
    #[inline(always)]
    unsafe fn body(&self, task: &Task<T, SPLINE>) -> Body<T> {
        let place = (task.places[0] + warp::lane_id()).min(task.places[1] - 1);
        // SAFETY: the targets are only read.
        unsafe { self.problem.targets.dense().read(place as usize).0 }
    }

    #[inline(always)]
    unsafe fn target(&self, task: &Task<T, SPLINE>, pull: Pull<T>) -> Target<T, POTENTIAL, SPLINE> {
        // SAFETY: the caller's promise.
        let position = unsafe { self.body(task) }.position;
        Target {
            position: if SPLINE {
                plus(position, T::ONE, task.shift)
            } else {
                position
            },
            pull,
            law: task.law,
            tile: shared::array(TILE_AT, 32),
        }
    }

    /// Adds all sources but the task's own.
    #[inline(always)]
    unsafe fn descend(&self, pull: &mut Pull<T>, series: &mut Series<T>) {
        let (problem, cells, lane) = (&self.problem, &self.problem.cells, warp::lane_id());
        let (mut open, mut near) = (Ranges::new(0, OPEN), Ranges::new(NEAR_AT, NEAR));
        let (far, mut far_len) = (shared::array::<u32>(FAR_AT, FAR), 0);
        // Whether the registers suffice to hold far nodes and the next ones at once.
        let overlaps = !SPLINE && size_of::<T>() == 4;
        // SAFETY: ballots steer every branch that holds an exchange. The tree is only read, and
        // barriers part the writes of the far queue from its reads.
        unsafe {
            open.push(lane == 0, &problem.top());
            while open.len > 0 {
                // Taking the next nodes hides the loads of the far ones, whose series hide theirs.
                let is_full = far_len >= warp::SIZE;
                let mut source = MaybeUninit::uninit();
                if is_full {
                    far_len -= warp::SIZE;
                    warp::sync_warp();
                    source.write(cells.source(far.read((far_len + lane) as usize)));
                }
                if !overlaps && is_full {
                    Self::add_far(series, source.assume_init_ref());
                }
                self.count_round();
                let (node, served) = open.take();
                let (outline, starts) = (cells.outline(node), cells.nodes.starts.dense());
                // The next start is then in the cache too, and needs no registers meanwhile.
                let start = starts.read(node as usize);
                // Keeps the compiler from moving those loads down.
                warp::sync_warp();
                if overlaps && opaque(is_full.into()) != 0 {
                    Self::add_far(series, source.assume_init_ref());
                }
                let end = starts.read(node as usize + 1);
                let (bodies, children) = (start.place..end.place, start.child..end.child);
                let Task {
                    group, law, own, ..
                } = Self::task();
                let interaction = group.interaction(&(own[0]..own[1]), outline, &bodies, &law);
                near.push(served & interaction.near, &bodies);
                let lanes = warp::ballot(served & interaction.far);
                if served & interaction.far {
                    let slot = far_len + (lanes & warp::lanes_before()).count_ones();
                    far.write(slot as usize, node);
                }
                far_len += lanes.count_ones();
                let (mut opens, is_compact) =
                    (served & interaction.open, served & interaction.compact);
                if warp::ballot(is_compact) != 0 {
                    opens |= is_compact & !self.add_compact(pull, (node, outline), is_compact);
                }
                open.push(opens, &children);

                let least = if open.len == 0 { 1 } else { Ranges::WINDOW };
                while near.len >= least {
                    self.count_round();
                    let task = Self::task();
                    let mut target = self.target(&task, *pull);
                    let (place, served) = near.take();
                    let source = cells.bodies.dense().read(place as usize).0;
                    target.meet_near(source, served, (task.group.center, task.group.radius));
                    *pull = target.pull;
                }
            }

            warp::sync_warp();
            for first in (0..far_len).step_by(warp::SIZE as usize) {
                keep_loop_rolled();
                let mut source = cells.source(far.read((first + lane).min(far_len - 1) as usize));
                if first + lane >= far_len {
                    source.mass = T::ZERO;
                }
                Self::add_far(series, &source);
            }
        }
    }

    /// A round of the warp costs the same however many lanes have a node or a body.
    #[inline(always)]
    unsafe fn count_round(&self) {
        if !self.problem.work.is_empty() && warp::lane_id() == 0 {
            // SAFETY: the caller's promise.
            unsafe { self.problem.count_work(Self::task().rest[0], warp::SIZE) }
        }
    }

    #[inline(always)]
    unsafe fn add_far(series: &mut Series<T>, source: &Source<T>) {
        // SAFETY: the caller's promise.
        let Task { group, law, .. } = unsafe { Self::task() };
        series.add(source, (group.center, group.radius), &law, T::from_f64);
    }

    /// Adds the moments of each lane's compact node that is far from every target, and tells whether this
    /// lane's is.
    #[inline(always)]
    unsafe fn add_compact(
        &self,
        pull: &mut Pull<T>,
        (node, outline): (u32, (Body<T>, Size<T>)),
        is_compact: bool,
    ) -> bool {
        // SAFETY: the caller's promise, and a ballot steers the loop.
        unsafe {
            let task = Self::task();
            let position = self.target(&task, *pull).position;
            let targets =
                (0..task.places[1] - task.places[0]).map(|other| warp::shuffle(position, other));
            let is_far = task.group.is_far_from_each(targets, outline, &task.law);
            let mut lanes = warp::ballot(is_compact & is_far);
            while lanes != 0 {
                let node = warp::shuffle(node, lanes.trailing_zeros());
                *pull = pull.plus(self.problem.pull_of(node, position, &Self::task().law));
                lanes &= lanes - 1;
            }
            is_far
        }
    }
}
