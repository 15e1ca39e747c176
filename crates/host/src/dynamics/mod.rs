//! Time integration.

pub mod leapfrog;
