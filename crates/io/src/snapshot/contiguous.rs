//! Reads an array that lies uncompressed in a file, on many threads.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use bytemuck::Zeroable;
use rayon::prelude::*;

/// Bytes are converted in pieces that stay in the processor's cache.
const PIECE_LEN: usize = 1 << 17;
/// A task opens the file once, and reads at least this many pieces.
const PIECES_PER_TASK: usize = 4;

/// Rows of `width` values each, from `offset` bytes into a file.
#[derive(Clone, Copy)]
pub struct Contiguous<'a> {
    pub path: &'a Path,
    pub offset: u64,
    pub width: usize,
}

impl Contiguous<'_> {
    /// What `decode` makes of each value of `N` bytes, row by row. `columns` is a single column or
    /// all of them.
    pub fn read<T: Zeroable + Send, const N: usize>(
        self,
        rows: Range<u64>,
        columns: Range<usize>,
        decode: impl Fn([u8; N]) -> T + Sync,
    ) -> io::Result<Vec<T>> {
        let (row_len, count) = (self.width * N, (rows.end - rows.start) as usize);
        let piece_rows = PIECE_LEN.div_ceil(row_len);
        let mut values = zeros(count * columns.len())?;
        let pieces = values.par_chunks_mut(piece_rows * columns.len());
        let start = || (File::open(self.path), Vec::new());
        (pieces.enumerate().with_min_len(PIECES_PER_TASK)).try_for_each_init(
            start,
            |(file, bytes), (index, piece)| {
                let file = (file.as_mut()).map_err(|error| io::Error::other(error.to_string()))?;
                let first_row = rows.start + (index * piece_rows) as u64;
                file.seek(SeekFrom::Start(self.offset + first_row * row_len as u64))?;
                bytes.resize(piece.len() / columns.len() * row_len, 0);
                file.read_exact(bytes)?;
                let stored = bytes.as_chunks().0;
                let assign = |(value, &stored): (&mut T, _)| *value = decode(stored);
                if columns.len() == self.width {
                    piece.iter_mut().zip(stored).for_each(assign);
                } else {
                    let column = stored[columns.start..].iter().step_by(self.width);
                    piece.iter_mut().zip(column).for_each(assign);
                }
                io::Result::Ok(())
            },
        )?;
        Ok(values)
    }
}

/// Its pages are untouched, so that the threads that fill them also share the page faults.
pub fn zeros<T: Zeroable>(len: usize) -> io::Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| io::ErrorKind::OutOfMemory.into())
}
