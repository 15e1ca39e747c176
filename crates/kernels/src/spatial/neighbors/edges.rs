//! From lists to a row for each pair.

use super::SystemBox;
use crate::arch::kernel::arguments;
use crate::geometry::{dot, shifted};
use crate::primitives::bisect::first_not;
use crate::{ForEach, Ptr, Real};

arguments! {
    /// The last five arrays are the output.
    pub struct WriteEdges<T: Real> {
        pub positions: Ptr<[T; 3]>,
        /// Each particle's box, or empty if all are in one with these `box_vectors`.
        pub systems: Ptr<u32>,
        pub boxes: Ptr<SystemBox>,
        pub box_vectors: [[f64; 3]; 3],
        pub offsets: Ptr<u64>,
        pub indices: Ptr<u32>,
        pub list_shifts: Ptr<[i32; 3]>,
        pub i: Ptr<u32>,
        pub j: Ptr<u32>,
        pub shifts: Ptr<[i32; 3]>,
        pub distances: Ptr<T>,
        pub vectors: Ptr<[T; 3]>,
    }
}

impl<T: Real> ForEach for WriteEdges<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.indices.len()
    }

    #[inline(always)]
    unsafe fn element(&self, pair: usize) {
        // SAFETY: each call has its own row, and the lists are of as many particles as there are.
        unsafe {
            let has_begun = |particle| self.offsets.dense().read(particle) <= pair as u64;
            let i = first_not(1..self.positions.len() as u32, has_begun) - 1;
            let (j, shift) = (
                self.indices.dense().read(pair),
                self.list_shifts.dense().read(pair),
            );
            let mut box_vectors = self.box_vectors;
            if !self.systems.is_empty() {
                let system = (self.systems.read(i as usize) as usize).min(self.boxes.len() - 1);
                box_vectors = self.boxes.dense().read(system).vectors;
            }
            let (from, to) = (
                self.positions.read(i as usize),
                self.positions.read(j as usize),
            );
            let along = |axis: usize| to[axis].to_f64() - from[axis].to_f64();
            let vector @ [x, y, z] = shifted([along(0), along(1), along(2)], shift, box_vectors);
            self.i.write(pair, i);
            self.j.write(pair, j);
            self.shifts.write(pair, shift);
            self.distances
                .write(pair, T::from_f64(Real::sqrt(dot(vector, vector))));
            self.vectors
                .write(pair, [T::from_f64(x), T::from_f64(y), T::from_f64(z)]);
        }
    }
}
