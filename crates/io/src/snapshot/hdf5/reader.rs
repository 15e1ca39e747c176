//! Reads rows of an HDF5 dataset.

use std::ops::Range;
use std::path::{Path, PathBuf};

use hdf5::dataset::Layout;
use hdf5::types::TypeDescriptor;
use hdf5::{Dataset, H5Type, Hyperslab, SliceOrIndex};

use super::parallel::ParallelReader;
use super::storage;
use crate::hdf;
use crate::hdf::filters::{self, SzipCopy};

/// `f32` rows are converted to `f64` in pieces that stay in the processor's cache.
const PIECE_ROWS: u64 = 1 << 14;

const CHANGED: &str = "its shape has changed since the snapshot was opened";

/// A dataset that is opened on first use and stays open, and with it its cache of chunks.
pub struct Reader {
    path: PathBuf,
    name: String,
    dataset: Option<Dataset>,
    parallel: Option<ParallelReader>,
    needs_szip_copy: bool,
    szip_copy: Option<SzipCopy>,
    /// A virtual dataset keeps a cache for every source it has touched. Reopening it after this
    /// many rows, the length of the longest source, frees them.
    rows_per_opening: Option<u64>,
    opened_at: u64,
}

impl Reader {
    pub fn new(path: &Path, name: String) -> Self {
        Self {
            path: path.to_owned(),
            name,
            dataset: None,
            parallel: None,
            needs_szip_copy: false,
            szip_copy: None,
            rows_per_opening: None,
            opened_at: 0,
        }
    }

    /// `columns` is a single column or all of them.
    pub fn numbers(&mut self, rows: Range<u64>, columns: Range<usize>) -> hdf5::Result<Vec<f64>> {
        let dataset = &self.open_for(&rows)?;
        if let Some(parallel) = &mut self.parallel {
            let (shape, is_one) = (dataset.shape(), columns.len() == 1);
            let width = shape.get(1).copied().unwrap_or(1);
            if rows.end > shape[0] as u64 || columns.end > width || !is_one && columns.len() < width
            {
                return Err(CHANGED.into());
            }
            return parallel.numbers(rows, columns);
        }
        if !dataset.dtype()?.is::<f32>() {
            return read(dataset, rows, columns);
        }
        // HDF5's own conversion is several times slower.
        let mut values = Vec::with_capacity((rows.end - rows.start) as usize * columns.len());
        for start in rows.clone().step_by(PIECE_ROWS as usize) {
            let piece = start..rows.end.min(start.saturating_add(PIECE_ROWS));
            let narrow = read::<f32>(dataset, piece, columns.clone())?;
            values.extend(narrow.into_iter().map(f64::from));
        }
        Ok(values)
    }

    /// `None` unless the dataset holds integers. Negative ones wrap, and so stay distinct.
    pub fn integers(&mut self, rows: Range<u64>) -> hdf5::Result<Option<Vec<u64>>> {
        let dataset = &self.open_for(&rows)?;
        match dataset.dtype()?.to_descriptor() {
            Ok(TypeDescriptor::Float(_)) => Ok(None),
            Ok(TypeDescriptor::Integer(_)) => {
                let signed = read::<i64>(dataset, rows, 0..1)?;
                Ok(Some(signed.into_iter().map(i64::cast_unsigned).collect()))
            }
            _ => read(dataset, rows, 0..1).map(Some),
        }
    }

    /// A dataset from which these rows can be read.
    fn open_for(&mut self, rows: &Range<u64>) -> hdf5::Result<Dataset> {
        let dataset = self.open_at(rows.start)?.clone();
        if !self.needs_szip_copy {
            return Ok(dataset);
        }
        let has_rows = |of: &SzipCopy| of.rows.start <= rows.start && rows.end <= of.rows.end;
        let szip_copy = match self.szip_copy.take().filter(has_rows) {
            Some(szip_copy) => szip_copy,
            None => SzipCopy::new(&dataset, rows.clone())?,
        };
        Ok(self.szip_copy.insert(szip_copy).dataset.clone())
    }

    fn open_at(&mut self, row: u64) -> hdf5::Result<&Dataset> {
        let fresh = (self.rows_per_opening).is_none_or(|rows| row - self.opened_at < rows);
        if let Some(dataset) = self.dataset.take().filter(|_| fresh) {
            return Ok(self.dataset.insert(dataset));
        }
        let dataset = hdf::open(&self.path)?.dataset(&self.name)?;
        if self.rows_per_opening.is_none() && dataset.layout() == Layout::Virtual {
            self.rows_per_opening = Some(storage::longest_source(&self.path, &dataset)?);
        }
        self.parallel = ParallelReader::new(&dataset)?;
        self.needs_szip_copy = SzipCopy::is_needed(&dataset)?;
        self.opened_at = row;
        Ok(self.dataset.insert(dataset))
    }
}

fn read<T: H5Type>(
    dataset: &Dataset,
    rows: Range<u64>,
    columns: Range<usize>,
) -> hdf5::Result<Vec<T>> {
    let rows = rows.start as usize..rows.end as usize;
    let expected = rows.len().saturating_mul(columns.len());
    // From the last axis to the first; the columns of a tensor are counted in C order.
    let (mut slices, mut column) = (Vec::new(), columns.start);
    for &extent in dataset.shape().iter().skip(1).rev() {
        let index = column % extent.max(1);
        let range = if columns.len() == 1 {
            index..index + 1
        } else {
            0..extent
        };
        slices.push(SliceOrIndex::from(range));
        column /= extent.max(1);
    }
    slices.push(rows.into());
    slices.reverse();
    let array = dataset.read_slice::<T, _, ndarray::IxDyn>(Hyperslab::from(slices));
    let array = array.or_else(|error| {
        filters::check_available(dataset)?;
        Err(filters::take_failure().map_or(error, hdf5::Error::from))
    })?;
    if array.len() != expected {
        return Err(CHANGED.into());
    }
    Ok(array.into_raw_vec_and_offset().0)
}
