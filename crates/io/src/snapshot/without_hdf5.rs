//! Replaces the module `hdf5` in a build without that feature. Everything here fails.

use std::ops::Range;
use std::path::Path;

use super::part::Part;
use super::writer::Feed;
use super::{Checkpoint, Snapshot, Writer};
use crate::{Feature, Result};

pub fn read_part(_: &Path) -> Result<Part> {
    Err(Feature::Hdf5.missing())
}

pub fn read_checkpoint(_: &Snapshot, _: Range<u64>) -> Result<Option<Checkpoint>> {
    Err(Feature::Hdf5.missing())
}

pub fn write(_: &Path, _: &Writer, _: &[(usize, usize)], _: Feed) -> Result<()> {
    Err(Feature::Hdf5.missing())
}

pub struct Reader;

impl Reader {
    pub fn new(_: &Path, _: String) -> Self {
        Self
    }

    pub fn numbers(&mut self, _: Range<u64>, _: Range<usize>) -> Result<Vec<f64>> {
        Err(Feature::Hdf5.missing())
    }

    pub fn integers(&mut self, _: Range<u64>) -> Result<Option<Vec<u64>>> {
        Err(Feature::Hdf5.missing())
    }
}
