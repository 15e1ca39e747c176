//! The one place that tells the CPU from the GPU.
//!
//! Most kernels are a [`ForEach`](corpuscle_kernels::ForEach), which runs on every device. Code
//! that has to differ goes through [`Device::select`] (a plan with two back ends),
//! [`Device::launch_or_cpu`] (a block kernel with a CPU version) or [`Device::tuning`] (numbers).
//! The emulator always counts as a GPU, because its purpose is to test the GPU's code.

use corpuscle_kernels::Kernel;

use super::{Backend, Cuda, Device, Module};
use crate::Result;

/// Performance parameters that depend on the kind of device.
pub(crate) struct Tuning {
    /// Neighbor lists interleave 2 to this power of rows, so that a warp's loads coalesce.
    pub list_interleave_bits: u64,
    /// Whether reading a result back costs nothing, because no work is queued.
    pub waiting_is_free: bool,
    /// The number of bodies above which tree gravity beats the direct sum.
    pub tree_crossover: usize,
    /// The size of a GPU's L2 cache. The emulator's is tiny, so that small tests outgrow it.
    pub cache_bytes: Option<usize>,
    /// Caps a grid whose threads can each take several elements.
    pub max_blocks: usize,
}

impl Device {
    /// Calls `cpu` on the `cpu` device, and `gpu` on the others.
    pub(crate) fn select<R>(&self, cpu: impl FnOnce() -> R, gpu: impl FnOnce() -> R) -> R {
        match self.0.backend {
            Backend::Cpu => cpu(),
            _ => gpu(),
        }
    }

    /// Whether MPI must be able to reach a GPU to be given its memory. The emulator says so too, to test the copies.
    pub(crate) fn has_own_memory(&self) -> bool {
        self.select(|| false, || true)
    }

    /// Whether it runs kernels that are written for blocks and warps.
    pub(crate) fn has_warps(&self) -> bool {
        self.select(|| false, || true)
    }

    /// Launches `kernel`, or on the `cpu` device calls `cpu`, which must compute the same.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub(crate) unsafe fn launch_or_cpu<K: Kernel>(
        &self,
        module: &Module,
        blocks: usize,
        kernel: &K,
        cpu: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        // SAFETY: guaranteed by the caller.
        self.select(cpu, || unsafe {
            self.launch(module, blocks as u32, kernel)
        })
    }

    /// Runs `work` inside rayon's pool on the `cpu` device, so that the pool's threads stay awake
    /// between its parallel phases. On other devices it runs on the calling thread.
    pub(crate) fn in_thread_pool<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        match self.0.backend {
            Backend::Cpu => rayon::scope(|_| work()),
            _ => work(),
        }
    }

    pub(crate) fn tuning(&self) -> Tuning {
        Tuning {
            list_interleave_bits: self.select(|| 0, || 5),
            waiting_is_free: self.select(|| true, || false),
            tree_crossover: self.gpu().map_or(15_000, |_| 35_000),
            cache_bytes: self.select(|| None, || Some(self.gpu().map_or(4096, Cuda::cache_bytes))),
            max_blocks: self.gpu().map_or(1, |_| 256) * self.multiprocessors(),
        }
    }
}
