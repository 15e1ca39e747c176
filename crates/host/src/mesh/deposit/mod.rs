//! Mass assignment: from particles to a mesh.

mod cpu;
mod gpu;
mod plan;
mod tiles;

pub use plan::DepositPlan;

use crate::device::buffer::bytes_of;
use crate::{Buffer, Device, Mesh, Real, Result, Scheme};

/// Assigns particles' weights to the nodes of a mesh.
///
/// ```
/// use corpuscle::{Deposit, Device, Mesh, Scheme};
///
/// let deposit = Deposit::new(Mesh::new([4], [8.0]), Scheme::Cic);
/// let mesh = deposit.values(&Device::auto()?, &[[2.5f32], [7.0]], Some(&[4.0, 1.0]))?;
/// assert_eq!(mesh, [0.5, 3.0, 1.0, 0.5]);
/// # Ok::<(), corpuscle::Error>(())
/// ```
///
/// Within a call the contributions are summed as integers, so a node stays accurate however many
/// particles it receives. Each contribution is rounded to 2⁻⁶⁰ of the call's largest weight, or to
/// 2⁻²³ for `f32` particles without weights.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Deposit<const D: usize> {
    mesh: Mesh<D>,
    scheme: Scheme,
    reproducible: bool,
}

impl<const D: usize> Deposit<D> {
    /// Deposits on `mesh` with the assignment scheme `scheme`.
    pub fn new(mesh: Mesh<D>, scheme: Scheme) -> Self {
        Self {
            mesh,
            scheme,
            reproducible: false,
        }
    }

    /// Makes the result bitwise identical in every run, for any order of the particles within a
    /// call. Otherwise, on a GPU, the nodes on the borders of tiles may be rounded differently.
    pub fn reproducible(self, reproducible: bool) -> Self {
        Self {
            reproducible,
            ..self
        }
    }

    /// The device memory that [`plan`](Self::plan) allocates, or `u64::MAX` for invalid settings.
    pub fn scratch_bytes<T: Real>(&self, device: &Device, particles: usize) -> u64 {
        DepositPlan::<T, D>::bytes_needed(self, device, particles).unwrap_or(u64::MAX)
    }

    /// Prepares for `particles` particles per call, with or without weights. The plan grows if it
    /// is given more, up to 2^31.
    #[inline(never)]
    pub fn plan<T: Real>(&self, device: &Device, particles: usize) -> Result<DepositPlan<T, D>> {
        DepositPlan::new(self, device, particles)
    }

    /// Deposits host slices, and returns the weight on each node. Weights default to 1. Waits.
    pub fn values<T: Real>(
        &self,
        device: &Device,
        positions: &[impl Copy + Into<[T; D]>],
        weights: Option<&[T]>,
    ) -> Result<Vec<T>> {
        let scratch = DepositPlan::<T, D>::bytes_needed(self, device, positions.len())?;
        let numbers = D * positions.len() + weights.map_or(0, <[T]>::len) + self.mesh.node_count();
        device.check_memory(scratch + bytes_of::<T>(numbers))?;
        let mut values = Buffer::scratch(device, self.mesh.node_count())?;
        let mut plan = self.plan(device, positions.len())?;
        let positions = device.upload_as(positions)?;
        let weights = weights.map(|weights| device.upload(weights)).transpose()?;
        plan.run(
            positions.view(),
            weights.as_ref().map(Buffer::view),
            values.view_mut(),
        )?;
        values.to_vec()
    }
}
