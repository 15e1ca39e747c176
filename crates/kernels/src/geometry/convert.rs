//! From a file's `f64` numbers to the working precision, with what that loses.

use bytemuck::{Pod, Zeroable};

use crate::arch::fault::all_finite;
use crate::arch::kernel::{Words, arguments};
use crate::primitives::reduce::Reduction;
use crate::{Ptr, Real};

arguments! {
    /// The map to local coordinates, in which `f32` has the most digits: a position is wrapped to
    /// its periodic image nearest to a center, measured from there, and divided by a unit.
    #[derive(Debug, PartialEq)]
    pub struct Recentering {
        /// In the file's coordinates.
        pub center: [f64; 3],
        /// The length that 1 stands for. A power of two adds no rounding.
        pub unit: f64,
        /// The periodic vectors; zero for an open axis.
        pub periods: [[f64; 3]; 3],
        /// The columns of the matrix that gives the coordinates along them. If it is zero, nothing
        /// is wrapped.
        pub to_periods: [[f64; 3]; 3],
    }
}

/// Nothing is fused, so that the host and every device wrap a position on a face alike.
#[inline(always)]
fn combine([a, b, c]: [[f64; 3]; 3], factors: [f64; 3]) -> [f64; 3] {
    let along = |axis: usize| a[axis] * factors[0] + b[axis] * factors[1] + c[axis] * factors[2];
    [along(0), along(1), along(2)]
}

impl Recentering {
    #[inline(always)]
    fn offset(&self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        [x - self.center[0], y - self.center[1], z - self.center[2]]
    }

    /// How many of each periodic vector lie between the center and `position`.
    #[inline(always)]
    pub fn in_periods(&self, position: [f64; 3]) -> [f64; 3] {
        combine(self.to_periods, self.offset(position))
    }

    /// The whole numbers of periodic vectors that wrapping takes away.
    #[inline(always)]
    pub fn image(&self, position: [f64; 3]) -> [f64; 3] {
        let ([a, b, c], round) = (self.in_periods(position), |x| Real::floor(x + 0.5));
        [round(a), round(b), round(c)]
    }

    /// The sum of those vectors.
    #[inline(always)]
    pub fn shift(&self, position: [f64; 3]) -> [f64; 3] {
        combine(self.periods, self.image(position))
    }

    /// The local coordinates.
    #[inline(always)]
    pub fn to_local(&self, position: [f64; 3]) -> [f64; 3] {
        let (offset, shift) = (self.offset(position), self.shift(position));
        let along = |axis: usize| (offset[axis] - shift[axis]) / self.unit;
        [along(0), along(1), along(2)]
    }
}

/// A map from a file's positions to local ones.
pub trait PositionMap: Words {
    /// The local position, which is then rounded to `T`, and whether the particle lies outside the
    /// region that the map is meant for.
    fn apply<T: Real>(&self, position: [f64; 3]) -> ([f64; 3], bool);
}

impl PositionMap for Recentering {
    #[inline(always)]
    fn apply<T: Real>(&self, position: [f64; 3]) -> ([f64; 3], bool) {
        (self.to_local(position), false)
    }
}

arguments! {
    /// What a conversion has lost, in the units of its results.
    pub struct Losses {
        /// The largest change of a number by rounding.
        pub rounding: f64,
        /// The largest magnitude.
        pub largest: f64,
        /// The first index whose result is not finite, or `u64::MAX`.
        pub first_overflow: u64,
        /// How many particles lie outside.
        pub outside: u64,
    }
}

impl Losses {
    pub const NONE: Self = Self {
        rounding: 0.0,
        largest: 0.0,
        first_overflow: u64::MAX,
        outside: 0,
    };
}

/// How a row is converted.
pub trait Conversion<T: Real>: Words {
    type From: Pod + Sync;
    type To: Pod + Sync;

    /// The converted row, and what it has lost. An overflow is reported as index 0.
    fn convert(&self, row: Self::From) -> (Self::To, Losses);
}

#[inline(always)]
fn round<T: Real>(exact: [f64; 3], is_outside: bool) -> ([T; 3], Losses) {
    let (mut rounded, mut losses) = ([T::ZERO; 3], Losses::NONE);
    for axis in 0..3 {
        rounded[axis] = T::from_f64(exact[axis]);
        losses.rounding = losses
            .rounding
            .max((rounded[axis].to_f64() - exact[axis]).abs());
        losses.largest = losses.largest.max(exact[axis].abs());
    }
    losses.first_overflow = if all_finite(rounded) { u64::MAX } else { 0 };
    losses.outside = is_outside.into();
    (rounded, losses)
}

impl<T: Real, M: PositionMap> Conversion<T> for M {
    type From = [f64; 3];
    type To = [T; 3];

    #[inline(always)]
    fn convert(&self, position: [f64; 3]) -> ([T; 3], Losses) {
        let (local, is_outside) = self.apply::<T>(position);
        round(local, is_outside)
    }
}

arguments! {
    /// Divides single numbers by a unit.
    pub struct Scaling {
        pub unit: f64,
    }
}

impl<T: Real> Conversion<T> for Scaling {
    type From = f64;
    type To = T;

    #[inline(always)]
    fn convert(&self, value: f64) -> (T, Losses) {
        let ([rounded, ..], losses) = round([value / self.unit; 3], false);
        (rounded, losses)
    }
}

/// Converts rows, and merges their losses with the `losses` so far.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Convert<T: Real, C: Conversion<T>> {
    pub conversion: C,
    pub from: Ptr<C::From>,
    pub to: Ptr<C::To>,
    /// The caller's index of the first row.
    pub first: u64,
    pub losses: Ptr<Losses>,
}

// SAFETY: every field is Pod.
unsafe impl<T: Real, C: Conversion<T>> Zeroable for Convert<T, C> {}
// SAFETY: the fields are whole words, so `repr(C)` puts no padding between or after them.
unsafe impl<T: Real, C: Conversion<T>> Pod for Convert<T, C> {}
// SAFETY: the fields are whole words.
unsafe impl<T: Real, C: Conversion<T>> Words for Convert<T, C> {}

impl<T: Real, C: Conversion<T>> Reduction for Convert<T, C> {
    type Value = Losses;
    const IDENTITY: Losses = Losses::NONE;

    #[inline(always)]
    fn count(&self) -> usize {
        self.from.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) -> Losses {
        // SAFETY: each call has its own row.
        unsafe {
            let (row, mut losses) = self.conversion.convert(self.from.read(index));
            self.to.write(index, row);
            losses.first_overflow = losses
                .first_overflow
                .saturating_add(self.first + index as u64);
            losses
        }
    }

    #[inline(always)]
    fn merge(a: Losses, b: Losses) -> Losses {
        Losses {
            rounding: a.rounding.max(b.rounding),
            largest: a.largest.max(b.largest),
            first_overflow: a.first_overflow.min(b.first_overflow),
            outside: a.outside + b.outside,
        }
    }

    #[inline(always)]
    unsafe fn finish(&self, total: Losses) {
        // SAFETY: one thread gets here.
        unsafe {
            self.losses
                .write(0, Self::merge(self.losses.read(0), total))
        }
    }
}
