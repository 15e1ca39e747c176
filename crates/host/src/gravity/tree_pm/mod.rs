//! Gravity in a periodic cube, by a tree and a mesh together.
//!
//! The field is that of Ewald's sum: of all bodies and all their images, less their mean density.
//! It is *split* at a *cutoff* of a few mean spacings. The mesh gives the smooth *long-range* part,
//! and the tree adds the *short-range* rest, with Gadget's spline for the softening.
//!
//! A body's potential leaves out the body itself, but not its images, which add 2.8373 Gm/L.

mod force;
mod long_range;
mod plan;

use std::ops::Range;

use corpuscle_kernels::gravity::SUPPORT_PER_SOFTENING;
use corpuscle_kernels::primitives::waves::MAX_NODES;
pub use force::PeriodicForce;
pub use plan::TreePmPlan;

use crate::device::buffer::bytes_of;
use crate::error::require;
use crate::mesh::fft::quick_size;
use crate::{Body, Buffer, Device, Domain, Gravity, Mesh, Ranks, Real, Result};

/// Cells of the mesh to a mean spacing. A finer mesh costs more than the tree saves.
const CELLS_PER_SPACING: f64 = 2.0;
/// Past this many nodes a side, memory allows only a cell to a spacing.
const MAX_FINE_NODES: f64 = 512.0;
const MIN_NODES: f64 = 32.0;

/// The median force in a glass, over that between two bodies a mean spacing apart.
const GLASS_FORCE: f64 = 0.08;
/// A looser tree saves almost no time, as most of its work is on pairs that the cutoff decides.
const LOOSEST_TREE: f64 = 2e-3;

/// How to compute gravity in a periodic cube.
///
/// ```
/// use corpuscle::{Body, Device, Domain, TreePm};
///
/// // The nearer image of the second body lies across a face of the box.
/// let bodies = [Body::new([0.5, 5.0, 5.0], 1.0f32), Body::new([99.5, 5.0, 5.0], 1.0)];
/// let gravity = TreePm::new(Domain::orthogonal([100.0; 3])).softening(0.1);
/// let (accelerations, _potentials) = gravity.field(&Device::auto()?, &bodies)?;
/// assert!((accelerations[0][0] + 1.0).abs() < 1e-3);
/// # Ok::<(), corpuscle::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct TreePm {
    domain: Domain,
    tolerance: f64,
    nodes: Option<usize>,
    /// Holds the softening, G and whether sums are reproducible.
    tree: Gravity,
}

impl TreePm {
    /// The [`tolerance`](Self::tolerance), until another is set.
    pub const DEFAULT_TOLERANCE: f64 = 1e-3;

    /// Gravity in `domain`, which must be a cube that is periodic along every axis, with G = 1 and no
    /// softening. Masses may not be negative.
    pub fn new(domain: Domain) -> Self {
        Self {
            domain,
            tolerance: Self::DEFAULT_TOLERANCE,
            nodes: None,
            tree: Gravity::spline_tree(),
        }
    }

    /// The median relative error of the accelerations is below this even in a glass, where they nearly
    /// cancel. It sets the cutoff, the mesh and the tree's opening, and is from 10⁻⁷ to 0.1.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The Plummer-equivalent length ε of the spline. The force is Newton's from 2.8 ε on.
    pub fn softening(self, softening: f64) -> Self {
        Self {
            tree: self.tree.softening(softening),
            ..self
        }
    }

    /// As [`Gravity::softening_by_range`].
    pub fn softening_by_range(
        self,
        lengths: impl IntoIterator<Item = (Range<usize>, f64)>,
    ) -> Self {
        Self {
            tree: self.tree.softening_by_range(lengths),
            ..self
        }
    }

    /// G, in the units of the data.
    pub fn gravity_constant(self, gravity_constant: f64) -> Self {
        Self {
            tree: self.tree.gravity_constant(gravity_constant),
            ..self
        }
    }

    /// Gives the same bits on every run on one kind of device.
    pub fn reproducible(self, reproducible: bool) -> Self {
        Self {
            tree: self.tree.reproducible(reproducible),
            ..self
        }
    }

    /// As [`Gravity::divided`]. The mesh is cut into slabs, and making a plan is collective too.
    pub fn divided(self, ranks: &Ranks) -> Self {
        Self {
            tree: self.tree.divided(ranks),
            ..self
        }
    }

    /// The mesh's nodes along a side. That changes the time and the memory, but not the accuracy, as the
    /// cutoff follows.
    pub fn nodes(self, nodes: usize) -> Self {
        Self {
            nodes: Some(nodes),
            ..self
        }
    }

    /// The bytes that [`plan`](Self::plan) takes on the device; `u64::MAX` if it would refuse the
    /// settings.
    pub fn scratch_bytes<T: Real>(&self, device: &Device, bodies: usize) -> u64 {
        TreePmPlan::<T>::bytes_needed(self, device, bodies).unwrap_or(u64::MAX)
    }

    /// Prepares for about so many `bodies`, which sets the mesh. Waits.
    #[inline(never)]
    pub fn plan<T: Real>(&self, device: &Device, bodies: usize) -> Result<TreePmPlan<T>> {
        TreePmPlan::new(self, device, bodies)
    }

    /// Uploads, plans, runs and returns the accelerations and the potentials. Waits.
    pub fn field<T: Real>(
        &self,
        device: &Device,
        bodies: &[impl Copy + Into<Body<T>>],
    ) -> Result<(Vec<[T; 3]>, Vec<T>)> {
        let count = bodies.len();
        let scratch = TreePmPlan::<T>::bytes_needed(self, device, count)?;
        device.check_memory(scratch.saturating_add(bytes_of::<[T; 8]>(count)))?;
        let mut accelerations = Buffer::<[T; 3]>::scratch(device, count)?;
        let mut potentials = Buffer::<T>::scratch(device, count)?;
        let field = (accelerations.view_mut(), potentials.view_mut());
        self.plan(device, count)?
            .run(device.upload_as::<Body<T>>(bodies)?.view(), field)?;
        Ok((accelerations.to_vec()?, potentials.to_vec()?))
    }

    /// The mesh, and the settings of the short-range part.
    fn split(&self, bodies: usize) -> Result<(Mesh<3>, Gravity)> {
        let (side, tolerance) = (self.domain.cube_side()?, self.tolerance);
        let is_usable = (1e-7..=0.1).contains(&tolerance);
        require(
            is_usable,
            "the tolerance of periodic gravity",
            tolerance,
            "from 1e-7 to 0.1",
        )?;
        self.tree.softening.check()?;
        let (softening, largest) = (
            self.tree.softening.largest(),
            0.5 * side / SUPPORT_PER_SOFTENING,
        );
        require(
            softening <= largest,
            "the softening",
            softening,
            format_args!("at most {largest:.3e} in this box"),
        )?;

        let spacings = (bodies.max(1) as f64).cbrt();
        let cells_in_cutoff = |nodes: f64| {
            // The mesh's rms error is about 1.5·10⁻³ √(d/h) (4.85 h/cutoff)^4.75 times Gm/d², for cells
            // of h and a spacing of d.
            4.85 * (1.5e-3 * (nodes / spacings).sqrt() / (GLASS_FORCE * tolerance)).powf(1.0 / 4.75)
        };
        let fine = (CELLS_PER_SPACING * spacings)
            .min(MAX_FINE_NODES)
            .max(spacings)
            .max(MIN_NODES);
        let nodes = self
            .nodes
            .unwrap_or_else(|| quick_size(fine.max(2.5 * cells_in_cutoff(fine))));
        let cells = cells_in_cutoff(nodes as f64);
        let is_usable = nodes > 0 && cells <= nodes as f64 && nodes <= MAX_NODES;
        require(
            is_usable,
            "the mesh's nodes",
            nodes,
            format_args!("from {} to {MAX_NODES}", cells.ceil().max(8.0)),
        )?;

        let cutoff = (cells * side / nodes as f64).max(SUPPORT_PER_SOFTENING * softening);
        let tree = Gravity {
            tolerance: tolerance.min(LOOSEST_TREE),
            split: (self.domain.origin(), side, cutoff),
            ..self.tree.clone()
        };
        Ok((Mesh::over([nodes; 3], self.domain), tree))
    }
}
