//! The spatial tree that gravity and the search for nearest neighbors share.
//!
//! Points are sorted along a Morton curve, which halves space again and again. Level ℓ cuts the
//! sorted points into the largest such cells that hold at most [`capacity`]`(ℓ)` of them. So each
//! level covers all points, a node's children lie side by side, and the number of levels depends
//! on the number of points alone, however they cluster.
//!
//! [`Measure`] and [`Encode`] make the keys. After the sort, [`Heights`] finds on how many levels
//! a node starts at each point, and [`CountNodes`] and [`Link`] number and write the nodes. Where
//! too many points share a key, [`FindDenseCells`], [`BoundDenseCells`] and [`Refine`] give them finer ones.

mod dense_cells;
mod heights;
mod keys;
mod nodes;

pub use dense_cells::{BoundDenseCells, FindDenseCells, REFINED_KEY_BITS, Refine};
pub use heights::Heights;
pub use keys::{Bounds, Encode, KEY_BITS, Measure, Points};
pub use nodes::{CountNodes, LevelStarts, Link, Nodes, Start, WORD};

/// The most points in a leaf, a node of level 0.
pub const LEAF: u32 = 8;

/// The most points in a group, a node of level 1. A warp has a lane for each.
pub const GROUP: u32 = capacity(1) as u32;

/// Enough for 2³¹ points.
pub const MAX_LEVELS: usize = 14;

/// The most points in a node of `level`.
pub const fn capacity(level: usize) -> usize {
    (LEAF as usize) << (2 * level)
}

/// The levels whose nodes are too small for so many points.
#[inline(always)]
pub const fn levels_below(points: u32) -> u32 {
    let bits = u32::BITS - points.saturating_sub(1).leading_zeros();
    bits.saturating_sub(LEAF.ilog2()).div_ceil(2)
}

const _: () = assert!(levels_below(1 << 31) as usize == MAX_LEVELS);
