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
//!
//! The Cargo features `hdf5` and `images` are on by default; see [`Feature`].

#![cfg_attr(
    not(all(feature = "hdf5", feature = "images")),
    allow(
        dead_code,
        reason = "some shared helpers serve only an optional format"
    )
)]

// What the formats share.
mod error;
mod feature;
#[cfg(feature = "hdf5")]
mod hdf;
mod output;
mod share;
mod text;

// The formats. None of them uses another.
mod arrays;
pub mod atoms;
mod images;
pub mod snapshot;
pub mod table;

pub use arrays::{catalog, csv, map, npy};
pub use error::{Error, Result};
pub use feature::Feature;
pub use images::{figure, movie, picture};
pub use output::{abandon_writes, check_writable, is_same_file, set_aside, unused_path};
