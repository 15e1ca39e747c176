//! Reductions: many values on a device to a few on the host.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::primitives::reduce::{BLOCK, Moments, Reduce, Reduction, Summarize};
use rayon::prelude::*;

use crate::device::buffer::bytes_of;
use crate::device::{BUILTIN, cpu_tasks};
use crate::{Buffer, Device, Real, Result, View};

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
    /// The root of the sum of the squares, which neither overflow nor vanish on the way.
    pub l2_norm: f64,
    /// The greatest magnitude: the L∞ norm. 0 if there are no values.
    pub max_norm: f64,
}

impl Summary {
    /// That of all the values whose `parts` these are.
    pub(crate) fn of<'a>(parts: impl IntoIterator<Item = &'a Moments>) -> Self {
        let moments =
            (parts.into_iter().copied()).fold(Summarize::<f64>::IDENTITY, Summarize::<f64>::merge);
        let Moments { sum, min, max, .. } = moments;
        Self {
            sum,
            min,
            max,
            l2_norm: moments.norms().into_iter().fold(0.0, f64::hypot),
            max_norm: max.max(-min).max(0.0),
        }
    }
}

/// The sum, the extremes and the norms of `values`, which must be finite. Waits.
pub fn summarize<T: Real>(values: View<'_, T>) -> Result<Summary> {
    summarize_components(values.known_field::<[T; 1]>(0)).map(|[summary]| summary)
}

/// As [`summarize`], for each component of some vectors.
pub fn summarize_components<T: Real, const N: usize>(
    vectors: View<'_, [T; N]>,
) -> Result<[Summary; N]> {
    // SAFETY: there are no ids.
    let moments = unsafe { moments_named(vectors, Ptr::EMPTY)? };
    Ok(std::array::from_fn(|component| {
        Summary::of([&moments[component]])
    }))
}

/// The moments of each component. An error names a vector by its id, if there are ids.
///
/// # Safety
/// The ids are none, or are live on the vectors' device and as many.
pub(crate) unsafe fn moments_named<T: Real, const N: usize>(
    vectors: View<'_, [T; N]>,
    ids: Ptr<u64>,
) -> Result<Vec<Moments>> {
    let device = vectors.device();
    let (moments, mut reducer) = (Buffer::scratch(device, N)?, Reducer::new(device)?);
    // One turn for all, so that the first vector at fault is named whatever the component.
    let faults = device.faults();
    for component in 0..N {
        let reduction = Summarize {
            values: vectors.known_field::<T>(component * size_of::<T>()).ptr(),
            ids,
            moments: moments.ptr().window(component, 1),
            faults,
        };
        // SAFETY: the caller's promise, and a view and a buffer of this device.
        device.stage("reduce/summarize", || unsafe { reducer.run(reduction) })?;
    }
    moments.to_vec()
}

/// The scratch memory of a reduction, and its launch on every device.
pub(crate) struct Reducer<R: Reduction> {
    partials: Buffer<R::Value>,
    arrivals: Buffer<u32>,
}

impl<R: Reduction> Reducer<R> {
    fn max_blocks(device: &Device) -> usize {
        BLOCKS_PER_MULTIPROCESSOR * device.multiprocessors()
    }

    pub fn bytes(device: &Device) -> u64 {
        bytes_of::<R::Value>(Self::max_blocks(device)) + bytes_of::<u32>(1)
    }

    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            partials: Buffer::scratch(device, Self::max_blocks(device))?,
            arrivals: device.zeros(1)?,
        })
    }

    /// # Safety
    /// As for [`Device::launch`].
    pub unsafe fn run(&mut self, reduction: R) -> Result<()> {
        let device = self.partials.device();
        let on_cpu = || {
            // SAFETY: the caller's promise; the tasks' indices are disjoint.
            let element = |index| unsafe { reduction.element(index) };
            let partials: Vec<_> = cpu_tasks(reduction.count())
                .map(|indices| indices.map(element).fold(R::IDENTITY, R::merge))
                .collect();
            // SAFETY: every element is done.
            unsafe { reduction.finish(partials.into_iter().fold(R::IDENTITY, R::merge)) };
            Ok(())
        };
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
        unsafe { device.launch_or_cpu(&BUILTIN, blocks, &kernel, on_cpu) }
    }
}
