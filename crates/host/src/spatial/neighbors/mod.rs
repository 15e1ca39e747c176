//! Finding the pairs of particles within a cutoff.
//!
//! A pair is two distinct particles, or a particle and a periodic image (including its own), closer
//! than the cutoff. [`Neighbors`] describes a search, either for the pair loops of a
//! [`ParticleSet`](crate::ParticleSet) or for explicit lists:
//!
//! ```
//! use corpuscle::{Device, Domain, Neighbors};
//!
//! let (device, domain) = (Device::auto()?, Domain::orthogonal([10.0; 3]));
//! let positions = [[0.5f32, 0.0, 0.0], [5.0, 0.0, 0.0], [9.5, 0.0, 0.0]];
//! let listing = Neighbors::within(2.0).half_lists().shifts(true);
//!
//! let lists = listing.find(&device, domain, &positions)?;
//! assert_eq!(lists.offsets, [0, 1, 1, 1]);
//! assert_eq!((lists.indices[0], lists.shifts[0]), (2, [-1, 0, 0]));
//!
//! // A plan keeps its memory and its lists on the device.
//! let (mut plan, positions) = (listing.plan(&device, domain)?, device.upload(&positions)?);
//! assert_eq!(plan.count_pairs(positions.view())?, 1);
//! plan.update(positions.view())?;
//! assert_eq!(plan.indices().to_vec()?, [2]);
//! # Ok::<(), corpuscle::Error>(())
//! ```

mod batch;
mod cpu;
mod deformation;
mod edges;
mod extent;
mod layout;
mod listing;
mod plan;
mod search;
mod sharing;
mod sizing;
mod tables;
mod tracker;

pub use batch::{Batch, BatchPlan};
pub use edges::Edges;
pub(crate) use extent::ExtentPlan;
pub(crate) use layout::Layout;
pub use listing::{Listing, NeighborLists};
pub use plan::NeighborPlan;
pub(crate) use search::{CellSearch, inputs};
pub(crate) use sharing::Sharing;
pub use tracker::Occupancy;

use crate::error::require;
use crate::{Device, Real, Result};

/// The search algorithm. All of them find the same pairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// Tests every particle, and each of its images that is within reach.
    AllPairs,
    /// Tests the particles in nearby cells, and stores no lists.
    Cells,
    /// Stores lists of the particles within the cutoff plus the skin, and tests those.
    Verlet,
}

/// The settings of a search for the pairs within a cutoff.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Neighbors {
    cutoff: f64,
    skin: Option<f64>,
    strategy: Option<Strategy>,
    subdivision: usize,
    with_self: bool,
}

impl Neighbors {
    /// Searches for particles closer than `cutoff`, which may be infinite in open space.
    pub fn within(cutoff: f64) -> Self {
        Self {
            cutoff,
            skin: None,
            strategy: None,
            subdivision: 2,
            with_self: false,
        }
    }

    /// Sets how far beyond the cutoff the search looks. The search stays valid until a particle has
    /// moved half the skin. The default is 16% of the cutoff; use 0 for particles that do not move.
    pub fn skin(self, skin: f64) -> Self {
        Self {
            skin: Some(skin),
            ..self
        }
    }

    /// Sets the algorithm. The default is [`Strategy::Verlet`], or [`Strategy::Cells`] if the lists
    /// would average over 1000 entries or not fit in memory.
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self {
            strategy: Some(strategy),
            ..self
        }
    }

    /// Sets the number of cells per cutoff plus skin, from 1 to 8. The default is 2. Along x there
    /// are twice as many, because finer cells within a row cost nothing extra.
    pub fn subdivision(self, subdivision: usize) -> Self {
        Self {
            subdivision,
            ..self
        }
    }

    /// Sets the strategy and the subdivision with which a [central loop](crate::ParticleSet::central_loop) is
    /// fastest on `device`, for particles that fill space with this number `density`. That is without lists if a
    /// particle has over 150 neighbors on a GPU. A strategy that is set already stays.
    pub fn for_central_forces(self, device: &Device, density: f64) -> Self {
        let count = density * 4.0 / 3.0 * std::f64::consts::PI * self.cutoff.powi(3);
        if self.strategy.is_some() || !device.has_warps() || count < 150.0 {
            return self;
        }
        // The eight particles that a warp takes should fill a cube.
        let cuts = (self.cutoff + self.skin_or_default()) * (density / 8.0).cbrt();
        self.strategy(Strategy::Cells)
            .subdivision((cuts.round() as usize).clamp(2, 8))
    }

    pub(crate) fn suits_central_loops(&self) -> bool {
        self.strategy == Some(Strategy::Cells) && !self.with_self && self.cutoff.is_finite()
    }

    /// Whether each particle is its own neighbor at distance 0, as SPH densities need.
    pub fn with_self(self, with_self: bool) -> Self {
        Self { with_self, ..self }
    }

    /// The cutoff.
    pub fn cutoff(&self) -> f64 {
        self.cutoff
    }

    pub(crate) fn skin_or_default(&self) -> f64 {
        self.skin.unwrap_or(0.16 * self.cutoff)
    }

    fn check<T: Real>(&self) -> Result<()> {
        // The cutoff's square must neither overflow nor underflow.
        let most = 2f64.powi(T::EXPONENT_RANGE / 2 - 2);
        let valid = (1.0 / most..=most).contains(&self.cutoff) || self.cutoff == f64::INFINITY;
        let range = format_args!(
            "positive, and in {} from {:.0e} to {most:.0e}",
            T::NAME,
            1.0 / most
        );
        require(valid, "the cutoff", self.cutoff, range)?;
        let skin = self.skin.unwrap_or(0.0);
        require(
            (0.0..=most).contains(&skin),
            "the skin",
            skin,
            format_args!("from 0 to {most:.0e}"),
        )?;
        require(
            (1..=8).contains(&self.subdivision),
            "the subdivision",
            self.subdivision,
            "from 1 to 8",
        )
    }
}
