//! The tables behind a loop over links. They go by ids, so only one changes when the rows do.

use core::ops::Range;

use crate::arch::kernel::arguments;
use crate::{ForEach, Ptr};

/// The row of an id that is no longer in the set.
pub const REMOVED: u32 = u32::MAX;

arguments! {
    pub struct LinkTables {
        /// The members' ids, link after link. An index into this is a *membership*.
        pub members: Ptr<u32>,
        /// All memberships, in the order of their ids.
        pub memberships: Ptr<u32>,
        /// For each id up to the highest that is linked, where its memberships start; and their end.
        pub starts: Ptr<u32>,
        /// For each of those ids, its row.
        pub rows: Ptr<u32>,
        /// For each row, its id.
        pub ids: Ptr<u64>,
        /// The box's periodic vectors, and the rows of their inverse. Both are zero along an open axis.
        pub periods: [[f64; 3]; 3],
        pub to_fractions: [[f64; 3]; 3],
    }
}

impl LinkTables {
    /// Where a row's memberships are.
    ///
    /// # Safety
    /// The tables are live and only read, and have this row.
    #[inline(always)]
    pub unsafe fn places_of(&self, row: usize) -> Range<u32> {
        // SAFETY: the caller's promise.
        unsafe {
            match self.ids.read(row) as usize {
                id if id < self.rows.len() => self.starts.read(id)..self.starts.read(id + 1),
                _ => 0..0,
            }
        }
    }
}

arguments! {
    /// Enters each particle's row under its id, in a table that is filled with [`REMOVED`].
    pub struct FindRows {
        pub ids: Ptr<u64>,
        pub rows: Ptr<u32>,
    }
}

impl ForEach for FindRows {
    #[inline(always)]
    fn count(&self) -> usize {
        self.ids.len()
    }

    #[inline(always)]
    unsafe fn element(&self, row: usize) {
        // SAFETY: no two rows have the same id.
        unsafe {
            let id = self.ids.read(row) as usize;
            if id < self.rows.len() {
                self.rows.write(id, row as u32);
            }
        }
    }
}
