//! The spatial tree that gravity, the search for nearest neighbors and traversals share.
//!
//! Points are sorted along a Morton curve, which bisects space recursively. Level ℓ divides the
//! sorted points into the largest such cells that hold at most [`capacity`]`(ℓ)` points. So every
//! level covers all points, a node's children are contiguous, and the depth depends only on the
//! number of points, not on their clustering.
//!
//! - A point's *place* is its index in the sorted order.
//! - A *leaf* is a node of level 0, and a *group* is a node of level 1.
//! - A *dense cell* is a run of more than [`GROUP`] points with equal keys.
//! - A *segment* is a run of points whose keys are relative to the same bounds.
//!
//! [`Measure`] and [`Encode`] compute the keys. After the sort, [`Heights`] finds on how many
//! levels a node starts at each point, and [`CountNodes`] and [`Link`] number and write the nodes.
//! [`FindDenseCells`], [`BoundDenseCells`] and [`Refine`] give dense cells finer keys.

mod boxes;
mod dense_cells;
mod heights;
mod keys;
mod nodes;

pub use boxes::{BoundBoxes, END, NodeBox, TieRopes};
pub use dense_cells::{BoundDenseCells, FindDenseCells, REFINED_KEY_BITS, Refine};
pub use heights::Heights;
pub use keys::{Bounds, Encode, KEY_BITS, Measure, Points};
pub use nodes::{CountNodes, LevelStarts, Link, Nodes, Start, WORD};

/// The maximum number of points in a leaf.
pub const LEAF: u32 = 8;

/// The maximum number of points in a group: one per lane of a warp.
pub const GROUP: u32 = capacity(1) as u32;

/// Enough for 2³¹ points.
pub const MAX_LEVELS: usize = 14;

/// The maximum number of points in a node of `level`.
pub const fn capacity(level: usize) -> usize {
    (LEAF as usize) << (2 * level)
}

/// The number of levels whose capacity is less than `points`.
#[inline(always)]
pub const fn levels_below(points: u32) -> u32 {
    let bits = u32::BITS - points.saturating_sub(1).leading_zeros();
    bits.saturating_sub(LEAF.ilog2()).div_ceil(2)
}

const _: () = assert!(levels_below(1 << 31) as usize == MAX_LEVELS);
