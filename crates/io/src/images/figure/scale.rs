//! Converts values to levels from 0 to 1, and chooses default limits.

use super::palette::Empty;
use super::statistics::{UpperTail, quantile};
use crate::{Error, Result};

/// The largest ratio of default limits. Kernels fall to zero at their edges, and without a limit
/// those tiny values would take up most of the color map.
const MAX_LOG_RANGE: f64 = 1e6;
/// A pixel this many times above the rest is an outlier, such as a point mass. A density cusp rises
/// less steeply.
const OUTLIER_RATIO: f64 = 30.0;
/// The quantile of the positive values that is the default lower limit of a logarithmic scale.
const LOW_QUANTILE: f64 = 0.005;

/// Values that differ by less than this fraction of their size differ only by rounding.
const ROUNDING: f64 = 1e-12;

/// How the values of a map become levels from 0 to 1.
///
/// A limit that is not given is chosen from the map's finite values, ignoring up to 32 extreme
/// pixels at each end. That succeeds for any map, even a constant or an empty one. Given limits
/// must be finite and ascending.
///
/// If the lower limit is chosen and the map has empty pixels, the scale leaves out the first
/// colors of the color map that look like them, so that values within the limits stand out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    limits: [f64; 2],
    log: bool,
    /// How empty pixels are marked, if values must be colored differently from them.
    pub(super) empty: Option<Empty>,
}

impl Scale {
    /// A logarithmic scale, on which zero and negative values get the lowest color.
    ///
    /// Given limits must be positive. A chosen lower limit is at most six decades below the upper.
    pub fn log(values: &[f64], min: Option<f64>, max: Option<f64>) -> Result<Self> {
        check_given(min, max)?;
        Self::log_within(values, log_range(values), min, max)
    }

    /// `found` is the values' [`log_range`].
    fn log_within(
        values: &[f64],
        found: Option<[f64; 2]>,
        min: Option<f64>,
        max: Option<f64>,
    ) -> Result<Self> {
        if let Some(limit) = min.into_iter().chain(max).find(|&limit| limit <= 0.0) {
            return Err(Error::invalid(format!(
                "a logarithmic scale cannot have the limit {limit:?}; \
                 give a positive one, or use a linear scale"
            )));
        }
        let [low, high] = found.unwrap_or([1.0, 10.0]);
        // Lowered, so that the faintest values differ from zero and from negative ones.
        let has_holes = || found.is_some() && !values.iter().all(|&value| value > 0.0);
        let floor = |high: f64| {
            let low = if has_holes() { low / 2.0 } else { low };
            low.max(high / MAX_LOG_RANGE)
        };
        let down = |value: f64| (value / 10.0).max(f64::MIN_POSITIVE.min(value));
        let up = |value: f64| (value.max(f64::MIN_POSITIVE) * 10.0).min(f64::MAX);
        let candidates = match (min, max) {
            (Some(min), Some(max)) => [[min, max]; 2],
            (Some(min), None) => [[min, high], [min, up(min)]],
            (None, Some(max)) => [[floor(max), max], [down(max), max]],
            (None, None) => [[floor(high), high], [down(high), up(high)]],
        };
        Self::first_usable(candidates, true, empty_pixels(values, min))
    }

    /// A linear scale.
    ///
    /// Chosen limits of opposite sign and like size are made symmetric, so that zero lies in the
    /// middle of a diverging color map.
    pub fn linear(values: &[f64], min: Option<f64>, max: Option<f64>) -> Result<Self> {
        check_given(min, max)?;
        let [low, high] = linear_range(values).unwrap_or([0.0, 1.0]);
        let margin = |value: f64| {
            if value.is_normal() {
                value.abs() / 2.0
            } else {
                1.0
            }
        };
        let down = |value: f64| (value - margin(value)).max(f64::MIN);
        let up = |value: f64| (value + margin(value)).min(f64::MAX);
        let candidates = match (min, max) {
            (Some(min), Some(max)) => [[min, max]; 2],
            (Some(min), None) => [[min, high], [min, up(min)]],
            (None, Some(max)) => [[low, max], [down(max), max]],
            (None, None) if low == 0.0 => [[0.0, high], [0.0, 1.0]],
            (None, None) if (1.0 / 3.0..=3.0).contains(&(-low / high)) => {
                [[low.min(-high), high.max(-low)], [-1.0, 1.0]]
            }
            (None, None) if high - low < ROUNDING * high.abs() => [[down(low), up(high)]; 2],
            (None, None) => [[low, high], [down(low), up(high)]],
        };
        Self::first_usable(candidates, false, empty_pixels(values, min))
    }

    /// A logarithmic scale, unless there are negative values or the positive ones span less than a
    /// decade. A given limit counts in place of the values at its end.
    pub fn auto(values: &[f64], min: Option<f64>, max: Option<f64>) -> Result<Self> {
        check_given(min, max)?;
        let is_signed = || min.is_none() && finite(values).any(|value| value < 0.0);
        let (signed, found) = rayon::join(is_signed, || log_range(values));
        let [low, high] = found.unwrap_or([f64::INFINITY, 0.0]);
        let (low, high) = (min.unwrap_or(low), max.unwrap_or(high));
        if !signed && low > 0.0 && high / low >= 10.0 {
            Self::log_within(values, found, min, max)
        } else {
            Self::linear(values, min, max)
        }
    }

    /// The values that get the lowest and the highest color.
    pub fn limits(&self) -> [f64; 2] {
        self.limits
    }

    /// Whether the scale is logarithmic.
    pub fn is_log(&self) -> bool {
        self.log
    }

    fn first_usable(candidates: [[f64; 2]; 2], log: bool, empty: Option<Empty>) -> Result<Self> {
        let mut scales = candidates
            .into_iter()
            .map(|limits| Self { limits, log, empty });
        // Fails where the limits are equal to within rounding, as the level is then 0 / 0.
        let usable = |scale: &Self| {
            let [low, high] = scale.limits;
            low < high && scale.levels()(high) == 1.0
        };
        scales.find(usable).ok_or_else(|| {
            let [low, high] = candidates[1];
            Error::invalid(format!(
                "a scale cannot run from {low:?} to {high:?}; give limits that lie farther apart"
            ))
        })
    }

    /// The function that is 0 at the lower limit and 1 at the upper.
    pub(super) fn levels(&self) -> impl Fn(f64) -> f64 + use<> {
        let log = self.log;
        // Halved, so that the difference of any two values is finite.
        let place = move |value: f64| {
            if log {
                value.max(0.0).ln()
            } else {
                value / 2.0
            }
        };
        let [low, high] = self.limits.map(place);
        move |value| (place(value) - low) / (high - low)
    }
}

fn check_given(min: Option<f64>, max: Option<f64>) -> Result<()> {
    if let Some(limit) = min.into_iter().chain(max).find(|limit| !limit.is_finite()) {
        return Err(Error::invalid(format!(
            "a scale cannot have the limit {limit}; give a finite one"
        )));
    }
    match min.zip(max) {
        Some((min, max)) if min >= max => Err(Error::invalid(format!(
            "a scale cannot run from {min:?} to {max:?}; give a minimum below the maximum"
        ))),
        _ => Ok(()),
    }
}

/// With a given lower limit, the colors must not depend on the map: pictures that share their
/// limits are meant to be compared.
fn empty_pixels(values: &[f64], min: Option<f64>) -> Option<Empty> {
    min.is_none().then(|| Empty::of(values)).flatten()
}

fn finite(values: &[f64]) -> impl Iterator<Item = f64> {
    values.iter().copied().filter(|value| value.is_finite())
}

fn log_range(values: &[f64]) -> Option<[f64; 2]> {
    let positive = || finite(values).filter(|&value| value > 0.0);
    let peak = UpperTail::of(positive())?;
    let low = quantile(positive(), peak.count, LOW_QUANTILE)?;
    Some([low, peak.below(peak.bulk_max() * OUTLIER_RATIO)])
}

fn linear_range(values: &[f64]) -> Option<[f64; 2]> {
    let top = UpperTail::of(finite(values))?;
    let bottom = UpperTail::of(finite(values).map(|value| -value))?;
    let spread = top.bulk_max() + bottom.bulk_max();
    // If all other pixels are equal, the few extreme ones are the signal and not outliers.
    let end = |peak: &UpperTail| {
        if spread > 0.0 {
            peak.below(peak.bulk_max() + spread)
        } else {
            peak.max()
        }
    };
    Some([-end(&bottom), end(&top)])
}
