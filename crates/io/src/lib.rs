//! Snapshots, atomic configurations, particle tables, arrays, pictures and movies for Corpuscle.
//!
//! This crate knows file formats and nothing of devices: plain slices go in and out. A file is
//! written under a temporary name and then renamed, so a failed run never leaves half of one.
//! Trajectories and logs grow in place, by whole frames and rows.
//!
//! ```no_run
//! use corpuscle_io::{npy, table};
//!
//! let bodies = table::read("galaxies.tab.gz")?;
//! npy::write("positions.npy", &[bodies.len(), 3], bodies.positions.as_flattened())?;
//! # Ok::<(), corpuscle_io::Error>(())
//! ```

pub mod atoms;
mod color_map;
pub mod csv;
mod error;
pub mod figure;
mod hdf;
mod lines;
pub mod map;
pub mod movie;
pub mod npy;
mod output;
pub mod picture;
pub mod snapshot;
pub mod table;

pub use error::{Error, Result};
pub use output::{abandon_writes, check_writable, is_same_file, set_aside, unused_path};
