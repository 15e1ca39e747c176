//! The box split among ranks, and the traffic between the parts.

mod exchange;
mod partition;

pub use exchange::Traffic;
pub(crate) use exchange::{GhostExchange, Route};
pub(crate) use partition::{Partition, PeriodicImages};
