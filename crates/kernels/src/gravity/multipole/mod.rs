//! Tree gravity: a fast multipole method of fourth order, in Cartesian tensors.
//!
//! A *group* is a tree node of at most 32 targets, which share one Taylor series of the distant
//! field. Its *allowance* is the error that any one source node may add to that series.
//!
//! [`Arrange`] sorts the bodies, and [`Summarize`] computes each node's moments. [`BoundGroups`]
//! finds each group's bounding sphere and allowance. [`Walk`] then descends the tree for each
//! group: distant nodes add to its series, and near leaves are summed pair by pair. No interaction
//! list is stored, so none can overflow. In a periodic box it descends again for each image of the
//! group that is within the cutoff of the box.
//!
//! Where the bodies are divided among ranks, [`Export`] lists what the others need of this one's.

mod allowance;
mod cells;
mod expansion;
mod export;
mod groups;
mod near;
mod ranges;
mod walk;

pub use allowance::BoundGroups;
pub use cells::{Arrange, Cells, Moments, Size, Summarize};
pub use expansion::{SOURCE_LEN, Series, Source};
pub use export::{EXPORT_RUN, Export};
pub use groups::{Group, Interaction, Problem, ShareWork, UNSHIFTED, ZeroField};
pub use walk::Walk;
