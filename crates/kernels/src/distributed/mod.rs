//! Kernels for particles that are divided among MPI ranks.
//!
//! Space is cut into layers along z, each layer into rows along y, and each row into *parts*, one per rank.
//! A particle is sent to its
//! owner when it migrates, and as a *ghost* to every other part within reach. Each such send is a
//! *copy*. The kernels count the copies, list them, pack them, and add what comes back.

pub mod halo;
pub mod transpose;
pub mod work;
