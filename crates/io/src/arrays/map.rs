//! Maps and meshes as HDF5 files.

use std::path::Path;

use crate::Result;

const FORMAT_VERSION: u32 = 1;

/// A value that describes a map or a mesh.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Attribute {
    /// One number.
    Number(f64),
    /// A list of numbers.
    Numbers(Vec<f64>),
    /// A UTF-8 string.
    Text(String),
}

/// A type that a map or a mesh can hold: `f32` or `f64`. The trait is sealed.
pub trait Element: sealed::Typed {}

impl Element for f32 {}
impl Element for f64 {}

mod sealed {
    // An enum rather than a supertrait from hdf5, which would become part of the public API.
    pub enum Values<'a> {
        Single(&'a [f32]),
        Double(&'a [f64]),
    }

    pub trait Typed: Sized {
        fn typed(values: &[Self]) -> Values<'_>;
    }

    impl Typed for f32 {
        fn typed(values: &[Self]) -> Values<'_> {
            Values::Single(values)
        }
    }

    impl Typed for f64 {
        fn typed(values: &[Self]) -> Values<'_> {
            Values::Double(values)
        }
    }
}

/// Writes `values`, row by row, as the dataset `/map` of shape `[rows, columns]`, and puts
/// `attributes` on that dataset.
///
/// Fails unless the shape holds exactly as many values as are given.
pub fn write_hdf5<T: Element>(
    path: impl AsRef<Path>,
    shape: [usize; 2],
    values: &[T],
    attributes: &[(&str, Attribute)],
) -> Result<()> {
    let names = ["map", "CorpuscleMapVersion"];
    write_array(path.as_ref(), names, &shape, values, attributes)
}

/// Writes `values`, the last index fastest, as the dataset `/mesh` with so many `nodes` along each
/// axis, and puts `attributes` on that dataset.
///
/// Fails unless there is exactly one value for each node.
pub fn write_mesh_hdf5<T: Element>(
    path: impl AsRef<Path>,
    nodes: &[usize],
    values: &[T],
    attributes: &[(&str, Attribute)],
) -> Result<()> {
    let names = ["mesh", "CorpuscleMeshVersion"];
    write_array(path.as_ref(), names, nodes, values, attributes)
}

#[cfg(not(feature = "hdf5"))]
fn write_array<T>(
    _: &Path,
    _: [&str; 2],
    _: &[usize],
    _: &[T],
    _: &[(&str, Attribute)],
) -> Result<()> {
    Err(crate::Feature::Hdf5.missing())
}

#[cfg(feature = "hdf5")]
fn write_array<T: Element>(
    path: &Path,
    [dataset, version_attribute]: [&str; 2],
    shape: &[usize],
    values: &[T],
    attributes: &[(&str, Attribute)],
) -> Result<()> {
    use crate::hdf;
    use crate::hdf::attributes::write_scalar;

    crate::output::check_shape(path, shape, values.len())?;
    hdf::write(path, |file| {
        write_scalar(file, version_attribute, FORMAT_VERSION)?;
        let map = match T::typed(values) {
            sealed::Values::Single(values) => hdf::write_dataset(file, dataset, shape, values),
            sealed::Values::Double(values) => hdf::write_dataset(file, dataset, shape, values),
        }?;
        write_attributes(&map, attributes)
    })
}

#[cfg(feature = "hdf5")]
pub(super) fn write_attributes(
    on: &hdf5::Location,
    attributes: &[(&str, Attribute)],
) -> hdf5::Result<()> {
    use crate::hdf::attributes::{write_list, write_scalar, write_text};

    attributes.iter().try_for_each(|(name, value)| match value {
        Attribute::Number(number) => write_scalar(on, name, *number),
        Attribute::Numbers(numbers) => write_list(on, name, numbers),
        Attribute::Text(text) => write_text(on, name, text),
    })
}
