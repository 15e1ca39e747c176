//! Parallel building blocks on plain arrays.

pub mod compact;
pub(crate) mod fft;
pub mod reduce;
pub mod scan;
pub mod sort;
