//! Checks that a dataset's values exist, because HDF5 silently reads zeros in place of missing
//! ones.

use std::path::Path;

use hdf5::Dataset;
use hdf5::dataset::Layout;

use crate::hdf;

/// Fails if the shape claims more than is stored.
pub fn check_complete(path: &Path, dataset: &Dataset) -> hdf5::Result<()> {
    let shape = dataset.shape();
    let complete = match (dataset.layout(), dataset.chunk()) {
        (Layout::Virtual, _) => return longest_source(path, dataset).map(drop),
        (_, Some(chunk)) => {
            let counts = shape.iter().zip(chunk);
            let needed = product(counts.map(|(extent, step)| extent.div_ceil(step.max(1))));
            dataset.num_chunks().is_none_or(|stored| stored >= needed)
        }
        _ => {
            let bytes = product(shape.iter().copied().chain([dataset.dtype()?.size()]));
            dataset.storage_size() >= bytes as u64
        }
    };
    if !complete {
        return Err(format!("its shape is {shape:?}, but not all of that was written").into());
    }
    Ok(())
}

/// The largest number of rows in any source of a virtual dataset. Fails unless the sources can be
/// opened and fill it.
pub fn longest_source(path: &Path, dataset: &Dataset) -> hdf5::Result<u64> {
    let shape = dataset.shape();
    let (mut mapped, mut longest) = (0_usize, 0);
    for mapping in hdf::sources::of(dataset)? {
        let size = mapping.values;
        if size == 0 {
            continue;
        }
        let (name, inner) = (Path::new(&mapping.file), &mapping.dataset);
        // HDF5 also looks beside the virtual file for a source that has been moved.
        let beside = path.with_file_name(name);
        let moved = path.with_file_name(name.file_name().unwrap_or_default());
        let places = [&*beside, &*moved, name];
        let source_path = match mapping.file.as_str() {
            "." => path,
            _ => places
                .into_iter()
                .find(|place| place.exists())
                .unwrap_or(&beside),
        };
        let problem = |what: String| format!("its source {} {what}", source_path.display());
        let source = (hdf::open(source_path).and_then(|file| file.dataset(inner)))
            .map_err(|error| problem(format!("is missing or damaged: {error}")))?;
        hdf::filters::check_available(&source)?;
        let source_shape = source.shape();
        if product(source_shape.iter().copied()) < size {
            return Err(problem(format!("has too few values in {inner}")).into());
        }
        mapped = mapped.saturating_add(size);
        longest = longest.max(source_shape.first().copied().unwrap_or(1));
    }
    if mapped < product(shape.iter().copied()) {
        return Err(format!("its shape is {shape:?}, but its sources hold {mapped} values").into());
    }
    Ok(longest as u64)
}

fn product(factors: impl IntoIterator<Item = usize>) -> usize {
    factors.into_iter().fold(1, usize::saturating_mul)
}
