//! Searches for nearby particles.
//!
//! - [`neighbors`] finds all pairs within a *cutoff*, using a uniform grid of cells. A search looks
//!   a *skin* beyond the cutoff, so that it stays valid until a particle has moved half the skin.
//! - [`nearest`] finds the k nearest particles to each *query* point, using a tree.
//! - `tree` builds that tree from particles sorted along a Morton curve. Tree gravity uses it too.
//! - `sph_kernel` has the smoothing kernels of SPH. A kernel's *support radius* is the distance at
//!   which it falls to zero.

pub(crate) mod delivery;
pub mod groups;
pub mod nearest;
pub mod neighbors;
pub(crate) mod sph_kernel;
pub mod traversal;
pub(crate) mod tree;
