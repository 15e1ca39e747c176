//! Time integration, and the sums that let several forces act together.
//!
//! A *kick* adds acceleration × time to the velocities, and a *drift* adds velocity × time to the
//! positions. The *active* bodies are those whose accelerations a step needs.

pub mod block_steps;
pub mod forces;
pub mod leapfrog;
