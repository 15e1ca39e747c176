//! Named timers, read from the device's own clock.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::cuda::{Cuda, Event};
use super::{Device, lock};
use crate::Result;

/// Limits the number of events held: beyond this many unread spans, the oldest is waited for.
const MAX_PENDING: usize = 4096;

/// The time spent in one stage.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// The stage's name, such as `"gravity/sum"`.
    pub name: &'static str,
    /// How often the stage ran.
    pub calls: u64,
    /// The total time of those calls.
    pub total: Duration,
}

#[derive(Default)]
pub(super) struct Timers {
    enabled: bool,
    pending: VecDeque<(&'static str, Span)>,
    totals: Vec<Timing>,
}

enum Span {
    Host(Duration),
    Gpu(Event, Event),
}

impl Span {
    /// Waits for the span to end.
    fn duration(&self) -> Result<Duration> {
        match self {
            Self::Host(duration) => Ok(*duration),
            Self::Gpu(start, end) => end.since(start),
        }
    }
}

impl Timers {
    fn settle(&mut self, leave_pending: usize) -> Result<()> {
        let due = self.pending.len().saturating_sub(leave_pending);
        for (name, span) in self.pending.drain(..due) {
            let total = span.duration()?;
            match self.totals.iter_mut().find(|timing| timing.name == name) {
                Some(timing) => {
                    (timing.calls, timing.total) = (timing.calls + 1, timing.total + total)
                }
                None => self.totals.push(Timing {
                    name,
                    calls: 1,
                    total,
                }),
            }
        }
        Ok(())
    }
}

impl Device {
    /// Turns stage timing on or off. It is off by default, and costs a few microseconds per stage.
    pub fn set_timers(&self, enabled: bool) {
        lock(&self.0.timers).enabled = enabled;
    }

    /// Runs `work`. If timing is on, the work that it enqueues is timed under the stage `name`.
    pub fn stage<R>(&self, name: &'static str, work: impl FnOnce() -> Result<R>) -> Result<R> {
        if !lock(&self.0.timers).enabled {
            return work();
        }
        let (result, span) = self.span(work)?;
        let mut timers = lock(&self.0.timers);
        timers.pending.push_back((name, span));
        timers.settle(MAX_PENDING)?;
        Ok(result)
    }

    /// The stages timed since the last call, in the order of their first run. Waits.
    pub fn take_timings(&self) -> Result<Vec<Timing>> {
        self.wait()?;
        let mut timers = lock(&self.0.timers);
        timers.settle(0)?;
        Ok(std::mem::take(&mut timers.totals))
    }

    /// How many kernels a GPU's driver has loaded since the last call, and the host's time for that.
    /// A stage in which a kernel is first launched includes it.
    pub fn take_loading_time(&self) -> Timing {
        let (calls, total) = self.gpu().map(Cuda::take_loading).unwrap_or_default();
        Timing {
            name: "load kernels",
            calls,
            total,
        }
    }

    /// Measures the device time of the work that `work` enqueues. Waits.
    pub fn measure(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        let ((), span) = self.span(work)?;
        self.wait()?;
        span.duration()
    }

    fn span<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<(R, Span)> {
        let Some(cuda) = self.gpu() else {
            let start = Instant::now();
            return Ok((work()?, Span::Host(start.elapsed())));
        };
        let (start, end) = (cuda.event()?, cuda.event()?);
        start.record()?;
        let result = work()?;
        end.record()?;
        Ok((result, Span::Gpu(start, end)))
    }
}
