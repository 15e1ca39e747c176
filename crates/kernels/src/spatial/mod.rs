//! Kernels that search for nearby particles.
//!
//! [`neighbors`] finds the pairs within a cutoff on a uniform grid of cells. [`tree`] builds a
//! hierarchy over points sorted along a Morton curve, and [`nearest`] searches it for the k nearest
//! neighbors. Each module defines its own terms.

pub mod groups;
pub mod nearest;
pub mod neighbors;
pub mod traversal;
pub mod tree;
