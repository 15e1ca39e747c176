//! Parallel building blocks on plain arrays.

pub(crate) mod bisect;
pub mod compact;
pub mod reduce;
pub mod rows;
pub mod scan;
pub mod sort;
