//! The table of contents of one file, in terms common to all formats.

use std::path::{Path, PathBuf};

use super::locate::{self, Container};
use super::{Header, binary, hdf5};
use crate::Result;

/// One file of a snapshot.
#[derive(Clone, Debug)]
pub struct Part {
    pub path: PathBuf,
    pub header: Header,
    pub kernel_gamma: Option<f64>,
    /// How many parts the header says there are; at least one.
    pub part_count: usize,
    /// The header's count of each type over all parts, which is often wrong.
    pub claimed_totals: Vec<u64>,
    /// The types that have particles here.
    pub groups: Vec<Group>,
    pub notes: Vec<String>,
}

/// The particles of one type in one part.
#[derive(Clone, Debug)]
pub struct Group {
    pub particle_type: usize,
    pub count: u64,
    /// The mass of every particle, if the header has one.
    pub table_mass: Option<f64>,
    pub entries: Vec<Entry>,
}

/// A dataset or block with a row for each particle of a group.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    /// Values in a row.
    pub width: usize,
    pub storage: Storage,
}

#[derive(Clone, Copy, Debug)]
pub enum Storage {
    Hdf5,
    Binary(binary::Block),
}

impl Part {
    pub fn read(path: &Path) -> Result<Self> {
        match locate::container(path)? {
            Container::Hdf5 => hdf5::read_part(path),
            Container::Binary(dialect) => binary::read_part(path, dialect),
        }
    }

    pub fn group(&self, particle_type: usize) -> Option<&Group> {
        (self.groups.iter()).find(|group| group.particle_type == particle_type)
    }
}

impl Group {
    /// The entry under the first of `names` that is there, in any letter case.
    pub fn find(&self, names: &[&str]) -> Option<&Entry> {
        names.iter().find_map(|name| {
            let entries = || self.entries.iter();
            let exact = entries().find(|entry| entry.name == *name);
            exact.or_else(|| entries().find(|entry| entry.name.eq_ignore_ascii_case(name)))
        })
    }

    pub fn names(&self) -> Vec<String> {
        self.entries
            .iter()
            .map(|entry| entry.name.clone())
            .collect()
    }

    /// What messages call an entry; in HDF5 also its path.
    pub fn label(&self, entry: &Entry) -> String {
        match entry.storage {
            Storage::Hdf5 => format!("PartType{}/{}", self.particle_type, entry.name),
            Storage::Binary(_) => format!("block {} of type {}", entry.name, self.particle_type),
        }
    }
}
