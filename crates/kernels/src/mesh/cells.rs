//! The sort keys of a cell index.

use super::Points;
use crate::arch::kernel::arguments;
use crate::{ForEach, Ptr, Real};

arguments! {
    /// Computes each particle's cell, with z fastest. A particle outside the mesh gets the number
    /// of cells.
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
            let located = self
                .points
                .locate::<f64>(self.points.position(index), index);
            let key = located.map_or(x * y * z, |located| {
                (located.cell[0] * y + located.cell[1]) * z + located.cell[2]
            });
            self.keys.write(index, key);
        }
    }
}
