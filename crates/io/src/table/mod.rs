//! Tables of bodies, one `m x y z vx vy vz` row each, as text or as NumPy arrays.
//!
//! A *body* is a point with a mass, a position and a velocity; those seven numbers are its
//! *quantities*. The *preamble* is everything above a text table's first row: titles, comments, a
//! count of bodies, and perhaps a *header* that names the columns. The preamble and the first row
//! decide the *layout*: the separator, and the column of each quantity. Every later row must fit
//! it. Where a file can be read in two ways, the reader returns an error instead of choosing.

mod array;
mod cells;
mod columns;
mod decimal_marks;
mod header;
mod names;
mod preamble;
mod reader;
mod rows;
mod spectrum;
mod writer;

pub use reader::{Reader, read};
pub use spectrum::read_spectrum;
pub use writer::{write, write_in_pieces};

use crate::{Error, Result};

/// The quantities of a body, in the order of a table without a header.
const QUANTITIES: [&str; 7] = ["m", "x", "y", "z", "vx", "vy", "vz"];

/// Where the mass, the position and the velocity start among [`QUANTITIES`].
const MASS: usize = 0;
const POSITION: usize = 1;
const VELOCITY: usize = 4;

/// The start of the first line of the tables that this crate writes; [`FORMAT_VERSION`] follows.
const FORMAT_LINE: &str = "# corpuscle table, format ";
const FORMAT_VERSION: u32 = 1;

/// The start of a comment line that holds one of [`Table::populations`].
const POPULATION: &str = "# population ";

/// Bodies in the order and the units of their file. The three vectors have one entry for each.
///
/// Tables are equal if their masses, positions and velocities are.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Table {
    /// Each body's mass.
    pub masses: Vec<f64>,
    /// Each body's x, y and z.
    pub positions: Vec<[f64; 3]>,
    /// Each body's vx, vy and vz.
    pub velocities: Vec<[f64; 3]>,
    /// Whether the file has masses. If not, all are 1.
    pub has_masses: bool,
    /// Whether the file has velocities. If not, all are 0.
    pub has_velocities: bool,
    /// What each column of the file was read as: `m`, `x`, ... `vz`, or `-` if it was ignored.
    pub columns: Vec<String>,
    /// The texts of the comment lines `# population TEXT` above the rows, which say how the bodies
    /// are grouped. This crate stores them without interpreting them.
    pub populations: Vec<String>,
}

impl Default for Table {
    fn default() -> Self {
        Self {
            masses: Vec::new(),
            positions: Vec::new(),
            velocities: Vec::new(),
            has_masses: true,
            has_velocities: true,
            columns: Vec::new(),
            populations: Vec::new(),
        }
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        self.masses == other.masses
            && self.positions == other.positions
            && self.velocities == other.velocities
    }
}

impl Table {
    /// Makes a table. Fails unless the three are equally long.
    pub fn new(
        masses: Vec<f64>,
        positions: Vec<[f64; 3]>,
        velocities: Vec<[f64; 3]>,
    ) -> Result<Self> {
        let table = Self {
            masses,
            positions,
            velocities,
            ..Self::default()
        };
        table.check_lengths().map_err(Error::invalid)?;
        Ok(table)
    }

    /// The number of bodies.
    pub fn len(&self) -> usize {
        self.positions.len()
    }

    /// Whether there are no bodies.
    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    /// A table without bodies yet, for a file with these columns.
    fn with_columns(columns: &columns::Columns) -> Self {
        let columns = columns.names();
        let has = |quantity: usize| columns.iter().any(|name| name == QUANTITIES[quantity]);
        Self {
            has_masses: has(MASS),
            has_velocities: has(VELOCITY),
            columns,
            ..Self::default()
        }
    }

    fn check_lengths(&self) -> Result<(), String> {
        let (masses, positions, velocities) = (
            self.masses.len(),
            self.positions.len(),
            self.velocities.len(),
        );
        if masses == positions && masses == velocities {
            return Ok(());
        }
        Err(format!(
            "a table has {masses} masses, {positions} positions and {velocities} velocities; \
             give one of each for every body"
        ))
    }

    fn push(&mut self, [mass, x, y, z, vx, vy, vz]: [f64; 7]) {
        self.masses.push(mass);
        self.positions.push([x, y, z]);
        self.velocities.push([vx, vy, vz]);
    }

    fn rows(&self) -> impl Iterator<Item = [f64; 7]> {
        let motions = self.positions.iter().zip(&self.velocities);
        let bodies = self.masses.iter().zip(motions);
        bodies.map(|(&mass, (&[x, y, z], &[vx, vy, vz]))| [mass, x, y, z, vx, vy, vz])
    }
}
