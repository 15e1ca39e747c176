//! Images of particles.
//!
//! - [`projection`] makes *maps*: quantitative images of SPH particles, such as column densities.
//!   Each particle is spread over its *footprint*, the projection of its smoothing kernel.
//! - [`render`] makes *pictures*: 8-bit color images of point masses, for figures and movies.
//! - [`mandelbrot`] is the tutorial on writing a kernel.

pub mod mandelbrot;
pub mod projection;
pub mod render;
