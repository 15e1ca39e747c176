//! Points in space, and in periodic boxes.
//!
//! An *image* of a particle is its position shifted by whole box vectors. A *ghost* is an image
//! that is stored, so that a search near a face of the box needs no wrapping.

mod body;
mod convert;
mod images;
mod inputs;

pub use body::Body;
pub use convert::{Conversion, Convert, Losses, PositionMap, Recentering, Scaling};
pub use images::{AffineMap, Entry, shifted};
pub(crate) use inputs::sampled;
pub use inputs::{Bounds, Extent, Inputs, SampleInputs};

use crate::Number;

#[inline(always)]
pub(crate) fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    Number::mul_add(a[0], b[0], Number::mul_add(a[1], b[1], a[2] * b[2]))
}
