//! The settings for writing a snapshot, and the checks on its particles.

use std::path::Path;

use super::{Checkpoint, Header, Particles, hdf5, names};
use crate::{Error, Result};

const MAX_TYPES: usize = 256;

/// Some consecutive particles of one type, for [`Writer::write_in_pieces`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Piece {
    /// Their type.
    pub particle_type: usize,
    /// All pieces of a type have the same columns.
    pub particles: Particles,
    /// For a checkpoint, in place of [`Checkpoint::offsets`].
    pub offsets: Vec<[f64; 3]>,
    /// In place of [`Checkpoint::residuals`]. All pieces have them, or none.
    pub residuals: Vec<[[f64; 3]; 2]>,
}

/// A borrowed [`Piece`].
pub(super) struct Rows<'a> {
    pub particle_type: usize,
    pub particles: &'a Particles,
    pub offsets: &'a [[f64; 3]],
    pub residuals: &'a [[[f64; 3]; 2]],
}

/// Hands all particles in their order to a function, which is told where they start in their type and in the file.
pub(super) type Feed<'a> = &'a mut dyn FnMut(
    &mut dyn FnMut(&Rows, [usize; 2]) -> Result<(), String>,
) -> Result<(), String>;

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
        let (path, counts) = (
            path.as_ref(),
            Vec::from_iter(
                types
                    .iter()
                    .map(|(index, particles)| (*index, particles.len())),
            ),
        );
        let (offsets, residuals) = self
            .checkpoint
            .map_or((&[][..], &[][..]), |own| (&own.offsets, &own.residuals));
        let (present, total) = (
            counts.iter().filter(|(_, count)| *count > 0).count(),
            counts.iter().map(|(_, count)| *count as u64).sum(),
        );
        (self
            .checkpoint
            .map_or(Ok(()), |own| own.check_lengths(present, total)))
        .map_err(|problem| Error::unsuitable(path, problem))?;
        let mut first = 0;
        let pieces = types.iter().map(|&(particle_type, particles)| {
            let own = first..first + particles.len();
            first = own.end;
            Rows {
                particle_type,
                particles,
                offsets: offsets.get(own.clone()).unwrap_or_default(),
                residuals: residuals.get(own).unwrap_or_default(),
            }
        });
        self.write_checked(path, &counts, pieces, |rows, visit| visit(rows))
    }

    /// The same for particles that need not fit the memory at once. `counts` has each type with its number of
    /// particles, and the `pieces` follow in that order. If they end too soon it fails, and writes nothing.
    pub fn write_in_pieces(
        &self,
        path: impl AsRef<Path>,
        counts: &[(usize, usize)],
        pieces: impl Iterator<Item = Piece>,
    ) -> Result<()> {
        self.write_checked(
            path.as_ref(),
            counts,
            pieces,
            |Piece {
                 particle_type,
                 particles,
                 offsets,
                 residuals,
             },
             visit| {
                visit(&Rows {
                    particle_type: *particle_type,
                    particles,
                    offsets,
                    residuals,
                })
            },
        )
    }

    fn write_checked<P>(
        &self,
        path: &Path,
        counts: &[(usize, usize)],
        mut pieces: impl Iterator<Item = P>,
        borrow: impl Fn(&P, &mut dyn FnMut(&Rows) -> Result<(), String>) -> Result<(), String>,
    ) -> Result<()> {
        let indices: Vec<_> = counts.iter().map(|&(index, _)| index).collect();
        if !indices.is_sorted_by(|a, b| a < b) || indices.last() >= Some(&MAX_TYPES) {
            return Err(Error::unsuitable(
                path,
                format!("the types {indices:?} must ascend and be below {MAX_TYPES}"),
            ));
        }
        let (mut progress, mut unsuitable) = (
            Progress {
                left: counts,
                ..Progress::default()
            },
            None,
        );
        let written = hdf5::write(path, self, counts, &mut |write| {
            let mut refuse = |problem: String| unsuitable.insert(problem).clone();
            pieces.try_for_each(|piece| {
                borrow(&piece, &mut |rows| {
                    let starts = progress.take(self, rows).map_err(&mut refuse)?;
                    if rows.particles.is_empty() {
                        Ok(())
                    } else {
                        write(rows, starts)
                    }
                })
            })?;
            progress.skip_whole_types();
            progress.left.first().map_or(Ok(()), |(index, count)| {
                Err(refuse(format!(
                    "type {index} ends before its {count} particles"
                )))
            })
        });
        unsuitable.map_or(written, |problem| Err(Error::unsuitable(path, problem)))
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

    /// The particles start at the row `first` of their type.
    fn check(
        &self,
        Rows {
            particle_type: index,
            particles,
            offsets,
            residuals,
        }: &Rows,
        first: usize,
    ) -> Result<(), String> {
        let largest = if self.single_precision {
            f32::MAX.into()
        } else {
            f64::MAX
        };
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
                let (value, row) = (values[at], first + at / width);
                return Err(format!(
                    "PartType{index}/{name} is {value:?} for particle {row}"
                ));
            }
        }
        match self.checkpoint.is_none()
            || offsets.len() == count && [0, count].contains(&residuals.len())
        {
            true => Ok(()),
            false => Err(format!(
                "the checkpoint has the state of only some particles of type {index}"
            )),
        }
    }
}

/// How far the pieces have come.
#[derive(Default)]
struct Progress<'a> {
    /// The types from the present one on.
    left: &'a [(usize, usize)],
    /// The particles so far, of that type and of all.
    written: [usize; 2],
    /// The columns of that type's first piece, and whether the file's has residuals.
    columns: Option<Vec<String>>,
    has_residuals: Option<bool>,
}

impl Progress<'_> {
    fn skip_whole_types(&mut self) {
        while self
            .left
            .first()
            .is_some_and(|&(_, count)| count == self.written[0])
        {
            (self.left, self.written[0], self.columns) = (&self.left[1..], 0, None);
        }
    }

    /// Checks the next rows, and returns where they start.
    fn take(&mut self, writer: &Writer, rows: &Rows) -> Result<[usize; 2], String> {
        self.skip_whole_types();
        let (starts, index, count) = (self.written, rows.particle_type, rows.particles.len());
        writer.check(rows, starts[0])?;
        if count == 0 {
            return Ok(starts);
        }
        if !self
            .left
            .first()
            .is_some_and(|&(next, all)| next == index && starts[0] + count <= all)
        {
            return Err(format!(
                "a piece of type {index} is out of order, or beyond that type's count"
            ));
        }
        let (columns, has_residuals) = (
            Vec::from_iter(
                writer
                    .columns(rows.particles)
                    .iter()
                    .map(|column| column.0.to_owned()),
            ),
            !rows.residuals.is_empty(),
        );
        if *self.columns.get_or_insert(columns.clone()) != columns
            || *self.has_residuals.get_or_insert(has_residuals) != has_residuals
        {
            return Err(format!("the pieces of type {index} have different columns"));
        }
        self.written = starts.map(|start| start + count);
        Ok(starts)
    }
}
