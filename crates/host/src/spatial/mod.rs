//! Spatial searches.

pub mod nearest;
pub mod neighbors;
pub(crate) mod sph_kernel;
pub(crate) mod tree;
