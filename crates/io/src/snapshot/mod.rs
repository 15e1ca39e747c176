//! Snapshots of Gadget, GIZMO, AREPO, SWIFT and EAGLE, in HDF5 or Gadget's binary formats.
//!
//! [`Snapshot::open`] reads the headers and lists the contents. [`Snapshot::chunks`] then streams
//! the particles that a [`Request`] asks for, so a snapshot may be larger than memory. Values stay
//! in the file's units, with no factors of a or h.
//!
//! - A *part* is one file of a snapshot that is split over several.
//! - A *type* is Gadget's particle type, the N of `PartTypeN`.
//! - A *chunk* is a run of consecutive particles of one type.
//! - A *field* is any per-particle dataset, such as `Density`.
//! - The *support radius* is the distance at which a particle's SPH kernel falls to zero. It is the
//!   stored smoothing length times the *kernel gamma*, which is 1 in all codes but SWIFT.
//!
//! ```no_run
//! use corpuscle_io::snapshot::{Request, Snapshot};
//!
//! let snapshot = Snapshot::open("snapdir_099")?;
//! let request = Request::new().smoothing_lengths().field("Density");
//! for gas in snapshot.chunks(0, &request)? {
//!     println!("{} particles", gas?.len());
//! }
//! # Ok::<(), corpuscle_io::Error>(())
//! ```

mod binary;
mod checkpoint;
mod chunks;
mod column;
mod contiguous;
#[cfg_attr(not(feature = "hdf5"), path = "without_hdf5.rs")]
mod hdf5;
mod header;
mod locate;
mod names;
mod open;
mod part;
mod particles;
mod plan;
mod region;
mod request;
mod subset;
mod wind;
mod writer;

use std::ops::Range;
use std::path::{Path, PathBuf};

pub use checkpoint::{Checkpoint, Timeline};
pub use header::{Cosmology, Exponents, Format, Header, Kernel, Units};
pub use locate::is_snapshot;
pub use particles::Particles;
pub use request::Request;
pub use writer::{Piece, Writer};

use crate::{Error, Result};
use chunks::Chunks;
use part::{Group, Part};
use plan::Plan;

/// Light work on fewer values than this is not worth another thread.
const VALUES_PER_TASK: usize = 1 << 15;

/// The state of a simulation, in one file or many. It holds no particles and no open files.
#[derive(Clone, Debug)]
pub struct Snapshot {
    header: Header,
    /// The ratio of support radius to stored smoothing length, if known.
    kernel_gamma: Option<f64>,
    /// Never empty.
    parts: Vec<Part>,
    types: Vec<ParticleType>,
    wind_type: Option<usize>,
    notes: Vec<String>,
}

/// A type of particle that a snapshot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParticleType {
    /// The N of `PartTypeN`: by convention 0 is gas, 1 dark matter, 4 stars and 5 black holes.
    /// Wind cells have [an index of their own](Snapshot::wind_type).
    pub index: usize,
    /// The number of particles, over all parts.
    pub count: u64,
    /// Whether smoothing lengths are stored or follow from cell volumes. Reading them may still
    /// need a [`Request::kernel_gamma`].
    pub has_smoothing_lengths: bool,
    /// Whether the particles are cells, such as AREPO's, that have a volume but no smoothing
    /// length.
    pub is_cells: bool,
    /// Whether masses are stored, for each particle or in the header. A type without them is read
    /// with [`Request::without_masses`].
    pub has_masses: bool,
    /// Whether velocities are stored.
    pub has_velocities: bool,
    /// Whether IDs are stored.
    pub has_ids: bool,
}

impl Snapshot {
    /// Opens a snapshot, given any of its parts, their base name or their folder.
    ///
    /// Fails if a part is missing or truncated, or if the parts or their datasets disagree.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        open::open(path.as_ref())
    }

    /// What the file says about the run.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The file of each part.
    pub fn files(&self) -> Vec<PathBuf> {
        self.parts.iter().map(|part| part.path.clone()).collect()
    }

    /// The types that have particles, in ascending order.
    pub fn types(&self) -> &[ParticleType] {
        &self.types
    }

    /// The type of the wind cells, if there are any. Illustris, TNG and Auriga store this gas among
    /// the stars; here it has the first index that the file does not use, which is usually 6.
    pub fn wind_type(&self) -> Option<usize> {
        self.wind_type
    }

    /// Every assumption that was made about the file, as sentences to show to the user.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The summed mass of a type, which reads all its masses.
    pub fn total_mass(&self, particle_type: usize) -> Result<f64> {
        let mut total = 0.0;
        for (part, group) in self.groups(particle_type)? {
            total += plan::masses(part, group)?.sum(group.count)?;
        }
        Ok(total)
    }

    /// The smallest and the largest mass of a type, which reads all its masses.
    pub fn mass_limits(&self, particle_type: usize) -> Result<[f64; 2]> {
        self.mass_limits_among(particle_type, 0..u64::MAX)
    }

    /// As [`mass_limits`](Self::mass_limits), for [some](Request::indices) of the particles: ∞ and
    /// −∞ for none.
    pub fn mass_limits_among(&self, particle_type: usize, indices: Range<u64>) -> Result<[f64; 2]> {
        let (mut limits, mut before) = ([f64::INFINITY, f64::NEG_INFINITY], 0);
        for (part, group) in self.groups(particle_type)? {
            let rows = chunks::rows_of_part(&indices, before, group.count);
            if !rows.is_empty() {
                limits = plan::masses(part, group)?.widen(rows, limits)?;
            }
            before += group.count;
        }
        Ok(limits)
    }

    /// The names that [`Request::field`] takes for a type; none if the type is absent.
    pub fn field_names(&self, particle_type: usize) -> Vec<String> {
        let first = (self.parts.iter()).find_map(|part| part.group(particle_type));
        first.map(Group::names).unwrap_or_default()
    }

    /// The number of columns of the dataset that [`Request::field`] takes this name for, if the type
    /// has one.
    pub fn field_width(&self, particle_type: usize, name: &str) -> Option<usize> {
        let group = (self.parts.iter()).find_map(|part| part.group(particle_type))?;
        let entry = group
            .find(&[name])
            .or_else(|| group.find(names::synonyms(name)));
        entry.map(|entry| entry.width)
    }

    /// Reads a type in chunks, in the order of the file. No chunk is empty, and the first
    /// error is the last item.
    ///
    /// Fails at once if the type or anything requested is missing from any part.
    pub fn chunks(
        &self,
        particle_type: usize,
        request: &Request,
    ) -> Result<impl Iterator<Item = Result<Particles>> + Send + use<>> {
        request.check()?;
        let region = request.region_in(&self.header)?;
        let plans = (self.groups(particle_type)?.into_iter())
            .map(|(part, group)| Plan::new(self, part, group, request))
            .collect::<Result<_>>()?;
        Ok(Chunks::new(plans, request, region))
    }

    /// The state to resume from, if this snapshot was written with [`Writer::checkpoint`].
    pub fn checkpoint(&self) -> Result<Option<Checkpoint>> {
        self.checkpoint_of_rows(0..u64::MAX)
    }

    /// The same with the offsets and the residuals of only some particles, counted through all types.
    pub fn checkpoint_of_rows(&self, rows: std::ops::Range<u64>) -> Result<Option<Checkpoint>> {
        match self.header.format {
            Format::GadgetHdf5 => hdf5::read_checkpoint(self, rows),
            _ => Ok(None),
        }
    }

    fn path(&self) -> &Path {
        &self.parts[0].path
    }

    /// The parts that hold a type. Fails if there are none.
    fn groups(&self, particle_type: usize) -> Result<Vec<(&Part, &Group)>> {
        let groups: Vec<_> = (self.parts.iter())
            .filter_map(|part| Some((part, part.group(particle_type)?)))
            .collect();
        if groups.is_empty() {
            let present: Vec<_> = self.types.iter().map(|present| present.index).collect();
            let problem = format!(
                "there are no particles of type {particle_type}; the types present are {present:?}"
            );
            return Err(Error::snapshot(self.path(), problem));
        }
        Ok(groups)
    }
}
