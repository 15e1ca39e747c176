//! Neighbor lists of many small *systems* at once, each in a box of its own.

mod grids;
mod search;
mod sweeps;

pub use grids::{
    ArrangeBatch, BatchKeys, CELLS_PER_PARTICLE, CountMembers, GridAxis, SPARE_SITES, Site,
    SizeGrids, SystemBox, Systems,
};
pub use search::{BatchLists, ListHits, PackedHits, SearchAgain, SearchBatch};
pub use sweeps::Sweeps;
