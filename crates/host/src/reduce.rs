//! Reductions: many values on a device to a few on the host.

use corpuscle_kernels::reduce::{BLOCK, Reduce, Reduction, Summarize};
use rayon::prelude::*;

use crate::buffer::bytes_of;
use crate::device::{BUILTIN, cpu_tasks};
use crate::{Buffer, Device, DeviceKind, Real, Result, View};

const BLOCKS_PER_MULTIPROCESSOR: usize = 4;

/// What [`summarize`] finds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// Summed in `f64`, and the same from run to run on a device.
    pub sum: f64,
    /// +∞ if there are no values.
    pub min: f64,
    /// −∞ if there are no values.
    pub max: f64,
}

/// The sum, the least and the greatest of `values`, which must be finite. Waits.
pub fn summarize<T: Real>(values: View<'_, T>) -> Result<Summary> {
    let device = values.device();
    let summary = Buffer::scratch(device, 1)?;
    let reduction = Summarize {
        values: values.ptr(),
        summary: summary.ptr(),
        faults: device.faults(),
    };
    let mut reducer = Reducer::new(device)?;
    // SAFETY: a view and a buffer of this device.
    device.stage("reduce/summarize", || unsafe { reducer.run(reduction) })?;
    let [sum, min, max] = summary.to_vec()?[0];
    Ok(Summary { sum, min, max })
}

/// The scratch memory of a reduction, and its launch on every device.
pub(crate) struct Reducer<R: Reduction> {
    partials: Buffer<R::Value>,
    arrivals: Buffer<u32>,
}

impl<R: Reduction> Reducer<R> {
    fn most_blocks(device: &Device) -> usize {
        BLOCKS_PER_MULTIPROCESSOR * device.multiprocessors()
    }

    pub fn bytes(device: &Device) -> u64 {
        bytes_of::<R::Value>(Self::most_blocks(device)) + bytes_of::<u32>(1)
    }

    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            partials: Buffer::scratch(device, Self::most_blocks(device))?,
            arrivals: device.zeros(1)?,
        })
    }

    /// # Safety
    /// As for [`Device::launch`].
    pub unsafe fn run(&mut self, reduction: R) -> Result<()> {
        let device = self.partials.device();
        if device.kind() == DeviceKind::Cpu {
            // SAFETY: the caller's promise; the tasks' indices are disjoint.
            let element = |index| unsafe { reduction.element(index) };
            let partials: Vec<_> = cpu_tasks(reduction.count())
                .map(|indices| indices.map(element).fold(R::IDENTITY, R::merge))
                .collect();
            // SAFETY: every element is done.
            unsafe { reduction.finish(partials.into_iter().fold(R::IDENTITY, R::merge)) };
            return Ok(());
        }
        let blocks = reduction
            .count()
            .div_ceil(BLOCK as usize)
            .clamp(1, self.partials.len());
        let kernel = Reduce {
            reduction,
            partials: self.partials.ptr(),
            arrivals: self.arrivals.ptr(),
        };
        // SAFETY: the caller's promise, and there is a partial for each block.
        unsafe { device.launch(&BUILTIN, blocks as u32, &kernel) }
    }
}
