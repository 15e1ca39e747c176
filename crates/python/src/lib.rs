//! `corpuscle._native`: the calls behind the Python package in `python/corpuscle`.
//!
//! The package checks shapes, converts types and allocates the results with the caller's library.
//! These functions then borrow all arrays, and run a job on them without the GIL.

#[macro_use]
mod array;

mod dlpack;
mod dynamics;
mod error;
mod gravity;
mod maps;
mod mesh;
mod searches;
mod session;
mod settings;
mod snapshot;

use std::ffi::OsString;
use std::path::PathBuf;

use corpuscle::HugePages;
use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

/// Runs the `corpuscle` command, and returns its exit code.
#[pyfunction]
fn command(py: Python, program: PathBuf, arguments: Vec<OsString>) -> u8 {
    py.detach(|| corpuscle_cli::run(&program, &arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        command,
        dlpack::DeviceArray,
        dynamics::{Bodies, Molecules},
        gravity::gravity,
        maps::{mandelbrot, project},
        mesh::{deposit, gather, power_spectrum},
        searches::{PairSearch, batch_neighbors, nearest, neighbors},
        session::Session,
        snapshot::Snapshot,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
