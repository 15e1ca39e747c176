//! The rows of a file that one of several readers keeps.

use std::ops::Range;

use crate::{Error, Result};

/// Which of how many parts is wanted.
#[derive(Clone, Copy)]
pub(crate) struct Share {
    pub index: usize,
    pub parts: usize,
}

impl Share {
    pub const WHOLE: Self = Self { index: 0, parts: 1 };

    pub fn new(index: usize, parts: usize) -> Result<Self> {
        match index < parts {
            true => Ok(Self { index, parts }),
            false => Err(Error::invalid(format!(
                "there is no part {index} among {parts}"
            ))),
        }
    }

    /// Both ends grow with the number of `rows`.
    pub fn of(self, rows: usize) -> Range<usize> {
        let start = |index: usize| (rows as u128 * index as u128 / self.parts as u128) as usize;
        start(self.index)..start(self.index + 1)
    }
}
