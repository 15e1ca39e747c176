//! The smoothing kernels.

/// A smoothing kernel in three dimensions. Its argument is the distance over the support radius.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SphKernel {
    /// M4.
    #[default]
    CubicSpline,
    /// M5.
    QuarticSpline,
    /// M6.
    QuinticSpline,
    /// (1 − q)⁴ (1 + 4q).
    WendlandC2,
    /// (1 − q)⁶ (1 + 6q + 35q²/3).
    WendlandC4,
    /// (1 − q)⁸ (1 + 8q + 25q² + 32q³).
    WendlandC6,
}

impl SphKernel {
    /// Its value up to a constant factor.
    pub(super) fn at(self, q: f64) -> f64 {
        let ramp = |knot: f64, power: i32| (knot - q).max(0.0).powi(power);
        match self {
            Self::CubicSpline => ramp(1.0, 3) - 4.0 * ramp(0.5, 3),
            Self::QuarticSpline => ramp(1.0, 4) - 5.0 * ramp(0.6, 4) + 10.0 * ramp(0.2, 4),
            Self::QuinticSpline => {
                ramp(1.0, 5) - 6.0 * ramp(2.0 / 3.0, 5) + 15.0 * ramp(1.0 / 3.0, 5)
            }
            Self::WendlandC2 => ramp(1.0, 4) * (1.0 + 4.0 * q),
            Self::WendlandC4 => ramp(1.0, 6) * (1.0 + q * (6.0 + q * 35.0 / 3.0)),
            Self::WendlandC6 => ramp(1.0, 8) * (1.0 + q * (8.0 + q * (25.0 + q * 32.0))),
        }
    }

    /// ∫ qᵖ W(q) dq from `from` to 1.
    pub(super) fn moment(self, power: i32, from: f64) -> f64 {
        simpson(from, 1.0, |q| q.powi(power) * self.at(q))
    }

    /// The integral along a line that passes the center at `distance`.
    pub(super) fn column(self, distance: f64) -> f64 {
        let half_chord = (1.0 - distance * distance).max(0.0).sqrt();
        2.0 * simpson(0.0, half_chord, |z| {
            self.at((distance * distance + z * z).sqrt())
        })
    }
}

fn simpson(from: f64, to: f64, function: impl Fn(f64) -> f64) -> f64 {
    // A multiple of every spline's knots.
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
