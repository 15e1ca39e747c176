//! The k nearest neighbors, on the tree.
//!
//! [`Arrange`] sorts the points and [`BoundNodes`] puts a box around the nodes of every other level.
//! [`Search`] then descends the tree for each group of queries, nearest box first, while each
//! query keeps its best so far in a [`Heap`].

mod boxes;
mod heap;
mod results;
mod search;

pub use boxes::{Arrange, BoundNodes, Cell, Metric, Tagged, middle};
pub use heap::Heap;
pub use results::{Problem, Ramp, Results};
pub use search::{Job, Search};
