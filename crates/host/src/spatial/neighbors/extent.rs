//! Measures the bounding box of some particles, and takes samples of them.

use corpuscle_kernels::geometry::{Bounds, Extent, Inputs, SampleInputs};

use crate::device::BUILTIN;
use crate::primitives::reduce::Reducer;
use crate::{Buffer, Device, Domain, Real, Result};

const SAMPLE_LEN: usize = 1024;

pub(crate) struct ExtentPlan<T: Real> {
    reducer: Reducer<Bounds<T>>,
    extent: Buffer<Extent>,
    sample: Buffer<[f64; 4]>,
}

impl<T: Real> ExtentPlan<T> {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            reducer: Reducer::new(device)?,
            extent: Buffer::scratch(device, 1)?,
            sample: Buffer::scratch(device, 0)?,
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

    /// The positions and cutoffs of some of the particles, which are not checked. Waits.
    ///
    /// # Safety
    /// The inputs are live on this device, and not empty.
    pub unsafe fn sample(&mut self, inputs: &Inputs<T>) -> Result<Vec<[f64; 4]>> {
        let spacing = inputs.count().div_ceil(SAMPLE_LEN);
        let kernel = SampleInputs {
            inputs: *inputs,
            spacing: spacing as u64,
            sample: self.sample.reserve(inputs.count() / spacing)?,
        };
        let (device, mut sample) = (self.sample.device(), vec![[0.0; 4]; kernel.sample.len()]);
        // SAFETY: guaranteed by the caller, and the sample's runs end within the inputs.
        unsafe {
            device.for_each(&BUILTIN, &kernel)?;
            device.download(kernel.sample, &mut sample)?;
        }
        Ok(sample)
    }
}
