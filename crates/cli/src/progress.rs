//! Takes steps in batches, behind a progress bar.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use corpuscle::Ranks;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::console;

/// Steps are enqueued in batches that grow to about this long, so that waits are rare and the bar
/// shows work done, not work queued.
const BATCH_TIME: Duration = Duration::from_millis(50);

/// The bar vanishes when this is dropped.
pub struct Progress {
    bar: ProgressBar,
    batch: u64,
    ranks: Ranks,
}

impl Progress {
    pub fn new(steps: u64, ranks: &Ranks) -> Result<Self> {
        let style =
            ProgressStyle::with_template("{wide_bar} {pos}/{len} steps, {per_sec}, {eta} left")?;
        let bar = console::progress_bar(steps)
            .with_style(style)
            .with_finish(ProgressFinish::AndClear);
        Ok(Self {
            bar,
            batch: 1,
            ranks: ranks.clone(),
        })
    }

    /// Has `advance` take a batch of at most `most` steps from `step` on, and wait for them.
    /// All ranks take the shortest batch that any of them asks for.
    pub fn take(
        &mut self,
        step: u64,
        most: u64,
        advance: impl FnOnce(u64) -> corpuscle::Result<()>,
    ) -> Result<()> {
        let asked = self.ranks.all_gather(&[self.batch.min(most)])?;
        let (start, count) = (Instant::now(), asked.into_iter().fold(most, u64::min));
        advance(count).with_context(|| format!("by step {}", step + count))?;
        if count == self.batch && start.elapsed() < BATCH_TIME {
            self.batch = self.batch.saturating_mul(2);
        }
        self.bar.inc(count);
        Ok(())
    }
}
