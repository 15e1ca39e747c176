//! The floating-point types that the physics is generic over, and their math functions.

use core::fmt::{Debug, Display};
use core::ops::{Add, Div, Mul, Neg, Sub};

use bytemuck::Pod;

use crate::arch::backend::{self, exp_f32};

/// Calls a function that both the CPU and the GPU have an instruction for.
macro_rules! instruction {
    ($type:ident::$name:ident($($argument:expr),*)) => {
        core::cfg_select! {
            target_arch = "nvptx64" => { core::$type::math::$name($($argument),*) }
            _ => { $type::$name($($argument),*) }
        }
    };
}

/// The functions that come from a math library: `std` on the CPU, and `libm` on the GPU, under
/// the name after `=`. Without a type this declares them, and with one it implements them.
macro_rules! library_functions {
    (@list [] $($(#[$doc:meta])* $name:ident($($other:ident)?) = $libm:ident;)*) => {$(
        $(#[$doc])*
        fn $name(self $(, $other: Self)?) -> Self;
    )*};
    (@list [$type:ident] $($(#[$doc:meta])* $name:ident($($other:ident)?) = $libm:ident;)*) => {$(
        #[inline]
        fn $name(self $(, $other: Self)?) -> Self {
            core::cfg_select! {
                // The unit tests check the GPU's choice against `std`.
                any(target_arch = "nvptx64", test) => {
                    libm::Libm::<$type>::$libm(self $(, $other)?)
                }
                _ => { $type::$name(self $(, $other)?) }
            }
        }
    )*};
    ($($type:ident)?) => {
        library_functions! {
            @list [$($type)?]
            /// The sine, of an angle in radians.
            sin() = sin;
            /// The cosine, of an angle in radians.
            cos() = cos;
            /// The tangent, of an angle in radians.
            tan() = tan;
            /// The inverse sine, from −π/2 to π/2.
            asin() = asin;
            /// The inverse cosine, from 0 to π.
            acos() = acos;
            /// The inverse tangent, from −π/2 to π/2.
            atan() = atan;
            /// The angle of the point (`x`, `self`), from −π to π.
            atan2(x) = atan2;
            /// The hyperbolic sine.
            sinh() = sinh;
            /// The hyperbolic cosine.
            cosh() = cosh;
            /// The hyperbolic tangent.
            tanh() = tanh;
            /// The inverse hyperbolic sine.
            asinh() = asinh;
            /// The inverse hyperbolic cosine.
            acosh() = acosh;
            /// The inverse hyperbolic tangent.
            atanh() = atanh;
            /// 2 to this power.
            exp2() = exp2;
            /// `exp(self) - 1`, accurate near 0.
            exp_m1() = expm1;
            /// The natural logarithm.
            ln() = log;
            /// `ln(1 + self)`, accurate near 0.
            ln_1p() = log1p;
            /// The logarithm to base 2.
            log2() = log2;
            /// The logarithm to base 10.
            log10() = log10;
            /// `self` to a real power.
            powf(exponent) = pow;
            /// The cube root.
            cbrt() = cbrt;
            /// `sqrt(self² + other²)`, without overflow in the squares.
            hypot(other) = hypot;
        }
    };
}

/// Implements methods without arguments by the instructions of the same names.
macro_rules! instructions {
    ($type:ident: $($name:ident),*) => {$(
        #[inline(always)]
        fn $name(self) -> Self {
            instruction!($type::$name(self))
        }
    )*};
}

/// Arithmetic that scalars and the CPU's SIMD vectors share, so that a formula is written once.
pub trait Number: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    /// `self * factor + term`, rounded once. rustc never fuses the two by itself.
    fn mul_add(self, factor: Self, term: Self) -> Self;
    /// `1 / sqrt(self)` to about two units in the last place, for a positive normal number.
    fn inverse_sqrt(self) -> Self;
    /// As [`inverse_sqrt`](Self::inverse_sqrt), but 0 below the smallest normal number.
    fn inverse_sqrt_or_zero(self) -> Self;
}

/// `f32` or `f64`, with math functions that work on every device.
///
/// The methods have the names of those in `std`, which a GPU build lacks. So with this trait in
/// scope, `x.sin()` on a plain `f32` compiles for the GPU too.
///
/// `sqrt`, `reciprocal`, `exp`, `powi`, `abs`, `min`, `max` and the roundings take a few GPU
/// instructions. The others are library calls, which cost tens to hundreds of instructions, and
/// whose last digit may differ between devices.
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
    /// The smaller of two numbers. If either is NaN, the result depends on the device.
    fn min(self, other: Self) -> Self;
    /// The larger of two numbers. If either is NaN, the result depends on the device.
    fn max(self, other: Self) -> Self;
    /// The absolute value.
    fn abs(self) -> Self;
    /// The absolute value of `self`, with the sign of `sign`.
    fn copysign(self, sign: Self) -> Self;
    /// The largest integer that is not greater.
    fn floor(self) -> Self;
    /// The smallest integer that is not less.
    fn ceil(self) -> Self;
    /// The nearest integer. Halves round away from 0.
    fn round(self) -> Self;
    /// The nearest integer. Halves round to the even one.
    fn round_ties_even(self) -> Self;
    /// The integer part, rounded toward 0.
    fn trunc(self) -> Self;
    /// The error function.
    fn erf(self) -> Self;
    /// `1 - erf(self)`, accurate where that is small.
    fn erfc(self) -> Self;

    library_functions!();

    /// `self - self.trunc()`.
    #[inline(always)]
    fn fract(self) -> Self {
        self - self.trunc()
    }

    /// The sine and the cosine.
    #[inline(always)]
    fn sin_cos(self) -> (Self, Self) {
        (self.sin(), self.cos())
    }

    /// `self` to an integer power, by repeated squaring. A constant exponent leaves only the
    /// multiplications.
    #[inline(always)]
    fn powi(self, exponent: i32) -> Self {
        let (mut product, mut square, mut bits) = (Self::ONE, self, exponent.unsigned_abs());
        while bits != 0 {
            if bits & 1 == 1 {
                product = product * square;
            }
            (square, bits) = (square * square, bits >> 1);
        }
        match exponent < 0 {
            true => Self::ONE / product,
            false => product,
        }
    }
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

/// The power of two that scales `largest` to between 2^`exponent` and twice that.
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
    ($type:ident, $inverse_sqrt:ident, $reciprocal:ident, $exp:ident) => {
        impl sealed::Sealed for $type {}

        impl Number for $type {
            #[inline(always)]
            fn mul_add(self, factor: Self, term: Self) -> Self {
                instruction!($type::mul_add(self, factor, term))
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

            instructions!($type: sqrt, floor, ceil, round, round_ties_even, trunc);
            library_functions!($type);

            #[inline(always)]
            fn reciprocal(self) -> Self {
                backend::$reciprocal(self)
            }

            #[inline(always)]
            fn exp(self) -> Self {
                $exp(self)
            }

            // The GPU has one instruction for `f32::min`, and x86 has one for the comparison.
            #[inline(always)]
            fn min(self, other: Self) -> Self {
                match cfg!(target_arch = "nvptx64") {
                    true => $type::min(self, other),
                    false if self < other => self,
                    false => other,
                }
            }

            #[inline(always)]
            fn max(self, other: Self) -> Self {
                match cfg!(target_arch = "nvptx64") {
                    true => $type::max(self, other),
                    false if self > other => self,
                    false => other,
                }
            }

            #[inline(always)]
            fn abs(self) -> Self {
                $type::abs(self)
            }

            #[inline(always)]
            fn copysign(self, sign: Self) -> Self {
                $type::copysign(self, sign)
            }

            #[inline]
            fn erf(self) -> Self {
                libm::Libm::<$type>::erf(self)
            }

            #[inline]
            fn erfc(self) -> Self {
                libm::Libm::<$type>::erfc(self)
            }
        }
    };
}

real!(f32, inverse_sqrt_f32, reciprocal_f32, exp_f32);
real!(f64, inverse_sqrt_f64, reciprocal_f64, exp_f64);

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
    let power = Real::floor(Number::mul_add(x, LOG2_E, 0.5));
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

#[cfg(test)]
mod tests {
    use super::Real;

    #[track_caller]
    fn assert_close<T: Real>(name: &str, x: f64, found: T, expected: f64) {
        let (found, tolerance) = (found.to_f64(), (4.0 + x.abs()) * T::EPSILON);
        let is_close = (found - expected).abs() <= tolerance * expected.abs();
        let is_same = found == expected || (found.is_nan() && expected.is_nan());
        assert!(
            is_close || is_same,
            "{name}({x}) in {}: {found}, not {expected}",
            T::NAME
        );
    }

    fn check_against_std<T: Real>() {
        // Both precisions hold these exactly.
        for x in [
            -7.25,
            -2.5,
            -0.5,
            -0.0009765625,
            0.0,
            0.375,
            0.875,
            1.5,
            2.5,
            30.0,
        ] {
            let (value, other) = (T::from_f64(x), T::from_f64(-1.75));
            macro_rules! check {
                ($($name:ident)*; $($binary:ident)*) => {
                    $(assert_close(stringify!($name), x, value.$name(), x.$name());)*
                    $(assert_close(stringify!($binary), x, value.$binary(other), x.$binary(-1.75));)*
                };
            }
            check!(
                sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 exp_m1 ln ln_1p
                log2 log10 sqrt cbrt abs floor ceil round round_ties_even trunc fract;
                atan2 powf hypot min max copysign
            );
            assert_eq!(value.sin_cos(), (value.sin(), value.cos()));
            for exponent in [-6, -1, 0, 1, 2, 7] {
                assert_close("powi", x, value.powi(exponent), x.powi(exponent));
            }
        }
        // `std` has no error function. These are from Python's `math`.
        for (x, erf, erfc) in [
            (-0.5, -0.5204998778130465, 1.5204998778130465),
            (1.0, 0.8427007929497149, 0.15729920705028513),
            (5.0, 0.9999999999984626, 1.5374597944280351e-12),
        ] {
            assert_close("erf", x, T::from_f64(x).erf(), erf);
            assert_close("erfc", x, T::from_f64(x).erfc(), erfc);
        }
    }

    #[test]
    fn math_functions_agree_with_std() {
        check_against_std::<f32>();
        check_against_std::<f64>();
    }
}
