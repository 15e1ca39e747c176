//! A periodic mesh of which each rank has some planes of x.
//!
//! A particle goes to every slab that it touches, and each slab deposits or gathers only at its own nodes. So no
//! planes need be exchanged, however thin the slabs are.

use corpuscle_kernels::Ptr;

use super::Mesh;
use crate::distributed::{Cuts, Messenger, Partition, PeriodicImages};
use crate::spatial::delivery::Delivery;
use crate::spatial::neighbors::inputs;
use crate::{Body, Device, Domain, Ranks, Real, Result, View};

impl Mesh<3> {
    /// This rank's planes. If it has none, a plan can still be made for the result.
    pub(crate) fn slab(self, ranks: &Ranks) -> Self {
        if ranks.size() == 1 {
            return self;
        }
        let (planes, [_, y, z], spacing) =
            (ranks.share(self.nodes[0]), self.nodes, self.spacing()[0]);
        let (count, mut size, mut origin) = (planes.len().max(1), self.size(), self.origin());
        (size[0], origin[0]) = (
            count as f64 * spacing,
            origin[0] + planes.start as f64 * spacing,
        );
        Self {
            nodes: [count, y, z],
            domain: Domain::orthogonal(size).with_origin(origin),
            is_slab: true,
        }
    }

    /// The nodes in this rank's planes.
    pub(crate) fn own_nodes(&self, ranks: &Ranks) -> usize {
        ranks.share(self.nodes[0]).len() * self.nodes[1] * self.nodes[2]
    }
}

pub(crate) struct Slabs {
    pub messenger: Messenger,
    partition: Partition,
    /// How far beyond a slab's cells a particle still touches it.
    width: f64,
    has_planes: bool,
}

impl Slabs {
    /// For particles that touch nodes up to `reach` cells away. One rank needs none.
    pub fn new(device: &Device, ranks: &Ranks, mesh: Mesh<3>, reach: f64) -> Result<Option<Self>> {
        if ranks.size() == 1 {
            return Ok(None);
        }
        let (planes, spacing, [x, y, z]) = (mesh.nodes[0], mesh.spacing()[0], mesh.origin());
        let along_x =
            (1..ranks.size()).map(|rank| ranks.share_of(rank, planes).start as f64 / planes as f64);
        let cuts = Cuts {
            counts: [ranks.size(), 1, 1],
            places: [along_x.collect(), Vec::new(), Vec::new()],
        };
        // A node is in the middle of its cell.
        let cells = Domain::orthogonal(mesh.size()).with_origin([x - spacing / 2.0, y, z]);
        Ok(Some(Self {
            messenger: Messenger::new(device, ranks),
            partition: Partition::new(device, cells, cuts)?,
            // The last term allows for rounding.
            width: (reach - 0.5 + 0.01) * spacing,
            has_planes: !ranks.share(planes).is_empty(),
        }))
    }

    /// Collective, and waits.
    pub fn deliver<T: Real>(
        &mut self,
        positions: View<'_, [T; 3]>,
        weights: Option<View<'_, T>>,
    ) -> Result<Delivery<T>> {
        let (device, count) = (&self.messenger.device.clone(), positions.len());
        let own = inputs::<T, 3>(device, positions.checked("positions", device, count)?, 0.0);
        let weights = weights.map_or(Ok(Ptr::EMPTY), |weights| {
            weights.checked("weights", device, count)
        })?;
        let destinations =
            self.partition
                .to_neighbors(own, None, self.width, PeriodicImages::SplitAxes)?;
        // SAFETY: the views are checked.
        unsafe { Delivery::new(&mut self.messenger, &self.partition, destinations, weights) }
    }

    /// The bodies that have arrived, or none for a rank without planes.
    pub fn touching<'a, T: Real>(&self, delivery: &'a Delivery<T>) -> View<'a, Body<T>> {
        delivery
            .bodies
            .first(if self.has_planes { usize::MAX } else { 0 })
    }
}
