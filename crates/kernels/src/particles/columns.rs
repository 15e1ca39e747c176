//! Adding particles to a set's columns, and removing them.

use crate::arch::kernel::arguments;
use crate::primitives::bisect::first_reaching;
use crate::primitives::rows::Rows;
use crate::{ForEach, Ptr};

arguments! {
    /// Starts new particles: their positions, and ids that count up.
    pub struct AddParticles {
        pub given: Rows,
        pub positions: Rows,
        pub ids: Ptr<u64>,
        pub first_id: u64,
    }
}

impl ForEach for AddParticles {
    #[inline(always)]
    fn count(&self) -> usize {
        self.ids.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: the given positions are only read, and each call has its own row.
        unsafe {
            self.given.copy(index, self.positions, index);
            self.ids.write(index, self.first_id + index as u64);
        }
    }
}

arguments! {
    /// Moves the last rows that stay into the holes that the others leave, in every column.
    pub struct FillHoles {
        pub columns: Ptr<Rows>,
        /// The rows that go, ascending.
        pub leaving: Ptr<u32>,
        /// How many stay.
        pub staying: u64,
    }
}

impl ForEach for FillHoles {
    /// One for each row past the new end.
    #[inline(always)]
    fn count(&self) -> usize {
        self.leaving.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let (end, row) = (self.staying as u32, self.staying as u32 + index as u32);
        // SAFETY: rows past the new end are only read, and each that stays has its own hole.
        unsafe {
            let (holes, earlier) = (
                first_reaching(self.leaving, end),
                first_reaching(self.leaving, row),
            );
            if earlier < self.leaving.len() && self.leaving.read(earlier) == row {
                return;
            }
            let hole = self.leaving.read(index - (earlier - holes));
            for which in 0..self.columns.len() {
                let column = self.columns.read(which);
                column.copy(row as usize, column, hole as usize);
            }
        }
    }
}

arguments! {
    /// Copies each row to the place that its id names. The ids are 0, 1, 2, ... in any order.
    pub struct OrderById {
        pub ids: Ptr<u64>,
        pub source: Rows,
        pub target: Rows,
    }
}

impl ForEach for OrderById {
    #[inline(always)]
    fn count(&self) -> usize {
        self.ids.len()
    }

    #[inline(always)]
    unsafe fn element(&self, row: usize) {
        // SAFETY: no two rows have the same id, and the target has a row for each.
        unsafe { (self.source).copy(row, self.target, self.ids.read(row) as usize) }
    }
}
