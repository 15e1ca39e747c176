//! Work that is divided among processes.

pub(crate) mod halo;
pub(crate) mod ranks;
