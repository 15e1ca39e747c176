//! Measures the bounding box of some particles.

use corpuscle_kernels::geometry::{Bounds, Extent, Inputs};

use crate::primitives::reduce::Reducer;
use crate::{Buffer, Device, Domain, Real, Result};

pub(crate) struct ExtentPlan<T: Real> {
    reducer: Reducer<Bounds<T>>,
    extent: Buffer<Extent>,
}

impl<T: Real> ExtentPlan<T> {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            reducer: Reducer::new(device)?,
            extent: Buffer::scratch(device, 1)?,
        })
    }

    /// Checks the inputs, and finds their bounds in the domain's fractional coordinates. Waits.
    ///
    /// # Safety
    /// The inputs are live on this device.
    pub unsafe fn measure(&mut self, domain: &Domain, inputs: &Inputs<T>) -> Result<Extent> {
        let bounds = Bounds {
            inputs: *inputs,
            directions: domain.basis()?.1.map(Into::into),
            extent: self.extent.ptr(),
        };
        // SAFETY: guaranteed by the caller.
        (self.extent.device()).stage("neighbors/bounds", || unsafe { self.reducer.run(bounds) })?;
        Ok(self.extent.to_vec()?[0])
    }
}
