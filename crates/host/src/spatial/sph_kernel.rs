//! The smoothing kernels of SPH.

use std::f64::consts::PI;

use corpuscle_kernels::spatial::nearest::Ramp;

/// An SPH smoothing kernel in three dimensions, as a function of q = distance / support radius.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SphKernel {
    /// The cubic B-spline, M4.
    #[default]
    CubicSpline,
    /// The quartic B-spline, M5.
    QuarticSpline,
    /// The quintic B-spline, M6.
    QuinticSpline,
    /// (1 − q)⁴ (1 + 4q).
    WendlandC2,
    /// (1 − q)⁶ (1 + 6q + 35q²/3).
    WendlandC4,
    /// (1 − q)⁸ (1 + 8q + 25q² + 32q³).
    WendlandC6,
}

impl SphKernel {
    /// The kernel's terms, not normalized.
    fn ramps(self) -> [Ramp; 3] {
        let ramp = |knot, power, cubic| Ramp { knot, power, cubic };
        let spline = |power, terms: [(f64, f64); 3]| {
            terms.map(|(factor, knot)| ramp(knot, power, [factor, 0.0, 0.0, 0.0]))
        };
        let none = ramp(0.0, 0, [0.0; 4]);
        match self {
            Self::CubicSpline => spline(3, [(1.0, 1.0), (-4.0, 0.5), (0.0, 0.0)]),
            Self::QuarticSpline => spline(4, [(1.0, 1.0), (-5.0, 0.6), (10.0, 0.2)]),
            Self::QuinticSpline => spline(5, [(1.0, 1.0), (-6.0, 2.0 / 3.0), (15.0, 1.0 / 3.0)]),
            Self::WendlandC2 => [ramp(1.0, 4, [1.0, 4.0, 0.0, 0.0]), none, none],
            Self::WendlandC4 => [ramp(1.0, 6, [1.0, 6.0, 35.0 / 3.0, 0.0]), none, none],
            Self::WendlandC6 => [ramp(1.0, 8, [1.0, 8.0, 25.0, 32.0]), none, none],
        }
    }

    /// The kernel's terms, normalized so that it integrates to one over the unit ball.
    pub(crate) fn normalized(self) -> [Ramp; 3] {
        let integral = match self {
            Self::CubicSpline => PI / 16.0,
            Self::QuarticSpline => 512.0 * PI / 15625.0,
            Self::QuinticSpline => 40.0 * PI / 2187.0,
            Self::WendlandC2 => 2.0 * PI / 21.0,
            Self::WendlandC4 => 32.0 * PI / 495.0,
            Self::WendlandC6 => 64.0 * PI / 1365.0,
        };
        self.ramps().map(|ramp| Ramp {
            cubic: ramp.cubic.map(|coefficient| coefficient / integral),
            ..ramp
        })
    }

    /// The kernel's value, not normalized.
    pub(crate) fn at(self, q: f64) -> f64 {
        Ramp::sum(&self.ramps(), q)
    }

    /// The exponent p with which the kernel vanishes as (1 − q)ᵖ at the edge of its support.
    pub(crate) fn power_at_rim(self) -> u32 {
        self.ramps()[0].power as u32
    }

    /// ∫ qᵖ W(q) dq from `from` to 1.
    pub(crate) fn moment(self, power: i32, from: f64) -> f64 {
        simpson(from, 1.0, |q| q.powi(power) * self.at(q))
    }

    /// The integral along a line that passes the center at `distance`.
    pub(crate) fn column(self, distance: f64) -> f64 {
        let half_chord = (1.0 - distance * distance).max(0.0).sqrt();
        2.0 * simpson(0.0, half_chord, |z| {
            self.at((distance * distance + z * z).sqrt())
        })
    }
}

pub(crate) fn simpson(from: f64, to: f64, function: impl Fn(f64) -> f64) -> f64 {
    // Chosen so that the splines' knots fall on panel boundaries.
    const PANELS: usize = 60;
    let step = (to - from) / PANELS as f64;
    let panel =
        |start: f64| function(start) + 4.0 * function(start + step / 2.0) + function(start + step);
    (0..PANELS)
        .map(|index| panel(from + index as f64 * step))
        .sum::<f64>()
        * step
        / 6.0
}
