//! Particles to mesh, with no atomic on the mesh for each particle.
//!
//! The particles are packed into records and grouped by tile ([`Count`], [`Place`]). A block then
//! sums a tile in shared memory and adds it to the mesh ([`Paint`]). Those sums are integers, so
//! the order within a tile does not matter and a crowded node never stops counting.

mod chunk;
mod paint;
mod partition;
mod records;
mod sums;
mod tiles;

pub use chunk::{Chunks, LONG, SHORT, SLOTS, chunk_len};
pub use paint::{
    Canvas, FindLargeGroups, Groups, LARGE_GROUP, Paint, PaintLargeGroups, TileSet, slot_words,
};
pub use partition::{Count, Place, Route, Survey};
pub use records::{NOWHERE, Particles, Record, Records, Source, record_words};
pub use sums::{MaxWeight, Total, Units};
pub use tiles::{Patch, TILE_BITS, Tiling, max_nodes};
