//! The k nearest neighbors, on the tree.
//!
//! [`Arrange`] puts the points in tree order, and [`BoundNodes`] computes the bounding box of each
//! node on the odd levels. Such a node with its box is a [`Cell`]. [`Search`] then descends the
//! tree for each group of queries, nearest box first, while each query keeps its nearest points so
//! far in a [`Heap`]. A heap's *keys* are squared distances, and its largest key is the query's
//! *reach*.

mod boxes;
mod heap;
mod results;
mod search;

pub use boxes::{Arrange, BoundNodes, Cell, Metric, Tagged, middle};
pub use heap::Heap;
pub use results::{Problem, Ramp, Results};
pub use search::{Job, Search};
