//! The pairs of a warp's targets with a tile of near bodies.

use crate::arch::{Shared, keep_loop_rolled, warp};
use crate::geometry::{Body, difference, dot};
use crate::gravity::{Law, Packed, Pair, Pull};
use crate::{Ptr, Real};

/// One lane's target.
pub(super) struct Target<T, const POTENTIAL: bool, const SPLINE: bool> {
    pub position: [T; 3],
    pub pull: Pull<T>,
    pub law: Law<T, SPLINE>,
    pub tile: Ptr<Packed<T>, Shared>,
}

/// # Safety
/// For each: the whole warp calls it.
impl<T: Real, const POTENTIAL: bool, const SPLINE: bool> Target<T, POTENTIAL, SPLINE> {
    /// Adds the pull of the group's other bodies. The first `count` lanes have one each.
    #[inline(always)]
    pub unsafe fn meet_own(&mut self, body: Body<T>, count: u32) {
        let lane = warp::lane_id();
        // SAFETY: the caller's promise.
        unsafe {
            self.stage(body, lane < count, lane);
            if SPLINE {
                self.pull.depth = body.mass.mul_add(self.law.own_depth(), self.pull.depth);
                self.add_splines(0, count, lane);
            } else {
                self.add_plummer::<true>(count, lane);
            }
        }
    }

    /// Adds the pull of every lane's `source` that is `present`; those lanes come first.
    #[inline(always)]
    pub unsafe fn meet_near(
        &mut self,
        source: Body<T>,
        mut present: bool,
        (center, radius): ([T; 3], T),
    ) {
        if SPLINE {
            let (offset, range) = (
                difference(source.position, center),
                radius + self.law.cutoff,
            );
            present &= dot(offset, offset) < range * range;
        }
        // SAFETY: the caller's promise, and each lane has a slot of its own.
        unsafe {
            let lanes = warp::ballot(present);
            let (count, before) = (
                lanes.count_ones(),
                (lanes & warp::lanes_before()).count_ones(),
            );
            let slot = match (SPLINE, present) {
                (false, _) => warp::lane_id(),
                (true, true) => before,
                (true, false) => count + warp::lane_id() - before,
            };
            self.stage(source, present, slot);
            match (SPLINE, self.law.is_softened()) {
                (true, _) => self.add_short_range(count),
                (false, true) => self.add_plummer::<false>(count, u32::MAX),
                (false, false) => self.add_plummer::<true>(count, u32::MAX),
            }
        }
    }

    /// Writes this lane's `slot` of the tile, with a barrier on either side of the others' reads.
    #[inline(always)]
    unsafe fn stage(&mut self, source: Body<T>, present: bool, slot: u32) {
        let mass = if present { source.mass } else { T::ZERO };
        // SAFETY: the caller's promise.
        unsafe {
            warp::sync_warp();
            self.tile
                .write(slot as usize, Packed(Body { mass, ..source }));
            warp::sync_warp();
        }
    }

    /// `GUARDED` leaves out pairs at distance zero, and the source in the slot `itself`.
    #[inline(always)]
    unsafe fn add_plummer<const GUARDED: bool>(&mut self, count: u32, itself: u32) {
        const AT_ONCE: u32 = 8;
        let mut first = 0;
        while first < count {
            keep_loop_rolled();
            let some = self.tile.window(first as usize, AT_ONCE as usize);
            for step in 0..AT_ONCE {
                // SAFETY: the tile is staged.
                let Packed(source) = unsafe { some.read(step as usize) };
                let inverse_sqrt = |r2: T| match GUARDED {
                    false => r2.inverse_sqrt(),
                    true if POTENTIAL && first + step == itself => T::ZERO,
                    true => r2.inverse_sqrt_or_zero(),
                };
                let pair = Pair::new(
                    self.position,
                    source.position,
                    self.law.softening_squared,
                    inverse_sqrt,
                );
                self.pull.add::<POTENTIAL>(&pair, source.mass);
            }
            first += AT_ONCE;
        }
    }

    /// Few pairs are within the support, so each batch is first summed as if none were.
    #[inline(always)]
    unsafe fn add_short_range(&mut self, count: u32) {
        const AT_ONCE: u32 = 4;
        let least = self.law.least_distant_squared();
        let mut first = 0;
        while first < count {
            keep_loop_rolled();
            let some = self.tile.window(first as usize, AT_ONCE as usize);
            let (mut pull, mut nearest) = (self.pull, least);
            for step in 0..AT_ONCE {
                // SAFETY: the tile is staged.
                let Packed(source) = unsafe { some.read(step as usize) };
                let separation = difference(source.position, self.position);
                let r2 = dot(separation, separation);
                pull.add::<POTENTIAL>(
                    &self.law.distant_pair(separation, r2, T::from_f64),
                    source.mass,
                );
                nearest = nearest.min(r2);
            }
            if nearest < least {
                // SAFETY: as above.
                unsafe { self.add_splines(first, first + AT_ONCE, u32::MAX) };
            } else {
                self.pull = pull;
            }
            first += AT_ONCE;
        }
    }

    /// Adds the slots from `first` to `end`, but not `itself`. A lane may call this alone.
    #[inline(always)]
    unsafe fn add_splines(&mut self, first: u32, end: u32, itself: u32) {
        for slot in first..end {
            keep_loop_rolled();
            // SAFETY: the tile is staged.
            let Packed(source) = unsafe { self.tile.read(slot as usize) };
            let pair = self.law.pair(self.position, source.position, T::from_f64);
            self.pull
                .add::<POTENTIAL>(&pair, if slot == itself { T::ZERO } else { source.mass });
        }
    }
}
