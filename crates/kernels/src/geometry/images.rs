//! Periodic images of particles.

use bytemuck::{Pod, Zeroable};

use super::dot;
use crate::arch::kernel::arguments;

/// A particle, or a ghost of one.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Entry {
    /// The particle's index in its columns.
    pub source: u32,
    /// The box vectors that are added to its position.
    pub image: [i32; 3],
}

/// `position` plus `image[a]` times the box vector a, for each axis a.
#[inline(always)]
pub fn shifted(position: [f64; 3], image: [i32; 3], [a, b, c]: [[f64; 3]; 3]) -> [f64; 3] {
    let image = [image[0].into(), image[1].into(), image[2].into()];
    let along = |axis: usize| position[axis] + dot(image, [a[axis], b[axis], c[axis]]);
    [along(0), along(1), along(2)]
}

arguments! {
    /// The map x ↦ `rows` · x + `offset`, which takes one box and all its images to another.
    pub struct AffineMap {
        pub rows: [[f64; 3]; 3],
        pub offset: [f64; 3],
    }
}

impl AffineMap {
    #[inline(always)]
    pub fn apply(&self, position: [f64; 3]) -> [f64; 3] {
        let along = |axis: usize| dot(self.rows[axis], position) + self.offset[axis];
        [along(0), along(1), along(2)]
    }
}
