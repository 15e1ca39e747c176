//! Mass assignment without a global atomic for each particle.
//!
//! The mesh is divided into *tiles* that fit in shared memory. Each particle is packed into a
//! *record* of its position in its tile, and the records are grouped by tile ([`Count`],
//! [`Place`]). A block then sums one tile in shared memory and adds it to the mesh ([`Paint`]). The
//! sums are fixed-point integers, so they do not depend on the order of the records and do not
//! saturate as `f32` sums do.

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
