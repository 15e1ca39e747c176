//! Finding the particles near each particle.
//!
//! The box is divided into cells, and surrounded by a *halo* of ghost cells, each a periodic copy
//! of an interior cell. Together they form the *padded grid*, on which a search never has to wrap.
//!
//! - An *entry* is a particle or a ghost. Entries are stored cell by cell with x fastest, so a line
//!   of cells along x is one contiguous range.
//! - A [`Row`] is a particle whose neighbors are wanted. Ghosts have no rows.
//! - A *build* sorts the particles into cells. The positions at that time are the *reference*.
//! - A *refresh* updates the entries' positions, and checks them against the reference.
//! - The *reach* is the largest cutoff plus the skin.
//! - A grid that would have too many cells is *folded*: it repeats through space, and particles that
//!   are whole repeats apart share a cell. They then fail the distance test, so empty space costs
//!   neither memory nor time.
//! - A few particles whose cutoffs far exceed the others' are *large*. They have a coarse grid of
//!   their own, whose entries and rows come last, so that the others' cells can stay small.

mod batch;
mod build;
mod cells;
mod classify;
mod edges;
mod entries;
mod exclusions;
mod large;
mod lists;
mod pairs;
mod refresh;
mod search;
mod total;

pub use batch::{
    ArrangeBatch, BatchKeys, BatchLists, CELLS_PER_PARTICLE, CountMembers, GridAxis, ListHits,
    PackedHits, SPARE_SITES, SearchAgain, SearchBatch, Site, SizeGrids, Sweeps, SystemBox, Systems,
};
pub use build::BuildLists;
pub use cells::{Cells, Keys, Wrap};
pub use classify::ClassifyRows;
pub use edges::{Lanes, WriteEdges};
pub use entries::{CellPosition, CountEntries, CutoffSphere, FillEntries, NO_LINK};
pub use exclusions::{Exclusions, Partners};
pub use large::{FindSpans, LocateAmongLarge, Span};
pub use lists::{Lists, NeighborStatistics, Quad, Row};
pub use pairs::{CountPairs, ListPairs, Pairs, SumParts};
pub use refresh::{OwnRefresh, Refresh};
pub use search::{Grid, SPARE_SPHERES, Search, Stencil};
pub use total::TotalPairs;
