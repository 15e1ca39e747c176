//! The two parts of TreePM, run one after the other.

use std::fmt;

use super::TreePm;
use super::long_range::LongRange;
use crate::gravity::{Field, GravityPlan, PointMasses};
use crate::{Device, Gravity, Mesh, Real, Result};

/// A [`TreePm`] ready to run on a device, in the precision `T`.
pub struct TreePmPlan<T: Real> {
    pub(super) long_range: LongRange<T>,
    pub(super) short_range: GravityPlan<T>,
}

impl<T: Real> TreePmPlan<T> {
    /// The other ranks are taken to have as many bodies.
    pub(super) fn bytes_needed(settings: &TreePm, device: &Device, bodies: usize) -> Result<u64> {
        Self::bytes_of(
            settings.split(bodies.saturating_mul(settings.tree.divided.size()))?,
            device,
            bodies,
        )
    }

    fn bytes_of((mesh, tree): (Mesh<3>, Gravity), device: &Device, bodies: usize) -> Result<u64> {
        let long_range = LongRange::<T>::bytes_needed(device, mesh, &tree, bodies)?;
        Ok(long_range.saturating_add(tree.scratch_bytes::<T>(device, bodies)))
    }

    pub(super) fn new(settings: &TreePm, device: &Device, bodies: usize) -> Result<Self> {
        let mut total = [bodies as u64];
        settings.tree.divided.sum(&mut total)?;
        let (mesh, tree) = settings.split(total[0] as usize)?;
        device.check_memory(Self::bytes_of((mesh, tree.clone()), device, bodies)?)?;
        Ok(Self {
            short_range: tree.plan(device, bodies)?,
            long_range: LongRange::new(device, mesh, &tree, bodies)?,
        })
    }

    /// As [`PowerPlan::fft_on_host`](crate::mesh::power::PowerPlan::fft_on_host).
    pub fn fft_on_host(&self) -> bool {
        self.long_range.fft_on_host()
    }

    /// Enqueues storing the field of `bodies` at each of them, in whichever image of the box they are.
    /// Massless bodies sample it. Waits for the tree's size.
    pub fn run<'a>(
        &mut self,
        bodies: impl Into<PointMasses<'a, T>>,
        field: impl Into<Field<'a, T>>,
    ) -> Result<()> {
        let (bodies, mut field) = (bodies.into(), field.into());
        self.long_range.run(bodies, field.reborrow())?;
        self.short_range.add(bodies, None, field)
    }
}

impl<T: Real> fmt::Debug for TreePmPlan<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "TreePmPlan({:?})", self.short_range)
    }
}
