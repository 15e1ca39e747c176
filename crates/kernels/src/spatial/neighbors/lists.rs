//! Verlet lists of one fixed capacity.
//!
//! A particle with more neighbors than that has no list, and searches its cells instead. So no list
//! is truncated, and one particle with very many neighbors costs no extra memory.

use bytemuck::{Pod, Zeroable};

use crate::Ptr;
use crate::arch::kernel::arguments;
use crate::primitives::reduce::Reduction;

/// What a pair loop needs to start on one particle.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Row {
    pub entry: u32,
    /// The particle's index in its columns.
    pub source: u32,
    /// The quads that its neighbors within the cutoff plus the skin take, or `u32::MAX` if they
    /// were not counted.
    pub quads: u32,
    /// For a large particle, which has no list, 1 plus its index among the large ones. Otherwise 0.
    pub large: u32,
}

/// Four words of a list.
///
/// On the CPU they are four entries, and the last quad is padded with one that is never within
/// range. On a GPU, where reading the lists would take most of a loop's time, they are one entry and
/// up to six more as 16-bit offsets from it. An offset of 0 stands for none.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Quad(pub [u32; 4]);

impl Quad {
    /// The most entries on a GPU.
    pub const PACKED: usize = 7;

    #[inline(always)]
    pub fn first(self) -> u32 {
        self.0[0]
    }

    /// The offset of the entry at `place`.
    #[inline(always)]
    pub fn offset(self, place: usize) -> u32 {
        match place {
            0 => 0,
            _ if place % 2 == 1 => self.0[place.div_ceil(2)] & 0xffff,
            _ => self.0[place / 2] >> 16,
        }
    }

    /// For a `place` above 0 that has none yet.
    #[inline(always)]
    pub(super) fn set_offset(&mut self, place: usize, offset: u32) {
        self.0[place.div_ceil(2)] |= offset << (16 * (1 - place % 2));
    }
}

arguments! {
    pub struct Lists {
        pub quads: Ptr<Quad>,
        /// The capacity of each row's list, in quads.
        pub room: u64,
        /// Lists are interleaved in groups of 2^`interleave` rows, so that a warp's loads coalesce.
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

    /// Whether the row's neighbors fit in its list.
    #[inline(always)]
    pub fn holds(&self, row: Row) -> bool {
        row.quads <= self.room as u32
    }
}

arguments! {
    /// Computes the sum, the sum of squares and the maximum of the rows' quads.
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
        let row = unsafe { self.rows.read(index) };
        let count = f64::from(if row.large == 0 { row.quads } else { 0 });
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
