//! Kernels that move data between particles and a regular mesh.
//!
//! A mesh is a lattice of *nodes*. A particle's *shares* are the B-spline weights with which it is
//! divided among nearby nodes, and a scheme's *order* is the number of nodes that it touches along
//! each axis. `grid` computes the shares. [`deposit`] and [`Gather`] both use them, and so are
//! adjoint. [`contrast`] and [`power`] prepare a mesh for its Fourier transform and bin the modes.
//! [`smooth`] has the higher orders and the gradients that Ewald's sum needs.

mod cells;
pub mod contrast;
mod convert;
pub mod deposit;
mod gather;
mod grid;
pub mod power;
pub mod smooth;

pub use cells::CellKeys;
pub use convert::AxisMap;
pub use gather::{Gather, Sample, slabs};
pub use grid::{Axis, Grid, GridPosition, Points, fraction_bits, spline};
