//! Gadget's binary formats.

use std::fs;

use corpuscle_io::Result;
use corpuscle_io::snapshot::{Format, Request, Snapshot};
use tempfile::TempDir;

use super::{assert_noted, counts, positions, read, supports};
use crate::fuzz::fuzz;
use crate::{assert_fails, folder};

#[derive(Clone, Copy, Default)]
struct Style {
    labeled: bool,
    big_endian: bool,
    double: bool,
    /// Adds two blocks between RHO and HSML.
    cooling: bool,
}

impl Style {
    fn ordered<const N: usize>(self, mut little_endian: [u8; N]) -> Vec<u8> {
        if self.big_endian {
            little_endian.reverse();
        }
        little_endian.to_vec()
    }

    fn word(self, value: usize) -> Vec<u8> {
        self.ordered((value as u32).to_le_bytes())
    }

    fn reals(self, values: &[f64]) -> Vec<u8> {
        let encode = |&value: &f64| match self.double {
            true => self.ordered(value.to_le_bytes()),
            false => self.ordered((value as f32).to_le_bytes()),
        };
        values.iter().flat_map(encode).collect()
    }

    fn record(self, bytes: Vec<u8>) -> Vec<u8> {
        let len = self.word(bytes.len());
        [len.clone(), bytes, len].concat()
    }

    /// Three gas particles, two of dark matter with their mass in the table, and one star.
    fn file(self) -> Vec<u8> {
        let mut header = vec![0; 256];
        let mut put = |offset: usize, bytes: Vec<u8>| {
            header[offset..offset + bytes.len()].copy_from_slice(&bytes);
        };
        put(0, [3, 2, 0, 0, 1, 0].map(|count| self.word(count)).concat());
        put(120, self.word(self.cooling.into()));
        for (offset, value) in [(32, 7.0_f64), (72, 1.5), (128, 10.0)] {
            put(offset, self.ordered(value.to_le_bytes()));
        }
        let id = |id: usize| match self.double {
            true => self.ordered((id as u64).to_le_bytes()),
            false => self.word(id),
        };
        let mut blocks = vec![
            ("HEAD", header),
            ("POS ", self.reals(positions(0..6).as_flattened())),
            ("VEL ", self.reals(positions(10..16).as_flattened())),
            ("ID  ", (20..26).flat_map(id).collect()),
            ("MASS", self.reals(&[1.0, 2.0, 3.0, 4.0])),
            ("U   ", self.reals(&[5.0; 3])),
            ("RHO ", self.reals(&[6.0; 3])),
        ];
        if self.cooling {
            blocks.extend(["NE  ", "NH  "].map(|label| (label, self.reals(&[9.0; 3]))));
        }
        blocks.push(("HSML", self.reals(&[0.5; 3])));
        let mut file = Vec::new();
        for (label, bytes) in blocks {
            if self.labeled {
                file.extend(self.record([label.into(), self.word(bytes.len() + 8)].concat()));
            }
            file.extend(self.record(bytes));
        }
        file
    }
}

fn open(folder: &TempDir, bytes: &[u8]) -> Result<Snapshot> {
    let path = folder.path().join("snap");
    fs::write(&path, bytes).unwrap();
    Snapshot::open(path)
}

#[test]
fn fuzzed_binary_snapshots() {
    let seeds = [0, 1, 3, 6].map(|bits| {
        let [labeled, big_endian, double] = [1, 2, 4].map(|bit| bits & bit != 0);
        Style {
            labeled,
            big_endian,
            double,
            cooling: labeled,
        }
        .file()
    });
    fuzz(&seeds, |path| {
        let snapshot = Snapshot::open(path)?;
        for listed in snapshot.types() {
            let mut request = Request::new().velocities().ids();
            if listed.has_smoothing_lengths {
                request = request.smoothing_lengths();
            }
            let all = read(&snapshot, listed.index, request)?;
            assert_eq!(
                [all.len(), all.masses.len(), all.ids.len()],
                [listed.count as usize; 3]
            );
            assert!(
                all.positions
                    .iter()
                    .flatten()
                    .all(|value| value.is_finite())
            );
            snapshot.total_mass(listed.index)?;
        }
        Ok(())
    });
}

#[test]
fn both_formats_byte_orders_and_precisions() {
    let folder = folder();
    for bits in 0..8 {
        let [labeled, big_endian, double] = [1, 2, 4].map(|bit| bits & bit != 0);
        let style = Style {
            labeled,
            big_endian,
            double,
            cooling: labeled,
        };
        let snapshot = open(&folder, &style.file()).unwrap();
        let header = snapshot.header();
        assert_eq!(header.format == Format::GadgetBinary2, labeled);
        assert_eq!((header.time, header.box_size), (Some(1.5), Some([10.0; 3])));
        assert_eq!(counts(&snapshot), [(0, 3), (1, 2), (4, 1)]);
        assert_eq!(
            [0, 1, 4].map(|index| snapshot.total_mass(index).unwrap()),
            [6.0, 14.0, 4.0]
        );
        assert_eq!(supports(&snapshot).unwrap(), [0.5; 3]);
        let request = Request::new()
            .velocities()
            .ids()
            .field("vel:1")
            .chunk_len(1);
        let halo = read(&snapshot, 1, request).unwrap();
        assert_eq!(
            (halo.positions, halo.velocities),
            (positions(3..5), positions(13..15))
        );
        assert_eq!(
            (halo.ids, halo.fields),
            (vec![23, 24], vec![vec![13.5, 14.5]])
        );
        assert_eq!(
            read(&snapshot, 0, Request::new().field("Density"))
                .unwrap()
                .fields,
            [[6.0; 3]]
        );
    }
}

#[test]
fn chemistry_is_not_taken_for_smoothing_lengths() {
    let folder = folder();
    let snapshot = open(
        &folder,
        &Style {
            cooling: true,
            ..Style::default()
        }
        .file(),
    )
    .unwrap();
    assert_noted(&snapshot, "could be HSML");
    assert_noted(&snapshot, "mass / RHO");
}

#[test]
fn a_cut_or_a_wrong_count_names_the_block() {
    let folder = folder();
    let mut bytes = Style::default().file();
    assert_fails(
        open(&folder, &bytes[..380]),
        "snap: it is cut short, in block VEL",
    );
    bytes[4..8].copy_from_slice(&u32::MAX.to_le_bytes());
    assert_fails(open(&folder, &bytes), "block POS has 72 bytes");
}

#[test]
fn no_cut_or_changed_byte_causes_a_panic() {
    let folder = folder();
    let request = Request::new().velocities().ids().smoothing_lengths();
    for labeled in [false, true] {
        let bytes = Style {
            labeled,
            ..Style::default()
        }
        .file();
        for index in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[index] = 0xff;
            for bytes in [&bytes[..index], &changed] {
                let _ = open(&folder, bytes).and_then(|file| read(&file, 0, request.clone()));
            }
        }
    }
}
