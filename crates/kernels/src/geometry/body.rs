//! A position with a mass.

use bytemuck::{Pod, Zeroable};

use crate::Real;

/// A point mass.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Body<T> {
    /// The position.
    pub position: [T; 3],
    /// The mass, which is zero for a test particle.
    pub mass: T,
}

impl<T> Body<T> {
    /// A body at `position`: an array, a `glam` vector or the like.
    pub fn new(position: impl Into<[T; 3]>, mass: T) -> Self {
        let position = position.into();
        Self { position, mass }
    }
}

// SAFETY: four floats.
unsafe impl<T: Real> Zeroable for Body<T> {}
// SAFETY: four floats of one type, hence no padding.
unsafe impl<T: Real> Pod for Body<T> {}
