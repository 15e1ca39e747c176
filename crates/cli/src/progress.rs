//! Takes steps in batches, behind a progress bar.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Steps are enqueued in batches that grow to about this long, so that waits are rare and the bar
/// shows work done, not work queued.
const BATCH_TIME: Duration = Duration::from_millis(50);

/// The bar vanishes when this is dropped.
pub struct Progress {
    bar: ProgressBar,
    batch: u64,
}

impl Progress {
    pub fn new(steps: u64) -> Result<Self> {
        let style =
            ProgressStyle::with_template("{wide_bar} {pos}/{len} steps, {per_sec}, {eta} left")?;
        let bar = ProgressBar::new(steps)
            .with_style(style)
            .with_finish(ProgressFinish::AndClear);
        Ok(Self { bar, batch: 1 })
    }

    /// Has `advance` take a batch of at most `most` steps from `step` on, and wait for them.
    pub fn take(
        &mut self,
        step: u64,
        most: u64,
        advance: impl FnOnce(u64) -> corpuscle::Result<()>,
    ) -> Result<()> {
        let (start, count) = (Instant::now(), self.batch.min(most));
        advance(count).with_context(|| format!("by step {}", step + count))?;
        if count == self.batch && start.elapsed() < BATCH_TIME {
            self.batch = self.batch.saturating_mul(2);
        }
        self.bar.inc(count);
        Ok(())
    }
}
