//! All the bodies of a table or a snapshot, in one list.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, bail};
use corpuscle_io::atoms;
use corpuscle_io::snapshot::{self, Header, ParticleType, Request, Snapshot};
use corpuscle_io::table::{self, Table};

/// The particle type of a table's bodies: by custom the first collisionless one.
pub const TABLE_TYPE: usize = 1;

/// A table or a snapshot.
pub enum Source {
    Table(Table),
    Snapshot(Box<Snapshot>),
}

/// The bodies that were kept, in ascending order of type.
pub struct Input {
    pub table: Table,
    /// One for each body.
    pub ids: Vec<u64>,
    /// The types that have bodies, with their indices in `table`.
    pub types: Vec<(usize, Range<usize>)>,
    /// The number of bodies in the file.
    pub rows: usize,
    /// Tables have none.
    pub header: Option<Header>,
}

impl Source {
    /// Tells the format by content, and prints what was assumed about a snapshot.
    pub fn open(path: &Path) -> Result<Self> {
        if !snapshot::is_snapshot(path) {
            return match table::read(path) {
                Err(_) if atoms::is_atoms(path) => bail!(
                    "{} is a file of atoms, which only info, neighbors and md read",
                    path.display()
                ),
                table => Ok(Self::Table(table?)),
            };
        }
        let snapshot = Snapshot::open(path)?;
        for note in snapshot.notes() {
            say!("note: {note}");
        }
        Ok(Self::Snapshot(Box::new(snapshot)))
    }

    pub fn snapshot(&self) -> Option<&Snapshot> {
        match self {
            Self::Table(_) => None,
            Self::Snapshot(snapshot) => Some(snapshot),
        }
    }

    /// A table's says nothing.
    pub fn header(&self) -> Header {
        (self.snapshot().map(Snapshot::header).cloned()).unwrap_or_default()
    }

    /// Bodies 0, K, 2K, ... at K times their mass, where K is `every`.
    pub fn read(&self, every: NonZeroUsize) -> Result<Input> {
        let mut input = Input {
            table: Table::default(),
            ids: Vec::new(),
            types: Vec::new(),
            rows: 0,
            header: self.snapshot().map(|snapshot| snapshot.header().clone()),
        };
        match self {
            Self::Table(table) => {
                (input.table, input.rows) = (table.thinned(every), table.len());
                input.ids = (1..=table.len() as u64).step_by(every.get()).collect();
                input.close_type(TABLE_TYPE);
            }
            Self::Snapshot(snapshot) => {
                for particle_type in snapshot.types() {
                    input.append(snapshot, particle_type, every.get())?;
                    input.close_type(particle_type.index);
                }
            }
        }
        Ok(input)
    }
}

impl Input {
    fn append(&mut self, snapshot: &Snapshot, of: &ParticleType, every: usize) -> Result<()> {
        let mut request = Request::new();
        if of.has_velocities {
            request = request.velocities();
        } else {
            say!("note: type {} has no velocities, and is at rest", of.index);
        }
        if of.has_ids {
            request = request.ids();
        }
        for chunk in snapshot.chunks(of.index, &request)? {
            let chunk = chunk?;
            let first = (every - self.rows % every) % every;
            for index in (first..chunk.len()).step_by(every) {
                let velocity = chunk.velocities.get(index).copied().unwrap_or_default();
                let number = (self.rows + index + 1) as u64;
                self.table.masses.push(chunk.masses[index] * every as f64);
                self.table.positions.push(chunk.positions[index]);
                self.table.velocities.push(velocity);
                self.ids
                    .push(chunk.ids.get(index).copied().unwrap_or(number));
            }
            self.rows += chunk.len();
        }
        Ok(())
    }

    /// Gives this type to the bodies that have none yet.
    fn close_type(&mut self, index: usize) {
        let bodies = self.types.last().map_or(0, |(_, bodies)| bodies.end)..self.table.len();
        if !bodies.is_empty() {
            self.types.push((index, bodies));
        }
    }
}
