//! Replaces the module `checkpoint` in a build without the feature `hdf5`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::{Atoms, Pieces};
use crate::share::Share;
use crate::{Feature, Result};

/// Fails, because checkpoints are HDF5 files.
pub fn write_checkpoint(_: impl AsRef<Path>, _: &dyn Pieces) -> Result<()> {
    Err(Feature::Hdf5.missing())
}

/// Whether `path` is an HDF5 file. This build cannot look inside, and reading it says so.
pub fn is_checkpoint(path: &Path) -> bool {
    let mut start = [0; 4];
    path.is_file()
        && File::open(path).is_ok_and(|mut file| file.read_exact(&mut start).is_ok())
        && start == *b"\x89HDF"
}

pub(super) fn read(_: &Path, _: Share) -> Result<Atoms> {
    Err(Feature::Hdf5.missing())
}
