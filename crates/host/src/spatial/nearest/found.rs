//! The outputs of a nearest-neighbor search.

use bytemuck::Pod;
use corpuscle_kernels::Ptr;
use corpuscle_kernels::spatial::nearest::Results;

use super::Nearest;
use crate::{Device, Real, Result, View, ViewMut};

/// The outputs that a search should write. Each is optional. They are overwritten, in the order of
/// the queries.
#[derive(Debug)]
#[must_use]
pub struct Found<'a, T> {
    distances: Option<ViewMut<'a, T>>,
    indices: Option<ViewMut<'a, u32>>,
    smoothing_lengths: Option<ViewMut<'a, T>>,
    masses: Option<View<'a, T>>,
    densities: Option<ViewMut<'a, T>>,
}

impl<T: Real> Default for Found<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, T: Real> Found<'a, T> {
    /// No outputs. Add them with the other methods.
    pub fn new() -> Self {
        Self {
            distances: None,
            indices: None,
            smoothing_lengths: None,
            masses: None,
            densities: None,
        }
    }

    /// The distances to each query's neighbors, indexed `[query][neighbor]`, nearest first.
    pub fn distances(self, distances: ViewMut<'a, T>) -> Self {
        let distances = Some(distances);
        Self { distances, ..self }
    }

    /// The indices of those neighbors. The order of equidistant particles is unspecified.
    pub fn indices(self, indices: ViewMut<'a, u32>) -> Self {
        let indices = Some(indices);
        Self { indices, ..self }
    }

    /// The distance H from each query to its k-th neighbor, for use as a support radius.
    pub fn smoothing_lengths(self, smoothing_lengths: ViewMut<'a, T>) -> Self {
        Self {
            smoothing_lengths: Some(smoothing_lengths),
            ..self
        }
    }

    /// The SPH density Σ m W(r, H) over each query's neighbors, given the particles' masses. If all
    /// the neighbors coincide with the query, H is 0 and the search fails with
    /// [`Error::Overflow`](crate::Error).
    pub fn densities(self, masses: View<'a, T>, densities: ViewMut<'a, T>) -> Self {
        Self {
            masses: Some(masses),
            densities: Some(densities),
            ..self
        }
    }

    pub(super) fn checked(
        &self,
        settings: &Nearest,
        device: &Device,
        (particles, queries): (usize, usize),
    ) -> Result<Results<T>> {
        fn written<V: Pod>(
            view: &Option<ViewMut<'_, V>>,
            name: &'static str,
            device: &Device,
            len: usize,
        ) -> Result<Ptr<V>> {
            (view.as_ref()).map_or(Ok(Ptr::EMPTY), |to| to.view().checked(name, device, len))
        }
        let (listed, lengths) = (
            queries.saturating_mul(settings.neighbors),
            &self.smoothing_lengths,
        );
        Ok(Results {
            distances: written(&self.distances, "distances", device, listed)?,
            indices: written(&self.indices, "indices", device, listed)?,
            smoothing_lengths: written(lengths, "smoothing lengths", device, queries)?,
            masses: (self.masses).map_or(Ok(Ptr::EMPTY), |masses| {
                masses.checked("masses", device, particles)
            })?,
            densities: written(&self.densities, "densities", device, queries)?,
            kernel: settings.kernel.normalized(),
            faults: device.faults(),
        })
    }
}
