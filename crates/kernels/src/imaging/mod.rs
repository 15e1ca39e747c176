//! Kernels that make images.
//!
//! [`projection`] makes quantitative *maps* of SPH particles, [`render`] makes color *pictures* of
//! point masses, and [`mandelbrot`] is the tutorial on writing a kernel.

pub mod mandelbrot;
pub mod projection;
pub mod render;
