//! Converts a mesh of summed weights to a density contrast, which an `f32` FFT handles accurately.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::mesh::contrast::{Center, SumWeights, Totals};

use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::primitives::reduce::Reducer;
use crate::{Buffer, Device, Ranks, Real, Result, View, ViewMut};

/// The running totals of the weights that went into a mesh.
pub(crate) struct Contrast<T: Real> {
    reducer: Reducer<SumWeights<T>>,
    totals: Buffer<Totals>,
    /// Whether errors call the weights masses.
    are_masses: bool,
}

impl<T: Real> Contrast<T> {
    pub fn bytes(device: &Device) -> u64 {
        Reducer::<SumWeights<T>>::bytes(device) + bytes_of::<Totals>(1)
    }

    pub fn new(device: &Device, are_masses: bool) -> Result<Self> {
        Ok(Self {
            reducer: Reducer::new(device)?,
            totals: device.zeros(1)?,
            are_masses,
        })
    }

    pub fn totals(&self) -> View<'_, Totals> {
        self.totals.view()
    }

    /// Enqueues adding `count` particles to the totals. If `first`, the totals are reset
    /// beforehand.
    pub fn weigh(&mut self, count: usize, weights: Option<View<'_, T>>, first: bool) -> Result<()> {
        let device = self.totals.device();
        let checked = |view: View<'_, T>| view.checked("weights", device, count);
        let weigh = SumWeights {
            weights: weights.map_or(Ok(Ptr::EMPTY), checked)?,
            unweighted: if weights.is_none() { count as f64 } else { 0.0 },
            are_masses: self.are_masses.into(),
            first: first.into(),
            totals: self.totals.ptr(),
            faults: device.faults(),
        };
        // SAFETY: a view and a buffer of this device.
        unsafe { self.reducer.run(weigh) }
    }

    /// Makes the totals those of all ranks. Collective.
    pub fn sum_over(&mut self, ranks: &Ranks) -> Result<()> {
        if ranks.size() == 1 {
            return Ok(());
        }
        let mut totals = self.totals.to_vec()?;
        ranks.sum(bytemuck::cast_slice_mut::<_, f64>(&mut totals))?;
        self.totals.view_mut().write(&totals)
    }

    /// Enqueues [`Center`] on some of the `nodes` of a mesh that holds the particles counted in the totals.
    pub fn center(&self, mesh: ViewMut<'_, T>, nodes: usize) -> Result<()> {
        let device = self.totals.device();
        let center = Center {
            values: mesh.view().checked("mesh's values", device, mesh.len())?,
            nodes: nodes as f64,
            totals: self.totals.ptr(),
        };
        // SAFETY: an exclusive view and a buffer of this device.
        unsafe { device.for_each(&BUILTIN, &center) }
    }
}
