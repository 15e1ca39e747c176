//! Kernels for particles that are divided among processes.

pub mod halo;
