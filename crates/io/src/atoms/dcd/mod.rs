//! DCD, the binary trajectories of CHARMM, NAMD and LAMMPS.
//!
//! A file is a header and then frames of equal length, all in Fortran's records, which have their
//! length before and after them. A frame is the cell's lengths and angles, and then the x, the y and
//! the z of all atoms in `f32`. Frames have no steps of their own, so they are evenly spaced.

mod header;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use self::header::Header;
use super::{Atoms, Cell, Pieces};
use crate::output::{GrowingFile, unused_path, write_file};
use crate::{Error, Result};

/// A record's length in bytes is a signed 32-bit number.
const MAX_ATOMS: usize = i32::MAX as usize / size_of::<f32>();

/// When the frames of a [`Dcd`] are taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spacing {
    /// The steps from one frame to the next.
    pub interval: NonZeroU64,
    /// The time of a step. Readers take it to be in CHARMM's unit of 48.888 fs.
    pub time_step: f64,
}

/// A DCD file that grows by frames, for MDAnalysis, VMD and OVITO. It holds only positions and the
/// cell, so readers take the types from a file of the same atoms.
///
/// The format has a cell's first edge along x and its second in the xy plane. A cell that lies
/// otherwise is turned there, and the atoms with it.
///
/// A frame is in the file as soon as it is pushed, so a run that fails or is killed keeps it.
pub struct Dcd {
    file: GrowingFile,
    header: Header,
    set_aside: Option<PathBuf>,
}

impl Dcd {
    /// Starts a trajectory of the run that is at `start`, in place of any file at `path`. Its frames
    /// will be at the multiples of the interval from that step on.
    pub fn create(path: impl AsRef<Path>, start: &Atoms, spacing: Spacing) -> Result<Self> {
        let (path, header) = (path.as_ref(), Header::new(start, spacing));
        if start.total() > MAX_ATOMS {
            let problem = format!("DCD holds at most {MAX_ATOMS} atoms; write .xyz");
            return Err(Error::unsuitable(path, problem));
        }
        let mut file = GrowingFile::open(path, 0)?;
        file.append(|file| file.write_all(&header.to_bytes()))?;
        Ok(Self {
            file,
            header,
            set_aside: None,
        })
    }

    /// Continues the trajectory of the run that wrote `checkpoint`, or starts one if there is no
    /// file.
    ///
    /// Frames later than the checkpoint move to [a file of their own](Self::set_aside), and an
    /// incomplete frame left by a killed run is dropped.
    ///
    /// Fails, and changes nothing, if the file is of another run or interval, or if frames before
    /// the checkpoint are missing.
    pub fn resume(path: impl AsRef<Path>, checkpoint: &Atoms, spacing: Spacing) -> Result<Self> {
        let path = path.as_ref();
        if !path.exists() {
            return Self::create(path, checkpoint, spacing);
        }
        let (step, failed) = (checkpoint.step.unwrap_or(0), |source| {
            Error::read(path, source)
        });
        let mut old = File::open(path).map_err(failed)?;
        let (found, wanted) = (Header::read(&mut old), Header::new(checkpoint, spacing));
        let found = found.map_err(failed)?;
        if let Some(problem) = found.difference(&wanted) {
            return Err(Error::unsuitable(
                path,
                format!("{problem}; choose another file"),
            ));
        }
        let kept =
            (step.checked_sub(found.first_step)).map_or(0, |steps| steps / spacing.interval + 1);
        let kept = kept.min(found.frames);
        let mut set_aside = None;
        if kept < found.frames {
            let later = Header {
                first_step: found.step_of(kept),
                frames: found.frames - kept,
                ..found
            };
            let aside = unused_path(path, &format!("after_step_{step}"));
            old.seek(SeekFrom::Start(found.start_of(kept)))
                .map_err(failed)?;
            let mut rest = old.take(found.start_of(found.frames) - found.start_of(kept));
            write_file(&aside, |file| {
                file.write_all(&later.to_bytes())?;
                io::copy(&mut rest, file).map(drop)
            })?;
            set_aside = Some(aside);
        }
        let header = match kept {
            0 => wanted,
            frames => Header { frames, ..found },
        };
        let mut file = GrowingFile::open(path, header.start_of(kept))?;
        file.rewrite_start(&header.to_bytes())?;
        Ok(Self {
            file,
            header,
            set_aside,
        })
    }

    /// Whether the file starts as DCD does, whichever program wrote it.
    pub fn is_dcd(path: impl AsRef<Path>) -> bool {
        let mut start = [0; 12];
        let is_read = path.as_ref().is_file()
            && (File::open(path).and_then(|mut file| file.read_exact(&mut start))).is_ok();
        // Some compilers give a record's length in 8 bytes.
        is_read && start[4..].as_chunks().0.contains(header::MAGIC)
    }

    /// Where [`resume`](Self::resume) has put the later frames, if there were any.
    pub fn set_aside(&self) -> Option<&Path> {
        self.set_aside.as_deref()
    }

    /// The step that the next frame must be at.
    pub fn next_step(&self) -> u64 {
        self.header.step_of(self.header.frames)
    }

    /// Adds a frame. If that fails, the file keeps the earlier ones.
    pub fn push(&mut self, pieces: &dyn Pieces) -> Result<()> {
        let (path, step, atoms) = (self.file.path(), self.next_step(), pieces.head());
        if (atoms.total(), atoms.cell.is_some()) != (self.header.atoms, self.header.has_cell) {
            let problem = "every frame of DCD has the same atoms, and all or none have a cell";
            return Err(Error::unsuitable(path, problem));
        }
        if atoms.step.is_some_and(|own| own != step) {
            let problem = format!("its frames are evenly spaced, and the next is at step {step}");
            return Err(Error::unsuitable(path, problem));
        }
        self.file.append(|file| {
            if let Some(cell) = atoms.cell {
                write_record(file, bytemuck::cast_slice(&lengths_and_cosines(cell)))?;
            }
            write_coordinates(file, pieces)
        })?;
        self.header.frames += 1;
        self.file.rewrite_start(&self.header.to_bytes())
    }

    /// Waits until the frames so far are on the disk.
    pub fn sync(&self) -> Result<()> {
        self.file.sync()
    }
}

/// The records of x, y and z. Each piece goes to its place in all three, and the frame's last bytes are written last.
fn write_coordinates(file: &mut (impl Write + Seek), pieces: &dyn Pieces) -> io::Result<()> {
    let (axes, start) = (
        pieces.head().cell.map_or(AXES, standard_axes),
        file.stream_position()?,
    );
    let bytes = (size_of::<f32>() * pieces.head().total()) as u64;
    let mut write_at = |record: u64, offset: u64, data: &[u8]| {
        file.seek(SeekFrom::Start(start + record * (bytes + 8) + offset))?;
        file.write_all(data)
    };
    pieces.each(&mut |piece| {
        (0..).zip(axes).try_for_each(|(record, axis)| {
            let positions = piece.positions.par_iter().with_min_len(1 << 15);
            let along: Vec<_> = positions.map(|&at| dot(at, axis) as f32).collect();
            if !along.iter().fold(true, |is, x| is & x.is_finite()) {
                return Err(io::Error::other("a position is not finite in f32"));
            }
            write_at(
                record,
                4 + 4 * piece.part.before as u64,
                bytemuck::cast_slice(&along),
            )
        })
    })?;
    let mut ends = (0..3).flat_map(|record| [(record, 0), (record, 4 + bytes)]);
    ends.try_for_each(|(record, offset)| write_at(record, offset, &(bytes as u32).to_ne_bytes()))
}

/// In this machine's byte order, which readers tell by the first record's length.
fn write_record(file: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    let len = (bytes.len() as u32).to_ne_bytes();
    [&len, bytes, &len]
        .into_iter()
        .try_for_each(|part| file.write_all(part))
}

type Vector = [f64; 3];

const AXES: [Vector; 3] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// a, cos γ, b, cos β, cos α and c.
fn lengths_and_cosines(cell: Cell) -> [f64; 6] {
    let lengths = cell.vectors.map(|edge| dot(edge, edge).sqrt());
    let cosine = |one: usize, other: usize| match lengths[one] * lengths[other] {
        0.0 => 0.0,
        product => dot(cell.vectors[one], cell.vectors[other]) / product,
    };
    let [a, b, c] = lengths;
    [a, cosine(0, 1), b, cosine(0, 2), cosine(1, 2), c]
}

/// Unit vectors along the first edge, across it toward the second, and across both toward the
/// third. For a left-handed cell they mirror space, which keeps all distances. An edge of no length
/// gets a direction that is left over.
fn standard_axes(cell: Cell) -> [Vector; 3] {
    let mut axes = [None; 3];
    let edges = cell.vectors.into_iter().enumerate();
    let spare = (0..3).flat_map(|index| AXES.map(|axis| (index, axis)));
    for (index, vector) in edges.chain(spare) {
        let rest = axes.iter().flatten().fold(vector, |rest, &axis: &Vector| {
            [0, 1, 2].map(|part| rest[part] - dot(rest, axis) * axis[part])
        });
        let length = dot(rest, rest).sqrt();
        if axes[index].is_none() && length > 1e-6 * dot(vector, vector).sqrt() {
            axes[index] = Some(rest.map(|part| part / length));
        }
    }
    axes.map(Option::unwrap_or_default)
}
