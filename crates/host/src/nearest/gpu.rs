//! The launch of the search, on `cuda` and `emulated`.

use corpuscle_kernels::Kernel;
use corpuscle_kernels::nearest::{Job, Problem, Search};
use corpuscle_kernels::tree::GROUP;

use crate::buffer::bytes_of;
use crate::device::BUILTIN;
use crate::{Buffer, Device, DeviceKind, Real, Result};

/// More neighbors than this are kept in global memory.
const MOST_SHARED: usize = 64;

/// The slots of all such heaps together, unless one warp needs more.
const MOST_GLOBAL: usize = 1 << 25;

pub(super) struct GpuSearch<T> {
    taken: Buffer<u32>,
    keys: Buffer<T>,
    indices: Buffer<u32>,
}

impl<T: Real> GpuSearch<T> {
    /// The blocks of a search, and the slots of their heaps in global memory.
    fn layout(device: &Device, neighbors: usize, groups: usize) -> (usize, usize) {
        let resident = Search::<Job<T>, 0, false>::RESIDENT_BLOCKS as usize;
        let blocks = groups.min(resident * device.multiprocessors());
        if neighbors <= MOST_SHARED || device.kind() == DeviceKind::Cpu {
            return (blocks, 0);
        }
        let per_block = neighbors * GROUP as usize;
        let blocks = blocks.min(MOST_GLOBAL.div_ceil(per_block));
        (blocks, blocks * per_block)
    }

    fn usual_slots(device: &Device, neighbors: usize, particles: usize) -> usize {
        Self::layout(device, neighbors.min(particles), particles.div_ceil(16)).1
    }

    pub fn bytes_needed(device: &Device, neighbors: usize, particles: usize) -> u64 {
        let slots = Self::usual_slots(device, neighbors, particles);
        bytes_of::<T>(slots) + bytes_of::<u32>(slots + 1)
    }

    pub fn bytes(&self) -> u64 {
        self.taken.bytes() + self.keys.bytes() + self.indices.bytes()
    }

    pub fn new(device: &Device, neighbors: usize, particles: usize) -> Result<Self> {
        let slots = Self::usual_slots(device, neighbors, particles);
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
        let (blocks, slots) = Self::layout(device, neighbors, problem.group_count());
        self.taken.clear()?;
        let job = Job {
            problem: *problem,
            taken: self.taken.ptr(),
            keys: self.keys.reserve(slots)?,
            indices: self.indices.reserve(slots)?,
        };
        let launch = match (neighbors, problem.is_periodic()) {
            (..=32, false) => launch::<T, 32, false>,
            (..=32, true) => launch::<T, 32, true>,
            (..=MOST_SHARED, false) => launch::<T, MOST_SHARED, false>,
            (..=MOST_SHARED, true) => launch::<T, MOST_SHARED, true>,
            (_, false) => launch::<T, 0, false>,
            (_, true) => launch::<T, 0, true>,
        };
        // SAFETY: the caller's promise, the counter is zero, and each block has its heaps.
        unsafe { launch(device, blocks as u32, job) }
    }
}

/// # Safety
/// As for [`Device::launch`].
unsafe fn launch<T: Real, const SLOTS: usize, const PERIODIC: bool>(
    device: &Device,
    blocks: u32,
    job: Job<T>,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { device.launch(&BUILTIN, blocks, &Search::<_, SLOTS, PERIODIC>(job)) }
}
