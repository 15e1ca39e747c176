//! Reads the values of a block.

use std::io;
use std::ops::Range;
use std::path::Path;

use super::Dialect;
use crate::snapshot::contiguous::Contiguous;

/// The values that a block has for one type.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub(super) offset: u64,
    /// 4 or 8 bytes.
    pub(super) value_len: u64,
    pub(super) dialect: Dialect,
    pub(super) holds_integers: bool,
}

impl Block {
    /// `columns` is a single column or all `width` of them.
    pub fn numbers(
        self,
        path: &Path,
        rows: Range<u64>,
        width: usize,
        columns: Range<usize>,
    ) -> io::Result<Vec<f64>> {
        let (array, dialect) = (self.array(path, width), self.dialect);
        let (word, double_word) = (|at| dialect.word(at), |at| dialect.double_word(at));
        match (self.value_len, self.holds_integers) {
            (4, true) => array.read(rows, columns, |bytes| word(bytes).into()),
            (4, false) => array.read(rows, columns, |bytes| f32::from_bits(word(bytes)).into()),
            (_, true) => array.read(rows, columns, |bytes| double_word(bytes) as f64),
            (_, false) => array.read(rows, columns, |bytes| f64::from_bits(double_word(bytes))),
        }
    }

    pub fn integers(self, path: &Path, rows: Range<u64>) -> io::Result<Vec<u64>> {
        let array = self.array(path, 1);
        match self.value_len {
            4 => array.read(rows, 0..1, |bytes| self.dialect.word(bytes).into()),
            _ => array.read(rows, 0..1, |bytes| self.dialect.double_word(bytes)),
        }
    }

    fn array(self, path: &Path, width: usize) -> Contiguous<'_> {
        let offset = self.offset;
        Contiguous {
            path,
            offset,
            width,
        }
    }
}
