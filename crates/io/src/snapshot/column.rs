//! Reads rows of one dataset or block, whatever its format, and checks them.

use std::ops::Range;
use std::path::PathBuf;

use super::hdf5;
use super::part::{Entry, Group, Part, Storage};
use crate::{Error, Result};

/// Rows summed at a time; short partial sums also keep the rounding error small.
const SUM_CHUNK_LEN: usize = 1 << 16;

/// Some adjacent columns of an entry. The file is opened by the first read.
pub struct Column {
    path: PathBuf,
    label: String,
    storage: Storage,
    width: usize,
    columns: Range<usize>,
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
            dataset: hdf5::Reader::new(&part.path, group.label(entry)),
        }
    }

    /// All the columns of an entry, which must be `width`.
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
        let (first, columns) = (rows.start, self.columns.clone());
        let values = match self.storage {
            Storage::Hdf5 => self
                .dataset
                .numbers(rows, columns)
                .map_err(|e| self.unreadable(e)),
            Storage::Binary(block) => (block.numbers(&self.path, rows, self.width, columns))
                .map_err(|error| self.unreadable(error)),
        }?;
        // Without an early exit, this pass is vectorized.
        if !(values.iter()).fold(true, |finite, value| finite & value.is_finite()) {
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
        match self.storage {
            Storage::Hdf5 => match self.dataset.integers(rows.clone()) {
                Ok(Some(ids)) => Ok(ids),
                // Some tools rewrite IDs as floats.
                Ok(None) => Ok(self.read(rows)?.into_iter().map(|id| id as u64).collect()),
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
}

impl Scalars {
    pub fn read(&mut self, rows: Range<u64>) -> Result<Vec<f64>> {
        match self {
            Self::Stored(column) => column.read(rows),
            Self::Constant(value) => Ok(vec![*value; (rows.end - rows.start) as usize]),
        }
    }

    pub fn sum(self, count: u64) -> Result<f64> {
        match self {
            Self::Constant(value) => Ok(value * count as f64),
            Self::Stored(mut column) => pieces(0..count)
                .map(|rows| Ok(column.read(rows)?.iter().sum::<f64>()))
                .sum(),
        }
    }

    /// Widens `limits`, the least and the greatest value so far, to hold these too.
    pub fn widen(self, rows: Range<u64>, limits: [f64; 2]) -> Result<[f64; 2]> {
        let widen = |[low, high]: [f64; 2], value: f64| [low.min(value), high.max(value)];
        match self {
            Self::Constant(value) => Ok(widen(limits, value)),
            Self::Stored(mut column) => pieces(rows).try_fold(limits, |limits, rows| {
                Ok(column.read(rows)?.into_iter().fold(limits, widen))
            }),
        }
    }
}

fn pieces(Range { start, end }: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let starts = (start..end).step_by(SUM_CHUNK_LEN);
    starts.map(move |start| start..end.min(start.saturating_add(SUM_CHUNK_LEN as u64)))
}
