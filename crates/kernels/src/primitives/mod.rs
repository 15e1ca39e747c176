//! Kernels for parallel building blocks on plain arrays: reduction, prefix sum, sort and
//! compaction.
//!
//! - A *tile* is the part of an array that one block handles, and an *item* is one of a thread's
//!   elements.
//! - A *lane* is a thread's position in its warp of 32.
//! - A *sector* is 32 aligned bytes of global memory, the unit in which a GPU reads and writes.
//!
//! No block ever waits for another. Where blocks depend on each other, the work is split into
//! several launches, or the last block to finish completes it.

pub(crate) mod bisect;
pub mod compact;
pub(crate) mod look_back;
pub mod reduce;
pub mod rows;
pub mod scan;
pub mod sort;
pub mod waves;
