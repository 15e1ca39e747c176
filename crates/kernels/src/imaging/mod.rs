//! Maps and pictures.

pub mod mandelbrot;
pub mod projection;
pub mod render;
