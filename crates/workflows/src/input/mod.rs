//! Reading the particles of any file: a snapshot, a table, or a file of atoms.
//!
//! An [`Input`] names the file. Opened, it is a *source*, whose particles come in numbered *types*;
//! a table or a file of atoms has the single type 1. A job *selects* some types, and either reads
//! them whole or streams them in *chunks*.

mod atoms;
mod selection;
#[cfg(feature = "all-jobs")]
mod snapshot;
mod source;
mod stream;

use std::path::PathBuf;

pub(crate) use atoms::{find_type, read_atoms, type_number};
pub use corpuscle_io::snapshot::Units;
pub(crate) use selection::{Columns, Selection};
#[cfg(feature = "all-jobs")]
pub use snapshot::OpenSnapshot;
pub(crate) use source::{Chunks, Contents, Source};
pub(crate) use stream::{Batches, CHUNK_LEN, Stream, read_ahead};

/// A file to read. A path converts to one with `.into()`.
#[derive(Clone, Debug, Default)]
pub struct Input {
    /// The file. For a snapshot it may be any part, the base name or the folder.
    pub path: PathBuf,
    /// The columns of a table in their order, such as `id,x,y,z,-,m`, where its header is missing
    /// or not understood.
    pub columns: Option<String>,
    /// The frame of a trajectory; by default the first.
    pub frame: Option<FrameIndex>,
    /// The atom style of LAMMPS data, such as `full`, where the file leaves it in doubt.
    pub atom_style: Option<String>,
    /// The file's units, in place of any that it gives. Leave out the factors of a and h: in a
    /// cosmological run, those of the file's code are applied.
    pub units: Option<Units>,
}

impl<P: Into<PathBuf>> From<P> for Input {
    fn from(path: P) -> Self {
        Self {
            path: path.into(),
            ..Self::default()
        }
    }
}

/// A frame of a trajectory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameIndex {
    /// Counted from 0.
    At(usize),
    /// The last.
    Last,
}
