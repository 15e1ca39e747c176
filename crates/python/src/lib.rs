//! `corpuscle._native`: the calls behind the Python package in `python/corpuscle`.
//!
//! The package checks shapes, converts types and allocates the results with the caller's library.
//! These functions then borrow all arrays, and run a job on them without the GIL.

#[macro_use]
mod array;

mod cosmology;
mod dlpack;
mod dynamics;
mod error;
mod galaxy;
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
        cosmology::initial_conditions,
        dlpack::DeviceArray,
        dynamics::{Blocks, Bodies, Molecules},
        galaxy::{profile, project_snapshot},
        gravity::{gravity, periodic_gravity},
        maps::{mandelbrot, project},
        mesh::{deposit, gather, power_spectrum},
        searches::{PairSearch, batch_neighbors, groups, nearest, neighbors},
        session::Session,
        snapshot::Snapshot,
    };

    #[pymodule_export]
    const GRAVITY_CONSTANT: f64 = corpuscle::cosmology::GRAVITY_CONSTANT;

    #[pymodule_export]
    const PLANCK_2018: [f64; 6] = super::cosmology::PLANCK_2018;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
