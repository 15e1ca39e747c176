//! Compression filters, on a file that their own encoders wrote: see `tests/data/filters.py`.

use std::fs;

use corpuscle_io::Result;
use corpuscle_io::snapshot::{Request, Snapshot};

use super::read;
use crate::{assert_fails, folder};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/filters.hdf5");

fn value(row: u64) -> f64 {
    match row {
        0..40 | 2900..2940 => ((row % 2900 + 1).pow(3) % 251) as f64,
        _ => (row / 1000) as f64,
    }
}

fn field(snapshot: &Snapshot, name: &str) -> Result<Vec<f64>> {
    Ok(
        read(snapshot, 0, Request::new().without_masses().field(name))?
            .fields
            .remove(0),
    )
}

fn readable_fields(snapshot: &Snapshot) -> Vec<String> {
    let mut names = snapshot.field_names(0);
    names.retain(|name| {
        name != "Coordinates" && !name.starts_with("lacking") && !name.starts_with("mixed")
    });
    names
}

#[test]
fn the_common_filters_give_the_values_back() {
    let snapshot = Snapshot::open(FILE).unwrap();
    let names = readable_fields(&snapshot);
    assert_eq!(names.len(), 21);
    for (rows, chunk_len) in [(0..3003, 1 << 16), (650..3003, 333)] {
        let request = Request::new()
            .without_masses()
            .indices(rows.clone())
            .chunk_len(chunk_len);
        let gas = read(&snapshot, 0, names.iter().fold(request, Request::field)).unwrap();
        let expected = Vec::from_iter(rows.map(value));
        for (name, values) in names.iter().zip(gas.fields) {
            assert!(values == expected, "{name}");
        }
        assert!(
            gas.positions
                .into_iter()
                .eq(expected.iter().map(|&x| [x, x + 1.0, x + 2.0]))
        );
    }
}

#[test]
fn szip_in_every_coding_of_a_block() {
    let snapshot = Snapshot::open(FILE).unwrap();
    let value = |row: u64| {
        let spread = [2, 251, 5, 2, 40, 1][row as usize / 500 % 6];
        (row.pow(3) % 251 % spread * u64::from(row % 7 <= row / 400)) as f64
    };
    for name in ["mixed_nn", "mixed_ec"] {
        assert!(
            field(&snapshot, name)
                .unwrap()
                .into_iter()
                .eq((0..3003).map(value)),
            "{name}"
        );
    }
    let noise = (0..3003_u64).map(|row| (row.pow(3) % 251) as f64);
    assert!(
        field(&snapshot, "mixed_noise")
            .unwrap()
            .into_iter()
            .eq(noise)
    );
}

#[test]
fn any_other_filter_is_named() {
    let snapshot = Snapshot::open(FILE).unwrap();
    assert_fails(field(&snapshot, "lacking_bzip2"), "HDF5 filter 307 (bzip2)");
    assert_fails(field(&snapshot, "lacking_snappy"), "Snappy");
}

#[test]
fn a_damaged_chunk_is_an_error_or_has_every_row() {
    let (folder, mut random) = (folder(), fastrand::Rng::with_seed(5));
    let whole = fs::read(FILE).unwrap();
    let [path, intact] = ["snap", "intact"].map(|name| folder.path().join(name));
    fs::write(&path, &whole).unwrap();
    fs::write(&intact, &whole).unwrap();
    let file = hdf5::File::open(intact).unwrap();
    let snapshot = Snapshot::open(&path).unwrap();
    for name in readable_fields(&snapshot) {
        let dataset = file.dataset(&format!("PartType0/{name}")).unwrap();
        let chunk = dataset.chunk_info(0).unwrap();
        let mut refused = 0;
        for round in 0..8 {
            let mut bytes = whole.clone();
            // Half of the changes hit the lengths at the start.
            let reach = if round % 2 == 0 { chunk.size } else { 24 };
            for _ in 0..3 {
                bytes[(chunk.addr + random.u64(..reach)) as usize] = random.u8(..);
            }
            fs::remove_file(&path).unwrap();
            fs::write(&path, bytes).unwrap();
            match field(&snapshot, &name) {
                Ok(values) => assert_eq!(values.len(), 3003),
                Err(_) => refused += 1,
            }
        }
        // An installed HDF5 may bring its own SZIP, which notices less.
        let is_theirs = name.starts_with("szip") && hdf5::filters::szip_available();
        assert!(refused > 0 || is_theirs, "{name}");
    }
}

/// Bytes change in place, so that most of the damage reaches the decoders.
#[test]
fn fuzzed_filters() {
    let (sound, folder) = (std::fs::read(FILE).unwrap(), crate::folder());
    let (path, mut random) = (folder.path().join("file"), fastrand::Rng::with_seed(1));
    let (names, mut outcomes) = (Snapshot::open(FILE).unwrap().field_names(0), [0; 2]);
    for _ in 0..crate::fuzz::rounds() / 30 {
        let mut bytes = sound.clone();
        for _ in 0..random.usize(1..20) {
            // The start describes the file, and is HDF5's to check.
            bytes[random.usize(4096..sound.len())] = random.u8(..);
        }
        std::fs::write(&path, bytes).unwrap();
        if let Ok(snapshot) = Snapshot::open(&path) {
            (names.iter())
                .for_each(|name| outcomes[usize::from(field(&snapshot, name).is_ok())] += 1);
        }
        std::fs::remove_file(&path).unwrap();
    }
    assert!(!outcomes.contains(&0), "{outcomes:?}");
}
