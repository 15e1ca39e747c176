//! Which lists the stand-alone search makes, and its one-shot form.

use super::{NeighborPlan, Neighbors};
use crate::{Device, Domain, Real, Result};

/// Which lists to make of some [`Neighbors`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Listing {
    pub(super) neighbors: Neighbors,
    pub(super) half: bool,
    pub(super) distances: bool,
    pub(super) shifts: bool,
}

/// Lists on the host, laid out as a [`NeighborPlan`]'s.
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
    /// Lists in which each pair appears at both of its ends.
    pub fn full_lists(self) -> Listing {
        Listing {
            neighbors: self,
            half: false,
            distances: false,
            shifts: false,
        }
    }

    /// Lists in which each pair appears once: at its lower index, or for a particle and its own
    /// image with the shift whose first nonzero part is positive.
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

    /// A plan for any number of particles in `domain`. It allocates as it needs to.
    pub fn plan<T: Real>(&self, device: &Device, domain: Domain) -> Result<NeighborPlan<T>> {
        NeighborPlan::new(*self, device, domain)
    }

    /// The lists of positions on the host, with `D` = 2 or 3 coordinates. The skin is ignored. Waits.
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

    /// What one neighbor takes in the lists.
    pub(super) fn bytes_per_entry<T>(&self) -> u64 {
        let distance = usize::from(self.distances) * size_of::<T>();
        let shift = usize::from(self.shifts) * size_of::<[i32; 3]>();
        (size_of::<u32>() + distance + shift) as u64
    }
}
