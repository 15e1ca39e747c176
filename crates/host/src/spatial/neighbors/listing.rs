//! The settings of explicit neighbor lists, and the call that builds them from host slices.

use super::{NeighborPlan, Neighbors};
use crate::{Device, Domain, Real, Result};

/// Which neighbor lists to build. Start from [`Neighbors::full_lists`] or
/// [`Neighbors::half_lists`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Listing {
    pub(super) neighbors: Neighbors,
    pub(super) half: bool,
    pub(super) distances: bool,
    pub(super) shifts: bool,
}

/// Neighbor lists on the host, in the same layout as in a [`NeighborPlan`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NeighborLists<T> {
    /// See [`NeighborPlan::offsets`].
    pub offsets: Vec<u64>,
    /// See [`NeighborPlan::indices`].
    pub indices: Vec<u32>,
    /// See [`NeighborPlan::distances`].
    pub distances: Vec<T>,
    /// See [`NeighborPlan::shifts`].
    pub shifts: Vec<[i32; 3]>,
}

impl Neighbors {
    /// Lists in which each pair appears twice, once for each of its particles.
    pub fn full_lists(self) -> Listing {
        Listing {
            neighbors: self,
            half: false,
            distances: false,
            shifts: false,
        }
    }

    /// Lists in which each pair appears once, in the list of its lower index. A particle's pair
    /// with its own image appears with the shift whose first nonzero component is positive.
    pub fn half_lists(self) -> Listing {
        Listing {
            half: true,
            ..self.full_lists()
        }
    }
}

impl Listing {
    /// Whether to store each pair's [distance](NeighborPlan::distances).
    pub fn distances(self, distances: bool) -> Self {
        Self { distances, ..self }
    }

    /// Whether to store each pair's [shift](NeighborPlan::shifts).
    pub fn shifts(self, shifts: bool) -> Self {
        Self { shifts, ..self }
    }

    /// A plan for any number of particles in `domain`. It allocates memory as needed.
    pub fn plan<T: Real>(&self, device: &Device, domain: Domain) -> Result<NeighborPlan<T>> {
        NeighborPlan::new(*self, device, domain)
    }

    /// Builds the lists from a host slice of positions with `D` = 2 or 3 coordinates. The skin is
    /// ignored. Waits.
    pub fn find<T: Real, const D: usize>(
        &self,
        device: &Device,
        domain: Domain,
        positions: &[impl Copy + Into<[T; D]>],
    ) -> Result<NeighborLists<T>> {
        let neighbors = self.neighbors.skin(0.0);
        let mut plan = Self { neighbors, ..*self }.plan(device, domain)?;
        plan.update(device.upload_as(positions)?.view())?;
        plan.to_host()
    }

    /// The size of one list entry.
    pub(super) fn bytes_per_entry<T>(&self) -> u64 {
        let distance = usize::from(self.distances) * size_of::<T>();
        let shift = usize::from(self.shifts) * size_of::<[i32; 3]>();
        (size_of::<u32>() + distance + shift) as u64
    }
}
