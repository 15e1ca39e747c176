//! Named columns of numbers as an HDF5 file.

use std::path::Path;

use super::map::Attribute;
use crate::Result;

/// Writes each column of `counts` and of numbers as a dataset of its name, and puts `attributes` on the file.
#[cfg_attr(
    not(feature = "hdf5"),
    expect(unused_variables, reason = "nothing is written")
)]
pub fn write_hdf5(
    path: impl AsRef<Path>,
    counts: &[(&str, &[u64])],
    columns: &[(&str, &[f64])],
    attributes: &[(&str, Attribute)],
) -> Result<()> {
    #[cfg(not(feature = "hdf5"))]
    return Err(crate::Feature::Hdf5.missing());
    #[cfg(feature = "hdf5")]
    crate::hdf::write(path.as_ref(), |file| {
        crate::hdf::attributes::write_scalar(file, "CorpuscleCatalogVersion", 1_u32)?;
        for (name, values) in counts {
            crate::hdf::write_dataset(file, name, &[values.len()], values)?;
        }
        for (name, values) in columns {
            crate::hdf::write_dataset(file, name, &[values.len()], values)?;
        }
        super::map::write_attributes(file, attributes)
    })
}

/// Reads one column of numbers.
#[cfg_attr(
    not(feature = "hdf5"),
    expect(unused_variables, reason = "nothing is read")
)]
pub fn read_hdf5(path: impl AsRef<Path>, column: &str) -> Result<Vec<f64>> {
    #[cfg(not(feature = "hdf5"))]
    return Err(crate::Feature::Hdf5.missing());
    #[cfg(feature = "hdf5")]
    (crate::hdf::open(path.as_ref()).and_then(|file| file.dataset(column)?.read_raw())).map_err(
        |error| {
            crate::Error::unsuitable(
                path.as_ref(),
                format!("cannot read the catalog's {column}: {error}"),
            )
        },
    )
}
