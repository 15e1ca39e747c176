//! Finding the particles near each particle.
//!
//! The box is cut into cells and ringed with ghost cells, each a copy of a cell inside. Every
//! particle and every ghost is an *entry*, and entries are stored cell by cell with x fastest. So
//! a search never wraps, and a row of cells is one range of entries.

mod build;
mod cells;
mod classify;
mod entries;
mod lists;
mod pairs;
mod search;

pub use build::BuildLists;
pub use cells::{Cells, Keys, Wrap};
pub use classify::ClassifyRows;
pub use entries::{CellPosition, CountEntries, CutoffSphere, FillEntries, Refresh};
pub use lists::{Lists, NeighborStatistics, Quad, Row};
pub use pairs::{CountPairs, ListPairs, Pairs};
pub use search::{Excluded, SPARE_SPHERES, Search};
