//! The ways in which HDF5 can store a dataset.

use std::fs;
use std::path::Path;

use corpuscle_io::snapshot::{Request, Snapshot};
use hdf5::datatype::{ByteOrder, FloatLayout, Normalization};
use hdf5::filters::ScaleOffset;
use hdf5::{DatasetBuilder, Datatype, File};

use super::{Fixture, counts, positions, read};
use crate::{assert_fails, folder};

/// Checks that coordinates come back from a dataset of this type and with these options.
#[track_caller]
fn assert_survives(stored: Datatype, options: fn(DatasetBuilder) -> DatasetBuilder) {
    let folder = folder();
    let fixture = Fixture::new(folder.path().join("snap")).attribute("Header/MassTable", &[1.0]);
    let dataset = options(fixture.0.new_dataset_builder())
        .empty_as(stored)
        .shape([200, 3]);
    (dataset.create("PartType0/Coordinates").unwrap())
        .write_raw(positions(0..200).as_flattened())
        .unwrap();
    drop(dataset);
    let found = read(&fixture.open().unwrap(), 0, Request::new().chunk_len(77)).unwrap();
    assert_eq!(found.len(), 200);
    let expected = positions(0..200);
    for (found, expected) in found
        .positions
        .as_flattened()
        .iter()
        .zip(expected.as_flattened())
    {
        assert!((found - expected).abs() < 1e-9, "{found} is not {expected}");
    }
}

fn double() -> Datatype {
    Datatype::from_type::<f64>().unwrap()
}

fn short_float(bytes: u32, exponent: u8, mantissa: u8) -> Datatype {
    let layout = FloatLayout::builder()
        .size(bytes)
        .byte_order(ByteOrder::LittleEndian)
        .bit_precision((1 + exponent + mantissa).into())
        .sign_position(exponent + mantissa)
        .exponent_position(mantissa)
        .exponent_size(exponent)
        .mantissa_position(0)
        .mantissa_size(mantissa)
        .exponent_bias((1 << (exponent - 1)) - 1)
        .normalization(Normalization::Implied)
        .build();
    Datatype::from_float_layout(&layout.unwrap()).unwrap()
}

#[test]
fn lossless_filters_and_either_byte_order() {
    assert_survives(double(), |set| {
        set.chunk([64, 3]).shuffle().deflate(4).fletcher32()
    });
    assert_survives(double(), |set| set.chunk([64, 1]).deflate(1));
    assert_survives(
        double().with_byte_order(ByteOrder::BigEndian).unwrap(),
        |set| set,
    );
}

#[test]
fn lossy_filters_and_short_floats() {
    assert_survives(double(), |set| {
        set.chunk([64, 3]).scale_offset(ScaleOffset::FloatDScale(3))
    });
    assert_survives(short_float(4, 8, 13), |set| set.chunk([64, 3]).nbit());
    assert_survives(short_float(8, 11, 21), |set| set.chunk([64, 3]).nbit());
    assert_survives(short_float(2, 5, 10), |set| set);
}

#[test]
fn the_newest_layout_with_dense_attributes() {
    let folder = folder();
    let mut options = File::with_options();
    options.with_fapl(|access| access.libver_latest());
    let fixture = Fixture(options.create(folder.path().join("snap.hdf5")).unwrap());
    let fixture = (0..40).fold(fixture, |fixture, index| {
        fixture.attribute(&format!("Header/Filler{index}"), &[index])
    });
    let snapshot = fixture
        .attribute("Header/Time", &[2.5])
        .particles(1, 0..9)
        .open()
        .unwrap();
    assert_eq!(snapshot.header().time, Some(2.5));
    assert_eq!(
        read(&snapshot, 1, Request::new()).unwrap().positions,
        positions(0..9)
    );
}

/// Coordinates in checksummed gzip chunks of this shape.
fn compressed(path: &Path, count: usize, chunk: [usize; 2]) -> Snapshot {
    let fixture = Fixture::new(path).attribute("Header/MassTable", &[1.0]);
    let dataset = fixture.0.new_dataset::<f64>().chunk(chunk);
    (dataset.shuffle().deflate(1).fletcher32().shape([count, 3]))
        .create("PartType0/Coordinates")
        .and_then(|dataset| dataset.write_raw(positions(0..count).as_flattened()))
        .unwrap();
    fixture.open().unwrap()
}

/// Changes a byte of the last chunk, which ends the file.
fn damage(path: &Path) {
    let mut bytes = fs::read(path).unwrap();
    let at = bytes.len() - 100;
    bytes[at] ^= 1;
    fs::write(path, bytes).unwrap();
}

#[test]
fn pieces_of_any_length_are_put_together_from_many_chunks() {
    let (folder, count) = (folder(), 30_011);
    for chunk in [[100, 3], [257, 1], [9000, 2]] {
        let snapshot = compressed(&folder.path().join(format!("{chunk:?}")), count, chunk);
        for piece in [99, 10_000, count] {
            let found = read(&snapshot, 0, Request::new().chunk_len(piece)).unwrap();
            assert!(found.positions == positions(0..count), "{chunk:?} {piece}");
        }
    }
}

#[test]
fn one_large_compressed_chunk_is_read_once_and_checked() {
    let (folder, count) = (folder(), 50_000);
    let path = folder.path().join("snap");
    let snapshot = compressed(&path, count, [count, 3]);
    let mut pieces = snapshot.chunks(0, &Request::new().chunk_len(1000)).unwrap();
    let mut found = pieces.next().unwrap().unwrap().positions;
    damage(&path);
    found.extend(pieces.flat_map(|piece| piece.unwrap().positions));
    assert!(found == positions(0..count));
    assert_fails(read(&snapshot, 0, Request::new()), "checksum");
}

/// Three parts, and a file of virtual datasets over them, as SWIFT writes.
fn write_virtual(folder: &Path) {
    let name = |part| format!("snap.{part}.hdf5");
    for part in 0..3 {
        Fixture::new(folder.join(name(part)))
            .attribute("Header/NumFilesPerSnapshot", &[3])
            .particles(0, 10 * part..10 * part + 10);
    }
    let whole = Fixture::new(folder.join("snap.hdf5"))
        .attribute("Header/Virtual", &[1])
        .attribute("Header/MassTable", &[2.0]);
    let path = "PartType0/Coordinates";
    let dataset = (0..3).fold(whole.0.new_dataset::<f32>(), |dataset, part| {
        let rows = 10 * part..10 * part + 10;
        dataset.virtual_map(name(part), path, [10, 3], .., [30, 3], (rows, 0..3))
    });
    dataset.shape([30, 3]).create(path).unwrap();
}

#[test]
fn virtual_datasets_are_not_counted_along_with_their_sources() {
    let folder = folder();
    write_virtual(folder.path());
    for name in ["", "snap", "snap.hdf5", "snap.1.hdf5"] {
        let snapshot = Snapshot::open(folder.path().join(name)).unwrap();
        assert_eq!(counts(&snapshot), [(0, 30)]);
        let particles = read(&snapshot, 0, Request::new().chunk_len(4)).unwrap();
        assert_eq!(particles.positions, positions(0..30));
    }
}

#[test]
fn a_missing_source_is_an_error_and_not_zeros() {
    let folder = folder();
    write_virtual(folder.path());
    fs::remove_file(folder.path().join("snap.1.hdf5")).unwrap();
    assert_fails(Snapshot::open(&folder), "PartType0/Coordinates: its source");
    assert_fails(Snapshot::open(&folder), "snap.1.hdf5 is missing");
}
