//! The box split among ranks, and the traffic between the parts.

mod courier;
mod partition;

pub use courier::Traffic;
pub(crate) use courier::{Courier, Route};
pub(crate) use partition::{Imaging, Partition};
