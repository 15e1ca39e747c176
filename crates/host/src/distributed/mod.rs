//! Work that is divided among MPI processes.
//!
//! - A *rank* is one process. [`Ranks`](ranks::Ranks) is a group of them, or a single process
//!   without MPI.
//! - A *collective* call is one that every rank of the group must make, in the same order.
//! - The box is decomposed into equal *parts* (subdomains), one per rank. A rank *owns* the
//!   particles in its part.
//! - A *ghost* is a copy of a particle, or of its periodic image, that another part needs. The
//!   ghosts around a part are its *halo*.
//! - A *row* is one particle's data in a message, as 32-bit *words*.

pub(crate) mod halo;
pub(crate) mod ranks;
