//! HDF5 files that are foreign or contradict themselves.

use std::fs;

use corpuscle_io::snapshot::{Request, Snapshot, is_snapshot};

use super::{Fixture, assert_noted, counts, read};
use crate::{assert_fails, folder};

const TRILLION: usize = 1_000_000_000_000;

#[test]
fn foreign_files_are_named() {
    let folder = folder();
    let path = folder.path().join("foreign.hdf5");
    for content in ["", "1 0 0 0 0 0 0\n"] {
        fs::write(&path, content).unwrap();
        assert!(!is_snapshot(&path));
        assert_fails(Snapshot::open(&path), "foreign.hdf5: this is neither");
    }
    let fixture = Fixture::new(&path).scalars("map", &[1.0]);
    assert_fails(
        fixture.open(),
        "foreign.hdf5: this HDF5 file is not a snapshot",
    );
}

#[test]
fn datasets_that_disagree_are_named() {
    let folder = folder();
    let new = || Fixture::new(folder.path().join("snap"));
    assert_fails(
        new()
            .particles(0, 0..3)
            .scalars("PartType0/Density", &[1.0; 2])
            .open(),
        "PartType0/Coordinates has 3 rows, but PartType0/Density has 2",
    );
    assert_fails(
        new().scalars("PartType0/Masses", &[1.0]).open(),
        "PartType0 has no Coordinates",
    );
    let flat = new()
        .scalars("PartType0/Coordinates", &[1.0; 3])
        .open()
        .unwrap();
    assert_fails(
        read(&flat, 0, Request::new()),
        "Coordinates has 1 values for each particle",
    );
    assert_fails(
        new()
            .particles(0, 0..1)
            .attribute("Header/BoxSize", &[-1])
            .open(),
        "BoxSize",
    );
}

#[test]
fn a_value_that_is_not_finite_is_named_and_ends_the_chunks() {
    let folder = folder();
    let mut velocities = [[0.0; 3]; 9];
    velocities[5][1] = f64::NAN;
    let fixture = Fixture::new(folder.path().join("snap")).particles(1, 0..9);
    let snapshot = fixture
        .vectors("PartType1/Velocities", &velocities)
        .open()
        .unwrap();
    let request = Request::new().velocities().chunk_len(2);
    assert_eq!(snapshot.chunks(1, &request).unwrap().count(), 3);
    assert_fails(
        read(&snapshot, 1, request),
        "snap: PartType1/Velocities is NaN for particle 5",
    );
}

#[test]
fn a_header_that_claims_a_trillion_particles_is_not_believed() {
    let folder = folder();
    let fixture = Fixture::new(folder.path().join("snap"))
        .attribute("Header/NumPart_ThisFile", &[TRILLION as f64])
        .attribute("Header/NumPart_Total", &[TRILLION as u32])
        .attribute("Header/NumPart_Total_HighWord", &[(TRILLION >> 32) as u32]);
    let snapshot = fixture.particles(0, 0..3).open().unwrap();
    assert_eq!(counts(&snapshot), [(0, 3)]);
    assert_noted(&snapshot, "counts 1000000000000 particles of type 0, but 3");
}

#[test]
fn a_dataset_that_claims_a_trillion_particles_is_refused() {
    let folder = folder();
    for chunked in [false, true] {
        let fixture = Fixture::new(folder.path().join("snap"));
        let dataset = fixture.0.new_dataset::<f32>();
        let dataset = if chunked {
            dataset.chunk([1024, 3])
        } else {
            dataset
        };
        dataset
            .shape([TRILLION, 3])
            .create("PartType1/Coordinates")
            .unwrap();
        assert_fails(
            fixture.open(),
            "PartType1/Coordinates: its shape is [1000000000000, 3]",
        );
    }
}
