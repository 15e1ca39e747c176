//! The settings for writing a snapshot, and the checks on its particles.

use std::path::Path;

use super::{Checkpoint, Header, Particles, hdf5, names};
use crate::{Error, Result};

const MAX_TYPES: usize = 256;

/// Writes a snapshot as one Gadget-style HDF5 file.
///
/// ```no_run
/// use corpuscle_io::snapshot::{Header, Particles, Writer};
///
/// let mut stars = Particles::default();
/// stars.positions = vec![[0.0; 3], [1.0, 0.0, 0.0]];
/// stars.masses = vec![1.0, 2.0];
/// Writer::new(&Header::default()).write("binary.hdf5", &[(4, &stars)])?;
/// # Ok::<(), corpuscle_io::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Writer<'a> {
    pub(super) header: &'a Header,
    pub(super) single_precision: bool,
    pub(super) compressed: bool,
    field_names: &'a [&'a str],
    pub(super) checkpoint: Option<&'a Checkpoint>,
}

impl<'a> Writer<'a> {
    /// A writer of snapshots with this header, whose `format` is ignored.
    pub fn new(header: &'a Header) -> Self {
        Self {
            header,
            single_precision: false,
            compressed: false,
            field_names: &[],
            checkpoint: None,
        }
    }

    /// Stores the particles as `f32` rather than `f64`.
    pub fn single_precision(mut self, single_precision: bool) -> Self {
        self.single_precision = single_precision;
        self
    }

    /// Compresses the particles with gzip, which every HDF5 reader has. Writing takes longer.
    pub fn compressed(mut self, compressed: bool) -> Self {
        self.compressed = compressed;
        self
    }

    /// Names the columns of [`Particles::fields`]. A type may have just the first few.
    pub fn field_names(mut self, names: &'a [&'a str]) -> Self {
        self.field_names = names;
        self
    }

    /// Makes the snapshot a checkpoint, which is on the disk before it replaces an older one.
    pub fn checkpoint(mut self, checkpoint: &'a Checkpoint) -> Self {
        self.checkpoint = Some(checkpoint);
        self
    }

    /// Writes each type's particles, in ascending order of type. Empty columns are left out,
    /// except that particles without IDs are numbered from 1 through the file.
    ///
    /// Fails if a type's columns differ in length or a value is not finite.
    pub fn write(&self, path: impl AsRef<Path>, types: &[(usize, &Particles)]) -> Result<()> {
        let path = path.as_ref();
        (self.check(types)).map_err(|problem| Error::unsuitable(path, problem))?;
        hdf5::write(path, self, types)
    }

    /// The name, width and values of each column of reals that is to be written.
    pub(super) fn columns<'p>(&self, particles: &'p Particles) -> Vec<(&'a str, usize, &'p [f64])> {
        let mut columns = vec![
            (names::VELOCITIES[0], 3, particles.velocities.as_flattened()),
            (names::SMOOTHING_LENGTHS[0], 1, &particles.smoothing_lengths),
        ];
        let fields = self.field_names.iter().zip(&particles.fields);
        columns.extend(fields.map(|(&name, values)| (name, 1, &values[..])));
        columns.retain(|(_, _, values)| !values.is_empty());
        columns.push((names::POSITIONS[0], 3, particles.positions.as_flattened()));
        columns.push((names::MASSES[0], 1, &particles.masses));
        columns
    }

    fn check(&self, types: &[(usize, &Particles)]) -> Result<(), String> {
        let indices: Vec<_> = types.iter().map(|&(index, _)| index).collect();
        if !indices.is_sorted_by(|a, b| a < b) || indices.last() >= Some(&MAX_TYPES) {
            return Err(format!(
                "the types {indices:?} must ascend and be below {MAX_TYPES}"
            ));
        }
        let largest = if self.single_precision {
            f32::MAX.into()
        } else {
            f64::MAX
        };
        for (index, particles) in types {
            let (count, ids) = (particles.len(), particles.ids.len());
            if particles.fields.len() > self.field_names.len() {
                return Err(format!("type {index} has more fields than there are names"));
            }
            if ids != 0 && ids != count {
                return Err(format!("type {index} has {count} positions, but {ids} IDs"));
            }
            for (name, width, values) in self.columns(particles) {
                let rows = values.len() / width;
                if rows != count {
                    return Err(format!(
                        "type {index} has {count} positions, but {rows} {name}"
                    ));
                }
                if let Some(at) = values.iter().position(|x| x.is_nan() || x.abs() > largest) {
                    let (value, row) = (values[at], at / width);
                    return Err(format!(
                        "PartType{index}/{name} is {value:?} for particle {row}"
                    ));
                }
            }
        }
        let counts = || types.iter().map(|(_, particles)| particles.len() as u64);
        self.checkpoint.map_or(Ok(()), |checkpoint| {
            checkpoint.check_lengths(counts().filter(|&count| count > 0).count(), counts().sum())
        })
    }
}
