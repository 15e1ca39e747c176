//! The fixed-point numbers in which a tile is summed.

use crate::arch::fault::{Fault, Faults};
use crate::arch::kernel::arguments;
use crate::primitives::reduce::Reduction;
use crate::{Number, Ptr, Real};

/// `upper * 2^32 + low` units.
#[derive(Clone, Copy)]
pub struct Total {
    pub upper: i64,
    pub low: u32,
}

impl Total {
    pub const ZERO: Self = Self { upper: 0, low: 0 };

    #[inline(always)]
    pub fn is_zero(self) -> bool {
        (self.upper == 0) & (self.low == 0)
    }

    /// Adds this to a number stored as 32-bit planes, lowest first, through `fetch_add(plane,
    /// value)`. The thread whose addition wraps a plane carries into the next, so the sum is exact
    /// in any order.
    #[inline(always)]
    pub fn add_to(self, planes: usize, fetch_add: impl Fn(usize, u32) -> u32) {
        let carry = |plane, value| fetch_add(plane, value).overflowing_add(value).1;
        let upper = self.upper + i64::from(carry(0, self.low));
        if upper != 0 {
            let top = ((upper >> 32) as u32).wrapping_add(carry(1, upper as u32).into());
            if planes == 3 && top != 0 {
                fetch_add(2, top);
            }
        }
    }

    /// The number that `plane(index)` holds.
    #[inline(always)]
    pub fn from_planes(planes: usize, plane: impl Fn(usize) -> u32) -> Self {
        let top = if planes == 3 { plane(2) } else { 0 };
        Self {
            upper: (u64::from(top) << 32 | u64::from(plane(1))) as i64,
            low: plane(0),
        }
    }
}

/// The fixed-point format. A *narrow* sum, for `f32` particles of weight 1, has 64 bits in units of
/// 2⁻²³. A *wide* sum has 96 bits in units of 2⁻⁶⁰ of the largest weight, rounded down to a power
/// of two. Neither overflows with 2³¹ particles.
#[derive(Clone, Copy)]
pub struct Units<const WIDE: bool> {
    /// As [`MaxWeight::scales`].
    scales: [f64; 2],
}

impl<const WIDE: bool> Units<WIDE> {
    pub const PLANES: usize = if WIDE { 3 } else { 2 };
    pub const PER_WEIGHT: f64 = (1u64 << if WIDE { 60 } else { 23 }) as f64;

    /// # Safety
    /// `weight_scales` is live and was written by [`MaxWeight`], or is empty if there are no weights.
    #[inline(always)]
    pub unsafe fn new(weight_scales: Ptr<[f64; 2]>) -> Self {
        let weighted = WIDE && !weight_scales.is_empty();
        let scales = if weighted {
            // SAFETY: guaranteed by the caller.
            unsafe { weight_scales.read(0) }
        } else {
            [1.0; 2]
        };
        Self { scales }
    }

    /// A particle's weight in units.
    ///
    /// # Safety
    /// `weights` is live and holds `index`, or is empty.
    #[inline(always)]
    pub unsafe fn weight<T: Real>(self, weights: Ptr<T>, index: usize) -> T {
        if !WIDE || weights.is_empty() {
            return T::from_f64(Self::PER_WEIGHT);
        }
        // SAFETY: guaranteed by the caller.
        T::from_f64(unsafe { weights.read(index) }.to_f64() * self.scales[0] * Self::PER_WEIGHT)
    }

    /// `a * b` as a whole number.
    #[inline(always)]
    pub fn product<T: Real>(a: T, b: T) -> Total {
        if WIDE {
            let whole = match size_of::<T>() {
                4 => (a * b).to_f64() as f32 as i64,
                _ => (a * b).to_f64() as i64,
            };
            return Total {
                upper: whole >> 32,
                low: whole as u32,
            };
        }
        // Between 2²³ and 2²⁴, consecutive `f32` bit patterns are consecutive integers.
        let magic = Self::PER_WEIGHT as f32;
        let sum = Number::mul_add(a.to_f64() as f32, b.to_f64() as f32, magic);
        Total {
            upper: 0,
            low: sum.to_bits() - magic.to_bits(),
        }
    }

    /// The weight that a total stands for.
    #[inline(always)]
    pub fn value<T: Real>(self, total: Total) -> T {
        if !WIDE {
            let whole = (total.upper as u64) << 32 | u64::from(total.low);
            return T::from_f64((whole as f32 * (1.0 / Self::PER_WEIGHT) as f32).into());
        }
        let whole = Number::mul_add(total.upper as f64, (1u64 << 32) as f64, total.low.into());
        T::from_f64(whole * (1.0 / Self::PER_WEIGHT) * self.scales[1])
    }
}

arguments! {
    /// Finds the power of two at or below the largest weight in magnitude.
    pub struct MaxWeight<T: Real> {
        pub weights: Ptr<T>,
        /// Receives the inverse of that power, and what it counts for on the mesh.
        pub scales: Ptr<[f64; 2]>,
        /// Whether the weights are masses, which go to the mesh in units of that power.
        pub are_masses: u64,
        pub faults: Faults,
    }
}

impl<T: Real> Reduction for MaxWeight<T> {
    /// The exponent, as an `f64` stores it.
    type Value = u32;
    const IDENTITY: u32 = 1;

    #[inline(always)]
    fn count(&self) -> usize {
        self.weights.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) -> u32 {
        // SAFETY: the weights are only read.
        unsafe {
            let weight = self.weights.read(index);
            let fault = if self.are_masses == 0 {
                Fault::Weight
            } else {
                Fault::Mass
            };
            self.faults.require(weight.is_finite(), fault, index);
            (weight.to_f64().to_bits() << 1 >> 53) as u32
        }
    }

    #[inline(always)]
    fn merge(a: u32, b: u32) -> u32 {
        a.max(b)
    }

    #[inline(always)]
    unsafe fn finish(&self, exponent: u32) {
        // The inverse must be a normal number too.
        let exponent = u64::from(exponent.min(2045));
        let scales = [
            f64::from_bits((2046 - exponent) << 52),
            if self.are_masses == 0 {
                f64::from_bits(exponent << 52)
            } else {
                1.0
            },
        ];
        // SAFETY: one thread gets here.
        unsafe { self.scales.write(0, scales) }
    }
}
