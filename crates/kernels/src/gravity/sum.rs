//! The sum over pairs on the GPU.
//!
//! A warp keeps a group of targets in registers, and takes the sources in tiles of 32. In each of
//! 32 steps, every lane reads a different source of the tile from shared memory. In a mutual sum,
//! the force on that source is passed from lane to lane along with it, so each pair is evaluated
//! once for both bodies.

use core::ops::Range;

use bytemuck::Zeroable;

use super::{Packed, Pair, Pull, SUMS_PER_TILE, Schedule, Units};
use crate::arch::kernel::arguments;
use crate::arch::{Shared, atomic, keep_loop_rolled, shared, thread, warp};
use crate::geometry::Body;
use crate::{Kernel, Ptr, Real};

/// With twelve warps each thread has 168 registers: enough for twelve bodies, their sums and the
/// pairs being computed. Register bank conflicts change the inner loop's speed by several percent
/// when its statements are reordered, so measure any change.
const WARPS: u32 = 12;
const MAX_PER_LANE: usize = 12;
const SCHEDULERS: u32 = 4;

/// A running sum's rounding error grows with its length, so it moves to `f64` this often.
const TILES_PER_FLUSH: u64 = 64;

/// Each tile is stored twice in a row, so that `lane + step` never has to wrap.
const STAGED_PER_WARP: usize = 64;

/// As many targets as a lane's registers hold.
pub const fn bodies_per_lane<T>() -> usize {
    if size_of::<T>() == 4 { MAX_PER_LANE } else { 4 }
}

arguments! {
    /// `MUTUAL` must agree with the schedule.
    pub struct Sum<T: Real, const MUTUAL: bool, const POTENTIAL: bool> {
        pub sources: Ptr<Packed<T>>,
        /// The same pointer if the targets are the sources.
        pub targets: Ptr<Packed<T>>,
        pub schedule: Schedule,
        pub units: Ptr<Units>,
        pub sums: Ptr<f64>,
    }
}

impl<T: Real, const MUTUAL: bool, const POTENTIAL: bool> Kernel for Sum<T, MUTUAL, POTENTIAL> {
    const BLOCK: u32 = WARPS * warp::SIZE;
    const SHARED_BYTES: u32 = WARPS * (STAGED_PER_WARP * size_of::<Packed<T>>()) as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        // SAFETY: every thread starts here.
        let in_block = unsafe { warp::index_in_block() };
        // Warps 0, 4, 8 share a scheduler. Giving them adjacent runs of tasks keeps the
        // schedulers' totals within one task of each other.
        let rank = in_block % SCHEDULERS * (WARPS / SCHEDULERS) + in_block / SCHEDULERS;
        let warp = u64::from(thread::block_idx_x() * WARPS + rank);

        let schedule = &self.schedule;
        let mut tasks = schedule.tasks_of(warp);
        while !tasks.is_empty() {
            let group = schedule.group_of(tasks.start);
            let first = schedule.first_tile(group) + tasks.start - schedule.first_task(group);
            let count = (tasks.end - tasks.start)
                .min(schedule.source_tiles - first)
                .min(TILES_PER_FLUSH);
            let slot = schedule.slot(warp, group) as u32;
            // SAFETY: all that steers this loop is the same for every lane.
            unsafe { self.meet(group as u32, first as u32..(first + count) as u32, slot) };
            tasks.start += count;
        }
    }
}

impl<T: Real, const MUTUAL: bool, const POTENTIAL: bool> Sum<T, MUTUAL, POTENTIAL> {
    const PER_LANE: usize = bodies_per_lane::<T>();

    /// Adds the pull of `tiles` on `group` to `slot`, and in a mutual sum the reverse.
    ///
    /// # Safety
    /// As for [`Kernel::run`], and the whole warp calls it with the same arguments.
    #[inline(always)]
    unsafe fn meet(&self, group: u32, tiles: Range<u32>, slot: u32) {
        let lane = warp::lane_id() as usize;
        let in_block = (thread::thread_idx_x() / warp::SIZE) as usize;
        // Each of these starts at this lane's first element.
        let offset = (in_block * STAGED_PER_WARP + lane) * size_of::<Packed<T>>();
        let staged = shared::array::<Packed<T>>(offset, 33);
        let own_tile = group * Self::PER_LANE as u32;
        let targets =
            (self.targets).window(own_tile as usize * 32 + lane, Self::PER_LANE * 32 - 31);

        // SAFETY: the bodies are only read and the sums only added to atomically. A lane writes
        // its own two staged bodies, with a warp barrier on either side of the others' reads.
        unsafe {
            let units = self.units.read(0);
            let mut own = Group {
                bodies: [Body::zeroed(); MAX_PER_LANE],
                pulls: [Pull::filled(T::ZERO); MAX_PER_LANE],
                softening_squared: T::from_f64(units.softening_squared),
            };
            for k in 0..Self::PER_LANE {
                own.bodies[k] = units.scaled(targets.read(k * 32).0);
            }

            for tile in tiles {
                let Packed(source) = self.sources.read(tile as usize * 32 + lane);
                let source = Packed(units.scaled(source));
                warp::sync_warp();
                staged.write(0, source);
                staged.write(32, source);
                warp::sync_warp();

                // In a tile of the group's own bodies, each lane's body number `itself` is paired
                // with itself.
                let itself = tile.wrapping_sub(own_tile);
                let same_bodies = MUTUAL || self.targets.address() == self.sources.address();
                let is_own = same_bodies && itself < Self::PER_LANE as u32;
                let mut reverse = if units.softened() && !(POTENTIAL && is_own) {
                    own.sweep::<MUTUAL, POTENTIAL, false>(staged, None)
                } else {
                    own.sweep::<MUTUAL, POTENTIAL, true>(staged, is_own.then_some(itself))
                };
                // Within the group, every pair comes up in both directions anyway.
                if MUTUAL && !is_own {
                    reverse.acceleration = reverse.acceleration.map(|sum| -sum);
                    self.flush(tile as usize, &[reverse]);
                }
            }
            self.flush(slot as usize * Self::PER_LANE, &own.pulls[..Self::PER_LANE]);
        }
    }

    /// Adds this lane's `pulls` to the sums of the tiles from `first` on.
    ///
    /// # Safety
    /// As for [`Kernel::run`].
    #[inline(always)]
    unsafe fn flush(&self, first: usize, pulls: &[Pull<T>]) {
        let start = first * SUMS_PER_TILE + warp::lane_id() as usize;
        let sums = self.sums.window(start, pulls.len() * SUMS_PER_TILE - 31);
        for (tile, pull) in pulls.iter().enumerate() {
            let values = pull.components();
            for (component, value) in values[..3 + usize::from(POTENTIAL)].iter().enumerate() {
                let index = tile * SUMS_PER_TILE + component * 32;
                // SAFETY: the sums cover whole groups, and only atomics touch them in this launch.
                unsafe { atomic::add_f64(sums, index, value.to_f64()) }
            }
        }
    }
}

/// One lane's part of a group. In `f64` the arrays' ends are unused and compile away.
struct Group<T> {
    bodies: [Body<T>; MAX_PER_LANE],
    pulls: [Pull<T>; MAX_PER_LANE],
    softening_squared: T,
}

impl<T: Real> Group<T> {
    /// Sums the tile that is in shared memory. Returns the reaction on the source that this lane
    /// loaded.
    ///
    /// `GUARDED` leaves out pairs at distance zero, and the potential of body `itself` on itself.
    ///
    /// # Safety
    /// The whole warp calls it, after staging the tile.
    #[inline(always)]
    unsafe fn sweep<const MUTUAL: bool, const POTENTIAL: bool, const GUARDED: bool>(
        &mut self,
        staged: Ptr<Packed<T>, Shared>,
        itself: Option<u32>,
    ) -> Pull<T> {
        let next_lane = warp::lane_id() + 1;
        let itself = itself.unwrap_or(u32::MAX);
        let mut reverse = Pull::filled(T::ZERO);
        for step in 0..32 {
            keep_loop_rolled();
            // SAFETY: no lane writes the tile during the sweep.
            let Packed(source) = unsafe { staged.read(step as usize) };
            // A body can be paired with itself only at step 0.
            let itself = itself | step << 8;
            // In this order the assembler's choice of registers is 2% faster.
            for k in (0..bodies_per_lane::<T>()).rev() {
                let body = self.bodies[k];
                let inverse_sqrt = |r2: T| match GUARDED {
                    false => r2.inverse_sqrt(),
                    true if POTENTIAL && k as u32 == itself => T::ZERO,
                    true => r2.inverse_sqrt_or_zero(),
                };
                let pair = Pair::new(
                    body.position,
                    source.position,
                    self.softening_squared,
                    inverse_sqrt,
                );
                if MUTUAL {
                    reverse.add::<POTENTIAL>(&pair, body.mass);
                }
                self.pulls[k].add::<POTENTIAL>(&pair, source.mass);
            }
            if MUTUAL {
                // SAFETY: every lane takes all 32 steps.
                unsafe {
                    reverse.acceleration = warp::shuffle(reverse.acceleration, next_lane);
                    if POTENTIAL {
                        reverse.depth = warp::shuffle(reverse.depth, next_lane);
                    }
                }
            }
        }
        reverse
    }
}
