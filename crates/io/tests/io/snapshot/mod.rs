//! Tests of snapshots, and the fixtures that they share.

mod binary;
mod codes;
mod damaged;
mod filters;
mod parts;
mod real_files;
mod requests;
mod storage;
mod wind;
mod write;

use std::ops::Range;
use std::path::Path;

use corpuscle_io::Result;
use corpuscle_io::snapshot::{Particles, Request, Snapshot};
use hdf5::types::FixedAscii;
use hdf5::{File, Group, H5Type};

/// Exact in `f32`, and different for every particle and axis.
fn position(index: usize) -> [f64; 3] {
    [0.25, 0.5, 0.75].map(|offset| index as f64 + offset)
}

fn positions(indices: Range<usize>) -> Vec<[f64; 3]> {
    indices.map(position).collect()
}

/// An HDF5 file under construction.
struct Fixture(File);

impl Fixture {
    fn new(path: impl AsRef<Path>) -> Self {
        Self(File::create(path).unwrap())
    }

    fn group(&self, name: &str) -> Group {
        (self.0.group(name).or_else(|_| self.0.create_group(name))).unwrap()
    }

    /// `path` is `Group/Name`.
    fn attribute<T: H5Type>(self, path: &str, values: &[T]) -> Self {
        let (group, name) = path.rsplit_once('/').unwrap();
        let builder = self.group(group).new_attr_builder();
        builder.with_data(values).create(name).unwrap();
        self
    }

    fn text(self, path: &str, text: &str) -> Self {
        self.attribute(path, &[FixedAscii::<40>::from_ascii(text).unwrap()])
    }

    fn scalars<T: H5Type>(self, path: &str, values: &[T]) -> Self {
        let builder = self.0.new_dataset_builder();
        builder.with_data(values).create(path).unwrap();
        self
    }

    fn vectors(self, path: &str, values: &[[f64; 3]]) -> Self {
        let dataset = self.0.new_dataset::<f32>().shape([values.len(), 3]);
        dataset
            .create(path)
            .unwrap()
            .write_raw(values.as_flattened())
            .unwrap();
        self
    }

    /// Particles of mass 2.
    fn particles(self, particle_type: usize, indices: Range<usize>) -> Self {
        let group = format!("PartType{particle_type}");
        self.scalars(&format!("{group}/Masses"), &vec![2.0_f32; indices.len()])
            .vectors(&format!("{group}/Coordinates"), &positions(indices))
    }

    fn open(self) -> Result<Snapshot> {
        let path = self.0.filename();
        drop(self);
        Snapshot::open(path)
    }
}

/// All the chunks, joined.
fn read(snapshot: &Snapshot, particle_type: usize, request: Request) -> Result<Particles> {
    let mut all = Particles::default();
    for chunk in snapshot.chunks(particle_type, &request)? {
        let chunk = chunk?;
        all.positions.extend(chunk.positions);
        all.masses.extend(chunk.masses);
        all.velocities.extend(chunk.velocities);
        all.ids.extend(chunk.ids);
        all.smoothing_lengths.extend(chunk.smoothing_lengths);
        all.fields.resize(chunk.fields.len(), Vec::new());
        for (field, values) in all.fields.iter_mut().zip(chunk.fields) {
            field.extend(values);
        }
    }
    Ok(all)
}

fn supports(snapshot: &Snapshot) -> Result<Vec<f64>> {
    Ok(read(snapshot, 0, Request::new().smoothing_lengths())?.smoothing_lengths)
}

fn counts(snapshot: &Snapshot) -> Vec<(usize, u64)> {
    snapshot
        .types()
        .iter()
        .map(|of| (of.index, of.count))
        .collect()
}

#[track_caller]
fn assert_noted(snapshot: &Snapshot, expected: &str) {
    let notes = snapshot.notes();
    assert!(
        notes.iter().any(|note| note.contains(expected)),
        "{expected:?} is not in {notes:?}"
    );
}
