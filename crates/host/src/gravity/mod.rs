//! Gravitational accelerations and potentials in open space, over all pairs or on a tree.
//!
//! *Sources* exert gravity and *targets* feel it; usually both are the same bodies. The *field* is the
//! acceleration and the potential at each target. [`GravityForce`] and [`ExternalPotential`] are
//! [forces](crate::forces) for an integrator.
//!
//! With r² = |xⱼ − x|² + ε², the acceleration at x is G Σ mⱼ (xⱼ − x)/r³, and the potential per
//! unit mass is −G Σ mⱼ/r. A body has no effect on itself, nor, when ε = 0, on anything at its own
//! position. For a periodic box, see [`tree_pm`].

mod cpu;
mod cpu_leaf;
mod divided;
mod external;
mod force;
mod gpu;
pub mod mesh_gravity;
mod multipole;
mod multipole_cpu;
pub(crate) mod nbody;
mod operands;
mod plan;
mod simd;
mod totals;
pub mod tree_pm;

use std::ops::Range;

use corpuscle_kernels::gravity::Split;
pub use divided::RankLoad;
pub use external::ExternalPotential;
pub use force::GravityForce;
pub use operands::{Field, PointMasses};
pub use plan::GravityPlan;

use crate::device::buffer::bytes_of;
use crate::dynamics::softening::Softening;
use crate::error::require;
use crate::{Body, Buffer, Device, Ranks, Real, Result};

/// How to compute gravity.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Gravity {
    method: Method,
    tolerance: f64,
    softening: Softening,
    is_spline: bool,
    /// For the short-range part of TreePM: the cube's corner, its side, and the cutoff.
    split: ([f64; 3], f64, f64),
    gravity_constant: f64,
    reproducible: bool,
    /// Those that share the targets, and those that each have some of the bodies. At most one has several.
    ranks: Ranks,
    divided: Ranks,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Method {
    Direct,
    Tree,
}

impl Gravity {
    /// The [`tolerance`](Self::tolerance) of a tree, until another is set.
    pub const DEFAULT_TOLERANCE: f64 = 4e-4;

    /// The sum over all pairs, with G = 1 and no softening.
    pub fn direct() -> Self {
        Self {
            method: Method::Direct,
            tolerance: Self::DEFAULT_TOLERANCE,
            softening: Softening::default(),
            is_spline: false,
            split: Default::default(),
            gravity_constant: 1.0,
            reproducible: false,
            ranks: Ranks::single(),
            divided: Ranks::single(),
        }
    }

    /// A fast multipole method, whose time grows about as N, with G = 1 and no softening.
    ///
    /// Masses may not be negative. Each run builds a tree and waits for its size, so that the plan
    /// can grow to hold it.
    pub fn tree() -> Self {
        Self {
            method: Method::Tree,
            ..Self::direct()
        }
    }

    /// The [`tree`](Self::tree) with Gadget's spline in place of Plummer's softening. The force is
    /// Newton's from 2.8 ε on, and the potential at a body is −Gm/ε as with Plummer's.
    pub fn spline_tree() -> Self {
        Self {
            is_spline: true,
            ..Self::tree()
        }
    }

    fn split(&self) -> Split {
        let (origin, period, cutoff) = self.split;
        Split {
            origin,
            period,
            cutoff,
        }
    }

    /// Whether the tree, at its default tolerance, beats the direct sum on this number of bodies.
    pub fn tree_is_faster(device: &Device, bodies: usize) -> bool {
        bodies > device.tuning().tree_crossover
    }

    /// The median relative error of a tree's accelerations is about this for disks, and half of it
    /// for spheres. With 0 the tree sums every pair, as the direct sum does whatever this is.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The Plummer softening length ε.
    pub fn softening(mut self, softening: f64) -> Self {
        self.softening.default = softening;
        self
    }

    /// Gives ranges of bodies, which may not overlap, softening lengths of their own. A pair uses
    /// the larger of its two, and a separate target has none. Pairs across ranges take twice as long.
    pub fn softening_by_range(
        mut self,
        lengths: impl IntoIterator<Item = (Range<usize>, f64)>,
    ) -> Self {
        self.softening.set_ranges(lengths);
        self
    }

    /// G, in the units of the data.
    pub fn gravity_constant(self, gravity_constant: f64) -> Self {
        Self {
            gravity_constant,
            ..self
        }
    }

    /// Gives the same bits on every run on one kind of device. A GPU then evaluates each pair
    /// twice; the CPU and the tree are reproducible anyway.
    pub fn reproducible(self, reproducible: bool) -> Self {
        Self {
            reproducible,
            ..self
        }
    }

    /// Splits the work over `ranks`, each of which passes all the bodies, computes its share of
    /// the targets on the same kind of device, and gets the whole result.
    ///
    /// With several ranks a run is collective and waits, and its errors are
    /// [`Error::OnRank`](crate::Error::OnRank).
    pub fn ranks(self, ranks: &Ranks) -> Self {
        Self {
            ranks: ranks.clone(),
            divided: Ranks::single(),
            ..self
        }
    }

    /// Each of `ranks` passes only its own bodies, from anywhere in space, and gets their field. Counts and
    /// ranges of bodies are then of those. A tree divides space by its measured work, and its memory with it.
    ///
    /// With several ranks a run is collective and waits, and its errors are
    /// [`Error::OnRank`](crate::Error::OnRank).
    pub fn divided(self, ranks: &Ranks) -> Self {
        Self {
            ranks: Ranks::single(),
            divided: ranks.clone(),
            ..self
        }
    }

    fn is_divided(&self) -> bool {
        self.divided.size() > 1
    }

    /// The bytes that [`plan`](Self::plan) takes on the device. It grows if a tree needs more.
    pub fn scratch_bytes<T: Real>(&self, device: &Device, bodies: usize) -> u64 {
        GravityPlan::<T>::bytes_needed(self, device, bodies, None)
    }

    /// The bytes that a plan needs for [`GravityPlan::run_at`].
    pub fn scratch_bytes_at<T: Real>(
        &self,
        device: &Device,
        sources: usize,
        targets: usize,
    ) -> u64 {
        GravityPlan::<T>::bytes_needed(self, device, sources, Some(targets))
    }

    /// Prepares for up to `bodies` bodies. The plan grows if it is given more.
    #[inline(never)]
    pub fn plan<T: Real>(&self, device: &Device, bodies: usize) -> Result<GravityPlan<T>> {
        self.softening.check()?;
        let tolerance = self.tolerance;
        require(
            (0.0..=1.0).contains(&tolerance),
            "the tolerance",
            tolerance,
            "from 0 to 1",
        )?;
        let constant = self.gravity_constant;
        require(
            constant.is_finite(),
            "the gravity constant",
            constant,
            "finite",
        )?;
        GravityPlan::new(self, device, bodies)
    }

    /// Uploads, plans, runs and returns the accelerations. Waits.
    pub fn accelerations<T: Real>(
        &self,
        device: &Device,
        bodies: &[impl Copy + Into<Body<T>>],
    ) -> Result<Vec<[T; 3]>> {
        let (mut plan, bodies, mut accelerations) = self.prepare(device, bodies, 0)?;
        plan.run(bodies.view(), accelerations.view_mut())?;
        accelerations.to_vec()
    }

    /// Uploads, plans, runs and returns the accelerations and the potentials. Waits.
    pub fn field<T: Real>(
        &self,
        device: &Device,
        bodies: &[impl Copy + Into<Body<T>>],
    ) -> Result<(Vec<[T; 3]>, Vec<T>)> {
        let count = bodies.len();
        let (mut plan, bodies, mut accelerations) =
            self.prepare(device, bodies, bytes_of::<T>(count))?;
        let mut potentials = Buffer::<T>::scratch(device, count)?;
        plan.run(
            bodies.view(),
            (accelerations.view_mut(), potentials.view_mut()),
        )?;
        Ok((accelerations.to_vec()?, potentials.to_vec()?))
    }

    fn prepare<T: Real>(
        &self,
        device: &Device,
        bodies: &[impl Copy + Into<Body<T>>],
        more_bytes: u64,
    ) -> Result<Prepared<T>> {
        let count = bodies.len();
        let arrays = bytes_of::<Body<T>>(count) + bytes_of::<[T; 3]>(count) + more_bytes;
        device.check_memory(
            self.scratch_bytes::<T>(device, count)
                .saturating_add(arrays),
        )?;
        Ok((
            self.plan(device, count)?,
            device.upload_as::<Body<T>>(bodies)?,
            Buffer::scratch(device, count)?,
        ))
    }
}

/// A plan, the bodies, and room for their accelerations.
type Prepared<T> = (GravityPlan<T>, Buffer<Body<T>>, Buffer<[T; 3]>);
