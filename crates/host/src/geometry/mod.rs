//! The simulation box.
//!
//! A [`Domain`] is three *box vectors* and an origin. Along each vector space is either *periodic*
//! or *open* (unbounded). An *image* of a particle is its position shifted by whole periodic
//! vectors.
//!
//! Every job takes its box as a `Domain`, and all validation of boxes is here. Setters such as
//! `Projection::periodic` and `Mesh::new` only construct one.

mod axes;
mod domain;

pub(crate) use axes::orthonormal;
pub use domain::Domain;
