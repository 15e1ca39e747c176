//! Reads SZIP with an HDF5 that was built without it.
//!
//! HDF5 lets no program register a filter under the number of a built-in one. So the chunks that a
//! read needs are copied, still compressed, into a dataset in memory whose pipeline has our
//! decoder in SZIP's place. HDF5 then applies the other filters and converts the values as usual.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use hdf5::filters::Filter;
use hdf5::sync::sync;
use hdf5::{Dataset, File, h5check};
use hdf5_sys::h5d::H5Dwrite_chunk;
use hdf5_sys::h5p::H5P_DEFAULT;
use hdf5_sys::h5z::H5Z_FILTER_SZIP;
use ndarray::Dimension;

use super::{SZIP_ALIAS, StoredChunk, is_available, pipeline};
use crate::hdf::CACHED_CHUNKS;

/// A dataset of the same shape and type as another, which has its values in some of the rows.
pub(crate) struct SzipCopy {
    pub dataset: Dataset,
    pub rows: Range<u64>,
}

impl SzipCopy {
    pub(crate) fn is_needed(dataset: &Dataset) -> hdf5::Result<bool> {
        let has_szip = (pipeline(dataset)?.iter()).any(|filter| filter.id == H5Z_FILTER_SZIP);
        Ok(has_szip && !is_available(H5Z_FILTER_SZIP))
    }

    /// Copies the chunks of `original` that hold `rows`.
    pub(crate) fn new(original: &Dataset, rows: Range<u64>) -> hdf5::Result<Self> {
        // HDF5 takes open files of the same name for one file, also in memory.
        static FILES: AtomicU64 = AtomicU64::new(0);
        let name = format!("corpuscle-szip-{}", FILES.fetch_add(1, Ordering::Relaxed));
        let file = File::with_options()
            .with_fapl(|access| {
                (access.core_filebacked(false)).chunk_cache(CACHED_CHUNKS, isize::MAX as usize, 1.0)
            })
            .create(name)?;
        let filters = pipeline(original)?
            .into_iter()
            .map(|filter| match filter.id {
                H5Z_FILTER_SZIP => Filter::user(SZIP_ALIAS, &filter.parameters),
                id => Filter::user(id, &filter.parameters),
            });
        let (shape, chunk) = (
            original.shape(),
            original.chunk().ok_or("it has no chunks")?,
        );
        // A chunk may reach past the end only of a dataset that can grow.
        let extents = shape.iter().map(|&extent| hdf5::Extent::resizable(extent));
        let dataset = (file.new_dataset_builder().empty_as(original.dtype()?))
            .set_filters(&Vec::from_iter(filters))
            .chunk(chunk.clone())
            .shape(hdf5::SimpleExtents::from_vec(extents.collect()))
            .create("values")?;
        let step = chunk[0] as u64;
        let rows = rows.start / step * step..rows.end.next_multiple_of(step);
        let mut counts = Vec::from_iter(
            shape
                .iter()
                .zip(&chunk)
                .map(|(&all, &one)| all.div_ceil(one)),
        );
        counts[0] = ((rows.end - rows.start) / step) as usize;
        for index in ndarray::indices(counts) {
            let offsets = index.slice().iter().zip(&chunk);
            let mut offset = Vec::from_iter(offsets.map(|(&index, &one)| (index * one) as u64));
            offset[0] += rows.start;
            copy_chunk(original, &dataset, &offset)?;
        }
        // Until it is opened again, HDF5 forgets which filters the last chunk skipped.
        drop(dataset);
        let dataset = file.dataset("values")?;
        Ok(Self { dataset, rows })
    }
}

/// `offset` is the chunk's first element, with an index for each axis of the two datasets.
fn copy_chunk(from: &Dataset, to: &Dataset, offset: &[u64]) -> hdf5::Result<()> {
    let StoredChunk {
        bytes,
        skipped_filters,
    } = StoredChunk::read(from, offset)?;
    let (offset, start) = (offset.as_ptr(), bytes.as_ptr().cast());
    // SAFETY: the library is locked, the dataset is open and has as many axes as there are offsets,
    // and the length is that of the bytes.
    sync(|| unsafe {
        let (id, len) = (to.id(), bytes.len());
        h5check(H5Dwrite_chunk(
            id,
            H5P_DEFAULT,
            skipped_filters,
            offset,
            len,
            start,
        ))
        .map(drop)
    })
}
