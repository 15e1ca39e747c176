//! Finds the particles of a rank that can be processed before other ranks' ghosts arrive.

use super::Row;
use crate::arch::kernel::arguments;
use crate::{ForEach, Ptr};

arguments! {
    /// Classifies each row: 0 for an interior particle, 1 if it may have a neighbor on another
    /// rank, and 2 if it is itself a ghost from another rank.
    pub struct ClassifyRows {
        pub rows: Ptr<Row>,
        /// For each of this rank's particles, the number of other parts that it is sent to.
        pub copies: Ptr<u32>,
        pub classes: Ptr<u32>,
    }
}

impl ForEach for ClassifyRows {
    #[inline(always)]
    fn count(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: the source is checked against the copies, and each call has its own class.
        unsafe {
            let source = self.rows.read(index).source as usize;
            let class = match source < self.copies.len() {
                true => self.copies.read(source).min(1),
                false => 2,
            };
            self.classes.write(index, class);
        }
    }
}
