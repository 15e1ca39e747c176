//! Compiles Rust kernels to PTX from a build script.
//!
//! For the modules that are marked `#[corpuscle::kernels]`, this is the whole `build.rs`:
//!
//! ```no_run
//! fn main() {
//!     corpuscle_build::compile_kernels()
//! }
//! ```
//!
//! For kernels in a `no_std` crate of their own:
//!
//! ```no_run
//! fn main() -> Result<(), corpuscle_build::Error> {
//!     corpuscle_build::PtxBuilder::new("kernels").enabled(cfg!(feature = "cuda")).build()?;
//!     Ok(())
//! }
//! ```
//!
//! `corpuscle::include_module!` then embeds the PTX.
//!
//! The crate goes through rustc's own `nvptx64-nvidia-cuda` target, on a stable compiler. That
//! needs the source of the standard library: the toolchain's `rust-src` component, or a copy
//! whose `library` folder is named by the environment variable `CORPUSCLE_RUST_SRC`.
//!
//! If an untested compiler fails, a tested toolchain takes over: the one in the folder that
//! `CORPUSCLE_TOOLCHAIN` names, or one that rustup has installed.

#![allow(
    clippy::needless_doctest_main,
    reason = "the examples are whole build scripts"
)]

mod error;
mod launch_bounds;
mod manifest;
mod modules;
mod sources;
mod toolchain;
mod wrapper;

use std::path::{Path, PathBuf};
use std::{env, fs};

pub use error::Error;
use error::at;
pub use modules::compile_kernels;
#[doc(hidden)]
pub use sources::{SourceFile, Sources};
use toolchain::Toolchain;
use wrapper::Wrapper;

/// The number of lines of an error that are shown when the prebuilt PTX is used instead.
const WARNING_LINES: usize = 8;

/// Compiles one kernel crate, with its dependencies, to one PTX module.
#[derive(Clone, Debug)]
#[must_use]
pub struct PtxBuilder {
    kernel_crate: PathBuf,
    features: Vec<String>,
    work_dir: Option<PathBuf>,
    copy_to: Option<PathBuf>,
    fallback: Option<PathBuf>,
    enabled: bool,
}

impl PtxBuilder {
    /// `kernel_crate` is the folder that holds the crate's `Cargo.toml`.
    pub fn new(kernel_crate: impl Into<PathBuf>) -> Self {
        Self {
            kernel_crate: kernel_crate.into(),
            features: Vec::new(),
            work_dir: None,
            copy_to: None,
            fallback: None,
            enabled: true,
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

    /// Where to put the PTX. By default `my_kernels.ptx` for the package `my-kernels`, in the build
    /// script's `OUT_DIR`.
    pub fn copy_to(mut self, file: impl Into<PathBuf>) -> Self {
        self.copy_to = Some(file.into());
        self
    }

    /// PTX that was made earlier from the same source. If this file exists and the crate cannot be
    /// compiled, it is used with a warning. It is refused if a file or a feature of the crate or of
    /// its path dependencies has changed since.
    pub fn fallback(mut self, file: impl Into<PathBuf>) -> Self {
        self.fallback = Some(file.into());
        self
    }

    /// If `false`, the PTX is left empty and no `rust-src` is needed. That is enough for the `cpu`
    /// and `emulated` devices.
    pub fn enabled(mut self, enabled: bool) -> Self {
        self.enabled = enabled;
        self
    }

    /// Compiles the crate, tells cargo to rerun when any of its sources change, and returns the
    /// path of the PTX.
    pub fn build(self) -> Result<PathBuf, Error> {
        println!("cargo::rerun-if-env-changed={}", toolchain::SOURCE_VARIABLE);
        println!(
            "cargo::rerun-if-env-changed={}",
            toolchain::TOOLCHAIN_VARIABLE
        );
        let sources = Sources::find(&self.kernel_crate, &self.features)?;
        let file = match &self.copy_to {
            Some(file) => file.clone(),
            None => out_dir()?.join(sources.name().replace('-', "_") + ".ptx"),
        };
        let ptx = match self.enabled {
            true => (self.compile(&sources)).or_else(|error| self.fall_back(sources, error))?,
            false => String::new(),
        };
        write_if_changed(&file, &ptx)?;
        Ok(file)
    }

    fn wrapper(&self, name: &str, toolchain: &Toolchain) -> Result<Wrapper, Error> {
        let shared = env::var_os("CORPUSCLE_PTX_DIR").filter(|folder| !folder.is_empty());
        let parent = match self.work_dir.clone().or(shared.map(PathBuf::from)) {
            Some(folder) => folder,
            None => out_dir()?.join("ptx"),
        };
        Wrapper::generate(
            &parent,
            name,
            &self.kernel_crate,
            &self.features,
            &toolchain.version,
        )
    }

    /// With the outer build's compiler, or with a tested one if that is untested and fails.
    fn compile(&self, sources: &Sources) -> Result<String, Error> {
        let current = Toolchain::current()?;
        let error = match self.compile_with(&current, sources) {
            Err(error @ Error::Compile { .. }) if !current.is_tested() => error,
            // A wrong path in the variable is reported, not worked around.
            Err(error @ Error::MissingRustSrc { .. })
                if !current.is_tested() && env::var_os(toolchain::SOURCE_VARIABLE).is_none() =>
            {
                error
            }
            result => return result,
        };
        let Some(tested) = Toolchain::find_tested() else {
            return Err(Error::UntestedCompiler {
                diagnostics: error.to_string(),
                version: current.version,
                command: toolchain::install_command(),
            });
        };
        let ptx = self.compile_with(&tested, sources)?;
        println!(
            "cargo::warning=the GPU kernels were compiled with Rust {}, as Rust {} could not \
             compile them",
            tested.version, current.version
        );
        Ok(ptx)
    }

    fn compile_with(&self, toolchain: &Toolchain, sources: &Sources) -> Result<String, Error> {
        let cargo = toolchain.cargo_for_gpu()?;
        let wrapper = self.wrapper(sources.name(), toolchain)?;
        let ptx = launch_bounds::move_to_headers(&wrapper.compile(cargo)?);
        let files = wrapper.sources()?;
        let stamp = sources.stamp(&files)?;
        rerun_if_changed(files.into_iter().chain(sources.manifests()));
        Ok(stamp + &ptx)
    }

    fn fall_back(&self, sources: Sources, error: Error) -> Result<String, Error> {
        let Some(file) = self.fallback.as_ref().filter(|file| file.is_file()) else {
            return Err(error);
        };
        let ptx = fs::read_to_string(file).map_err(at(file))?;
        let name = sources.name().to_owned();
        let toolchain = Toolchain::current()?;
        let locate = |package: &str| {
            self.wrapper(&name, &toolchain)?
                .locate(toolchain.cargo(), package)
        };
        match sources.verify(&ptx, locate) {
            Ok(files) => rerun_if_changed(files.into_iter().chain([file.clone()])),
            Err(reason) => {
                return Err(Error::StaleFallback {
                    file: file.clone(),
                    reason,
                    cause: Box::new(error),
                });
            }
        }
        println!(
            "cargo::warning=using the prebuilt {}, as the kernels cannot be compiled here:",
            file.display()
        );
        let reason = error.to_string();
        for line in reason
            .lines()
            .filter(|line| !line.is_empty())
            .take(WARNING_LINES)
        {
            println!("cargo::warning={line}");
        }
        Ok(ptx)
    }
}

fn rerun_if_changed(files: impl Iterator<Item = PathBuf>) {
    // Files that this build script has written would make it run again.
    let generated = out_dir().ok().and_then(|folder| folder.canonicalize().ok());
    for file in files {
        if !generated
            .as_ref()
            .is_some_and(|folder| file.starts_with(folder))
        {
            println!("cargo::rerun-if-changed={}", file.display());
        }
    }
}

/// Keeps the time stamp of an unchanged file, so that cargo does not rebuild what depends on it.
fn write_if_changed(file: &Path, text: &str) -> Result<(), Error> {
    match fs::read(file).is_ok_and(|old| old == text.as_bytes()) {
        true => Ok(()),
        false => fs::write(file, text).map_err(at(file)),
    }
}

fn out_dir() -> Result<PathBuf, Error> {
    env::var_os("OUT_DIR")
        .map(PathBuf::from)
        .ok_or(Error::NoWorkDir)
}
