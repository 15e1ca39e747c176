//! The integral of the true smoothing kernel over one pixel, with a small relative error however
//! faint the pixel is.
//!
//! Lengths are in units of the radius of the disk that the particle covers in the map. Points are
//! described by 1 − x² − y², which stays accurate at the rim. The loops have fixed lengths and no
//! branches, so that they vectorize on a CPU.

use bytemuck::{Pod, Zeroable};

use crate::arch::backend::rough_sqrt;
use crate::arch::keep_loop_rolled;
use crate::arch::kernel::Words;
use crate::{Number, Real};

/// The kernel counts as zero where 1 − q² is below this.
const MIN_ARGUMENT: f32 = 1.0 / (1 << 24) as f32;

/// The nodes of Gauss's two-point rule lie this many widths on either side of the middle.
const GAUSS_2: f32 = 0.288_675_13;

/// The nodes of Gauss's four-point rule on [0, 1], and their weights.
const NODES_4: [f32; 4] = [0.069_431_84, 0.330_009_5, 0.669_990_5, 0.930_568_16];
const WEIGHTS_4: [f32; 4] = [0.173_927_42, 0.326_072_58, 0.326_072_58, 0.173_927_42];

/// The widest panels with which each rule keeps a particle's mass to 10⁻⁵.
const MAX_PANEL_2: f32 = 1.0 / 11.0;
const MAX_PANEL_4: f32 = 0.36;

/// The largest drop in the kernel's logarithm across a pixel for which the two-point rule is used.
/// Its relative error is the fourth power of this over 4320.
const MAX_SLOPE_2: f32 = 1.8;

/// A smoothing kernel of unit support, or its integral along the line of sight, written as
/// (1 − q²)ⁿ (a + q² P(2q − 1)). The power n takes care of the tail, and leaves a factor of order
/// one for the polynomial P.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RadialKernel {
    /// 2n, from 1 to 19.
    pub half_powers: u32,
    /// a.
    pub center: f32,
    /// The coefficients of P, constant term first.
    pub coefficients: [f32; RadialKernel::TERMS],
}

// SAFETY: an even number of 32-bit fields.
unsafe impl Words for RadialKernel {}

/// A range of distances from one of a disk's axes.
#[derive(Clone, Copy)]
struct Interval {
    /// Not negative. It is in `f64` to locate the rim of a disk that is many pixels wide.
    start: f64,
    width: f32,
}

impl Interval {
    /// The part of `low..high` on one side of the axis, which may be empty.
    #[inline(always)]
    fn on_side([low, high]: [f64; 2], negative: bool) -> Self {
        let (low, high) = if negative { (-high, -low) } else { (low, high) };
        let start = Real::max(low, 0.0);
        let width = (Real::min(high, 1.0) - start) as f32;
        Self { start, width }
    }

    /// The decrease of 1 − x² − y² over `step` from the start.
    #[inline(always)]
    fn fall(&self, step: f32) -> f32 {
        step * Number::mul_add(2.0, self.start as f32, step)
    }

    /// The length that is within the disk, if 1 − x² − y² is `inside` at the start.
    #[inline(always)]
    fn length_within(&self, inside: f32) -> f32 {
        let (start, inside) = (self.start as f32, Real::max(inside, f32::MIN_POSITIVE));
        // The root of `fall(step) = inside`, in the form that does not cancel.
        let root = rough_sqrt(Number::mul_add(start, start, inside));
        Real::min(inside * (start + root).reciprocal(), self.width)
    }

    /// How many panels the four-point rule needs.
    #[inline(always)]
    fn panels(&self) -> u32 {
        (self.width * (1.0 / MAX_PANEL_4)) as u32 + 1
    }
}

impl RadialKernel {
    /// The number of coefficients.
    pub const TERMS: usize = 14;

    /// Values are multiplied by this, so that `f32` holds the steepest kernel out to its rim.
    pub const SCALE: f64 = (1u128 << 100) as f64;

    /// The value where 1 − q² is `argument`, times [`SCALE`](Self::SCALE).
    #[inline(always)]
    pub fn at(&self, argument: f32) -> f32 {
        let base = Real::max(argument, MIN_ARGUMENT);
        let q_squared = Real::max(1.0 - base, f32::MIN_POSITIVE);
        let x = Number::mul_add(2.0, rough_sqrt(q_squared), -1.0);
        // Evaluating even and odd terms separately halves the dependency chain.
        let (mut even, mut odd) = (0.0, 0.0);
        for pair in (0..Self::TERMS / 2).rev() {
            even = Number::mul_add(even, x * x, self.coefficients[2 * pair]);
            odd = Number::mul_add(odd, x * x, self.coefficients[2 * pair + 1]);
        }
        let factor = Number::mul_add(Number::mul_add(odd, x, even), q_squared, self.center);

        // The scale comes first, as the power alone could underflow.
        let fourth = (base * base) * (base * base);
        let if_set = |bit: u32, power: f32| {
            if self.half_powers & bit != 0 {
                power
            } else {
                1.0
            }
        };
        let value = (factor * Self::SCALE as f32)
            * (if_set(1, rough_sqrt(base)) * if_set(2, base) * if_set(4, base * base))
            * if_set(8 | 16, fourth)
            * if_set(16, fourth);
        if argument > MIN_ARGUMENT { value } else { 0.0 }
    }

    /// Whether pixels of this size are small enough for [`smooth_mean`](Self::smooth_mean).
    #[inline(always)]
    pub(super) fn is_smooth_over([width, height]: [f32; 2]) -> bool {
        Real::max(width, height) <= MAX_PANEL_2
    }

    /// The mean over a small pixel from 2 × 2 nodes, or a negative number if the pixel is too
    /// near the rim for that. `section` is 1 − q² at the disk's center, which is less than 1 where
    /// a slice misses the particle's center.
    #[inline(always)]
    pub(super) fn smooth_mean(&self, [x, y]: [f64; 2], size: [f32; 2], section: f32) -> f32 {
        let inside = (1.0 - y * y - x * x) as f32;
        // Half of how much that falls across the pixel, along each axis.
        let falls = [(x as f32).abs() * size[0], (y as f32).abs() * size[1]];
        let middle = inside - GAUSS_2 * GAUSS_2 * (size[0] * size[0] + size[1] * size[1]);
        let (sum, difference) = (falls[0] + falls[1], falls[0] - falls[1]);
        let mut total = 0.0;
        for fall in [sum, -sum, difference, -difference] {
            total += self.at(section * Number::mul_add(2.0 * GAUSS_2, fall, middle));
        }
        let is_smooth = self.half_powers as f32 * sum <= MAX_SLOPE_2 * inside;
        let otherwise = if inside + sum > 0.0 { -1.0 } else { 0.0 };
        if is_smooth { 0.25 * total } else { otherwise }
    }

    /// The integral over any pixel with these edges. `section` is as in
    /// [`smooth_mean`](Self::smooth_mean).
    #[inline(always)]
    pub(super) fn integral(&self, x: [f64; 2], y: [f64; 2], section: f32) -> f64 {
        // Side 0 is the positive one. The parts in other quadrants are mirrored into the first.
        let sides = |[low, high]: [f64; 2]| u32::from(high <= 0.0)..1 + u32::from(low < 0.0);
        let mut sum = 0.0;
        for side_y in sides(y) {
            keep_loop_rolled();
            for side_x in sides(x) {
                keep_loop_rolled();
                let x = Interval::on_side(x, side_x == 1);
                sum += self.in_quadrant(x, Interval::on_side(y, side_y == 1), section);
            }
        }
        sum
    }

    /// Integrates over the part of a rectangle that is within the disk, so that the nodes resolve
    /// even a sliver at the rim.
    #[inline(always)]
    fn in_quadrant(&self, x: Interval, y: Interval, section: f32) -> f64 {
        let at_corner = (1.0 - y.start * y.start - x.start * x.start) as f32;
        if at_corner < MIN_ARGUMENT {
            return 0.0;
        }
        let (columns, rows) = (x.panels(), y.panels());
        let width = x.length_within(at_corner) * (columns as f32).reciprocal();
        let per_row = (rows as f32).reciprocal();
        let mut total = 0.0;
        for column in 0..columns {
            keep_loop_rolled();
            let (mut at_foot, mut heights) = ([0.0; 4], [0.0; 4]);
            for i in 0..4 {
                at_foot[i] = at_corner - x.fall((column as f32 + NODES_4[i]) * width);
                heights[i] = y.length_within(at_foot[i]) * per_row;
            }
            let mut sums = [0.0; 4];
            for row in 0..rows {
                keep_loop_rolled();
                let mut values = [0.0; 16];
                for (node, value) in values.iter_mut().enumerate() {
                    let (i, j) = (node % 4, node / 4);
                    *value =
                        section * (at_foot[i] - y.fall((row as f32 + NODES_4[j]) * heights[i]));
                }
                for value in &mut values {
                    *value = self.at(*value);
                }
                for (node, value) in values.into_iter().enumerate() {
                    sums[node % 4] = Number::mul_add(value, WEIGHTS_4[node / 4], sums[node % 4]);
                }
            }
            for i in 0..4 {
                total += f64::from(sums[i]) * f64::from(WEIGHTS_4[i] * heights[i]);
            }
        }
        total * f64::from(width)
    }
}
