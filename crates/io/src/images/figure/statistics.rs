//! The extreme values and quantiles of a map, found without sorting it.

/// At most this many values at each end can count as outliers.
const MAX_OUTLIERS: usize = 32;
const SAMPLE_SIZE: usize = 1 << 16;

/// The largest values of a stream. A sample would miss a narrow peak, so these are exact.
pub(super) struct UpperTail {
    largest: Vec<f64>,
    threshold: f64,
    pub count: usize,
}

impl UpperTail {
    /// Scans finite `values`; `None` if there are none.
    pub fn of(values: impl Iterator<Item = f64>) -> Option<Self> {
        let mut peak = Self {
            largest: Vec::new(),
            threshold: f64::NEG_INFINITY,
            count: 0,
        };
        for value in values {
            peak.count += 1;
            if value > peak.threshold {
                peak.largest.push(value);
                if peak.largest.len() == 16 * MAX_OUTLIERS {
                    peak.prune();
                }
            }
        }
        peak.prune();
        peak.largest.truncate(peak.count / 100 + 1);
        (peak.count > 0).then_some(peak)
    }

    fn prune(&mut self) {
        self.largest.sort_by(|a, b| b.total_cmp(a));
        self.largest.truncate(MAX_OUTLIERS + 1);
        self.threshold = self.largest.last().copied().unwrap_or(self.threshold);
    }

    pub fn max(&self) -> f64 {
        self.largest[0]
    }

    /// The largest value that cannot be an outlier.
    pub fn bulk_max(&self) -> f64 {
        self.largest[self.largest.len() - 1]
    }

    /// The largest value up to `fence`, which must be at least [`bulk_max`](Self::bulk_max).
    pub fn below(&self, fence: f64) -> f64 {
        let inside = self.largest.iter().find(|&&value| value <= fence);
        inside.copied().unwrap_or(self.bulk_max())
    }
}

/// Estimates the value that `fraction` of about `count` values lie below.
pub(super) fn quantile(
    mut values: impl Iterator<Item = f64>,
    count: usize,
    fraction: f64,
) -> Option<f64> {
    let stride = count.div_ceil(SAMPLE_SIZE).max(1);
    // The gaps vary, because a fixed stride can match the row length and sample only a few columns.
    let gap = |index: usize| (index as f64 * 0.618_033_988_75).fract() * (2 * stride - 1) as f64;
    let mut sample: Vec<f64> = (0..)
        .map_while(|index| values.nth(gap(index) as usize))
        .collect();
    let rank = (sample.len().checked_sub(1)? as f64 * fraction) as usize;
    Some(*sample.select_nth_unstable_by(rank, f64::total_cmp).1)
}
