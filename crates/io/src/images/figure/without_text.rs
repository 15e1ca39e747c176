//! Replaces the module `text` in a build without the feature `images`.

use std::convert::Infallible;

use super::page::Line;
use crate::{Feature, Result};

pub(super) struct Typeface(Infallible);

impl Typeface {
    pub fn new() -> Result<Self> {
        Err(Feature::Images.missing())
    }

    pub fn width(&self, _: &str, _: f32) -> f32 {
        match self.0 {}
    }

    pub fn set(&self, _: &str, _: f32, _: f32) -> Line {
        match self.0 {}
    }
}
