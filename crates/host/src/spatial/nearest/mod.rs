//! Exact k-nearest-neighbor search, with SPH smoothing lengths and densities.
//!
//! ```
//! use corpuscle::{Device, Nearest};
//!
//! let device = Device::auto()?;
//! let positions = [[0.0f32, 0.0, 0.0], [1.0, 0.0, 0.0], [10.0, 0.0, 0.0]];
//! // Each particle is its own nearest neighbor.
//! assert_eq!(Nearest::new(2).smoothing_lengths(&device, &positions)?, [1.0, 1.0, 9.0]);
//! # Ok::<(), corpuscle::Error>(())
//! ```

mod cpu;
mod found;
mod gpu;
mod plan;

pub use found::Found;
pub use plan::NearestPlan;

use crate::device::buffer::bytes_of;
use crate::error::require;
use crate::spatial::sph_kernel::SphKernel;
use crate::{Buffer, Device, Domain, Real, Result};

/// The settings of a k-nearest-neighbor search.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Nearest {
    neighbors: usize,
    domain: Domain,
    kernel: SphKernel,
}

impl Nearest {
    /// Searches for the `neighbors` nearest particles to each query, in open space. When the
    /// queries are the particles themselves, each counts as its own nearest neighbor.
    pub fn new(neighbors: usize) -> Self {
        Self {
            neighbors,
            domain: Domain::open(),
            kernel: SphKernel::default(),
        }
    }

    /// Sets the box. Its periodic vectors must point along x, y and z. Each particle counts once,
    /// at its nearest image.
    pub fn domain(self, domain: Domain) -> Self {
        Self { domain, ..self }
    }

    /// Sets the kernel used for densities. The default is the cubic spline.
    pub fn kernel(self, kernel: SphKernel) -> Self {
        Self { kernel, ..self }
    }

    /// The device memory that [`plan`](Self::plan) allocates. An unusually large tree needs more.
    pub fn scratch_bytes<T: Real>(&self, device: &Device, particles: usize) -> u64 {
        NearestPlan::<T>::bytes_needed(self, device, particles)
    }

    /// Prepares for up to `particles` particles. The plan grows if it is given more.
    #[inline(never)]
    pub fn plan<T: Real>(&self, device: &Device, particles: usize) -> Result<NearestPlan<T>> {
        self.check(usize::MAX)?;
        NearestPlan::new(self, device, particles)
    }

    /// Returns each particle's distance to its k-th neighbor, from host slices. Waits.
    pub fn smoothing_lengths<T: Real>(
        &self,
        device: &Device,
        positions: &[impl Copy + Into<[T; 3]>],
    ) -> Result<Vec<T>> {
        let (mut plan, positions) = self.prepare(device, positions, size_of::<T>())?;
        let mut lengths = Buffer::scratch(device, positions.len())?;
        let found = Found::new().smoothing_lengths(lengths.view_mut());
        plan.run(positions.view(), found)?;
        lengths.to_vec()
    }

    /// Returns each particle's SPH density, from host slices. Waits.
    pub fn densities<T: Real>(
        &self,
        device: &Device,
        positions: &[impl Copy + Into<[T; 3]>],
        masses: &[T],
    ) -> Result<Vec<T>> {
        let (mut plan, positions) = self.prepare(device, positions, 2 * size_of::<T>())?;
        let masses = device.upload(masses)?;
        let mut densities = Buffer::scratch(device, positions.len())?;
        let found = Found::new().densities(masses.view(), densities.view_mut());
        plan.run(positions.view(), found)?;
        densities.to_vec()
    }

    /// Returns the distances and the indices of each particle's neighbors, from host slices. Both
    /// are indexed `[particle][neighbor]`. Waits.
    pub fn neighbors<T: Real>(
        &self,
        device: &Device,
        positions: &[impl Copy + Into<[T; 3]>],
    ) -> Result<(Vec<T>, Vec<u32>)> {
        let bytes_each = self
            .neighbors
            .saturating_mul(size_of::<T>() + size_of::<u32>());
        let (mut plan, positions) = self.prepare(device, positions, bytes_each)?;
        let len = positions.len() * self.neighbors;
        let mut distances = Buffer::scratch(device, len)?;
        let mut indices = Buffer::scratch(device, len)?;
        let found = (Found::new().distances(distances.view_mut())).indices(indices.view_mut());
        plan.run(positions.view(), found)?;
        Ok((distances.to_vec()?, indices.to_vec()?))
    }

    fn prepare<T: Real>(
        &self,
        device: &Device,
        positions: &[impl Copy + Into<[T; 3]>],
        more_bytes_each: usize,
    ) -> Result<(NearestPlan<T>, Buffer<[T; 3]>)> {
        let count = positions.len();
        if count > 0 {
            self.check(count)?;
        }
        let results = (count as u64).saturating_mul(more_bytes_each as u64);
        let arrays = results.saturating_add(bytes_of::<[T; 3]>(count));
        device.check_memory(arrays.saturating_add(self.scratch_bytes::<T>(device, count)))?;
        Ok((self.plan(device, count)?, device.upload_as(positions)?))
    }

    fn check(&self, particles: usize) -> Result<()> {
        let (name, neighbors) = ("the number of neighbors", self.neighbors);
        require(neighbors > 0, name, neighbors, "at least 1")?;
        require(
            neighbors <= particles,
            name,
            neighbors,
            format_args!("at most the number of particles, {particles}"),
        )
    }

    /// The box's period along each axis, or zero for an open one.
    fn periods<T: Real>(&self) -> Result<[f64; 3]> {
        let domain = &self.domain;
        let periods = domain.rectangular_periods(1e90)?;
        let corner = domain.shifted(domain.origin(), [1; 3]);
        let fits = |x: &f64| T::from_f64(*x).is_finite();
        require(
            corner
                .iter()
                .chain(&domain.origin())
                .chain(&periods)
                .all(fits),
            "the box",
            domain,
            format_args!("within the range of {}", T::NAME),
        )?;
        Ok(periods)
    }
}
