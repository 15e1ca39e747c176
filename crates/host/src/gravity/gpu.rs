//! The launches of the direct sum, on `cuda` and `emulated`.

use corpuscle_kernels::gravity::{
    Pack, Packed, SUMS_PER_TILE, Schedule, Sum, Survey, Unpack, bodies_per_lane,
};
use corpuscle_kernels::{Kernel, Ptr};

use super::plan::{Job, Shape};
use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::primitives::reduce::Reducer;
use crate::{Buffer, Device, Real, Result};

pub(super) struct GpuSum<T: Real> {
    sources: Buffer<Packed<T>>,
    targets: Buffer<Packed<T>>,
    sums: Buffer<f64>,
    pack: Reducer<Pack<T>>,
}

/// The schedule of a sum, and the lengths of its arrays.
struct Layout {
    schedule: Schedule,
    sources: usize,
    targets: usize,
    sums: usize,
}

impl<T: Real> GpuSum<T> {
    const WARPS_PER_BLOCK: usize = Sum::<T, true, false>::BLOCK as usize / 32;

    fn layout(device: &Device, shape: Shape) -> Layout {
        let tiles = bodies_per_lane::<T>();
        // Mutual sums meet in atomic adds, whose order varies.
        let mutual = shape.targets.is_none() && !shape.reproducible;
        let warps = device.multiprocessors() * Self::WARPS_PER_BLOCK;
        let schedule = Schedule::new(shape.target_count(), shape.sources, tiles, mutual, warps);
        Layout {
            schedule,
            sources: shape.sources.next_multiple_of(32 * tiles),
            targets: shape.targets.unwrap_or(0).next_multiple_of(32 * tiles),
            sums: schedule.slots() * tiles * SUMS_PER_TILE,
        }
    }

    pub fn bytes_needed(device: &Device, shape: Shape) -> u64 {
        let layout = Self::layout(device, shape);
        bytes_of::<Packed<T>>(layout.sources + layout.targets)
            + bytes_of::<f64>(layout.sums)
            + Reducer::<Pack<T>>::bytes(device)
    }

    pub fn new(device: &Device, shape: Shape) -> Result<Self> {
        let layout = Self::layout(device, shape);
        Ok(Self {
            sources: Buffer::scratch(device, layout.sources)?,
            targets: Buffer::scratch(device, layout.targets)?,
            sums: Buffer::scratch(device, layout.sums)?,
            pack: Reducer::new(device)?,
        })
    }

    /// # Safety
    /// The job's pointers are live on `device`, it has a target, and the survey is of it.
    pub unsafe fn run(&mut self, device: &Device, job: &Job<T>, survey: Survey<T>) -> Result<()> {
        let layout = Self::layout(device, job.shape);
        let pack = Pack {
            survey,
            packed_sources: self.sources.reserve(layout.sources)?,
            packed_targets: self.targets.reserve(layout.targets)?,
            sums: self.sums.reserve(layout.sums)?,
        };
        let schedule = layout.schedule;
        let unpack = Unpack {
            schedule,
            sums: pack.sums,
            units: job.units,
            outputs: job.outputs,
        };
        let sum = match (schedule.mutual == 1, !job.outputs.potentials.is_empty()) {
            (true, false) => Self::sum::<true, false>,
            (true, true) => Self::sum::<true, true>,
            (false, false) => Self::sum::<false, false>,
            (false, true) => Self::sum::<false, true>,
        };
        // SAFETY: the caller's promise, and the scratch has the lengths that the schedule needs.
        unsafe {
            device.stage("gravity/pack", || self.pack.run(pack))?;
            device.stage("gravity/sum", || sum(device, &pack, schedule))?;
            device.stage("gravity/unpack", || device.for_each(&BUILTIN, &unpack))
        }
    }

    /// # Safety
    /// `pack` has been enqueued, with the lengths that `schedule` needs.
    unsafe fn sum<const MUTUAL: bool, const POTENTIAL: bool>(
        device: &Device,
        pack: &Pack<T>,
        schedule: Schedule,
    ) -> Result<()> {
        let separate = Some(pack.packed_targets).filter(|targets| !Ptr::is_empty(*targets));
        let kernel = Sum::<T, MUTUAL, POTENTIAL> {
            sources: pack.packed_sources,
            targets: separate.unwrap_or(pack.packed_sources),
            schedule,
            units: pack.survey.units,
            sums: pack.sums,
        };
        let blocks = (schedule.warps as usize).div_ceil(Self::WARPS_PER_BLOCK);
        // SAFETY: the caller's promise.
        unsafe { device.launch(&BUILTIN, blocks as u32, &kernel) }
    }
}
