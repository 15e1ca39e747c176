//! Work that is divided among MPI processes.
//!
//! - A *rank* is one process. [`Ranks`](ranks::Ranks) is a group of them, or a single process
//!   without MPI.
//! - A *collective* call is one that every rank of the group must make, in the same order.
//! - Space is decomposed into *parts* (subdomains) of equal work, one per rank. A rank *owns* the
//!   particles in its part. A mesh is cut into *slabs* of whole planes.
//! - A *ghost* is a copy of a particle, or of its periodic image, that another part needs. The
//!   ghosts around a part are its *halo*.
//! - A *row* is one particle's data in a message, as 32-bit *words*. A *route* tells which rows go where.
//! - A job is *divided* if each rank gives it only some of the particles, from anywhere in space. A *delivery*
//!   takes copies of them to the ranks that work on them, and brings the results back.

mod ghosts;
mod load;
mod messenger;
mod partition;
pub(crate) mod ranks;
mod route;
mod shares;

pub(crate) use ghosts::GhostExchange;
pub(crate) use load::{Load, SAMPLES};
pub(crate) use messenger::Messenger;
pub(crate) use partition::{Cuts, Partition, PeriodicImages};
pub(crate) use route::{Route, Router, add_to_sources, sources};
pub use shares::Shares;
