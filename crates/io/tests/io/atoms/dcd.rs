//! DCD trajectories, read back record by record.

use std::fs;
use std::path::Path;

use corpuscle_io::atoms::{Atoms, Cell, Dcd, Spacing};

use crate::{assert_fails, folder};

fn records(path: &Path) -> Vec<Vec<u8>> {
    let (bytes, mut records) = (fs::read(path).unwrap(), Vec::new());
    let mut rest = &bytes[..];
    while let Some((mark, after)) = rest.split_first_chunk() {
        let (record, after) = after.split_at(u32::from_ne_bytes(*mark) as usize);
        records.push(record.to_vec());
        rest = after.strip_prefix(mark).unwrap();
    }
    records
}

fn numbers<T: bytemuck::Pod>(record: &[u8]) -> Vec<T> {
    record
        .chunks(size_of::<T>())
        .map(bytemuck::pod_read_unaligned)
        .collect()
}

/// The header's count of frames and first step, and the first atom's x in each frame.
fn summary(path: &Path) -> ([i32; 2], Vec<f32>) {
    let records = records(path);
    let (header, x) = (numbers(&records[0]), |frame: &[Vec<u8>]| {
        numbers(&frame[1])[0]
    });
    (
        [header[1], header[2]],
        records[3..].chunks(4).map(x).collect(),
    )
}

fn every(interval: u64) -> Spacing {
    Spacing {
        interval: interval.try_into().unwrap(),
        time_step: 0.5,
    }
}

/// The first atom's x is the step.
fn at_step(step: u64) -> Atoms {
    let mut atoms = Atoms::default();
    atoms.positions = vec![[step as f64, 2.0, 3.0], [4.0, 5.0, 6.0]];
    (atoms.cell, atoms.step, atoms.run) =
        (Some(Cell::orthogonal([7.0, 8.0, 9.0])), Some(step), Some(5));
    atoms
}

fn write(path: &Path, steps: &[u64]) {
    let mut file = Dcd::create(path, &at_step(steps[0]), every(10)).unwrap();
    steps
        .iter()
        .for_each(|&step| file.push(&at_step(step)).unwrap());
}

#[test]
fn a_tilted_cell_is_turned_with_its_atoms() {
    let (folder, mut atoms) = (folder(), at_step(20));
    let path = folder.path().join("run.dcd");
    // The first edge lies along y, and the second 60° from it.
    atoms.cell = Some(Cell::new([
        [0.0, 7.0, 0.0],
        [-3f64.sqrt(), 1.0, 0.0],
        [0.0, 0.0, 9.0],
    ]));
    Dcd::create(&path, &atoms, every(10))
        .unwrap()
        .push(&atoms)
        .unwrap();
    let records = records(&path);
    assert_eq!(
        (records.len(), records[0].len(), &records[0][..4]),
        (7, 84, &b"CORD"[..])
    );
    assert_eq!(numbers::<i32>(&records[0])[1..5], [1, 20, 10, 20]);
    assert_eq!(
        (numbers::<f32>(&records[0])[10], numbers::<i32>(&records[2])),
        (0.5, vec![2])
    );
    for (found, expected) in numbers::<f64>(&records[3])
        .iter()
        .zip([7.0, 0.5, 2.0, 0.0, 0.0, 9.0])
    {
        assert!(
            (found - expected).abs() < 1e-14,
            "{found} is not {expected}"
        );
    }
    let coordinates = Vec::from_iter(records[4..].iter().map(|axis| numbers::<f32>(axis)));
    assert_eq!(coordinates, [[2.0, 5.0], [-20.0, -4.0], [3.0, 6.0]]);
}

#[test]
fn resuming_sets_later_frames_aside_and_drops_a_torn_one() {
    let folder = folder();
    let path = folder.path().join("run.dcd");
    write(&path, &[0, 10, 20, 30, 40]);
    let whole = fs::read(&path).unwrap();
    fs::write(&path, &whole[..whole.len() - 5]).unwrap();
    let mut file = Dcd::resume(&path, &at_step(15), every(10)).unwrap();
    assert_eq!(
        summary(file.set_aside().unwrap()),
        ([2, 20], vec![20.0, 30.0])
    );
    assert_fails(file.push(&at_step(30)), "the next is at step 20");
    file.push(&at_step(20)).unwrap();
    assert_eq!(summary(&path), ([3, 0], vec![0.0, 10.0, 20.0]));
}

#[test]
fn frames_that_cannot_follow_leave_the_file_as_it_is() {
    let (folder, mut stranger) = (folder(), at_step(10));
    let path = folder.path().join("run.dcd");
    write(&path, &[0, 10]);
    stranger.run = Some(6);
    let (before, resume) = (fs::read(&path).unwrap(), |atoms, interval| {
        Dcd::resume(&path, &atoms, every(interval)).map(drop)
    });
    assert_fails(resume(stranger, 10), "another run");
    assert_fails(resume(at_step(10), 5), "a frame every 10 steps");
    assert_fails(resume(at_step(25), 10), "lacks the frame of step 20");
    assert_eq!(fs::read(&path).unwrap(), before);
    fs::write(&path, "another program's").unwrap();
    assert_fails(resume(at_step(10), 10), "cannot read");
}
