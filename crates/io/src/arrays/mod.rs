//! Writers for results that are plain arrays of numbers.
//!
//! A *map* is a 2-D array of pixels, such as a projected density. A *mesh* has a value at each node
//! of a grid in one to three dimensions. Both are stored in C order: the last index is the fastest.

pub mod catalog;
pub mod csv;
pub mod map;
pub mod npy;
