//! What particle-mesh gravity needs besides when its mesh is cut into slabs.

use corpuscle_kernels::Ptr;

use crate::distributed::Messenger;
use crate::mesh::contrast::Contrast;
use crate::{Buffer, Device, Mesh, Ranks, Real, Result, View};

/// The gradient reads this many planes on either side.
pub(super) const MARGIN: usize = 2;

pub(super) struct Slab<T: Real> {
    messenger: Messenger,
    /// All ranks need one unit of mass, which is the mean on a node.
    pub contrast: Contrast<T>,
    pub per_mass: Buffer<f64>,
    /// The potential, with the margins.
    widened: Buffer<T>,
}

impl<T: Real> Slab<T> {
    pub fn new(device: &Device, ranks: &Ranks) -> Result<Self> {
        Ok(Self {
            messenger: Messenger::new(device, ranks),
            contrast: Contrast::new(device, true)?,
            per_mass: Buffer::scratch(device, 1)?,
            widened: Buffer::scratch(device, 0)?,
        })
    }

    /// Collective, and waits.
    pub fn weigh(&mut self, masses: View<'_, T>, mesh: Mesh<3>) -> Result<()> {
        self.contrast.weigh(masses.len(), Some(masses), true)?;
        self.contrast.sum_over(&self.messenger.ranks)?;
        let mass = self.contrast.totals().to_vec()?[0].magnitudes;
        self.per_mass.view_mut().write(&[if mass > 0.0 {
            mesh.node_count() as f64 / mass
        } else {
            1.0
        }])
    }

    /// This rank's planes of a field, between the margins from the ranks that have them. Collective, and waits.
    pub fn widen(&mut self, own: View<'_, T>, [planes, y, z]: [usize; 3]) -> Result<Ptr<T>> {
        let (ranks, plane) = (&self.messenger.ranks.clone(), y * z);
        let (share, widened) = (
            ranks.share(planes),
            self.widened.reserve(own.len() + 2 * MARGIN * plane)?,
        );
        self.widened
            .view_mut()
            .slice(MARGIN * plane..MARGIN * plane + own.len())?
            .copy_from(own)?;
        let bytes = |all: Ptr<T>, index: usize| {
            Ptr::new(
                all.address() + (index * plane * size_of::<T>()) as u64,
                plane * size_of::<T>(),
                1,
            )
        };
        for step in 0..2 * MARGIN {
            // Its place among a rank's widened planes, and in the whole mesh.
            let needed = |rank: usize| {
                let theirs = ranks.share_of(rank, planes);
                let place = if step < MARGIN {
                    step
                } else {
                    theirs.len() + step
                };
                (
                    place,
                    (theirs.start + place + MARGIN * planes - MARGIN) % planes,
                )
            };
            let (place, wanted) = needed(ranks.rank());
            let part_if = |is_sent: bool, part: &dyn Fn() -> Ptr<u8>| {
                if is_sent { part() } else { Ptr::EMPTY }
            };
            let sent = Vec::from_iter((0..ranks.size()).map(|rank| {
                part_if(share.contains(&needed(rank).1), &|| {
                    bytes(own.ptr(), needed(rank).1 - share.start)
                })
            }));
            let received = Vec::from_iter((0..ranks.size()).map(|rank| {
                part_if(ranks.share_of(rank, planes).contains(&wanted), &|| {
                    bytes(widened, place)
                })
            }));
            // SAFETY: whole planes of a dense view and of this buffer, and both sides agree on which are sent.
            unsafe {
                self.messenger
                    .exchange([&sent, &received], false, &mut || Ok(()))?
            };
        }
        Ok(widened)
    }
}
