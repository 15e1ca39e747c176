//! The kicks and the drift of a leapfrog in which each body has a step of its own.
//!
//! A body on *level* ℓ takes steps of 2⁻ˡ times the longest.

use crate::arch::fault::{Fault, Faults, all_finite};
use crate::arch::kernel::arguments;
use crate::arch::real::add_compensated;
use crate::primitives::reduce::Reduction;
use crate::{ForEach, Ptr, Real};

pub const MAX_LEVEL: u32 = 32;

#[inline(always)]
fn half_to_the(power: u32) -> f64 {
    f64::from_bits(u64::from(1023 - power) << 52)
}

arguments! {
    /// Ends the steps of the active bodies with half a kick, and starts their next with another. Finds
    /// the deepest level among those.
    pub struct BlockKick<T: Real> {
        pub velocities: Ptr<[T; 3]>,
        pub accelerations: Ptr<[T; 3]>,
        /// If empty, all bodies are on level 0.
        pub levels: Ptr<u8>,
        /// The bodies from this level on are active, and may go no higher.
        pub first_level: u64,
        /// The longest step, or 0 to leave out that half of the kick.
        pub closing: f64,
        pub opening: f64,
        /// The reciprocal of the largest acceleration on level 0. Each level allows four times as much.
        pub per_acceleration: f64,
        /// The caller's index of the first body.
        pub first_body: u64,
        pub deepest: Ptr<u32>,
        pub faults: Faults,
    }
}

impl<T: Real> Reduction for BlockKick<T> {
    type Value = u32;
    const IDENTITY: u32 = 0;

    #[inline(always)]
    fn count(&self) -> usize {
        self.velocities.len()
    }

    #[inline(always)]
    unsafe fn element(&self, body: usize) -> u32 {
        let has_levels = !self.levels.is_empty();
        // SAFETY: this call alone touches this body.
        unsafe {
            let old = if has_levels && self.closing != 0.0 {
                self.levels.read(body).into()
            } else {
                0
            };
            if old < self.first_level as u32 {
                return 0;
            }
            let ([x, y, z], [u, v, w]) =
                (self.accelerations.read(body), self.velocities.read(body));
            let ratio = |part: T| part.to_f64() * self.per_acceleration;
            let squared = ratio(x) * ratio(x) + ratio(y) * ratio(y) + ratio(z) * ratio(z);
            // The squared ratio is below 2 to this power, and may be 16 times as large on each level.
            let power = ((squared.to_bits() >> 52) as u32).saturating_sub(1022);
            let new = power
                .div_ceil(4)
                .max(self.first_level as u32)
                .min(MAX_LEVEL);
            if has_levels {
                self.levels.write(body, new as u8);
            }
            let time = T::from_f64(
                self.closing * half_to_the(old + 1) + self.opening * half_to_the(new + 1),
            );
            let velocity = [x.mul_add(time, u), y.mul_add(time, v), z.mul_add(time, w)];
            (self.faults).require(
                all_finite(velocity),
                Fault::Velocity,
                self.first_body as usize + body,
            );
            self.velocities.write(body, velocity);
            new
        }
    }

    #[inline(always)]
    fn merge(a: u32, b: u32) -> u32 {
        a.max(b)
    }

    #[inline(always)]
    unsafe fn finish(&self, deepest: u32) {
        // SAFETY: one thread gets here.
        unsafe { self.deepest.write(0, deepest) }
    }
}

arguments! {
    /// Moves all bodies, wraps them into the box, and flags those that are active afterwards.
    pub struct BlockDrift<T: Real> {
        pub positions: Ptr<[T; 3]>,
        /// What rounding has left out of the positions.
        pub residuals: Ptr<[T; 3]>,
        pub velocities: Ptr<[T; 3]>,
        pub time: f64,
        pub origin: [f64; 3],
        /// Zero along an open axis.
        pub periods: [f64; 3],
        pub levels: Ptr<u8>,
        pub first_level: u64,
        pub active: Ptr<u32>,
    }
}

impl<T: Real> ForEach for BlockDrift<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.positions.len()
    }

    #[inline(always)]
    unsafe fn element(&self, body: usize) {
        // SAFETY: this call alone touches this body.
        unsafe {
            let (mut position, mut residual) =
                (self.positions.read(body), self.residuals.read(body));
            let velocity = self.velocities.read(body);
            for axis in 0..3 {
                let (x, lost) = (&mut position[axis], &mut residual[axis]);
                add_compensated(x, lost, velocity[axis], T::from_f64(self.time));
                let (within, period) = (x.to_f64() - self.origin[axis], self.periods[axis]);
                if period > 0.0 && !(0.0..period).contains(&within) {
                    let wrapped = x.to_f64() - period * Real::floor(within / period);
                    *x = T::from_f64(wrapped);
                    *lost = *lost + T::from_f64(wrapped - x.to_f64());
                }
            }
            self.positions.write(body, position);
            self.residuals.write(body, residual);
            self.active.write(
                body,
                (u64::from(self.levels.read(body)) >= self.first_level).into(),
            );
        }
    }
}
