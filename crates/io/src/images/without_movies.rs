//! Movies, which this build lacks because it has no feature `images`.

use std::convert::Infallible;
use std::path::{Path, PathBuf};

use crate::picture::{Format, Picture};
use crate::{Feature, Result};

/// A movie, of which this build can make none.
#[derive(Debug)]
pub struct Movie(Infallible);

impl Movie {
    /// Fails, and names the missing feature.
    pub fn create(_folder: impl AsRef<Path>, _: Format, _frames_per_second: f64) -> Result<Self> {
        Err(Feature::Images.missing())
    }

    /// Adds a frame.
    pub fn push(&mut self, _: Picture) -> Result<()> {
        match self.0 {}
    }

    /// Finishes the movie.
    pub fn finish(self) -> Result<PathBuf> {
        match self.0 {}
    }
}
