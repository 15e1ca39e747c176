//! What the two integrators share: batches of steps, cancellation, and the check of the energy.

use std::num::NonZeroU64;
use std::ops::Range;
use std::time::{Duration, Instant};

use crate::{Context, Error, Progress, Result};

/// Steps are enqueued in batches that grow to about this long, so that waits are rare, and
/// progress and cancellation still prompt.
const BATCH_TIME: Duration = Duration::from_millis(50);

/// A run fails if its energy changes by more than this share of |kinetic| + |potential|.
const MAX_ENERGY_CHANGE: f64 = 0.1;

/// Takes a simulation through a range of steps.
pub struct Stepper<'a> {
    context: &'a Context,
    steps: Range<u64>,
    dt: f64,
    batch: u64,
    start: Instant,
}

impl<'a> Stepper<'a> {
    pub fn new(context: &'a Context, steps: Range<u64>, dt: f64) -> Self {
        (context.observer).progress(Progress::Steps(0, steps.end - steps.start));
        Self {
            context,
            steps,
            dt,
            batch: 1,
            start: Instant::now(),
        }
    }

    /// Has `advance` take and wait for a batch of steps from `step`, up to `limit` at most. Returns
    /// false, and takes none, if the job is cancelled.
    ///
    /// All ranks take the shortest batch that any of them asks for.
    pub fn advance(
        &mut self,
        step: u64,
        limit: u64,
        advance: impl FnOnce(u64) -> corpuscle::Result<()>,
    ) -> Result<bool> {
        let Context {
            observer, ranks, ..
        } = self.context;
        let own = match observer.is_cancelled() {
            true => 0,
            false => self.batch.min(limit - step),
        };
        let count = ranks.all_gather(&[own])?.into_iter().fold(own, u64::min);
        if count == 0 {
            return Ok(false);
        }
        let start = Instant::now();
        advance(count).map_err(|error| self.explain(step + count, error.into()))?;
        if count == self.batch && start.elapsed() < BATCH_TIME {
            self.batch = self.batch.saturating_mul(2);
        }
        let Range { start, end } = self.steps;
        observer.progress(Progress::Steps(step + count - start, end - start));
        Ok(true)
    }

    /// The start was finite, so numbers that no longer are come from too long a time step.
    pub fn explain(&self, step: u64, error: Error) -> Error {
        use corpuscle::Error::{Link, NonFinite, OnRank, Overflow};
        let dt = self.dt;
        let symptom = match error {
            _ if step == self.steps.start => return error,
            Error::Compute(cause @ NonFinite { .. }) => cause.to_string(),
            Error::Compute(Overflow { index, .. }) => format!("particle {index} has run away"),
            Error::Compute(OnRank { .. } | Link { .. }) => {
                return error.within(format!("by step {step}, with the time step --dt {dt:?}"));
            }
            _ => return error,
        };
        Error::Unstable { step, dt, symptom }
    }

    /// Steps a second so far.
    pub fn rate(&self) -> f64 {
        (self.steps.end - self.steps.start) as f64 / self.start.elapsed().as_secs_f64()
    }

    /// Fails if a run that should conserve its energy has not.
    pub fn check_energy(&self, first: Energy, last: Energy) -> Result<()> {
        let size = |energy: Energy| energy.kinetic.abs() + energy.potential.abs();
        if (last.conserved - first.conserved).abs()
            <= MAX_ENERGY_CHANGE * size(first).max(size(last))
        {
            return Ok(());
        }
        Err(Error::Unstable {
            step: self.steps.end,
            dt: self.dt,
            symptom: format!(
                "its energy went from {:.4e} to {:.4e}",
                first.conserved, last.conserved
            ),
        })
    }
}

/// A simulation's energies at one instant.
#[derive(Clone, Copy)]
pub struct Energy {
    pub conserved: f64,
    pub kinetic: f64,
    pub potential: f64,
}

/// The first step after `step` that is a multiple of any of the `intervals`, or else `last`.
pub fn next_due(step: u64, intervals: &[Option<NonZeroU64>], last: u64) -> u64 {
    let next = |every: &NonZeroU64| (step - step % *every).saturating_add(every.get());
    intervals.iter().flatten().map(next).fold(last, u64::min)
}
