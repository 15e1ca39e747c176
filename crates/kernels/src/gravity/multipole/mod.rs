//! Tree gravity: a fast multipole method of fourth order, in Cartesian tensors.
//!
//! [`Arrange`] sorts the bodies and [`Summarize`] finds each node's moments. [`BoundGroups`] bounds
//! each group of targets and settles the error that it allows. [`Walk`] then descends the tree for
//! each group: distant nodes add to the group's Taylor series, and near leaves are summed pair by
//! pair. No list of interactions is stored, so none can overflow.

mod cells;
mod expansion;
mod groups;
mod ranges;
mod walk;

pub use cells::{Arrange, Cells, Moments, Size, Summarize};
pub use expansion::{SOURCE_LEN, Series, Source};
pub use groups::{BoundGroups, Group, Interaction, Problem, ZeroField};
pub use walk::Walk;
