//! What works in a build without the optional features, and what the rest says. Run this with and
//! without `--no-default-features`.

use corpuscle_io::atoms::{self, Atoms};
use corpuscle_io::figure::{self, Labels, LogPlot, Scale};
use corpuscle_io::movie::Movie;
use corpuscle_io::picture::{ColorMap, Format};
use corpuscle_io::snapshot::{Header, Snapshot, Writer};
use corpuscle_io::{Feature, Result, map, npy, table};

const HDF5_FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/filters.hdf5");

/// The call succeeds if the build has the feature, and otherwise names it.
#[track_caller]
fn assert_needs<T>(feature: Feature, result: Result<T>) {
    let message = |error: corpuscle_io::Error| error.to_string();
    assert_eq!(
        result.err().map(message),
        feature.require().err().map(message)
    );
}

#[test]
fn hdf5_files_need_their_feature() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.HDF5");
    let feature = Feature::needed_to_write(&path).unwrap();
    assert_eq!(feature.is_enabled(), cfg!(feature = "hdf5"));
    assert_needs(feature, Snapshot::open(HDF5_FILE));
    assert_needs(feature, Writer::new(&Header::default()).write(&path, &[]));
    assert_needs(feature, map::write_hdf5(&path, [1, 1], &[1.0_f64], &[]));
    assert_needs(feature, atoms::write_checkpoint(&path, &Atoms::default()));
    let checkpoint = if feature.is_enabled() {
        &path
    } else {
        std::path::Path::new(HDF5_FILE)
    };
    assert_needs(feature, atoms::Reader::new().read(checkpoint));
}

#[test]
fn pictures_need_their_feature() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.png");
    let feature = Feature::needed_to_write(&path).unwrap();
    assert_eq!(feature.is_enabled(), cfg!(feature = "images"));
    let (scale, colors) = (Scale::auto(&[1.0], None, None)?, ColorMap::Gray);
    let labels = Labels::new([0.0..1.0, 0.0..1.0]);
    assert_needs(
        feature,
        figure::plain(1, 1, &[1.0], &scale, colors)?.save(path),
    );
    assert_needs(
        feature,
        figure::annotated(1, 1, &[1.0], &scale, colors, &labels),
    );
    assert_needs(feature, LogPlot::new("x", "y").draw());
    assert_needs(feature, Movie::create(folder.path(), Format::Png, 10.0));
    Ok(())
}

#[test]
fn tables_arrays_and_xyz_need_none() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [array, xyz] = ["bodies.npy", "atom.xyz"].map(|name| folder.path().join(name));
    assert_eq!(Feature::needed_to_write(&array), None);
    npy::write(&array, &[1, 4], &[5.0_f64, 1.0, 2.0, 3.0])?;
    assert_eq!(table::read(array)?.positions, [[1.0, 2.0, 3.0]]);
    std::fs::write(&xyz, "1\n\nAr 1 2 3\n").unwrap();
    assert_eq!(atoms::Reader::new().read(xyz)?.positions, [[1.0, 2.0, 3.0]]);
    Ok(())
}
