//! Verlet lists. All have the same room; a particle with more neighbors than that has no list and
//! walks its cells instead. So none is ever cut short, and one crowded particle costs no memory.

use bytemuck::{Pod, Zeroable};

use crate::Ptr;
use crate::arch::kernel::arguments;
use crate::primitives::reduce::Reduction;

/// A particle, as a thread of a pair loop starts on it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Row {
    pub entry: u32,
    /// Its index in its columns.
    pub source: u32,
    /// Within the cutoff and the skin; `u32::MAX` if they were not counted.
    pub neighbors: u32,
    pub unused: u32,
}

/// Four entries of a list. The last is filled up with an entry that nothing reaches.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Quad(pub [u32; 4]);

arguments! {
    pub struct Lists {
        pub quads: Ptr<Quad>,
        /// Quads for each row.
        pub room: u64,
        /// 2 to this power of rows are interleaved, so that a warp's loads are contiguous.
        pub interleave: u64,
    }
}

impl Lists {
    /// A row's quads.
    #[inline(always)]
    pub fn of(&self, row: usize) -> Ptr<Quad> {
        let (group, lane) = (row >> self.interleave, row & ((1 << self.interleave) - 1));
        let first = ((group * self.room as usize) << self.interleave) + lane;
        #[cfg(not(target_arch = "nvptx64"))]
        assert!(
            self.room == 0
                || first + ((self.room as usize - 1) << self.interleave) < self.quads.len()
        );
        let stride = (size_of::<Quad>() as u32) << self.interleave;
        Ptr::new(
            self.quads.address() + (first * size_of::<Quad>()) as u64,
            self.room as usize,
            stride as usize,
        )
    }

    /// Whether the row has a list.
    #[inline(always)]
    pub fn holds(&self, row: Row) -> bool {
        row.neighbors <= 4 * self.room as u32
    }
}

arguments! {
    /// The sum of the rows' numbers of neighbors, the sum of their squares, and the greatest.
    pub struct NeighborStatistics {
        pub rows: Ptr<Row>,
        pub result: Ptr<[f64; 3]>,
    }
}

impl Reduction for NeighborStatistics {
    type Value = [f64; 3];
    const IDENTITY: [f64; 3] = [0.0; 3];

    #[inline(always)]
    fn count(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) -> [f64; 3] {
        // SAFETY: the rows are only read.
        let count = f64::from(unsafe { self.rows.read(index) }.neighbors);
        [count, count * count, count]
    }

    #[inline(always)]
    fn merge(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
        [a[0] + b[0], a[1] + b[1], a[2].max(b[2])]
    }

    #[inline(always)]
    unsafe fn finish(&self, total: [f64; 3]) {
        // SAFETY: one thread gets here.
        unsafe { self.result.write(0, total) }
    }
}
