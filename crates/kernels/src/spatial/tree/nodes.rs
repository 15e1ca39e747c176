//! The nodes of all levels in one array, from the leaves up. An empty node ends each level.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::arch::kernel::arguments;
use crate::{ForEach, Ptr};

/// The number of places that one kernel element handles.
pub const WORD: usize = 32;

/// The start of a node, which is also the end of the previous one.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct Start {
    /// Its first point's place in the sorted order.
    pub place: u32,
    /// Its first child. A leaf has none.
    pub child: u32,
}

arguments! {
    /// A finished tree.
    pub struct Nodes {
        pub starts: Ptr<Start>,
        /// The caller's index of the point at each place.
        pub order: Ptr<u32>,
    }
}

impl Nodes {
    /// The places of a node's points, and its children.
    ///
    /// # Safety
    /// The tree is live, and `node` does not end a level.
    #[inline(always)]
    pub unsafe fn get(&self, node: u32) -> (Range<u32>, Range<u32>) {
        let pair = self.starts.window(node as usize, 2);
        // SAFETY: guaranteed by the caller.
        let (start, end) = unsafe { (pair.read(0), pair.read(1)) };
        (start.place..end.place, start.child..end.child)
    }
}

/// Bit i tells whether a node of `level` starts at the word's place i.
#[inline(always)]
fn starts_on(level: usize, heights: &[u64; WORD / 8]) -> u32 {
    const BYTES: u64 = 0x0101_0101_0101_0101;
    let mut bits = 0;
    for (part, eight) in heights.iter().enumerate() {
        // The sum carries into the fifth bit of each byte that exceeds the level.
        let above = (((eight & (15 * BYTES)) + (15 - level as u64) * BYTES) >> 4) & BYTES;
        bits |= ((above.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u32) << (8 * part);
    }
    bits
}

const _: () = assert!(super::MAX_LEVELS <= 15 && cfg!(target_endian = "little"));

arguments! {
    pub struct CountNodes {
        /// One byte for each place.
        pub heights: Ptr<[u64; WORD / 8]>,
        pub levels: u64,
        /// `[level][word]`: how many nodes start there.
        pub counts: Ptr<u32>,
    }
}

impl ForEach for CountNodes {
    #[inline(always)]
    fn count(&self) -> usize {
        self.heights.len()
    }

    #[inline(always)]
    unsafe fn element(&self, word: usize) {
        // SAFETY: this call alone writes this word's counts.
        unsafe {
            let heights = self.heights.read(word);
            for level in 0..self.levels as usize {
                let count = starts_on(level, &heights).count_ones();
                self.counts.write(level * self.count() + word, count);
            }
        }
    }
}

arguments! {
    /// Collects the first node of each level for the host.
    pub struct LevelStarts {
        /// `[level][word]`: the prefix sums of the counts.
        pub offsets: Ptr<u64>,
        pub words: u64,
        pub starts: Ptr<u64>,
    }
}

impl ForEach for LevelStarts {
    #[inline(always)]
    fn count(&self) -> usize {
        self.starts.len()
    }

    #[inline(always)]
    unsafe fn element(&self, level: usize) {
        // SAFETY: each level has its row, and this call alone writes its start.
        unsafe {
            self.starts
                .write(level, self.offsets.read(level * self.words as usize));
        }
    }
}

arguments! {
    pub struct Link {
        pub heights: Ptr<[u64; WORD / 8]>,
        pub levels: u64,
        pub offsets: Ptr<u64>,
        pub starts: Ptr<Start>,
    }
}

impl ForEach for Link {
    #[inline(always)]
    fn count(&self) -> usize {
        self.heights.len()
    }

    #[inline(always)]
    unsafe fn element(&self, word: usize) {
        // SAFETY: the offsets give this call its own nodes on each level.
        unsafe {
            let heights = self.heights.read(word);
            let (mut children, mut first_child) = (0u32, 0);
            for level in 0..self.levels as usize {
                let own = starts_on(level, &heights);
                if own == 0 {
                    break;
                }
                let first = self.offsets.read(level * self.count() + word) as u32;
                let (mut node, mut left) = (first as usize, own);
                while left != 0 {
                    let bit = left.trailing_zeros();
                    let start = Start {
                        place: (word * WORD) as u32 + bit,
                        child: first_child + (children & ((1 << bit) - 1)).count_ones(),
                    };
                    self.starts.write(node, start);
                    (node, left) = (node + 1, left & (left - 1));
                }
                (children, first_child) = (own, first);
            }
        }
    }
}
