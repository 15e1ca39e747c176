//! The space that particles live in.

mod axes;
mod domain;

pub(crate) use axes::orthonormal;
pub use domain::Domain;
