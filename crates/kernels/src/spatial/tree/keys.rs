//! The points, their bounds, and their Morton keys.

use crate::arch::fault::{Fault, Faults, all_finite};
use crate::arch::kernel::arguments;
use crate::primitives::reduce::Reduction;
use crate::{ForEach, Number, Ptr, Real};

/// 16 bits per axis separate the points of nearly any snapshot, and take six passes of the sort.
pub const KEY_BITS: u32 = 48;

/// The lowest corner and the highest.
pub type Bounds = [[f64; 3]; 2];

arguments! {
    /// The caller's positions, and the box that they are wrapped into.
    pub struct Points<T: Real> {
        pub positions: Ptr<[T; 3]>,
        pub origin: [f64; 3],
        /// Zero along an open axis.
        pub periods: [f64; 3],
    }
}

impl<T: Real> Points<T> {
    pub fn open(positions: Ptr<[T; 3]>) -> Self {
        Self {
            positions,
            origin: [0.0; 3],
            periods: [0.0; 3],
        }
    }

    /// Point `index`, wrapped into the box. Rounding may leave it on either face.
    ///
    /// # Safety
    /// As for [`Ptr::read`].
    #[inline(always)]
    pub unsafe fn get(&self, index: usize) -> [f64; 3] {
        // SAFETY: guaranteed by the caller.
        let [x, y, z] = unsafe { self.positions.read(index) };
        [self.wrap(x, 0), self.wrap(y, 1), self.wrap(z, 2)]
    }

    #[inline(always)]
    fn wrap(&self, coordinate: T, axis: usize) -> f64 {
        let (x, low, period) = (coordinate.to_f64(), self.origin[axis], self.periods[axis]);
        if period == 0.0 || (low <= x && x <= low + period) {
            return x;
        }
        let wrapped = Number::mul_add(Real::floor((x - low) / period), -period, x);
        T::from_f64(wrapped.max(low).min(low + period)).to_f64()
    }
}

arguments! {
    /// Checks the points and computes their bounds.
    pub struct Measure<T: Real> {
        pub points: Points<T>,
        /// 1 if errors should refer to the points as targets.
        pub are_targets: u64,
        pub bounds: Ptr<Bounds>,
        pub faults: Faults,
    }
}

impl<T: Real> Reduction for Measure<T> {
    type Value = Bounds;
    const IDENTITY: Bounds = [[f64::INFINITY; 3], [f64::NEG_INFINITY; 3]];

    #[inline(always)]
    fn count(&self) -> usize {
        self.points.positions.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) -> Bounds {
        let fault = match self.are_targets {
            0 => Fault::Position,
            _ => Fault::TargetPosition,
        };
        // SAFETY: the index is within the positions.
        unsafe {
            let finite = all_finite(self.points.positions.read(index));
            self.faults.require(finite, fault, index);
            [self.points.get(index); 2]
        }
    }

    #[inline(always)]
    fn merge(mut a: Bounds, b: Bounds) -> Bounds {
        for axis in 0..3 {
            a[0][axis] = a[0][axis].min(b[0][axis]);
            a[1][axis] = a[1][axis].max(b[1][axis]);
        }
        a
    }

    #[inline(always)]
    unsafe fn finish(&self, bounds: Bounds) {
        // SAFETY: one thread gets here.
        unsafe { self.bounds.write(0, bounds) }
    }
}

/// The point's Morton key of `bits` bits, in the cube around `bounds`. The two ends of the longest
/// side always get different keys, unless they coincide.
#[inline(always)]
pub(super) fn key(point: [f64; 3], [low, high]: Bounds, bits: u32) -> u64 {
    // Halved first, because the difference of two finite numbers may overflow.
    let half = |x: [f64; 3], axis: usize| 0.5 * x[axis] - 0.5 * low[axis];
    let cells = 1u32 << (bits / 3);
    let scale = f64::from(cells) / half(high, 0).max(half(high, 1)).max(half(high, 2));
    let cell = |axis| spread(((half(point, axis) * scale) as u32).min(cells - 1));
    cell(0) << 2 | cell(1) << 1 | cell(2)
}

/// Moves bit i of a 16-bit number to bit 3i.
#[inline(always)]
fn spread(cell: u32) -> u64 {
    let of_byte = |byte: u32| {
        let nibbles = (byte | byte << 8) & 0x00F_00F;
        let pairs = (nibbles | nibbles << 4) & 0x0C_30C3;
        u64::from((pairs | pairs << 2) & 0x24_9249)
    };
    of_byte(cell >> 8) << 24 | of_byte(cell & 0xFF)
}

arguments! {
    pub struct Encode<T: Real> {
        pub points: Points<T>,
        pub bounds: Ptr<Bounds>,
        pub keys: Ptr<u64>,
    }
}

impl<T: Real> ForEach for Encode<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.keys.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: there is a key for each point, and this call alone writes it.
        unsafe {
            let key = key(self.points.get(index), self.bounds.read(0), KEY_BITS);
            self.keys.write(index, key);
        }
    }
}
