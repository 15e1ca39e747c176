//! The descent of the tree on the GPU, by one warp for each group of targets.
//!
//! The lanes test 32 nodes at a time. Far nodes are queued until each lane can add one to its part
//! of the group's series. Near leaves are queued until they fill a tile of 32 bodies, which each
//! lane then sums for its own target.

use core::mem::MaybeUninit;

use super::ranges::Ranges;
use super::{Group, Problem, Series};
use crate::arch::kernel::arguments;
use crate::arch::{Shared, keep_loop_rolled, opaque, shared, warp};
use crate::geometry::Body;
use crate::gravity::{Packed, Pair, Pull};
use crate::spatial::tree::MAX_LEVELS;
use crate::{Kernel, Ptr, Real};

/// Deeper nodes are on top of the stack, so a level is empty before anything is pushed to it.
const OPEN: usize = 32 * MAX_LEVELS;
const NEAR: usize = 32 + Ranges::WINDOW as usize;
const FAR: usize = 64;

const NEAR_AT: usize = Ranges::bytes(OPEN);
const FAR_AT: usize = NEAR_AT + Ranges::bytes(NEAR);
const TILE_AT: usize = FAR_AT + FAR * size_of::<u32>();

arguments! {
    pub struct Walk<T: Real, const POTENTIAL: bool> {
        pub problem: Problem<T>,
        /// Counts the groups that warps have taken, from zero.
        pub taken: Ptr<u32>,
    }
}

impl<T: Real, const POTENTIAL: bool> Kernel for Walk<T, POTENTIAL> {
    const BLOCK: u32 = warp::SIZE;
    const RESIDENT_BLOCKS: u32 = if size_of::<T>() == 4 { 16 } else { 8 };
    const SHARED_BYTES: u32 = (TILE_AT + 32 * size_of::<Packed<T>>()) as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        // SAFETY: all lanes get the same group, and no other warp does.
        unsafe {
            while let Some(group) = warp::take_task(self.taken, self.problem.groups.len()) {
                self.descend(group);
            }
        }
    }
}

impl<T: Real, const POTENTIAL: bool> Walk<T, POTENTIAL> {
    /// # Safety
    /// As for [`Kernel::run`], and the whole warp calls it with the same group.
    #[inline(always)]
    unsafe fn descend(&self, index: u32) {
        let (problem, cells, lane) = (&self.problem, &self.problem.cells, warp::lane_id());
        let (mut open, mut near) = (Ranges::new(0, OPEN), Ranges::new(NEAR_AT, NEAR));
        let (far, mut far_len) = (shared::array::<u32>(FAR_AT, FAR), 0);
        // SAFETY: ballots steer every branch that holds an exchange. The tree is only read, and
        // barriers part the writes of the far queue from its reads.
        unsafe {
            let (places, own) = problem.members(index);
            let group: Group<T> = problem.groups.read(index as usize);
            let (count, units) = (places.end - places.start, problem.units.read(0));
            let place = places.start + lane.min(count - 1);
            let body = problem.targets.dense().read(place as usize).0;
            let mut target = Target::<T, POTENTIAL> {
                position: body.position,
                pull: Pull::filled(T::ZERO),
                softening_squared: T::from_f64(units.softening_squared),
                tile: shared::array(TILE_AT, 32),
            };
            let (softened, softening_squared) = (units.softened(), target.softening_squared);
            if !own.is_empty() {
                target.meet::<true>(body, lane < count, lane);
            }

            let mut series = Series::filled(T::ZERO);
            let sphere = (group.center, group.radius);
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
                let (node, served) = open.take();
                let (outline, (bodies, children)) = (cells.outline(node), cells.nodes.get(node));
                // Keeps the compiler from moving those loads down.
                warp::sync_warp();
                if opaque(is_full.into()) != 0 {
                    series.add(
                        source.assume_init_ref(),
                        sphere,
                        softening_squared,
                        T::from_f64,
                    );
                }
                let interaction = group.interaction(&own, outline, &bodies, softening_squared);
                let (mut opens, is_compact) =
                    (served & interaction.open, served & interaction.compact);
                if warp::ballot(is_compact) != 0 {
                    let targets = (0..count).map(|other| warp::shuffle(target.position, other));
                    let is_far = group.is_far_from_each(targets, outline, softening_squared);
                    opens |= is_compact & !is_far;
                    let mut lanes = warp::ballot(is_compact & is_far);
                    while lanes != 0 {
                        let node = warp::shuffle(node, lanes.trailing_zeros());
                        let pull = problem.pull_of(node, target.position, softening_squared);
                        target.pull = target.pull.plus(pull);
                        lanes &= lanes - 1;
                    }
                }
                open.push(opens, &children);
                near.push(served & interaction.near, &bodies);
                let lanes = warp::ballot(served & interaction.far);
                if served & interaction.far {
                    let slot = far_len + (lanes & warp::lanes_before()).count_ones();
                    far.write(slot as usize, node);
                }
                far_len += lanes.count_ones();

                let is_last = open.len == 0;
                while near.len >= if is_last { 1 } else { Ranges::WINDOW } {
                    let (place, served) = near.take();
                    let source = cells.bodies.dense().read(place as usize).0;
                    match softened {
                        true => target.meet::<false>(source, served, u32::MAX),
                        false => target.meet::<true>(source, served, u32::MAX),
                    }
                }
            }

            warp::sync_warp();
            for first in (0..far_len).step_by(warp::SIZE as usize) {
                keep_loop_rolled();
                let mut source = cells.source(far.read((first + lane).min(far_len - 1) as usize));
                if first + lane >= far_len {
                    source.mass = T::ZERO;
                }
                series.add(&source, sphere, softening_squared, T::from_f64);
            }

            let series = series.map(
                #[inline(always)]
                |share| warp::combine(share, |a, b| a + b),
            );
            if lane < count {
                let pull = group.pull_of(&series, target.position);
                problem.store(place, pull.plus(target.pull));
            }
        }
    }
}

/// One lane's target.
struct Target<T, const POTENTIAL: bool> {
    position: [T; 3],
    pull: Pull<T>,
    softening_squared: T,
    tile: Ptr<Packed<T>, Shared>,
}

impl<T: Real, const POTENTIAL: bool> Target<T, POTENTIAL> {
    /// Adds the pull of every lane's `source` that is `present`; those lanes come first.
    ///
    /// `GUARDED` leaves out pairs at distance zero, and the source of lane `itself`.
    ///
    /// # Safety
    /// The whole warp calls it.
    #[inline(always)]
    unsafe fn meet<const GUARDED: bool>(&mut self, source: Body<T>, present: bool, itself: u32) {
        const AT_ONCE: u32 = 8;
        let mass = if present { source.mass } else { T::ZERO };
        // SAFETY: each lane writes its own body, with a barrier on either side of the others' reads.
        unsafe {
            warp::sync_warp();
            let staged = Packed(Body { mass, ..source });
            self.tile.write(warp::lane_id() as usize, staged);
            warp::sync_warp();
            let (count, mut first) = (warp::ballot(present).count_ones(), 0);
            while first < count {
                keep_loop_rolled();
                let some = self.tile.window(first as usize, AT_ONCE as usize);
                for step in 0..AT_ONCE {
                    let Packed(source) = some.read(step as usize);
                    let inverse_sqrt = |r2: T| match GUARDED {
                        false => r2.inverse_sqrt(),
                        true if POTENTIAL && first + step == itself => T::ZERO,
                        true => r2.inverse_sqrt_or_zero(),
                    };
                    let pair = Pair::new(
                        self.position,
                        source.position,
                        self.softening_squared,
                        inverse_sqrt,
                    );
                    self.pull.add::<POTENTIAL>(&pair, source.mass);
                }
                first += AT_ONCE;
            }
        }
    }
}
