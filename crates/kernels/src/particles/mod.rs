//! Particle sets and the loops over them.

pub mod columns;
mod count_neighbors;
pub mod loops;

pub use count_neighbors::CountNeighbors;
