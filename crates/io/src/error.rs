//! The crate's error type.

use std::io;
use std::path::{Path, PathBuf};

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something could not be read, built or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be opened or read.
    #[error("cannot read {path}")]
    #[non_exhaustive]
    Read {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },

    /// A file or folder could not be created or written.
    #[error("cannot write {path}")]
    #[non_exhaustive]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },

    /// A compressed file could not be unpacked to its end.
    #[error("{path} is a damaged or truncated gzip file; copy or download it again")]
    #[non_exhaustive]
    Gzip {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },

    /// A file as a whole is not a table of bodies.
    #[error("{path} {problem}; expected a text table with rows of `m x y z vx vy vz`")]
    #[non_exhaustive]
    NotATable {
        /// The file.
        path: PathBuf,
        /// What the file is or holds instead.
        problem: String,
    },

    /// A line of a text file is wrong or ambiguous.
    #[error("{path}, line {line}: {problem}")]
    #[non_exhaustive]
    Line {
        /// The file.
        path: PathBuf,
        /// The line's number, from 1.
        line: u64,
        /// What is wrong, and how to fix it.
        problem: String,
    },

    /// A snapshot is damaged, contradicts itself, or lacks what was asked for.
    #[error("{path}: {problem}")]
    #[non_exhaustive]
    Snapshot {
        /// The file, or the part of the snapshot, that is wrong.
        path: PathBuf,
        /// The dataset or value that is wrong.
        problem: String,
    },

    /// A file of atoms as a whole is damaged, contradicts itself, or lacks what was asked for.
    #[error("{path}: {problem}")]
    #[non_exhaustive]
    Atoms {
        /// The file.
        path: PathBuf,
        /// The section or value that is wrong.
        problem: String,
    },

    /// The data cannot be written in the file's format.
    #[error("cannot write {path}: {problem}")]
    #[non_exhaustive]
    Unsuitable {
        /// The file.
        path: PathBuf,
        /// What is wrong, and how to fix it.
        problem: String,
    },

    /// An argument is invalid, such as a picture's size or the lengths of a table's columns.
    #[error("{problem}")]
    #[non_exhaustive]
    Invalid {
        /// What is wrong, and how to fix it.
        problem: String,
    },

    /// The build lacks a [`Feature`](crate::Feature).
    #[error("this build has no support for {formats}; rebuild with the Cargo feature `{feature}`")]
    #[non_exhaustive]
    MissingFeature {
        /// What the feature is for.
        formats: &'static str,
        /// Its name in `Cargo.toml`.
        feature: &'static str,
    },
}

impl Error {
    pub(crate) fn read(path: &Path, source: io::Error) -> Self {
        let path = path.to_owned();
        Self::Read { path, source }
    }

    pub(crate) fn write(path: &Path, source: io::Error) -> Self {
        let path = path.to_owned();
        Self::Write { path, source }
    }

    pub(crate) fn not_a_table(path: &Path, problem: impl Into<String>) -> Self {
        let (path, problem) = (path.to_owned(), problem.into());
        Self::NotATable { path, problem }
    }

    pub(crate) fn line(path: &Path, line: u64, problem: impl Into<String>) -> Self {
        let (path, problem) = (path.to_owned(), problem.into());
        Self::Line {
            path,
            line,
            problem,
        }
    }

    pub(crate) fn snapshot(path: &Path, problem: impl Into<String>) -> Self {
        let (path, problem) = (path.to_owned(), problem.into());
        Self::Snapshot { path, problem }
    }

    pub(crate) fn atoms(path: &Path, problem: impl Into<String>) -> Self {
        let (path, problem) = (path.to_owned(), problem.into());
        Self::Atoms { path, problem }
    }

    pub(crate) fn unsuitable(path: &Path, problem: impl Into<String>) -> Self {
        let (path, problem) = (path.to_owned(), problem.into());
        Self::Unsuitable { path, problem }
    }

    pub(crate) fn invalid(problem: String) -> Self {
        Self::Invalid { problem }
    }
}
