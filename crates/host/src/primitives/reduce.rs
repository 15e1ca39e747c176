//! Reductions of device arrays: sums, extremes and norms.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::primitives::reduce::{BLOCK, Moments, Reduce, Reduction, Summarize};
use rayon::prelude::*;

use crate::device::buffer::bytes_of;
use crate::device::{BUILTIN, cpu_tasks};
use crate::{Buffer, Device, Real, Result, View};

const BLOCKS_PER_MULTIPROCESSOR: usize = 4;

/// The result of [`summarize`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The sum, accumulated in `f64`. It is reproducible on a given device.
    pub sum: f64,
    /// The minimum, or +∞ if there are no values.
    pub min: f64,
    /// The maximum, or −∞ if there are no values.
    pub max: f64,
    /// The Euclidean norm, computed without intermediate overflow or underflow.
    pub l2_norm: f64,
    /// The greatest magnitude: the L∞ norm. 0 if there are no values.
    pub max_norm: f64,
}

impl Summary {
    /// Combines the moments of several parts of an array.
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

/// Like [`summarize`], for each component of an array of vectors.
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
/// `ids` is empty, or is live on the vectors' device and has one id per vector.
pub(crate) unsafe fn moments_named<T: Real, const N: usize>(
    vectors: View<'_, [T; N]>,
    ids: Ptr<u64>,
) -> Result<Vec<Moments>> {
    let device = vectors.device();
    let (moments, mut reducer) = (Buffer::scratch(device, N)?, Reducer::new(device)?);
    // Shared by all components, so that an error names the first bad vector.
    let faults = device.faults();
    for component in 0..N {
        let reduction = Summarize {
            values: vectors.known_field::<T>(component * size_of::<T>()).ptr(),
            ids,
            moments: moments.ptr().window(component, 1),
            faults,
        };
        // SAFETY: guaranteed by the caller, and a view and a buffer of this device.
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
            // SAFETY: guaranteed by the caller; the tasks' indices are disjoint.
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
        // SAFETY: guaranteed by the caller, and there is a partial for each block.
        unsafe { device.launch_or_cpu(&BUILTIN, blocks, &kernel, on_cpu) }
    }
}
