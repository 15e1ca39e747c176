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
