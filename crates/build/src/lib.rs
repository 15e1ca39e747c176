//! Compiles a `no_std` Rust crate to PTX from a build script.
//!
//! ```no_run
//! // build.rs
//! fn main() -> Result<(), corpuscle_build::Error> {
//!     let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").unwrap());
//!     corpuscle_build::PtxBuilder::new("kernels").copy_to(out.join("kernels.ptx")).build()?;
//!     Ok(())
//! }
//! ```
//!
//! The crate goes through rustc's own `nvptx64-nvidia-cuda` target, on a stable compiler. That
//! needs the source of the standard library: the toolchain's `rust-src` component, or a copy
//! whose `library` folder is named by the environment variable `CORPUSCLE_RUST_SRC`.

mod error;
mod launch_bounds;
mod toolchain;
mod wrapper;

use std::path::{Path, PathBuf};
use std::{env, fs};

pub use error::Error;
use error::at;
use wrapper::Wrapper;

/// Compiles one kernel crate, with its dependencies, to one PTX module.
#[derive(Clone, Debug)]
#[must_use]
pub struct PtxBuilder {
    kernel_crate: PathBuf,
    features: Vec<String>,
    work_dir: Option<PathBuf>,
    copy_to: Option<PathBuf>,
}

impl PtxBuilder {
    /// `kernel_crate` is the folder that holds the crate's `Cargo.toml`.
    pub fn new(kernel_crate: impl Into<PathBuf>) -> Self {
        Self {
            kernel_crate: kernel_crate.into(),
            features: Vec::new(),
            work_dir: None,
            copy_to: None,
        }
    }

    /// Turns on a cargo feature of the kernel crate.
    pub fn feature(mut self, name: impl Into<String>) -> Self {
        self.features.push(name.into());
        self
    }

    /// Where to build. By default the folder that the environment variable `CORPUSCLE_PTX_DIR`
    /// names, or else one under the build script's `OUT_DIR`.
    pub fn work_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.work_dir = Some(folder.into());
        self
    }

    /// Where to put the PTX. By default it stays in the work folder.
    pub fn copy_to(mut self, file: impl Into<PathBuf>) -> Self {
        self.copy_to = Some(file.into());
        self
    }

    /// Compiles the crate, tells cargo to rerun when any of its sources change, and returns the
    /// path of the PTX.
    pub fn build(self) -> Result<PathBuf, Error> {
        println!("cargo::rerun-if-env-changed={}", toolchain::SOURCE_VARIABLE);
        let shared = env::var_os("CORPUSCLE_PTX_DIR").filter(|folder| !folder.is_empty());
        let parent = self
            .work_dir
            .or(shared.map(PathBuf::from))
            .or_else(|| Some(Path::new(&env::var_os("OUT_DIR")?).join("ptx")))
            .ok_or(Error::NoWorkDir)?;
        let cargo = toolchain::cargo_for_gpu()?;
        let wrapper = Wrapper::generate(&parent, &self.kernel_crate, &self.features)?;
        let ptx = launch_bounds::hoist(&wrapper.compile(cargo)?);
        for source in wrapper.sources()? {
            println!("cargo::rerun-if-changed={}", source.display());
        }
        let file = self
            .copy_to
            .unwrap_or_else(|| wrapper.folder().join("kernels.ptx"));
        fs::write(&file, ptx).map_err(at(&file))?;
        Ok(file)
    }
}
