//! Gadget's binary formats.

use std::fs;
use std::io::{Seek, SeekFrom, Write};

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
        self.join(blocks)
    }

    fn header(self, counts: [usize; 6], masses: [f64; 6]) -> Vec<u8> {
        let mut header = counts.map(|count| self.word(count)).concat();
        header.extend(masses.map(|mass| self.ordered(mass.to_le_bytes())).concat());
        header.resize(256, 0);
        header
    }

    /// A file with positions, velocities and IDs, and then these blocks.
    fn file_with(self, counts: [usize; 6], masses: [f64; 6], more: &[(&str, &[f64])]) -> Vec<u8> {
        let total = counts.iter().sum();
        let vectors = self.reals(positions(0..total).as_flattened());
        let mut blocks = vec![
            ("HEAD", self.header(counts, masses)),
            ("POS", vectors.clone()),
            ("VEL", vectors),
            ("ID", (0..total).flat_map(|id| self.word(id)).collect()),
        ];
        blocks.extend(
            more.iter()
                .map(|&(label, values)| (label, self.reals(values))),
        );
        self.join(blocks)
    }

    /// The record that precedes a block of `len` bytes in format 2.
    fn label(self, label: &str, len: usize) -> Vec<u8> {
        match self.labeled {
            true => self.record([format!("{label:4}").into(), self.word(len + 8)].concat()),
            false => Vec::new(),
        }
    }

    fn join(self, blocks: Vec<(&str, Vec<u8>)>) -> Vec<u8> {
        let encode = |(label, bytes): (&str, Vec<u8>)| {
            [self.label(label, bytes.len()), self.record(bytes)].concat()
        };
        blocks.into_iter().flat_map(encode).collect()
    }

    fn every() -> impl Iterator<Item = Self> {
        (0..8).map(|bits| Self {
            labeled: bits & 1 != 0,
            big_endian: bits & 2 != 0,
            double: bits & 4 != 0,
            cooling: false,
        })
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
        "snap: it is truncated, in block VEL",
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

fn field(snapshot: &Snapshot, index: usize, name: &str) -> Result<Vec<f64>> {
    Ok(read(snapshot, index, Request::new().field(name))?
        .fields
        .remove(0))
}

#[test]
fn a_mass_block_that_the_header_does_not_call_for_shifts_nothing() {
    let folder = folder();
    // The halo's count, the masses in the header, the mass block, and the gas's masses.
    type Case = (usize, [f64; 2], Option<&'static [f64]>, [f64; 2]);
    let cases: [Case; 8] = [
        (0, [0.1, 0.0], None, [0.1; 2]),
        (0, [0.1, 0.0], Some(&[]), [0.1; 2]),
        (0, [0.1, 0.0], Some(&[0.1; 2]), [0.1; 2]),
        (2, [0.1, 7.0], Some(&[0.1, 0.1, 7.0, 7.0]), [0.1; 2]),
        (1, [0.1, 7.0], Some(&[0.0; 3]), [0.1; 2]),
        (2, [0.0, 7.0], Some(&[1.0, 2.0, 7.0, 7.0]), [1.0, 2.0]),
        (1, [0.0, 7.0], Some(&[1.0, 2.0, 0.0]), [1.0, 2.0]),
        (2, [0.0, 7.0], Some(&[1.0, 2.0]), [1.0, 2.0]),
    ];
    for (halo, [gas_mass, halo_mass], block, expected) in cases {
        for style in Style::every() {
            let mut blocks = Vec::from_iter(block.map(|block| ("MASS", block)));
            blocks.extend([
                ("U", &[150.0; 2][..]),
                ("RHO", &[4.0; 2]),
                ("HSML", &[0.5; 2]),
            ]);
            let masses = [gas_mass, halo_mass, 0.0, 0.0, 0.0, 0.0];
            let bytes = style.file_with([2, halo, 0, 0, 0, 0], masses, &blocks);
            let snapshot = open(&folder, &bytes).unwrap();
            assert_eq!(read(&snapshot, 0, Request::new()).unwrap().masses, expected);
            assert_eq!(field(&snapshot, 0, "U").unwrap(), [150.0; 2], "{block:?}");
            assert_eq!(supports(&snapshot).unwrap(), [0.5; 2]);
            assert!(halo == 0 || snapshot.total_mass(1).unwrap() == 7.0 * halo as f64);
        }
    }
    let masses = [1.0, 0.0, 0.0, 0.0, 0.0, 0.0];
    let bytes = Style::default().file_with([2, 0, 0, 0, 0, 0], masses, &[("U", &[1.0; 2])]);
    assert_eq!(
        field(&open(&folder, &bytes).unwrap(), 0, "U").unwrap(),
        [1.0; 2]
    );
}

#[test]
fn a_label_tells_stars_from_as_much_gas() {
    let (folder, mut style) = (folder(), Style::default());
    style.labeled = true;
    let labels = ["HSML", "NE", "AGE", "HSMS", "BHMA", "NEW"];
    let values = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0].map(|value| [value; 2]);
    let blocks = Vec::from_iter(labels.into_iter().zip(values.iter().map(|of| &of[..])));
    let bytes = style.file_with([2, 0, 0, 0, 2, 2], [1.0; 6], &blocks);
    let snapshot = open(&folder, &bytes).unwrap();
    assert_eq!(snapshot.field_names(0)[3..], ["HSML", "NE", "NEW"]);
    assert_eq!(snapshot.field_names(4)[3..], ["AGE", "HSMS", "NEW"]);
    assert_eq!(snapshot.field_names(5)[3..], ["BHMA", "NEW"]);
    assert_eq!(field(&snapshot, 4, "NEW").unwrap(), [6.0; 2]);
    let stars = read(&snapshot, 4, Request::new().smoothing_lengths()).unwrap();
    assert_eq!(stars.smoothing_lengths, [4.0; 2]);
}

/// The files are sparse: of each block only the last row is written.
#[cfg(unix)]
#[test]
fn blocks_may_outgrow_their_32_bit_lengths() {
    let folder = folder();
    let path = folder.path().join("snap");
    let stored_lengths: [fn(usize) -> usize; 2] = [|len| len, |len| len.min(i32::MAX as usize)];
    // With 1024³ particles every wrapped length is zero, like the values around it.
    for (count, style) in [200_000_000, 400_000_000, 1 << 30]
        .into_iter()
        .flat_map(|count| Style::every().map(move |style| (count, style)))
    {
        for stored_len in stored_lengths {
            let mut file = fs::File::create(&path).unwrap();
            let header = style.header([count, 0, 0, 0, 0, 0], [0.0; 6]);
            file.write_all(&style.join(vec![("HEAD", header)])).unwrap();
            for (label, last_row) in [
                ("POS", style.reals(&[1.0, 2.0, 3.0])),
                ("VEL", style.reals(&[4.0, 5.0, 6.0])),
                ("ID", style.word(7)),
                ("MASS", style.reals(&[8.0])),
            ] {
                let len = count * last_row.len();
                let marker = style.word(stored_len(len));
                file.write_all(&[style.label(label, len), marker.clone()].concat())
                    .unwrap();
                file.seek(SeekFrom::Current((len - last_row.len()) as i64))
                    .unwrap();
                file.write_all(&[last_row, marker].concat()).unwrap();
            }
            let request = Request::new().velocities().ids();
            let snapshot = Snapshot::open(&path).unwrap();
            let last = read(&snapshot, 0, request.indices(count as u64 - 1..u64::MAX)).unwrap();
            assert_eq!(
                (last.positions, last.velocities),
                (vec![[1.0, 2.0, 3.0]], vec![[4.0, 5.0, 6.0]])
            );
            assert_eq!((last.ids, last.masses), (vec![7], vec![8.0]));
            file.set_len(file.metadata().unwrap().len() - 2).unwrap();
            assert!(Snapshot::open(&path).is_err());
            fs::remove_file(&path).unwrap();
        }
    }
}
