//! Where particles lie on a mesh, and reading a mesh at their positions.

mod cells;
pub mod contrast;
pub mod deposit;
mod gather;
mod grid;
pub mod power;

pub use cells::CellKeys;
pub use gather::{Gather, Sample};
pub use grid::{Axis, Grid, GridPosition, Points, fraction_bits, spline};
