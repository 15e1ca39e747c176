//! What all HDF5 formats share: opening and creating files, attributes, and decompression.
//!
//! In HDF5's terms, a *dataset* is an array, stored whole or in *chunks*. A *filter* compresses
//! each chunk. A *virtual dataset* has no values of its own, but maps those of its *sources*, which
//! are datasets in other files.

pub(crate) mod attributes;
mod disk_space;
pub(crate) mod filters;
pub(crate) mod sources;

use std::io;
use std::path::Path;

use hdf5::{Dataset, File, Group, H5Type, Hyperslab, SliceOrIndex};

use crate::Result;
use crate::output::write_file;

/// Enough for the chunks that hold one row of vectors, even if each has a single column.
const CACHED_CHUNKS: usize = 4;

/// Opens a file for reading datasets from front to back.
///
/// HDF5 decompresses a chunk again for every read unless it fits in the cache, and AREPO stores a
/// whole dataset as one chunk. So the cache is limited by the number of chunks and not by their
/// size. Locks are off, as many cluster file systems lack them.
pub(crate) fn open(path: &Path) -> hdf5::Result<File> {
    filters::register();
    File::with_options()
        .with_fapl(|access| {
            access
                .chunk_cache(CACHED_CHUNKS, isize::MAX as usize, 1.0)
                .file_locking(false)
        })
        .open(path)
}

/// Writes a file with `fill`. On failure, any existing file at `path` is unchanged.
///
/// Nothing written here has a time stamp, so that equal contents make equal files.
pub(crate) fn write(path: &Path, fill: impl FnOnce(&File) -> hdf5::Result<()>) -> Result<()> {
    write_file(path, |pending| {
        disk_space::check(pending.temporary_path(), 0, 0)?;
        let attempt = || {
            let file = File::with_options()
                // A buffered dataset is written as it closes, and HDF5 crashes later if that fails.
                .with_fapl(|access| access.file_locking(false).sieve_buf_size(0))
                .with_fcpl(|creation| creation.obj_track_times(false))
                .create(pending.temporary_path())?;
            fill(&file)?;
            file.flush()?;
            file.close()
        };
        attempt().map_err(|error| io::Error::other(error.to_string()))
    })
}

pub(crate) fn create_group(file: &File, name: &str) -> hdf5::Result<Group> {
    file.create_group_builder()
        .obj_track_times(false)
        .create(name)
}

/// Writes `values` as a dataset, in C order.
pub(crate) fn write_dataset<T: H5Type>(
    group: &Group,
    name: &str,
    shape: &[usize],
    values: &[T],
) -> hdf5::Result<Dataset> {
    write_rows(group, name, (shape, 0), values, false)
}

/// Writes whole rows of a dataset of this `shape`, from the row `first` on. Those that start at 0 create it. If
/// `compressed`, it is stored in shuffled gzip chunks.
pub(crate) fn write_rows<T: H5Type>(
    group: &Group,
    name: &str,
    (shape, first): (&[usize], usize),
    values: &[T],
    compressed: bool,
) -> hdf5::Result<Dataset> {
    const CHUNK_ROWS: usize = 1 << 16;
    let (file, len) = (group.file()?, shape.iter().product::<usize>());
    // Later rows fill a hole in the file, and make it no longer.
    let (end, bytes) = if first == 0 {
        (file.size(), len * size_of::<T>())
    } else {
        (0, size_of_val(values))
    };
    disk_space::check(file.filename().as_ref(), end, bytes as u64)
        .map_err(|error| error.to_string())?;
    let mut builder = group.new_dataset::<T>().obj_track_times(false);
    if compressed && len > 0 {
        let chunk = [&[shape[0].min(CHUNK_ROWS)], &shape[1..]].concat();
        // Higher levels gain little on floating-point numbers.
        builder = builder.chunk(chunk).shuffle().deflate(1);
    }
    let dataset = if first == 0 {
        builder.shape(shape).create(name)?
    } else {
        group.dataset(name)?
    };
    match values.len() {
        0 => {}
        given if given == len => dataset.write_raw(values)?,
        given => {
            let piece = [&[given / (len / shape[0])], &shape[1..]].concat();
            let slices = std::iter::once(first..first + piece[0])
                .chain(shape[1..].iter().map(|&extent| 0..extent));
            let values =
                ndarray::ArrayView::from_shape(piece, values).map_err(|error| error.to_string())?;
            dataset.write_slice(
                values,
                Hyperslab::from(Vec::from_iter(slices.map(SliceOrIndex::from))),
            )?;
        }
    }
    Ok(dataset)
}
