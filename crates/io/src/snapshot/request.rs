//! What to read of a snapshot.

use std::ops::Range;

use super::Header;
use super::region::Region;
use crate::{Error, Result};

/// The columns and the particles to read. Positions are always read.
#[derive(Clone, Debug)]
#[must_use]
pub struct Request {
    pub(super) masses: bool,
    pub(super) velocities: bool,
    pub(super) ids: bool,
    pub(super) smoothing_lengths: bool,
    pub(super) kernel_gamma: Option<f64>,
    pub(super) fields: Vec<String>,
    pub(super) chunk_len: usize,
    pub(super) indices: Range<u64>,
    bounds: Option<[[f64; 3]; 2]>,
    periodic: Option<bool>,
}

impl Default for Request {
    fn default() -> Self {
        Self::new()
    }
}

impl Request {
    /// Asks for the positions and masses of all particles.
    pub fn new() -> Self {
        Self {
            masses: true,
            velocities: false,
            ids: false,
            smoothing_lengths: false,
            kernel_gamma: None,
            fields: Vec::new(),
            chunk_len: 1 << 16,
            indices: 0..u64::MAX,
            bounds: None,
            periodic: None,
        }
    }

    /// Leaves the masses out, so that a type without any can be read.
    pub fn without_masses(mut self) -> Self {
        self.masses = false;
        self
    }

    /// Also reads velocities.
    pub fn velocities(mut self) -> Self {
        self.velocities = true;
        self
    }

    /// Also reads IDs.
    pub fn ids(mut self) -> Self {
        self.ids = true;
        self
    }

    /// Also reads smoothing lengths, as support radii. Gas without them, such as AREPO's cells,
    /// gets 2.5 times the radius of a sphere of its volume.
    pub fn smoothing_lengths(mut self) -> Self {
        self.smoothing_lengths = true;
        self
    }

    /// Sets the ratio of the support radius to the stored smoothing length (or to a cell's radius).
    /// It overrides the file's value, if there is one.
    pub fn kernel_gamma(mut self, gamma: f64) -> Self {
        self.kernel_gamma = Some(gamma);
        self
    }

    /// Also reads a dataset, as stored: `Density`, `ElementAbundance/Iron`, or `Velocities:2` for
    /// one column of several, counted from 0. Letter case does not matter, and the common
    /// quantities are found under any code's name for them.
    pub fn field(mut self, name: impl Into<String>) -> Self {
        self.fields.push(name.into());
        self
    }

    /// Sets the maximum number of particles in a chunk; by default 2¹⁶. Each is read on rayon's
    /// threads, and longer ones keep more of them busy.
    pub fn chunk_len(mut self, chunk_len: usize) -> Self {
        self.chunk_len = chunk_len;
        self
    }

    /// Reads only the particles at these indices within their type, counted across all parts. The
    /// range may extend past the last particle.
    pub fn indices(mut self, indices: Range<u64>) -> Self {
        self.indices = indices;
        self
    }

    /// Keeps only particles whose support overlaps the box from `min` to `max`, which may be
    /// infinite. Without smoothing lengths, their centers must be inside it. In a periodic snapshot
    /// any periodic image counts; positions stay as stored.
    pub fn region(mut self, min: [f64; 3], max: [f64; 3]) -> Self {
        self.bounds = Some([min, max]);
        self
    }

    /// Says whether periodic images count for the [region](Self::region), whatever the header says.
    /// There are never images across [walls](Header::walls).
    pub fn periodic(mut self, periodic: bool) -> Self {
        self.periodic = Some(periodic);
        self
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.chunk_len == 0 {
            return Err(Error::invalid("the chunk length must be at least 1".into()));
        }
        match self.kernel_gamma {
            Some(gamma) if !(gamma.is_finite() && gamma > 0.0) => Err(Error::invalid(format!(
                "the kernel gamma must be positive and finite, not {gamma}"
            ))),
            _ => Ok(()),
        }
    }

    pub(super) fn region_in(&self, header: &Header) -> Result<Option<Region>> {
        let Some([min, max]) = self.bounds else {
            return Ok(None);
        };
        if !(0..3).all(|axis| min[axis] <= max[axis]) {
            let problem = format!("the region's minimum {min:?} is not below its maximum {max:?}");
            return Err(Error::invalid(problem));
        }
        let periodic = self.periodic.or(header.periodic).unwrap_or(false);
        if periodic && header.box_size.is_none() {
            let problem = "a periodic region needs a box size, which the snapshot lacks";
            return Err(Error::invalid(problem.into()));
        }
        let sides = header.box_size.filter(|_| periodic);
        let period = [0, 1, 2].map(|axis| Some(sides?[axis]).filter(|_| !header.walls[axis]));
        Ok(Some(Region { min, max, period }))
    }
}
