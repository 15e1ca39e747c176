//! Snapshots in several files, and the ways to name them.

use std::fs;
use std::path::Path;

use corpuscle_io::snapshot::{Request, Snapshot, is_snapshot};

use super::{Fixture, assert_noted, counts, positions, read};
use crate::{assert_fails, folder};

/// Twelve parts with five gas particles each; every third has two stars.
fn write_parts(folder: &Path) {
    for part in 0..12 {
        let fixture = Fixture::new(folder.join(format!("snap_007.{part}.hdf5")))
            .attribute("Header/NumFilesPerSnapshot", &[12])
            .particles(0, 5 * part..5 * part + 5);
        if part % 3 == 2 {
            fixture.particles(4, part / 3 * 2..part / 3 * 2 + 2);
        }
    }
}

#[test]
fn any_part_the_base_name_or_the_folder_gives_all_parts_in_numeric_order() {
    let folder = folder();
    write_parts(folder.path());
    fs::write(folder.path().join("notes.txt"), "not a snapshot").unwrap();
    for name in [
        "snap_007.0.hdf5",
        "snap_007.11.hdf5",
        "snap_007",
        "snap_007.hdf5",
        "",
    ] {
        let path = folder.path().join(name);
        assert!(is_snapshot(&path), "{name}");
        let snapshot = Snapshot::open(path).unwrap();
        assert_eq!(counts(&snapshot), [(0, 60), (4, 8)]);
        assert_eq!(snapshot.total_mass(4).unwrap(), 16.0);
        for (index, count) in [(0, 60), (4, 8)] {
            let particles = read(&snapshot, index, Request::new().chunk_len(3)).unwrap();
            assert_eq!(particles.positions, positions(0..count));
        }
    }
}

#[test]
fn a_range_of_indices_may_cross_parts_and_pass_the_end() {
    let folder = folder();
    write_parts(folder.path());
    let snapshot = Snapshot::open(&folder).unwrap();
    for (indices, expected) in [
        (3..17, 3..17),
        (5..10, 5..10),
        (58..99, 58..60),
        (7..7, 0..0),
    ] {
        let request = Request::new().chunk_len(4).indices(indices);
        let mut found = Vec::new();
        for chunk in snapshot.chunks(0, &request).unwrap().map(Result::unwrap) {
            assert_eq!(chunk.first_index as usize, expected.start + found.len());
            found.extend(chunk.positions);
        }
        assert_eq!(found, positions(expected));
    }
}

#[test]
fn chunks_are_bounded_know_their_place_and_outlive_the_snapshot() {
    let folder = folder();
    write_parts(folder.path());
    let request = Request::new().chunk_len(4);
    let chunks = Snapshot::open(&folder)
        .unwrap()
        .chunks(0, &request)
        .unwrap();
    let reader = std::thread::spawn(|| chunks.map(Result::unwrap).collect::<Vec<_>>());
    for chunk in reader.join().unwrap() {
        let first = chunk.first_index as usize;
        assert!((1..=4).contains(&chunk.len()));
        assert_eq!(chunk.positions, positions(first..first + chunk.len()));
    }
}

#[test]
fn a_missing_short_or_foreign_part_is_named() {
    let folder = folder();
    write_parts(folder.path());
    let part = folder.path().join("snap_007.10.hdf5");
    let bytes = fs::read(&part).unwrap();
    fs::write(&part, &bytes[..bytes.len() - 10]).unwrap();
    assert_fails(
        Snapshot::open(&folder),
        "snap_007.10.hdf5: this HDF5 file is damaged or truncated",
    );
    Fixture::new(&part)
        .attribute("Header/NumFilesPerSnapshot", &[12])
        .attribute("Header/Time", &[3.0])
        .particles(0, 0..1);
    assert_fails(Snapshot::open(&folder), "snap_007.10.hdf5: its time");
    fs::remove_file(&part).unwrap();
    assert_fails(
        Snapshot::open(&folder),
        "snap_007.10.hdf5: this part is missing",
    );
}

#[test]
fn a_part_without_a_number_is_read_alone_with_a_note() {
    let folder = folder();
    let fixture = Fixture::new(folder.path().join("cutout.hdf5"))
        .attribute("Header/NumFilesPerSnapshot", &[448]);
    assert_noted(&fixture.particles(0, 0..2).open().unwrap(), "read alone");
}

#[test]
fn a_folder_with_none_or_several_is_refused() {
    let folder = folder();
    assert!(!is_snapshot(&folder));
    assert_fails(Snapshot::open(&folder), "holds no snapshot");
    for name in ["run.1.hdf5", "run.2.hdf5"] {
        Fixture::new(folder.path().join(name)).particles(0, 0..1);
    }
    assert_fails(Snapshot::open(&folder), "several snapshots");
    assert_fails(
        Snapshot::open(folder.path().join("run")),
        "several snapshots",
    );
    assert_eq!(
        counts(&Snapshot::open(folder.path().join("run.2")).unwrap()),
        [(0, 1)]
    );
    assert_fails(Snapshot::open(folder.path().join("other")), "cannot read");
}

#[test]
fn mass_limits_span_all_parts() {
    let folder = folder();
    for (part, masses) in [[3.0, 0.5], [7.0, 4.0], [1.0, 2.0]].iter().enumerate() {
        Fixture::new(folder.path().join(format!("snap.{part}.hdf5")))
            .attribute("Header/NumFilesPerSnapshot", &[3])
            .attribute("Header/MassTable", &[0.0, 9.0])
            .scalars::<f64>("PartType0/Masses", masses)
            .vectors("PartType0/Coordinates", &positions(0..2))
            .vectors("PartType1/Coordinates", &positions(0..2));
    }
    let snapshot = Snapshot::open(&folder).unwrap();
    assert_eq!(snapshot.mass_limits(0).unwrap(), [0.5, 7.0]);
    assert_eq!(snapshot.mass_limits(1).unwrap(), [9.0; 2]);
    assert_eq!(snapshot.mass_limits_among(0, 3..5).unwrap(), [1.0, 4.0]);
}
