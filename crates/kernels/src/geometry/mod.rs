//! Points in space, and in periodic boxes.
//!
//! An *image* of a particle is its position shifted by whole box vectors. A *ghost* is an image
//! that is stored, so that a search near a face of the box needs no wrapping.

mod body;
mod convert;
mod images;
mod inputs;
mod vectors;

pub use body::Body;
pub use convert::{Conversion, Convert, Losses, PositionMap, Recentering, Scaling};
pub use images::{AffineMap, Entry, shifted};
pub(crate) use inputs::sampled;
pub use inputs::{Bounds, Extent, Inputs, SampleInputs};
pub(crate) use vectors::{cross, difference, dot, outer, plus, scaled};
