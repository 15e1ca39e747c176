//! The kernels behind a particle set.
//!
//! A set stores *columns*, with one *row* for each particle. [`columns`] adds and removes rows, and
//! [`loops`] runs a user's kernel on each particle or on each pair of neighbors.

pub mod columns;
mod count_neighbors;
pub mod loops;

pub use count_neighbors::CountNeighbors;
