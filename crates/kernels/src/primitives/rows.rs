//! Copying and gathering the rows of arrays of any type, as 32-bit words.

use core::ops::Range;

use bytemuck::Pod;

use crate::arch::kernel::arguments;
use crate::{ForEach, Ptr};

arguments! {
    /// Evenly spaced rows of `width` words each.
    pub struct Rows {
        pub first_words: Ptr<u32>,
        pub width: u64,
    }
}

impl Rows {
    pub const EMPTY: Self = Self {
        first_words: Ptr::EMPTY,
        width: 0,
    };

    /// A row for each element.
    pub fn of<V: Pod>(elements: Ptr<V>) -> Self {
        Self {
            first_words: Ptr::new(elements.address(), elements.len(), elements.stride()),
            width: (size_of::<V>() / 4) as u64,
        }
    }

    /// Cuts contiguous `words` into rows.
    pub fn dense(words: Ptr<u32>, width: usize) -> Self {
        Self {
            first_words: Ptr::new(words.address(), words.len() / width.max(1), 4 * width),
            width: width as u64,
        }
    }

    /// The inverse of [`dense`](Self::dense).
    pub fn all_words(self) -> Ptr<u32> {
        let all = self.first_words;
        Ptr::new(all.address(), all.len() * self.width as usize, 4)
    }

    /// The inverse of [`of`](Self::of).
    pub fn cast<V: Pod>(self) -> Ptr<V> {
        let all = self.first_words;
        Ptr::new(all.address(), all.len(), all.stride())
    }

    /// Some of the rows.
    pub fn part(self, rows: Range<usize>) -> Self {
        let first_words = self.first_words.part(rows);
        Self {
            first_words,
            ..self
        }
    }

    /// Some words of each row.
    pub fn words(self, words: Range<usize>) -> Self {
        let all = self.first_words;
        Self {
            first_words: Ptr::new(
                all.address() + 4 * words.start as u64,
                all.len(),
                all.stride(),
            ),
            width: words.len() as u64,
        }
    }

    #[inline(always)]
    fn row(self, index: usize) -> Ptr<u32> {
        Ptr::new(
            self.first_words.element(index) as u64,
            self.width as usize,
            4,
        )
    }

    /// # Safety
    /// The row is live, and nothing else writes it.
    #[inline(always)]
    pub(crate) unsafe fn is_zero(self, index: usize) -> bool {
        // SAFETY: guaranteed by the caller.
        (0..self.width as usize).all(|word| unsafe { self.row(index).read(word) } == 0)
    }

    /// # Safety
    /// The row is live, and nothing else accesses it.
    #[inline(always)]
    pub(crate) unsafe fn clear(self, index: usize) {
        for word in 0..self.width as usize {
            // SAFETY: guaranteed by the caller.
            unsafe { self.row(index).write(word, 0) };
        }
    }

    /// Copies row `from` to row `to` of `target`, which is as wide.
    ///
    /// # Safety
    /// Both are live. Nothing else writes the source row or accesses the target row.
    #[inline(always)]
    pub(crate) unsafe fn copy(self, from: usize, target: Self, to: usize) {
        let (source, target) = (self.row(from), target.row(to));
        for word in 0..self.width as usize {
            // SAFETY: guaranteed by the caller.
            unsafe { target.write(word, source.read(word)) };
        }
    }
}

arguments! {
    /// Gathers rows: row i of `target` becomes row `rows[i]` of `source`, whose rows are numbered
    /// from `first_row`. Indices outside `source` are skipped.
    pub struct PickRows {
        pub source: Rows,
        pub target: Rows,
        /// Empty to copy all rows in order.
        pub rows: Ptr<u32>,
        pub first_row: u64,
    }
}

impl PickRows {
    pub fn all(source: Rows, target: Rows) -> Self {
        Self::some(source, target, Ptr::EMPTY)
    }

    /// `rows` has one index for each row of `target`.
    pub fn some(source: Rows, target: Rows, rows: Ptr<u32>) -> Self {
        Self {
            source,
            target,
            rows,
            first_row: 0,
        }
    }
}

impl ForEach for PickRows {
    #[inline(always)]
    fn count(&self) -> usize {
        self.target.first_words.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: the source is only read, and each call has its own row of the target.
        unsafe {
            let row = match self.rows.is_empty() {
                true => index,
                false => (self.rows.read(index) as usize).wrapping_sub(self.first_row as usize),
            };
            if row < self.source.first_words.len() {
                self.source.copy(row, self.target, index);
            }
        }
    }
}

arguments! {
    /// Copies elements of `size` bytes that are not whole, aligned words.
    pub struct CopyBytes {
        /// The first byte of each element.
        pub source: Ptr<u8>,
        pub target: Ptr<u8>,
        pub size: u64,
    }
}

impl ForEach for CopyBytes {
    #[inline(always)]
    fn count(&self) -> usize {
        self.target.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let size = self.size as usize;
        let [source, target] = [self.source, self.target]
            .map(|all| Ptr::<u8>::new(all.element(index) as u64, size, 1));
        for byte in 0..size {
            // SAFETY: the source is only read, and each call has its own element of the target.
            unsafe { target.write(byte, source.read(byte)) };
        }
    }
}
