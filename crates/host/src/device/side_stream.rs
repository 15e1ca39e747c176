//! A second stream on a GPU, whose short kernels run in the gaps of a long one.

use std::sync::{Arc, Mutex};

use super::{Backend, Device, State};
use crate::Result;

impl Device {
    /// The same GPU with a new stream. The two share their memory, its
    /// limit and the timers, but not faults. Any other device has one order of work, and returns itself.
    pub(crate) fn side_stream(&self) -> Result<Self> {
        let Some(cuda) = self.gpu() else {
            return Ok(self.clone());
        };
        Ok(Self(Arc::new(State {
            backend: Backend::Cuda(Box::new(cuda.side_stream()?)),
            name: self.0.name.clone(),
            budget: Arc::clone(&self.0.budget),
            faults: Mutex::default(),
            timers: Arc::clone(&self.0.timers),
        })))
    }

    /// Makes the work that is enqueued from now on start after that which `other` has by now. One of the two
    /// is a side stream of the other. The host does not wait.
    pub(crate) fn follow(&self, other: &Self) -> Result<()> {
        (self.gpu().zip(other.gpu())).map_or(Ok(()), |(own, other)| own.follow(other))
    }
}
