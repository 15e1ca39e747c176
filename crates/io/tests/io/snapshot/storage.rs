//! The ways in which HDF5 can store a dataset.

use std::fs;
use std::path::Path;
use std::time::Instant;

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

#[test]
fn one_large_compressed_chunk_is_inflated_once() {
    const COUNT: usize = 1 << 20;
    let folder = folder();
    let fixture = Fixture::new(folder.path().join("snap")).attribute("Header/MassTable", &[1.0]);
    (fixture
        .0
        .new_dataset::<f64>()
        .chunk([COUNT, 3])
        .shuffle()
        .deflate(1)
        .shape([COUNT, 3]))
    .create("PartType0/Coordinates")
    .and_then(|dataset| dataset.write_raw(positions(0..COUNT).as_flattened()))
    .unwrap();
    let snapshot = fixture.open().unwrap();
    let time_in_pieces = |pieces| {
        let start = Instant::now();
        read(&snapshot, 0, Request::new().chunk_len(COUNT / pieces)).unwrap();
        start.elapsed()
    };
    assert!(time_in_pieces(512) < 40 * time_in_pieces(1));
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
