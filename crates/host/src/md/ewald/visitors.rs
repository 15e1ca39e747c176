//! On several ranks each has some planes of the mesh, and gets copies of the atoms that touch them.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::geometry::Inputs;
use corpuscle_kernels::md::Typed;
use corpuscle_kernels::primitives::rows::Rows;

use super::{AXES, Mesh};
use crate::distributed::{Cuts, Messenger, Partition, PeriodicImages, add_to_sources};
use crate::spatial::delivery::Delivery;
use crate::{Buffer, Domain, Real, Result};

pub(super) struct Visitors<T: Real> {
    delivery: Delivery<T>,
    pub charges: Buffer<Typed<T>>,
}

impl<T: Real> Visitors<T> {
    /// Collective, and waits.
    ///
    /// # Safety
    /// The atoms and their charges are live on the messenger's device.
    pub unsafe fn invite(
        messenger: &mut Messenger,
        mesh: &Mesh<T>,
        domain: Domain,
        atoms: Inputs<T>,
        charges: Ptr<Typed<T>>,
    ) -> Result<Self> {
        let (ranks, axis, planes) = (&messenger.ranks, AXES[0], mesh.nodes[0]);
        let mut cuts = Cuts {
            counts: [1; 3],
            places: Default::default(),
        };
        cuts.counts[axis] = ranks.size();
        cuts.places[axis].extend(
            (1..ranks.size()).map(|rank| ranks.share_of(rank, planes).start as f64 / planes as f64),
        );
        // An atom touches the plane below it and those that follow, so their middle lies this share of the box ahead.
        let lead = (mesh.order - 1) as f64 / 2.0 / planes as f64;
        let partition = Partition::new(
            &messenger.device,
            domain.with_origin(-lead * domain.period(axis)),
            cuts,
        )?;
        // A hundredth of a plane allows for rounding.
        let width = (lead + 0.01 / planes as f64) / domain.to_fractions()?[axis].length();
        let destinations = partition.to_neighbors(atoms, None, width, PeriodicImages::Nearest)?;
        // SAFETY: the caller's promise.
        unsafe {
            let delivery = Delivery::unshifted(messenger, &partition, destinations)?;
            Ok(Self {
                charges: delivery.send(messenger, charges)?,
                delivery,
            })
        }
    }

    pub fn positions(&self) -> Ptr<[T; 3]> {
        self.delivery.bodies.view().positions().ptr()
    }

    /// Adds each visitor's kick to its atom's row of `column`. Collective, and waits.
    ///
    /// # Safety
    /// The column is live, exclusive, and of the atoms as they were invited.
    pub unsafe fn send_home(
        self,
        messenger: &mut Messenger,
        kicks: &Buffer<[T; 3]>,
        column: Ptr<[T; 3]>,
    ) -> Result<()> {
        let (returned, sources) = (
            self.delivery.send_back(messenger, kicks)?,
            self.delivery.sources.ptr(),
        );
        // SAFETY: the caller's promise, and a kick has come back for each source.
        unsafe {
            add_to_sources::<T>(
                &messenger.device,
                sources,
                Rows::of(returned.ptr()),
                Rows::of(column),
            )
        }
    }
}
