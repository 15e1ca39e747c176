//! The formats that a build can leave out.

use std::path::Path;

use crate::output::has_extension;
use crate::{Error, Result};

/// A Cargo feature of this crate. Both are on by default.
///
/// Every type and function exists in every build. Those that need a missing feature return
/// [`Error::MissingFeature`], so callers need no conditional compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// `hdf5`: HDF5 snapshots, checkpoints, maps and meshes. Gadget's binary formats work without.
    Hdf5,
    /// `images`: picture files, annotated figures, plots and movies.
    Images,
}

impl Feature {
    /// The feature that writing `path` needs, by its extension.
    pub fn needed_to_write(path: impl AsRef<Path>) -> Option<Self> {
        let has_any = |all: &[&str]| all.iter().any(|one| has_extension(path.as_ref(), one));
        (has_any(&["hdf5", "h5"]).then_some(Self::Hdf5))
            .or(has_any(&["png", "bmp", "ppm", "gif"]).then_some(Self::Images))
    }

    /// Whether this build has the feature.
    pub fn is_enabled(self) -> bool {
        match self {
            Self::Hdf5 => cfg!(feature = "hdf5"),
            Self::Images => cfg!(feature = "images"),
        }
    }

    /// Fails if this build lacks the feature, so that a job can stop before it computes.
    pub fn require(self) -> Result<()> {
        self.is_enabled()
            .then_some(())
            .ok_or_else(|| self.missing())
    }

    pub(crate) fn missing(self) -> Error {
        let (formats, feature) = match self {
            Self::Hdf5 => ("HDF5 files", "hdf5"),
            Self::Images => ("pictures and movies", "images"),
        };
        Error::MissingFeature { formats, feature }
    }
}
