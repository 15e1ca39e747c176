//! Which particles of a rank can be worked on before the other ranks' ghosts arrive.

use super::Row;
use crate::arch::kernel::arguments;
use crate::{ForEach, Ptr};

arguments! {
    /// Gives a search's row 0 if no other rank's particle is near it, 1 if one may be, and 2 if it
    /// is itself another rank's.
    pub struct ClassifyRows {
        pub rows: Ptr<Row>,
        /// How many parts get each of this rank's particles.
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
