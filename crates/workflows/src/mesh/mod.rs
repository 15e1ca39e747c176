//! Jobs on a mesh: [`Deposit`] gives the mass on each node, and [`Power`] a power spectrum.
//!
//! Both stream their particles, so only the mesh has to fit the device.

mod axis;
mod deposit;
mod points;
mod power;
mod presentation;

pub use deposit::{Deposit, MassMesh};
pub use power::{MeasuredSpectrum, Power, RedshiftSpace};
pub use presentation::LinearTheory;
