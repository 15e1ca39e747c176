//! The kernels behind a particle set.
//!
//! A set stores *columns*, with one *row* for each particle. [`columns`] adds and removes rows, and
//! [`loops`] runs a user's kernel on each particle, on its neighbors or on its links. [`links`] and
//! [`plain_lists`] have the tables that two of those loops read.

pub mod columns;
mod count_neighbors;
pub mod links;
pub mod loops;
pub mod plain_lists;
pub mod records;
pub mod work;

pub use count_neighbors::CountNeighbors;
