//! Spatial searches.

pub mod nearest;
pub mod neighbors;
pub mod tree;
