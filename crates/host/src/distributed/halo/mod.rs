//! Domain decomposition, and the exchange of ghosts and migrating particles.

mod exchange;
mod partition;

pub use exchange::Traffic;
pub(crate) use exchange::{GhostExchange, Route};
pub(crate) use partition::{Partition, PeriodicImages};
