//! A function that is known at some points.

use std::sync::Arc;

use crate::Result;
use crate::error::{require, require_len};

/// A function through given points, with a cubic between each two. Beyond its ends it goes on in a
/// straight line.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve(Arc<[Point]>);

#[derive(Clone, Copy, Debug, PartialEq)]
struct Point {
    x: f64,
    value: f64,
    slope: f64,
}

impl Curve {
    /// The `values` at two or more ascending `places`. The slopes are finite differences: over five
    /// points where the places are evenly spaced, as in LAMMPS's tables for metals, and else over three.
    pub fn new(places: &[f64], values: &[f64]) -> Result<Self> {
        require_len("values of the curve", values.len(), places.len())?;
        let (x, f, even) = (places, values, is_even(places));
        let secant = |from: usize| (f[from + 1] - f[from]) / (x[from + 1] - x[from]);
        let slope = |at: usize| match at.min(f.len() - 1 - at) {
            0 if f.len() == 1 => 0.0,
            0 => secant(at.min(f.len() - 2)),
            2.. if even => {
                (f[at - 2] - f[at + 2] + 8.0 * (f[at + 1] - f[at - 1]))
                    / (3.0 * (x[at + 2] - x[at - 2]))
            }
            _ => {
                let share = (x[at] - x[at - 1]) / (x[at + 1] - x[at - 1]);
                share * secant(at) + (1.0 - share) * secant(at - 1)
            }
        };
        Self::with_slopes(places, values, &Vec::from_iter((0..f.len()).map(slope)))
    }

    /// As [`new`](Self::new), at multiples of `spacing` from 0 on.
    pub fn evenly_spaced(spacing: f64, values: &[f64]) -> Result<Self> {
        Self::new(
            &Vec::from_iter((0..values.len()).map(|index| index as f64 * spacing)),
            values,
        )
    }

    /// With the derivative at each place.
    pub fn with_slopes(places: &[f64], values: &[f64], slopes: &[f64]) -> Result<Self> {
        require_len("values of the curve", values.len(), places.len())?;
        require_len("slopes of the curve", slopes.len(), places.len())?;
        require(
            places.len() >= 2,
            "the number of a curve's points",
            places.len(),
            "at least 2",
        )?;
        for two in places.windows(2) {
            require(
                two[0] < two[1],
                "the order of a curve's points",
                two,
                "ascending",
            )?;
        }
        for (name, numbers) in [
            ("a curve's place", places),
            ("a curve's value", values),
            ("a curve's slope", slopes),
        ] {
            numbers
                .iter()
                .try_for_each(|number| require(number.is_finite(), name, number, "finite"))?;
        }
        let point = |index: usize| Point {
            x: places[index],
            value: values[index],
            slope: slopes[index],
        };
        Ok(Self((0..places.len()).map(point).collect()))
    }

    /// The value and the slope.
    pub fn at(&self, x: f64) -> (f64, f64) {
        let next = self
            .0
            .partition_point(|point| point.x <= x)
            .clamp(1, self.0.len() - 1);
        let (from, to) = (self.0[next - 1], self.0[next]);
        let (width, inside) = (to.x - from.x, x.clamp(from.x, to.x));
        let [a, b, c, d] = cubic((from.value, from.slope), (to.value, to.slope), width);
        let t = (inside - from.x) / width;
        let slope = (b + t * (2.0 * c + 3.0 * t * d)) / width;
        (a + t * (b + t * (c + t * d)) + slope * (x - inside), slope)
    }

    /// The first place and the last.
    pub fn range(&self) -> [f64; 2] {
        [self.0[0].x, self.0[self.0.len() - 1].x]
    }
}

fn is_even(places: &[f64]) -> bool {
    let is_like_first =
        |two: &[f64]| ((two[1] - two[0]) / (places[1] - places[0]) - 1.0).abs() < 1e-6;
    places.windows(2).all(is_like_first)
}

/// Hermite's cubic between two values with slopes, in powers of the fraction of the `width`.
pub(super) fn cubic(from: (f64, f64), to: (f64, f64), width: f64) -> [f64; 4] {
    let (rise, first, last) = (to.0 - from.0, from.1 * width, to.1 * width);
    [
        from.0,
        first,
        3.0 * rise - 2.0 * first - last,
        first + last - 2.0 * rise,
    ]
}

/// Equal intervals that serve all the `curves`: their start, their width and their number. They are the
/// curves' own if those share them, and else finer.
pub(super) fn common_intervals<'a>(
    curves: impl Iterator<Item = &'a Curve> + Clone,
) -> (f64, f64, usize) {
    const REFINEMENT: usize = 4;
    let (mut start, mut end, mut most) = (f64::INFINITY, f64::NEG_INFINITY, 0);
    for curve in curves.clone() {
        let [first, last] = curve.range();
        (start, end, most) = (start.min(first), end.max(last), most.max(curve.0.len() - 1));
    }
    let width = (end - start) / most as f64;
    let is_on_them = |(index, point): (usize, &Point)| {
        (point.x - start - index as f64 * width).abs() < 1e-3 * width
    };
    let count = match { curves }.all(|curve| curve.0.iter().enumerate().all(is_on_them)) {
        true => most,
        false => REFINEMENT * most,
    };
    (start, (end - start) / count as f64, count)
}
