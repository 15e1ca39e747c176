//! Type-checked launches.

use std::ops::Range;

use corpuscle_kernels::{Each, ForEach, Kernel, arch::emulator};
use rayon::prelude::*;

use super::module::failure;
use super::{Backend, Device, DeviceKind, Module};
use crate::Result;

/// Small enough to balance the load, and large enough to pay for waking a thread.
const ELEMENTS_PER_CPU_TASK: usize = 4096;

impl Device {
    /// Enqueues `blocks` blocks of `kernel`, on `cuda` or `emulated`.
    ///
    /// # Safety
    /// The kernel is sound for these arguments, and its pointers stay live on this device until it
    /// has run.
    pub unsafe fn launch<K: Kernel>(&self, module: &Module, blocks: u32, kernel: &K) -> Result<()> {
        const {
            assert!(K::BLOCK > 0 && K::BLOCK <= 1024 && K::BLOCK.is_multiple_of(32));
            assert!(K::SHARED_BYTES <= 48 << 10);
        }
        module.export::<K>()?;
        match &self.0.backend {
            Backend::Cpu => Err(failure::<K>(
                "the cpu device has no thread blocks; use `for_each`, or the emulated device"
                    .into(),
            )),
            _ if blocks == 0 => Ok(()),
            // SAFETY: guaranteed by the caller.
            Backend::Cuda(cuda) => unsafe { cuda.launch(module, blocks, kernel) },
            #[cfg(feature = "emulator")]
            Backend::Emulated(order) => {
                let seed = super::lock(order).u64(..);
                // SAFETY: guaranteed by the caller.
                unsafe { emulator::launch(kernel, blocks, seed) }.map_err(failure::<K>)
            }
        }
    }

    /// Enqueues `kernel` for each of its elements, on any device. The module must export `Each<K>`.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub unsafe fn for_each<K: ForEach>(&self, module: &Module, kernel: &K) -> Result<()> {
        if self.kind() != DeviceKind::Cpu {
            let blocks = kernel.count().div_ceil(Each::<K>::BLOCK as usize);
            let most = self.tuning().max_blocks;
            // SAFETY: guaranteed by the caller.
            return unsafe { self.launch(module, blocks.min(most) as u32, &Each(*kernel)) };
        }
        module.export::<Each<K>>()?;
        let run = |indices: Range<usize>| {
            // A local copy tells the compiler that the kernel's stores cannot change its arguments.
            let kernel = *kernel;
            natively(
                #[inline(always)]
                move || {
                    for index in indices {
                        // SAFETY: guaranteed by the caller; the tasks' indices are disjoint.
                        unsafe { kernel.element(index) }
                    }
                },
            );
        };
        Self::catching::<K, _>(|| cpu_tasks(kernel.count()).for_each(run))
    }

    /// Runs the kernel `K`'s work on the host, and turns its panic into an error.
    pub(crate) fn catching<K, R>(work: impl FnOnce() -> R) -> Result<R> {
        emulator::catch(work).map_err(failure::<K>)
    }
}

/// Runs `work` with the SIMD and fused multiply-add instructions of this processor. Only inlined
/// code benefits, so mark the closure `#[inline(always)]`.
#[inline(always)]
pub(crate) fn natively<R>(work: impl FnOnce() -> R) -> R {
    super::cancel::unwind_if_requested();
    pulp::Arch::new().dispatch(work)
}

/// Splits `0..count` into tasks, independently of the number of threads.
pub(crate) fn cpu_tasks(count: usize) -> impl IndexedParallelIterator<Item = Range<usize>> {
    (0..count.div_ceil(ELEMENTS_PER_CPU_TASK))
        .into_par_iter()
        .map(move |task| task * ELEMENTS_PER_CPU_TASK)
        .map(move |start| start..count.min(start + ELEMENTS_PER_CPU_TASK))
}
