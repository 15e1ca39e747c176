//! How the clock of a simulation sets its kicks and drifts.

use crate::Result;

/// How space grows. [`Cosmology::expansion`](crate::Cosmology::expansion) gives ΛCDM's.
///
/// Kicks are uniform in *conformal time* τ, with dτ = dt/a. The arguments named `time`, `from` and `to`
/// are readings of the simulation's clock, which must increase with t.
pub trait Expansion: Send + Sync {
    /// Fails unless a simulation can get to this time.
    fn check(&self, time: f64) -> Result<()>;

    /// a.
    fn scale_factor(&self, time: f64) -> f64;

    /// ∫ dτ.
    fn kick(&self, from: f64, to: f64) -> f64;

    /// ∫ dτ/a.
    fn drift(&self, from: f64, to: f64) -> f64;

    /// The time `to` for which [`kick`](Self::kick) gives `conformal_time`.
    fn after(&self, from: f64, conformal_time: f64) -> f64;
}

pub(super) struct Static;

impl Expansion for Static {
    fn check(&self, time: f64) -> Result<()> {
        crate::error::require(time.is_finite(), "the time", time, "finite")
    }

    fn scale_factor(&self, _time: f64) -> f64 {
        1.0
    }

    fn kick(&self, from: f64, to: f64) -> f64 {
        to - from
    }

    fn drift(&self, from: f64, to: f64) -> f64 {
        to - from
    }

    fn after(&self, from: f64, conformal_time: f64) -> f64 {
        from + conformal_time
    }
}
