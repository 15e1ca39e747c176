//! SPH maps: column densities, slices and weighted means.
//!
//! A particle's *footprint* is its kernel as seen in the map, and its *spread* is the footprint's
//! standard deviation. The footprint is approximated by a few separable, non-negative terms, each a
//! product of one *factor* along x and one along y. Factors are tabulated as cumulative integrals,
//! so a pixel's *share* of the particle is a product of two differences. That holds for any ratio
//! of support to pixel size, and the shares sum to one. One such table is a *shape*.
//!
//! [`Classify`] gives each particle a sort key from its size *class* and its cell. Large particles
//! go to a coarser *level* of an image pyramid. After sorting, the particles with one key fit in
//! one small *window* of pixels, which [`Gather`] sums in registers. [`Refine`] upsamples the
//! pyramid to the map, and [`Resolve`] stores it.
//!
//! That is the *fast method*. Its errors are small compared with a particle's peak, but not with
//! its tails. Where faint pixels matter, as in a mean, [`Select`] picks out the particles whose
//! tails are visible, and [`DrawDirect`] integrates their true kernels pixel by pixel.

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
pub use window::{Draw, Factor, INTERVALS, Integrals, Node, QUANTUM, Span, TASK, TERMS_PER_PASS};
