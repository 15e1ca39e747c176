//! Particles on regular meshes.
//!
//! A [`Mesh`] is a lattice of *nodes*, and a *cell* is the space between neighboring nodes. A mass
//! assignment [`Scheme`] says which fraction of a particle, its *share*, goes to each nearby node.
//!
//! - [`deposit`] adds particles' weights to the nodes.
//! - [`Gather`] interpolates a field on the nodes to the particles, with the same shares.
//! - [`CellIndex`] lists the particles in each cell.
//! - [`power`] measures power spectra.

mod cell_index;
pub(crate) mod contrast;
pub mod convert;
pub mod deposit;
pub(crate) mod fft;
mod gather;
mod grid;
pub mod power;
mod slabs;

pub use cell_index::CellIndex;
pub use gather::{Gather, GatherPlan};
pub(crate) use grid::{gain, points};
pub(crate) use slabs::Slabs;

use crate::error::require;
use crate::{Domain, Result};

/// A regular lattice of nodes in `D` = 1, 2 or 3 dimensions.
///
/// Along each axis node i sits at origin + i · size / nodes. Arrays of nodes are indexed
/// `[x][y][z]`, with the last axis fastest.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Mesh<const D: usize> {
    nodes: [usize; D],
    /// Only its first `D` axes are used.
    domain: Domain,
    /// Whether it is some planes of a periodic mesh, and so open along x alone.
    is_slab: bool,
}

impl<const D: usize> Mesh<D> {
    /// A periodic mesh with these side lengths, and its first node at zero.
    pub fn new(nodes: [usize; D], size: [f64; D]) -> Self {
        Self::over(nodes, Domain::orthogonal(padded(size)))
    }

    /// A mesh that covers the first `D` axes of `domain`, with its first node at the origin. These
    /// axes must point along x, y and z, and be all periodic or all open.
    pub fn over(nodes: [usize; D], domain: Domain) -> Self {
        const { assert!(D >= 1 && D <= 3, "a mesh has 1, 2 or 3 dimensions") };
        Self {
            nodes,
            domain,
            is_slab: false,
        }
    }

    /// Like [`new`](Self::new), with the same number of nodes and length along every axis.
    pub fn cubic(nodes: usize, side: f64) -> Self {
        Self::new([nodes; D], [side; D])
    }

    /// Sets the position of the first node. It is subtracted from positions in `f64`.
    pub fn with_origin(self, origin: [f64; D]) -> Self {
        Self {
            domain: self.domain.with_origin(padded(origin)),
            ..self
        }
    }

    /// Sets whether the mesh is periodic. An open mesh covers a region of unbounded space: weight
    /// that falls beyond its outermost nodes is dropped, and a gathered field is zero there.
    pub fn with_periodic(self, periodic: bool) -> Self {
        Self::over(self.nodes, self.domain.with_periodic([periodic; 3]))
    }

    /// The number of nodes along each axis.
    pub fn nodes(&self) -> [usize; D] {
        self.nodes
    }

    /// The side lengths of the box.
    pub fn size(&self) -> [f64; D] {
        std::array::from_fn(|axis| self.domain.vectors()[axis][axis])
    }

    /// The position of the first node.
    pub fn origin(&self) -> [f64; D] {
        std::array::from_fn(|axis| self.domain.origin()[axis])
    }

    /// Whether the mesh is periodic.
    pub fn is_periodic(&self) -> bool {
        self.domain.periodic()[0]
    }

    /// The distance between nodes along each axis.
    pub fn spacing(&self) -> [f64; D] {
        std::array::from_fn(|axis| self.size()[axis] / self.nodes[axis] as f64)
    }

    /// The total number of nodes, saturating at `usize::MAX`.
    pub fn node_count(&self) -> usize {
        self.nodes.into_iter().fold(1, usize::saturating_mul)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let counted = self.nodes.iter().all(|nodes| (1..=1 << 29).contains(nodes));
        require(
            counted && self.node_count() <= 1 << 36,
            "the mesh's nodes",
            self.nodes,
            "from 1 to 2^29 along each axis, and at most 2^36 in all",
        )?;
        self.domain.is_periodic_along_all(D)?;
        // An open mesh needs valid sides too.
        let covered = self.domain.with_periodic([0, 1, 2].map(|axis| axis < D));
        covered.rectangular_periods(1e290).map(drop)
    }
}

fn padded<const D: usize>(values: [f64; D]) -> [f64; 3] {
    std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(0.0))
}

/// A mass assignment scheme: the B-spline, of order 1 to 4, that divides a particle among the nodes
/// around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "kebab-case")
)]
pub enum Scheme {
    /// Nearest grid point. A particle halfway between two nodes goes to the upper one.
    Ngp,
    /// Cloud in cell: linear.
    Cic,
    /// Triangular-shaped cloud: quadratic.
    Tsc,
    /// Piecewise cubic spline.
    Pcs,
}

impl Scheme {
    /// The number of nodes that a particle touches along each axis.
    pub fn order(self) -> usize {
        match self {
            Self::Ngp => 1,
            Self::Cic => 2,
            Self::Tsc => 3,
            Self::Pcs => 4,
        }
    }
}

/// Evaluates `$body` with the scheme's order as the constant `$order`.
macro_rules! with_order {
    ($scheme:expr, $order:ident => $body:expr) => {
        $crate::mesh::with_order!($scheme, $order => $body; Ngp 1, Cic 2, Tsc 3, Pcs 4)
    };
    ($scheme:expr, $order:ident => $body:expr; $($name:ident $value:literal),*) => {
        match $scheme {
            $($crate::Scheme::$name => {
                const $order: usize = $value;
                $body
            })*
        }
    };
}
pub(crate) use with_order;
