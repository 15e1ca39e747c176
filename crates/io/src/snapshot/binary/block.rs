//! Reads the values of a block.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use super::Dialect;

/// Bytes are converted in pieces that stay in the processor's cache.
const PIECE_LEN: usize = 1 << 16;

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
        let range = rows.start * width as u64..rows.end * width as u64;
        let values = if self.holds_integers {
            self.read(path, range, f64::from, |integer| integer as f64)
        } else {
            self.read(
                path,
                range,
                |bits| f32::from_bits(bits).into(),
                f64::from_bits,
            )
        }?;
        if columns.len() == width {
            return Ok(values);
        }
        Ok(values
            .into_iter()
            .skip(columns.start)
            .step_by(width)
            .collect())
    }

    pub fn integers(self, path: &Path, rows: Range<u64>) -> io::Result<Vec<u64>> {
        self.read(path, rows, u64::from, |integer| integer)
    }

    fn read<T>(
        self,
        path: &Path,
        range: Range<u64>,
        from_word: impl Fn(u32) -> T,
        from_double_word: impl Fn(u64) -> T,
    ) -> io::Result<Vec<T>> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(self.offset + range.start * self.value_len))?;
        let count = (range.end - range.start) as usize;
        let (mut values, mut buffer) = (Vec::with_capacity(count), vec![0; PIECE_LEN]);
        while values.len() < count {
            let left = (count - values.len()) * self.value_len as usize;
            let piece = &mut buffer[..left.min(PIECE_LEN)];
            file.read_exact(piece)?;
            if self.value_len == 4 {
                let words = piece.as_chunks().0.iter();
                values.extend(words.map(|&bytes| from_word(self.dialect.word(bytes))));
            } else {
                let words = piece.as_chunks().0.iter();
                values
                    .extend(words.map(|&bytes| from_double_word(self.dialect.double_word(bytes))));
            }
        }
        Ok(values)
    }
}
