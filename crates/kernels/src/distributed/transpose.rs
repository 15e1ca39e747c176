//! Orders the modes of a slab by the rank that takes their rows.

use crate::arch::kernel::arguments;
use crate::{ForEach, Ptr, Real};

arguments! {
    /// Copies between `[plane][row][column]` and `[rank][plane][the rank's row][column]`. Rank r has the rows
    /// from ⌊r × rows/ranks⌋ on.
    pub struct GroupByRank<T: Real> {
        pub slab: Ptr<[T; 2]>,
        pub grouped: Ptr<[T; 2]>,
        /// The planes, the rows and the columns.
        pub shape: [u64; 3],
        pub ranks: u64,
        /// 1 to copy from the groups to the slab.
        pub is_backward: u64,
    }
}

impl<T: Real> ForEach for GroupByRank<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.slab.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // None is 0; saying so leaves no panic in the kernel.
        let ([planes, rows, columns], ranks) = (
            self.shape.map(|len| len.max(1) as usize),
            self.ranks.max(1) as usize,
        );
        let (plane, row, column) = (
            index / columns / rows,
            index / columns % rows,
            index % columns,
        );
        let rank = ((row + 1) * ranks - 1) / rows;
        let (first, end) = (rank * rows / ranks, (rank + 1) * rows / ranks);
        let place = (first * planes + plane * (end - first) + row - first) * columns + column;
        // SAFETY: each index has its own place.
        unsafe {
            match self.is_backward {
                0 => self.grouped.write(place, self.slab.read(index)),
                _ => self.slab.write(index, self.grouped.read(place)),
            }
        }
    }
}
