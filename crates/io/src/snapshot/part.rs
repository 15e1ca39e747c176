//! The table of contents of one file, in terms common to all formats.

use std::path::PathBuf;

use super::subset::Subset;
use super::{Header, binary, names};

/// The type of SWIFT's neutrinos.
const NEUTRINOS: usize = 6;

/// One file of a snapshot.
#[derive(Clone, Debug)]
pub struct Part {
    pub path: PathBuf,
    pub header: Header,
    pub kernel_gamma: Option<f64>,
    /// How many parts the header says there are; at least one.
    pub part_count: usize,
    /// The header's count of each type over all parts, which is often wrong.
    pub header_totals: Vec<u64>,
    /// The types that have particles here.
    pub groups: Vec<Group>,
    pub notes: Vec<String>,
}

/// The particles of one type in one part.
#[derive(Clone, Debug)]
pub struct Group {
    pub particle_type: usize,
    /// The type that the file stores them as, which differs only for wind cells.
    pub stored_type: usize,
    /// The stored rows that belong to this group; `None` for all of them.
    pub subset: Option<Subset>,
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
    pub fn group(&self, particle_type: usize) -> Option<&Group> {
        (self.groups.iter()).find(|group| group.particle_type == particle_type)
    }
}

impl Group {
    pub fn new(index: usize, count: u64, table_mass: Option<f64>, entries: Vec<Entry>) -> Self {
        Self {
            particle_type: index,
            stored_type: index,
            subset: None,
            count,
            table_mass,
            entries,
        }
    }

    pub fn has_masses(&self) -> bool {
        self.table_mass.is_some() || self.find(names::MASSES).is_some()
    }

    /// The factors on the masses of SWIFT's neutrinos, from the delta-f method.
    pub fn weights(&self) -> Option<&Entry> {
        (self.find(names::NEUTRINO_WEIGHTS)).filter(|_| self.stored_type == NEUTRINOS)
    }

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

    /// An entry's name in messages. For HDF5 it is also the dataset's path.
    pub fn label(&self, entry: &Entry) -> String {
        match entry.storage {
            Storage::Hdf5 => format!("PartType{}/{}", self.stored_type, entry.name),
            Storage::Binary(_) => format!("block {} of type {}", entry.name, self.stored_type),
        }
    }
}
