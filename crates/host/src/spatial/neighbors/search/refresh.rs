//! Keeps a built search in use while the particles move and the box changes.

use bytemuck::Zeroable;
use corpuscle_kernels::Ptr;
use corpuscle_kernels::geometry::Inputs;
use corpuscle_kernels::spatial::neighbors::{OwnRefresh, Refresh};

use super::{CellSearch, Deformation};
use crate::device::BUILTIN;
use crate::{Domain, Real, Result};

impl<T: Real> CellSearch<T> {
    /// Moves a built search to another box, and tells whether it can be kept. If so, the next
    /// [`refresh`](Self::refresh) checks the particles against the skin that remains.
    pub fn set_domain(&mut self, domain: &Domain) -> Result<bool> {
        if domain.periodic() != self.reference_domain.periodic() {
            return Ok(false);
        }
        self.deformation = Deformation::between(&self.reference_domain, domain)?;
        self.search.cells.vectors = [0, 1, 2].map(|axis| domain.period(axis).into());
        Ok(self.usable_skin() >= 0.0)
    }

    /// The most that rounding changes the square of a distance within reach.
    pub fn tolerance(&self) -> f64 {
        let rounding = self.layouts.margin - self.settings.skin_or_default();
        (2.0 * self.layouts.reach() + rounding) * rounding
    }

    fn usable_skin(&self) -> f64 {
        let used = |deformation: Deformation| deformation.strain * self.layouts.reach();
        self.settings.skin_or_default() - self.deformation.map_or(0.0, used)
    }

    /// Enqueues updating the entries of the particles from index `first` on. If the search has
    /// become invalid, `halt` (unless empty) is lowered to `turn`.
    ///
    /// # Safety
    /// The inputs are those particles of the last build, in the same order, and `halt` is live.
    pub unsafe fn refresh(
        &self,
        inputs: &Inputs<T>,
        first: usize,
        halt: Ptr<u64>,
        turn: u64,
    ) -> Result<()> {
        let (device, refresh) = (
            self.keys.device(),
            self.refresher(inputs, first, halt, turn),
        );
        // SAFETY: guaranteed by the caller.
        device.stage("neighbors/refresh", || unsafe {
            device.for_each(&BUILTIN, &refresh)
        })
    }

    /// The refresh for a pair loop to do itself, if the last build has prepared for one. Call
    /// [`swap_spheres`](Self::swap_spheres) once that loop is enqueued.
    pub fn own_refresh(
        &self,
        inputs: &Inputs<T>,
        halt: Ptr<u64>,
        turn: u64,
    ) -> Option<OwnRefresh<T>> {
        (!self.next_spheres.is_empty()).then(|| OwnRefresh {
            refresh: Refresh {
                spheres: self.next_spheres,
                ..self.refresher(inputs, 0, halt, turn)
            },
            links: self.links(),
        })
    }

    /// See `FillEntries::links`. The last build must have had `links_ghosts`.
    pub fn links(&self) -> Ptr<u32> {
        self.links.ptr().part(0..self.search.entries.len())
    }

    pub fn swap_spheres(&mut self) {
        std::mem::swap(&mut self.search.spheres, &mut self.next_spheres);
    }

    fn refresher(&self, inputs: &Inputs<T>, first: usize, halt: Ptr<u64>, turn: u64) -> Refresh<T> {
        Refresh {
            inputs: *inputs,
            first_source: first as u64,
            cells: self.search.cells,
            margin: self.layouts.margin,
            skin: self.usable_skin(),
            deformed: self.deformation.is_some().into(),
            to_reference: (self.deformation)
                .map_or(Zeroable::zeroed(), |change| change.to_reference),
            entries: self.search.entries,
            spheres: self.search.spheres,
            reference_spheres: self.search.reference_spheres,
            halt,
            turn,
        }
    }
}
