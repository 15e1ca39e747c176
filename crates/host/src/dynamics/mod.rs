//! Forces, and the integrators that move bodies under any sum of them.
//!
//! A [`Force`] adds accelerations on the device, and can report its energy and virial. An
//! integrator holds a list of forces and knows none of them. The *active* bodies are those whose
//! accelerations a step needs: all of them, unless bodies have time steps of their own.
//!
//! A *kick* adds acceleration × time to the velocities, and a *drift* adds velocity × time to the
//! positions.

pub mod block_steps;
mod conserved;
mod force;
pub mod leapfrog;
mod loop_force;
pub(crate) mod softening;

pub use conserved::Conserved;
pub(crate) use force::ForceList;
pub use force::{Force, Forces, State};
pub use loop_force::{ForceColumns, LoopForce};
