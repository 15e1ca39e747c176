//! The number types that the physics is written over.

use core::fmt::{Debug, Display};
use core::ops::{Add, Div, Mul, Neg, Sub};

use bytemuck::Pod;

use crate::arch::backend::{self, exp_f32};

/// Arithmetic that scalars and the CPU's SIMD vectors share, so that a formula is written once.
pub trait Number: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    /// `self * factor + term`, rounded once. rustc never fuses the two by itself.
    fn mul_add(self, factor: Self, term: Self) -> Self;
    /// `1 / sqrt(self)` to about two units in the last place, for a positive normal number.
    fn inverse_sqrt(self) -> Self;
    /// As [`inverse_sqrt`](Self::inverse_sqrt), but 0 below the smallest normal number.
    fn inverse_sqrt_or_zero(self) -> Self;
}

/// `f32` or `f64`.
pub trait Real:
    Number
    + Div<Output = Self>
    + Neg<Output = Self>
    + PartialOrd
    + Pod
    + super::accumulate::Accumulate
    + Debug
    + Display
    + Send
    + Sync
    + sealed::Sealed
{
    /// 0.
    const ZERO: Self;
    /// 1.
    const ONE: Self;
    /// `"f32"` or `"f64"`.
    const NAME: &'static str;
    /// The distance from 1 to the next larger number.
    const EPSILON: f64;
    /// 2 to this power, and its inverse, are normal numbers.
    #[doc(hidden)]
    const EXPONENT_RANGE: i32;

    /// The nearest value.
    fn from_f64(value: f64) -> Self;
    /// The same value.
    fn to_f64(self) -> f64;
    /// Neither infinite nor NaN.
    fn is_finite(self) -> bool;
    /// The square root, correctly rounded.
    fn sqrt(self) -> Self;
    /// `1 / self` to about one unit in the last place, where both are normal numbers.
    fn reciprocal(self) -> Self;
    /// e to this power, to about 2 + |`self`| units in the last place. A result near either
    /// end of the normal numbers may become 0 or infinite.
    fn exp(self) -> Self;
    /// The lesser of two numbers, neither of which is NaN.
    #[doc(hidden)]
    fn smaller(self, other: Self) -> Self;
    /// The greater of two numbers, neither of which is NaN.
    #[doc(hidden)]
    fn larger(self, other: Self) -> Self;
    /// The absolute value.
    #[doc(hidden)]
    fn magnitude(self) -> Self;
}

/// Adds `rate * time` to `value` by compensated (Kahan) summation.
///
/// `residual` holds what earlier additions lost to rounding, and gets what this one loses. So
/// increments add up even if each is too small to change `value`.
#[inline(always)]
pub fn add_compensated<T: Real>(value: &mut T, residual: &mut T, rate: T, time: T) {
    let increment = rate.mul_add(time, *residual);
    let sum = *value + increment;
    (*value, *residual) = (sum, increment - (sum - *value));
}

/// The power of two that takes `largest` to between 2^`exponent` and twice that.
#[inline(always)]
#[doc(hidden)]
pub fn scale_factor<T: Real>(largest: f64, exponent: i32) -> f64 {
    const BIAS: i32 = 1023;
    let found = (largest.to_bits() >> 52) as i32 - BIAS;
    let shift = if largest > 0.0 { exponent - found } else { 0 };
    f64::from_bits(((shift.clamp(-T::EXPONENT_RANGE, T::EXPONENT_RANGE) + BIAS) as u64) << 52)
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! real {
    ($type:ident, $mul_add:ident, $inverse_sqrt:ident, $sqrt:ident, $reciprocal:ident, $exp:ident) => {
        impl sealed::Sealed for $type {}

        impl Number for $type {
            #[inline(always)]
            fn mul_add(self, factor: Self, term: Self) -> Self {
                backend::$mul_add(self, factor, term)
            }

            #[inline(always)]
            fn inverse_sqrt(self) -> Self {
                backend::$inverse_sqrt(self)
            }

            #[inline(always)]
            fn inverse_sqrt_or_zero(self) -> Self {
                let root = self.inverse_sqrt();
                if self < Self::MIN_POSITIVE { 0.0 } else { root }
            }
        }

        impl Real for $type {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const NAME: &'static str = stringify!($type);
            const EPSILON: f64 = $type::EPSILON as f64;
            const EXPONENT_RANGE: i32 = $type::MAX_EXP - 2;

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn is_finite(self) -> bool {
                $type::is_finite(self)
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                backend::$sqrt(self)
            }

            #[inline(always)]
            fn reciprocal(self) -> Self {
                backend::$reciprocal(self)
            }

            #[inline(always)]
            fn exp(self) -> Self {
                $exp(self)
            }

            // One instruction on a GPU is `min`, and on x86 the comparison.
            #[inline(always)]
            fn smaller(self, other: Self) -> Self {
                match cfg!(target_arch = "nvptx64") {
                    true => self.min(other),
                    false if self < other => self,
                    false => other,
                }
            }

            #[inline(always)]
            fn larger(self, other: Self) -> Self {
                match cfg!(target_arch = "nvptx64") {
                    true => self.max(other),
                    false if self > other => self,
                    false => other,
                }
            }

            #[inline(always)]
            fn magnitude(self) -> Self {
                self.abs()
            }
        }
    };
}

real!(
    f32,
    mul_add_f32,
    inverse_sqrt_f32,
    sqrt_f32,
    reciprocal_f32,
    exp_f32
);
real!(
    f64,
    mul_add_f64,
    inverse_sqrt_f64,
    sqrt_f64,
    reciprocal_f64,
    exp_f64
);

/// eˣ = 2ⁿ eʳ with |r| ≤ ln(2)/2, and the Taylor series of eʳ. No GPU has an instruction for it.
#[inline(always)]
fn exp_f64(x: f64) -> f64 {
    use core::f64::consts::{LN_2, LOG2_E};
    const INVERSE_FACTORIALS: [f64; 14] = {
        let (mut terms, mut order) = ([1.0; 14], 1);
        while order < 14 {
            terms[order] = terms[order - 1] / order as f64;
            order += 1;
        }
        terms
    };
    let power = backend::floor_f64(Number::mul_add(x, LOG2_E, 0.5));
    let (rest, mut sum) = (Number::mul_add(power, -LN_2, x), INVERSE_FACTORIALS[13]);
    for order in (0..13).rev() {
        sum = Number::mul_add(sum, rest, INVERSE_FACTORIALS[order]);
    }
    match power {
        ..-1022.0 => 0.0,
        1024.0.. => f64::INFINITY,
        _ => sum * f64::from_bits(((power as i64 + 1023) as u64) << 52),
    }
}
