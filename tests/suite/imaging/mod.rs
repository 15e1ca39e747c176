pub mod mandelbrot;
pub mod projection;
pub mod projection_reference;
pub mod projection_tails;
pub mod projection_voronoi;
pub mod render;
