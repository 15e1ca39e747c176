//! SPH maps.
//!
//! A particle's footprint is written as a few separable, non-negative terms. Each factor is kept
//! as its running integral, so a pixel's share is a product of two differences: exact for any
//! ratio of support to pixel, and summing to one.
//!
//! [`Classify`] gives each particle a key from its size and place; large ones go to a coarser
//! level of a pyramid. After a sort, particles with one key fit one small window, which [`Gather`]
//! sums in registers. [`Refine`] brings the pyramid down to the map, and [`Resolve`] stores it.
//!
//! That is the *fast method*. Its errors are small beside a particle's peak, but not beside its
//! tails. Where faint pixels matter, as in a mean, [`Select`] picks out the particles whose tails
//! show, and [`DrawDirect`] integrates their true kernels pixel by pixel.

mod classify;
mod direct;
mod gather;
mod pyramid;
mod quadrature;
mod select;
mod window;

pub use classify::{Camera, Classify, MaxWeight, Particles, Record, SECTIONS};
pub use direct::{Canvas, DrawDirect, PATCH, Patch, Scene};
pub use gather::{Gather, WARPS_PER_BLOCK};
pub use pyramid::{Class, Level, Refine, Resolve};
pub use quadrature::RadialKernel;
pub use select::{ApplyValues, BlockGrid, Select, Survey};
pub use window::{Draw, Factor, INTERVALS, Node, QUANTUM, Span, TASK, TERMS_PER_PASS};
