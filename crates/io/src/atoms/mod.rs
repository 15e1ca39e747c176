//! Atomic configurations: extended XYZ, LAMMPS data and dumps, NIST's samples, DCD and checkpoints. Also
//! LAMMPS's files of a force field: see [`force_field`].
//!
//! A *configuration* ([`Atoms`]) is the atoms at one time, with their box ([`Cell`]). A *frame* is
//! one configuration in a file that holds several, and a [`Trajectory`] is such a file being
//! written. *Image* counts say how often an atom has crossed each periodic boundary. A *checkpoint*
//! is an HDF5 file from which a run continues exactly.
//!
//! ```no_run
//! use corpuscle_io::atoms::{Reader, Trajectory};
//!
//! let atoms = Reader::new().read("liquid.data")?;
//! let mut trajectory = Trajectory::create("liquid.xyz")?;
//! trajectory.push(&atoms)?;
//! trajectory.finish()?;
//! # Ok::<(), corpuscle_io::Error>(())
//! ```

#[cfg_attr(not(feature = "hdf5"), path = "without_hdf5.rs")]
mod checkpoint;
mod dcd;
mod elements;
pub mod force_field;
mod lammps;
mod nist;
mod part;
mod reader;
mod terms;
mod text;
mod xyz;

use std::fmt;

pub use checkpoint::{is_checkpoint, write_checkpoint};
pub use dcd::{Dcd, Spacing};
pub use lammps::{check_lammps_data, write_lammps_data};
pub use part::{Part, Pieces};
pub use reader::{Reader, is_atoms};
pub use terms::{Arity, Terms};
pub use xyz::{Trajectory, write_xyz};

/// The file format that a configuration was read from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Extended or plain XYZ.
    #[default]
    Xyz,
    /// A file for LAMMPS's `read_data`.
    LammpsData,
    /// The text that LAMMPS's `dump atom` and `dump custom` write.
    LammpsDump,
    /// One of NIST's Lennard-Jones sample configurations.
    Nist,
    /// What [`write_checkpoint`] writes.
    Checkpoint,
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Xyz => "xyz",
            Self::LammpsData => "lammps-data",
            Self::LammpsDump => "lammps-dump",
            Self::Nist => "nist",
            Self::Checkpoint => "md-checkpoint",
        })
    }
}

/// A parallelepiped, in any orientation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cell {
    /// The three edges. The edge of a non-periodic axis may be zero.
    pub vectors: [[f64; 3]; 3],
    /// The corner that the edges start from.
    pub origin: [f64; 3],
    /// Whether space repeats along each edge.
    pub periodic: [bool; 3],
}

impl Cell {
    /// A cell with a corner at zero, periodic along every edge.
    pub fn new(vectors: [[f64; 3]; 3]) -> Self {
        Self {
            vectors,
            origin: [0.0; 3],
            periodic: [true; 3],
        }
    }

    /// A periodic cell with a corner at zero and edges along the axes.
    pub fn orthogonal(sides: [f64; 3]) -> Self {
        Self::tilted(sides, [0.0; 3])
    }

    /// From LAMMPS's lengths and tilts.
    fn tilted([x, y, z]: [f64; 3], [xy, xz, yz]: [f64; 3]) -> Self {
        Self::new([[x, 0.0, 0.0], [xy, y, 0.0], [xz, yz, z]])
    }
}

/// A row of LAMMPS's `Pair Coeffs` or `PairIJ Coeffs`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PairCoefficients {
    /// Indices into [`Atoms::type_names`].
    pub types: [u32; 2],
    /// The LAMMPS pair style that the file names, which gives the values their meaning. Any other
    /// text after `Pair Coeffs #` is a comment.
    pub style: Option<String>,
    /// The row's numbers after its types.
    pub values: Vec<f64>,
}

/// The settings of the run that wrote a file. This crate stores them without interpreting them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RunSettings {
    /// One JSON object.
    Json(String),
    /// The options of `corpuscle md`, as version 1 of the checkpoints has them.
    Options(Vec<String>),
}

/// One configuration, in the units of its file.
///
/// `positions`, `types` and `ids` have an entry for each atom. The other columns have one too, or
/// are empty if the file does not store them.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Atoms {
    /// The file's format. Writers ignore it.
    pub format: Format,
    /// How many frames the file has. Writers ignore it.
    pub frames: usize,
    /// Which atoms these are, if [not all](Reader::read_part).
    pub part: Part,
    /// The box, if there is one.
    pub cell: Option<Cell>,
    /// Positions as stored, which may be outside the cell.
    pub positions: Vec<[f64; 3]>,
    /// Indices into `type_names`.
    pub types: Vec<u32>,
    /// Each type's species, label or number.
    pub type_names: Vec<String>,
    /// The file's ids, or else 1, 2, 3, ...
    pub ids: Vec<u64>,
    /// How many of each cell vector to add to a position to unwrap it.
    pub images: Vec<[i32; 3]>,
    /// Velocities, either stored or computed from momenta and masses.
    pub velocities: Vec<[f64; 3]>,
    /// Set if `velocities` is empty but the file has columns that may be velocities; the text says
    /// which. A run should then not start the atoms at rest unless the user asks for it.
    pub unread_velocities: Option<String>,
    /// Momenta that could not be converted to velocities, because the file has no masses and a
    /// species is not a chemical element. Writers ignore them.
    pub momenta: Vec<[f64; 3]>,
    /// Masses, which are positive. Momenta without masses imply those of the elements, as in ASE.
    pub masses: Vec<f64>,
    /// Charges. XYZ and DCD are written without them, and without the molecules, terms and coefficients.
    pub charges: Vec<f64>,
    /// The number of each atom's molecule.
    pub molecules: Vec<i64>,
    /// Diameters, where atoms are spheres of their own size. Writers ignore them.
    pub diameters: Vec<f64>,
    /// For each axis, whether the atom is held fixed along it.
    pub frozen: Vec<[bool; 3]>,
    /// The LAMMPS unit style that the file names, such as `lj`, `real` or `metal`.
    pub units: Option<String>,
    /// The bonds, angles, dihedrals and impropers, in the order of [`Arity::ALL`].
    pub terms: [Terms; 4],
    /// The file's coefficients of pair potentials.
    pub pair_coefficients: Vec<PairCoefficients>,
    /// The step of the run that wrote the file.
    pub step: Option<u64>,
    /// The time at that step.
    pub time: Option<f64>,
    /// An identifier of that run.
    pub run: Option<u64>,
    /// The settings of that run.
    pub settings: Option<RunSettings>,
}

impl Atoms {
    /// The number of atoms.
    pub fn len(&self) -> usize {
        self.positions.len()
    }

    /// Whether there are no atoms.
    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    /// Whether any atom has a charge other than zero.
    pub fn is_charged(&self) -> bool {
        self.charges.iter().any(|&charge| charge != 0.0)
    }

    /// The number of bonds, angles, dihedrals and impropers together, in all parts.
    pub fn bonded_terms(&self) -> usize {
        self.terms.iter().map(Terms::total).sum()
    }

    /// Adds the columns that a reader fills row by row.
    fn append(&mut self, mut later: Self) {
        self.positions.append(&mut later.positions);
        self.types.append(&mut later.types);
        self.ids.append(&mut later.ids);
        self.images.append(&mut later.images);
        self.velocities.append(&mut later.velocities);
        self.momenta.append(&mut later.momenta);
        self.masses.append(&mut later.masses);
        self.charges.append(&mut later.charges);
        self.molecules.append(&mut later.molecules);
        self.diameters.append(&mut later.diameters);
        self.frozen.append(&mut later.frozen);
    }

    /// Checks that the columns have matching lengths and valid values.
    fn check(&self) -> Result<(), String> {
        let (count, first) = (self.len(), self.part.before);
        for (name, length, may_be_empty) in [
            ("types", self.types.len(), false),
            ("ids", self.ids.len(), false),
            ("images", self.images.len(), true),
            ("velocities", self.velocities.len(), true),
            ("masses", self.masses.len(), true),
            ("charges", self.charges.len(), true),
            ("molecules", self.molecules.len(), true),
            ("frozen axes", self.frozen.len(), true),
        ] {
            if length != count && !(may_be_empty && length == 0) {
                return Err(format!("there are {count} positions, but {length} {name}"));
            }
        }
        let is_finite = |vector: &[f64; 3]| vector.iter().all(|value| value.is_finite());
        for (name, vectors) in [
            ("position", &self.positions),
            ("velocity", &self.velocities),
        ] {
            if let Some(at) = vectors.iter().position(|vector| !is_finite(vector)) {
                return Err(format!(
                    "atom {} has the {name} {:?}",
                    first + at,
                    vectors[at]
                ));
            }
        }
        if let Some(at) = (self.masses.iter()).position(|&mass| !(mass.is_finite() && mass > 0.0)) {
            return Err(format!(
                "atom {} has the mass {:?}",
                first + at,
                self.masses[at]
            ));
        }
        let names = self.type_names.len();
        if let Some(at) = self.types.iter().position(|&of| of as usize >= names) {
            let (at, index) = (first + at, self.types[at]);
            return Err(format!(
                "atom {at} has type {index}, but only {names} types have names"
            ));
        }
        if self
            .pair_coefficients
            .iter()
            .flat_map(|row| row.types)
            .any(|of| of as usize >= names)
        {
            return Err("there are coefficients for a type without a name".into());
        }
        (self.terms.iter().zip(Arity::ALL))
            .try_for_each(|(terms, arity)| terms.check(arity, self.total()))?;
        match self.cell {
            Some(cell) if !(cell.vectors.iter().all(is_finite) && is_finite(&cell.origin)) => {
                Err(format!("the cell is not finite: {cell:?}"))
            }
            _ => Ok(()),
        }
    }
}
