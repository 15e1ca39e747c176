//! The sort keys of a cell index.

use super::Points;
use crate::arch::kernel::arguments;
use crate::{ForEach, Ptr, Real};

arguments! {
    /// Each particle's cell, z fastest; one past the last for a particle in none.
    pub struct CellKeys<T: Real> {
        pub points: Points<T>,
        pub keys: Ptr<u32>,
    }
}

impl<T: Real> ForEach for CellKeys<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.keys.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let [x, y, z] = &self.points.grid.axes;
        let (x, y, z) = (x.cells as u32, y.cells as u32, z.cells as u32);
        // SAFETY: the positions are only read, and each call has its own key.
        unsafe {
            let spot = self
                .points
                .locate::<f64>(self.points.position(index), index);
            let key = spot.map_or(x * y * z, |spot| {
                (spot.cell[0] * y + spot.cell[1]) * z + spot.cell[2]
            });
            self.keys.write(index, key);
        }
    }
}
