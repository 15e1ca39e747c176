//! Reads the usual datasets of floats on many threads.
//!
//! HDF5 runs one call at a time, so it is only asked where the bytes are, or for chunks as they are
//! stored. A *band* is the chunks that lie side by side, and so hold the same rows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use hdf5::Dataset;
use hdf5::dataset::Layout;
use rayon::prelude::*;

use crate::hdf::filters::{Pipeline, StoredChunk};
use crate::snapshot::contiguous::{Contiguous, zeros};

/// Limits the memory of the bands that are decoded before they are asked for.
const MAX_BYTES_AHEAD: usize = 128 << 20;

pub struct ParallelReader {
    is_single: bool,
    width: usize,
    storage: Storage,
}

enum Storage {
    Contiguous { path: PathBuf, offset: u64 },
    Chunked(Chunked),
}

struct Chunked {
    dataset: Dataset,
    pipeline: Pipeline,
    rows: u64,
    /// The rows and the columns of a chunk.
    shape: [usize; 2],
    /// Decoded chunks that later rows need, by their band and their first column.
    kept: BTreeMap<(u64, usize), Vec<u8>>,
    has_read: bool,
}

impl ParallelReader {
    /// `None` for a dataset that HDF5 has to read: one that is virtual, incomplete, of more than
    /// two axes, of another type or byte order, or has a rare filter.
    pub fn new(dataset: &Dataset) -> hdf5::Result<Option<Self>> {
        let (kind, shape) = (dataset.dtype()?, dataset.shape());
        if !(kind.is::<f32>() || kind.is::<f64>()) || !matches!(shape[..], [_] | [_, (1..)]) {
            return Ok(None);
        }
        let width = shape.get(1).copied().unwrap_or(1);
        let storage = match (dataset.layout(), dataset.chunk()) {
            (Layout::Contiguous, _) if dataset.dcpl()?.external().is_empty() => {
                let path = dataset.filename().into();
                let is_whole =
                    dataset.storage_size() / (width * kind.size()) as u64 >= shape[0] as u64;
                (dataset.offset().filter(|_| is_whole))
                    .map(|offset| Storage::Contiguous { path, offset })
            }
            (Layout::Chunked, Some(chunk)) if !chunk.contains(&0) => {
                let chunk = [chunk[0], chunk.get(1).copied().unwrap_or(1)];
                let needed = shape[0]
                    .div_ceil(chunk[0])
                    .checked_mul(width.div_ceil(chunk[1]));
                let pipeline = Pipeline::of(dataset)?.filter(|_| dataset.num_chunks() == needed);
                pipeline.map(|pipeline| {
                    Storage::Chunked(Chunked {
                        dataset: dataset.clone(),
                        pipeline,
                        rows: shape[0] as u64,
                        shape: chunk,
                        kept: BTreeMap::new(),
                        has_read: false,
                    })
                })
            }
            _ => None,
        };
        Ok(storage.map(|storage| Self {
            is_single: kind.is::<f32>(),
            width,
            storage,
        }))
    }

    /// The rows exist, and `columns` is a single column or all of them.
    pub fn numbers(&mut self, rows: Range<u64>, columns: Range<usize>) -> hdf5::Result<Vec<f64>> {
        match self.is_single {
            true => self.read(rows, columns, |bytes| f32::from_ne_bytes(bytes).into()),
            false => self.read(rows, columns, f64::from_ne_bytes),
        }
    }

    fn read<const N: usize>(
        &mut self,
        rows: Range<u64>,
        columns: Range<usize>,
        decode: impl Fn([u8; N]) -> f64 + Sync,
    ) -> hdf5::Result<Vec<f64>> {
        match &mut self.storage {
            Storage::Chunked(chunked) => chunked.read(rows, columns, decode),
            Storage::Contiguous { path, offset } => {
                let array = Contiguous {
                    path,
                    offset: *offset,
                    width: self.width,
                };
                (array.read(rows, columns, decode)).map_err(|error| error.to_string().into())
            }
        }
    }
}

impl Chunked {
    fn read<const N: usize>(
        &mut self,
        rows: Range<u64>,
        columns: Range<usize>,
        decode: impl Fn([u8; N]) -> f64 + Sync,
    ) -> hdf5::Result<Vec<f64>> {
        let ([height, width], count) = (self.shape, (rows.end - rows.start) as usize);
        let mut values = zeros(count * columns.len()).map_err(|error| error.to_string())?;
        let first_columns = (columns.start / width * width..columns.end).step_by(width);
        let first_columns = Vec::from_iter(first_columns);
        let chunk_len = height.saturating_mul(width).saturating_mul(N);
        // So many bands give every thread some chunks, and take a bounded memory.
        let at_once = (8 * rayon::current_num_threads())
            .min(MAX_BYTES_AHEAD / chunk_len)
            .div_ceil(first_columns.len())
            .max(1) as u64;
        let (height, mut rest) = (height as u64, &mut values[..]);
        // A caller that reads once, as for a look at the first rows, gets no more than it asks for.
        let last_row = match std::mem::replace(&mut self.has_read, true) {
            true => self.rows,
            false => rows.end,
        };
        let mut row = rows.start;
        while row < rows.end {
            let first = row / height;
            if !self.kept.contains_key(&(first, first_columns[0])) {
                let bands = first..(first + at_once).min(last_row.div_ceil(height));
                self.decode(bands, &first_columns, chunk_len)?;
            }
            let decoded = self
                .kept
                .last_key_value()
                .map_or(first, |((band, _), _)| *band);
            let end = rows.end.min((decoded + 1) * height);
            let (part, after) = rest.split_at_mut((end - row) as usize * columns.len());
            self.copy(row, &columns, part, &decode);
            (row, rest) = (end, after);
        }
        self.kept = self.kept.split_off(&(rows.end / height, 0));
        Ok(values)
    }

    /// Replaces the chunks that are kept.
    fn decode(
        &mut self,
        bands: Range<u64>,
        first_columns: &[usize],
        len: usize,
    ) -> hdf5::Result<()> {
        self.kept.clear();
        let axes = self.dataset.ndim();
        let keys = bands.flat_map(|band| first_columns.iter().map(move |&column| (band, column)));
        let decode = |key @ (band, column): (u64, usize)| {
            let offset = [band * self.shape[0] as u64, column as u64];
            let stored = StoredChunk::read(&self.dataset, &offset[..axes])?;
            Ok((key, self.pipeline.decode(stored, len)?))
        };
        self.kept =
            (Vec::from_iter(keys).into_par_iter().map(decode)).collect::<hdf5::Result<_>>()?;
        Ok(())
    }

    /// Fills `values` with the rows from `first_row` on, whose chunks are kept.
    fn copy<const N: usize>(
        &self,
        first_row: u64,
        columns: &Range<usize>,
        values: &mut [f64],
        decode: &(impl Fn([u8; N]) -> f64 + Sync),
    ) {
        const PIECE_ROWS: usize = 1 << 13;
        let ([height, width], row_len) = (self.shape, columns.len());
        let pieces = values.par_chunks_mut(PIECE_ROWS * row_len).enumerate();
        pieces.for_each(|(index, mut piece)| {
            let mut row = first_row + (index * PIECE_ROWS) as u64;
            while !piece.is_empty() {
                let (band, skipped) = (row / height as u64, (row % height as u64) as usize);
                let count = (height - skipped).min(piece.len() / row_len);
                let (part, rest) = piece.split_at_mut(count * row_len);
                for (place, column) in columns.clone().enumerate() {
                    let stored = self.kept[&(band, column / width * width)].as_chunks().0;
                    let (stored, within) = (
                        stored[skipped * width..].chunks_exact(width),
                        column % width,
                    );
                    for (values, stored) in part.chunks_exact_mut(row_len).zip(stored) {
                        values[place] = decode(stored[within]);
                    }
                }
                (row, piece) = (row + count as u64, rest);
            }
        });
    }
}
