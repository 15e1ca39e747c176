//! The launch of the search, on `cuda` and `emulated`.

use corpuscle_kernels::Kernel;
use corpuscle_kernels::spatial::nearest::{Job, Problem, Search};
use corpuscle_kernels::spatial::tree::GROUP;

use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::{Buffer, Device, Real, Result};

/// The maximum total number of heap slots in global memory, unless a single warp needs more.
const MAX_GLOBAL: usize = 1 << 25;

pub(super) struct GpuSearch<T> {
    taken: Buffer<u32>,
    keys: Buffer<T>,
    indices: Buffer<u32>,
}

impl<T: Real> GpuSearch<T> {
    /// The number of blocks to launch, and of heap slots that they need in global memory.
    fn layout(
        device: &Device,
        neighbors: usize,
        keeps_indices: bool,
        groups: usize,
    ) -> (usize, usize) {
        let resident = Search::<T, true, false>::RESIDENT_BLOCKS as usize;
        let blocks = groups.min(resident * device.multiprocessors());
        if Job::<T>::shared_bytes(neighbors, keeps_indices).is_some() {
            return (blocks, 0);
        }
        let per_block = neighbors * GROUP as usize;
        let blocks = blocks.min(MAX_GLOBAL.div_ceil(per_block));
        (blocks, blocks * per_block)
    }

    fn expected_slots(device: &Device, neighbors: usize, particles: usize) -> usize {
        Self::layout(
            device,
            neighbors.min(particles),
            true,
            particles.div_ceil(16),
        )
        .1
    }

    pub fn bytes_needed(device: &Device, neighbors: usize, particles: usize) -> u64 {
        let slots = Self::expected_slots(device, neighbors, particles);
        bytes_of::<T>(slots) + bytes_of::<u32>(slots + 1)
    }

    pub fn new(device: &Device, neighbors: usize, particles: usize) -> Result<Self> {
        let slots = Self::expected_slots(device, neighbors, particles);
        Ok(Self {
            taken: Buffer::scratch(device, 1)?,
            keys: Buffer::scratch(device, slots)?,
            indices: Buffer::scratch(device, slots)?,
        })
    }

    /// # Safety
    /// The problem's pointers are live on `device`, and its results exclusive.
    pub unsafe fn search(&mut self, device: &Device, problem: &Problem<T>) -> Result<()> {
        let neighbors = problem.neighbors as usize;
        let (blocks, slots) = Self::layout(
            device,
            neighbors,
            problem.keeps_indices(),
            problem.group_count(),
        );
        self.taken.clear()?;
        let job = Job {
            problem: *problem,
            taken: self.taken.ptr(),
            keys: self.keys.reserve(slots)?,
            indices: self.indices.reserve(slots)?,
        };
        let launch = match (slots, problem.is_periodic()) {
            (0, false) => launch::<T, true, false>,
            (0, true) => launch::<T, true, true>,
            (_, false) => launch::<T, false, false>,
            (_, true) => launch::<T, false, true>,
        };
        // SAFETY: guaranteed by the caller, the counter is zero, and each block has its heaps.
        unsafe { launch(device, blocks as u32, job) }
    }
}

/// # Safety
/// As for [`Device::launch`].
unsafe fn launch<T: Real, const SHARED: bool, const PERIODIC: bool>(
    device: &Device,
    blocks: u32,
    job: Job<T>,
) -> Result<()> {
    // SAFETY: guaranteed by the caller.
    unsafe { device.launch(&BUILTIN, blocks, &Search::<T, SHARED, PERIODIC> { job }) }
}
