use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Why a kernel crate could not be compiled.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The source of the standard library is not installed.
    #[error(
        "GPU kernels are compiled against the source of Rust's standard library, which is not \
         at {}.\nTo install it, run:\n\n    rustup component add rust-src\n\n\
         Or, without rustup:\n\n    \
         micromamba create -y -p \"$PWD/rust-src\" -c conda-forge --no-deps rust-src={version}\n    \
         export CORPUSCLE_RUST_SRC=\"$PWD/rust-src/lib/rustlib/src/rust/library\"\n",
        expected.display()
    )]
    #[non_exhaustive]
    MissingRustSrc {
        /// Where it was looked for.
        expected: PathBuf,
        /// The compiler's version, which the source must match.
        version: String,
    },
    /// The compiler reported errors.
    #[error("the kernel crate `{name}` does not compile for the GPU:\n\n{diagnostics}")]
    #[non_exhaustive]
    Compile {
        /// The package's name.
        name: String,
        /// What cargo and rustc printed.
        diagnostics: String,
    },
    /// An untested compiler failed, and no tested one is installed.
    #[error(
        "{diagnostics}\nThe GPU build uses unstable compiler features, and Rust {version} has not \
         been tested with them. Unless the error is in your own code, install a tested toolchain \
         and build again. Only the GPU build will use it:\n\n    {command}\n"
    )]
    #[non_exhaustive]
    UntestedCompiler {
        /// Why the compiler failed.
        diagnostics: String,
        /// The compiler's version.
        version: String,
        /// The shell command that installs a tested toolchain.
        command: String,
    },
    /// The crate cannot be compiled, and the fallback was made from other source.
    #[error("{cause}\nThe prebuilt {} cannot be used instead, as it was made from other source: {reason}.", file.display())]
    #[non_exhaustive]
    StaleFallback {
        /// The fallback.
        file: PathBuf,
        /// How it differs from the source.
        reason: String,
        /// Why the crate cannot be compiled.
        cause: Box<Error>,
    },
    /// A `Cargo.toml` is invalid, or lacks a package or a dependency.
    #[error("{}: {reason}", path.display())]
    #[non_exhaustive]
    Manifest {
        /// The manifest.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// No folder to build in is known.
    #[error("OUT_DIR is not set: call this from a build script, or set `work_dir` and `copy_to`")]
    NoWorkDir,
    /// A file or a program could not be used.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file or program.
        path: PathBuf,
        /// The operating system's error.
        cause: io::Error,
    },
}

// A build script's `?` and `unwrap` print with `Debug`; escaped diagnostics would be unreadable.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// Names the path in an I/O error.
pub(crate) fn at(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Error {
    let path = path.as_ref().to_owned();
    |cause| Error::Io { path, cause }
}
