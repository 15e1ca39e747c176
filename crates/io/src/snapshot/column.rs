//! Reads rows of one dataset or block, whatever its format, and checks them.

use std::ops::Range;
use std::path::PathBuf;

use rayon::prelude::*;

use super::part::{Entry, Group, Part, Storage};
use super::subset::Subset;
use super::{VALUES_PER_TASK, hdf5};
use crate::{Error, Result};

/// Rows read at a time in a pass over a column.
const PIECE_ROWS: usize = 1 << 19;

/// One column of an entry, or all of them. The file is opened by the first read.
pub struct Column {
    path: PathBuf,
    label: String,
    storage: Storage,
    width: usize,
    columns: Range<usize>,
    subset: Option<Subset>,
    dataset: hdf5::Reader,
}

impl Column {
    pub fn new(part: &Part, group: &Group, entry: &Entry, columns: Range<usize>) -> Self {
        Self {
            path: part.path.clone(),
            label: group.label(entry),
            storage: entry.storage,
            width: entry.width,
            columns,
            subset: group.subset.clone(),
            dataset: hdf5::Reader::new(&part.path, group.label(entry)),
        }
    }

    /// All the columns of an entry, which must have `width` of them.
    pub fn whole(part: &Part, group: &Group, entry: &Entry, width: usize) -> Result<Self> {
        if entry.width != width {
            let (label, found) = (group.label(entry), entry.width);
            let problem = format!("{label} has {found} values for each particle, not {width}");
            return Err(Error::snapshot(&part.path, problem));
        }
        Ok(Self::new(part, group, entry, 0..width))
    }

    /// The values of `rows`, row by row. All are finite.
    pub fn read(&mut self, rows: Range<u64>) -> Result<Vec<f64>> {
        let first = rows.start;
        let values = self.gather(rows, Self::stored_numbers)?;
        // Without an early exit, this pass is vectorized.
        let is_finite = |piece: &[f64]| {
            piece
                .iter()
                .fold(true, |all, value| all & value.is_finite())
        };
        if !values.par_chunks(VALUES_PER_TASK).all(is_finite) {
            let index = values.iter().take_while(|value| value.is_finite()).count();
            let row = first + (index / self.columns.len()) as u64;
            return Err(self.error_at(row, &format!("is {}", values[index])));
        }
        Ok(values)
    }

    pub fn read_vectors(&mut self, rows: Range<u64>) -> Result<Vec<[f64; 3]>> {
        let vectors = bytemuck::allocation::try_cast_vec(self.read(rows)?);
        Ok(vectors.unwrap_or_else(|(_, values)| values.as_chunks().0.to_vec()))
    }

    pub fn read_ids(&mut self, rows: Range<u64>) -> Result<Vec<u64>> {
        self.gather(rows, Self::stored_ids)
    }

    /// The values of the group's particles at `indices`, given a function that reads stored rows.
    fn gather<T: Copy>(
        &mut self,
        indices: Range<u64>,
        read: fn(&mut Self, Range<u64>) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let Some(subset) = &self.subset else {
            return read(self, indices);
        };
        let (rows, width) = (subset.stored_rows(indices), self.columns.len());
        let mut values = Vec::with_capacity(rows.len() * width);
        // A subset can be sparse, so the rows that it spans are read piece by piece.
        for wanted in rows.chunk_by(|a, b| a / PIECE_ROWS as u64 == b / PIECE_ROWS as u64) {
            let (first, last) = (wanted[0], wanted[wanted.len() - 1]);
            let piece = read(self, first..last + 1)?;
            for row in wanted {
                values.extend_from_slice(&piece[(row - first) as usize * width..][..width]);
            }
        }
        Ok(values)
    }

    fn stored_numbers(&mut self, rows: Range<u64>) -> Result<Vec<f64>> {
        let columns = self.columns.clone();
        match self.storage {
            Storage::Hdf5 => {
                (self.dataset.numbers(rows, columns)).map_err(|error| self.unreadable(error))
            }
            Storage::Binary(block) => (block.numbers(&self.path, rows, self.width, columns))
                .map_err(|error| self.unreadable(error)),
        }
    }

    fn stored_ids(&mut self, rows: Range<u64>) -> Result<Vec<u64>> {
        match self.storage {
            Storage::Hdf5 => match self.dataset.integers(rows.clone()) {
                Ok(Some(ids)) => Ok(ids),
                // Some tools rewrite IDs as floats.
                Ok(None) => {
                    let ids = self.stored_numbers(rows.clone())?.into_iter().zip(rows);
                    let as_integer = |(id, row): (f64, u64)| match id {
                        _ if !id.is_finite() => Err(self.error_at(row, &format!("is {id}"))),
                        // Negative ones wrap, as those stored as integers do.
                        ..0.0 => Ok((id as i64).cast_unsigned()),
                        _ => Ok(id as u64),
                    };
                    ids.map(as_integer).collect()
                }
                Err(error) => Err(self.unreadable(error)),
            },
            Storage::Binary(block) => {
                (block.integers(&self.path, rows)).map_err(|error| self.unreadable(error))
            }
        }
    }

    pub fn error_at(&self, row: u64, problem: &str) -> Error {
        let problem = format!("{} {problem} for particle {row}", self.label);
        Error::snapshot(&self.path, problem)
    }

    fn unreadable(&self, cause: impl std::fmt::Display) -> Error {
        Error::snapshot(&self.path, format!("cannot read {}: {cause}", self.label))
    }
}

/// One number for each particle.
pub enum Scalars {
    Stored(Column),
    Constant(f64),
    /// The product of the two.
    Weighted(Box<Scalars>, Column),
}

impl Scalars {
    pub fn read(&mut self, rows: Range<u64>) -> Result<Vec<f64>> {
        match self {
            Self::Stored(column) => column.read(rows),
            Self::Constant(value) => {
                let copies = rayon::iter::repeat_n(*value, (rows.end - rows.start) as usize);
                Ok(copies.with_min_len(VALUES_PER_TASK).collect())
            }
            Self::Weighted(values, weights) => {
                let pairs = values
                    .read(rows.clone())?
                    .into_iter()
                    .zip(weights.read(rows)?);
                Ok(pairs.map(|(value, weight)| value * weight).collect())
            }
        }
    }

    pub fn sum(self, count: u64) -> Result<f64> {
        match self {
            Self::Constant(value) => Ok(value * count as f64),
            // Short partial sums keep rounding errors small.
            mut varying => pieces(0..count)
                .map(|rows| {
                    let values = varying.read(rows)?;
                    let parts = values.chunks(VALUES_PER_TASK);
                    Ok(parts.map(|part| part.iter().sum::<f64>()).sum::<f64>())
                })
                .sum(),
        }
    }

    /// Extends `limits`, the minimum and maximum so far, to include the values of `rows`.
    pub fn widen(self, rows: Range<u64>, limits: [f64; 2]) -> Result<[f64; 2]> {
        let widen = |[low, high]: [f64; 2], value: f64| [low.min(value), high.max(value)];
        match self {
            Self::Constant(value) => Ok(widen(limits, value)),
            mut varying => pieces(rows).try_fold(limits, |limits, rows| {
                Ok(varying.read(rows)?.into_iter().fold(limits, widen))
            }),
        }
    }
}

pub fn pieces(Range { start, end }: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let starts = (start..end).step_by(PIECE_ROWS);
    starts.map(move |start| start..end.min(start.saturating_add(PIECE_ROWS as u64)))
}
