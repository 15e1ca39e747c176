//! Moving the rows of columns of any type, as 32-bit words.

use crate::kernel::arguments;
use crate::{ForEach, Ptr};

/// Copies row `from` of one column to row `to` of another, each of `words` words a row.
///
/// # Safety
/// Both are live and contiguous, and nothing else touches the one row or writes the other.
#[inline(always)]
unsafe fn copy_row(source: Ptr<u32>, from: usize, target: Ptr<u32>, to: usize, words: usize) {
    let (source, target) = (
        source.window(from * words, words),
        target.window(to * words, words),
    );
    for word in 0..words {
        // SAFETY: the caller's promise.
        unsafe { target.write(word, source.read(word)) };
    }
}

arguments! {
    /// Row i of `target` gets row `rows[i]` of `source`.
    pub struct PickRows {
        pub source: Ptr<u32>,
        pub target: Ptr<u32>,
        pub words: u64,
        pub rows: Ptr<u32>,
    }
}

impl ForEach for PickRows {
    #[inline(always)]
    fn count(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: the source is only read, and each call has its own row of the target.
        unsafe {
            copy_row(
                self.source,
                self.rows.read(index) as usize,
                self.target,
                index,
                self.words as usize,
            )
        }
    }
}

arguments! {
    /// Starts new particles: their positions, and ids that count up.
    pub struct Admit {
        /// Three coordinates of `words` words each, perhaps with gaps between particles.
        pub given: Ptr<u32>,
        pub words: u64,
        pub positions: Ptr<u32>,
        pub ids: Ptr<u64>,
        pub first_id: u64,
    }
}

impl ForEach for Admit {
    #[inline(always)]
    fn count(&self) -> usize {
        self.ids.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let words = 3 * self.words as usize;
        let given = Ptr::new(
            self.given.part(index..index + 1).address(),
            words,
            size_of::<u32>(),
        );
        // SAFETY: the given positions are only read, and each call has its own row.
        unsafe {
            copy_row(given, 0, self.positions, index, words);
            self.ids.write(index, self.first_id + index as u64);
        }
    }
}

arguments! {
    pub struct AnyColumn {
        pub data: Ptr<u32>,
        pub words: u64,
    }
}

arguments! {
    /// Moves the last rows that stay into the holes that the others leave, in every column.
    pub struct FillHoles {
        pub columns: Ptr<AnyColumn>,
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
                crate::mesh::first_reaching(self.leaving, end),
                crate::mesh::first_reaching(self.leaving, row),
            );
            if earlier < self.leaving.len() && self.leaving.read(earlier) == row {
                return;
            }
            let hole = self.leaving.read(index - (earlier - holes));
            for which in 0..self.columns.len() {
                let AnyColumn { data, words } = self.columns.read(which);
                copy_row(data, row as usize, data, hole as usize, words as usize);
            }
        }
    }
}
