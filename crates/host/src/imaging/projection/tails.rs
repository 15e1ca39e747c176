//! The stages that make faint pixels accurate: they select the particles whose tails are visible,
//! and draw those with their true kernels.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::imaging::projection::{
    BlockGrid, Canvas, Draw, DrawDirect, Level, RadialKernel, Scene, Select, Survey,
};

use super::layout::Layout;
use super::{Projection, direct_cpu, radial};
use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::primitives::scan::ScanPlan;
use crate::{Buffer, Device, Real, Result};

/// Several times the threads that a multiprocessor runs at once, which evens out the load.
const WORKERS_PER_MULTIPROCESSOR: usize = 8192;

pub(super) struct Tails {
    /// All particles of the map in progress, drawn by the fast method.
    pub trial: Buffer<f64>,
    /// One for each level, on the host and on the device.
    grids: Vec<BlockGrid>,
    device_grids: Buffer<BlockGrid>,
    floors: Buffer<f64>,
    kernel: RadialKernel,
    patch_counts: Buffer<u32>,
    first_patches: Buffer<u64>,
    patches: Buffer<u64>,
    scan: ScanPlan<u64>,
}

impl Tails {
    pub fn bytes_needed(layout: &Layout, device: &Device, batch: usize) -> u64 {
        bytes_of::<f64>(layout.sums)
            + bytes_of::<BlockGrid>(layout.levels.len())
            + bytes_of::<f64>(block_grids(layout).1)
            + bytes_of::<u32>(batch)
            + bytes_of::<u64>(batch + 1)
            + ScanPlan::<u64>::scratch_bytes(device, batch)
    }

    pub fn new(
        settings: &Projection,
        layout: &Layout,
        device: &Device,
        batch: usize,
    ) -> Result<Self> {
        let (grids, blocks) = block_grids(layout);
        Ok(Self {
            trial: device.zeros(layout.sums)?,
            device_grids: device.upload(&grids)?,
            grids,
            floors: Buffer::scratch(device, blocks)?,
            kernel: radial::fit(settings.kernel, settings.slice),
            patch_counts: Buffer::scratch(device, batch)?,
            first_patches: Buffer::scratch(device, batch)?,
            patches: Buffer::scratch(device, 1)?,
            scan: ScanPlan::new(device, batch)?,
        })
    }

    /// Adds the particles that the fast method would get wrong to `weights` and `products`, and
    /// clears the weights in their records.
    ///
    /// # Safety
    /// `draw` holds the scene's particles, sorted, and has been drawn on the trial. The units are
    /// set, `weights` has every level, and so has `products` unless it is empty.
    pub unsafe fn draw<T: Real>(
        &mut self,
        scene: Scene<T>,
        draw: &Draw,
        units: [Ptr<[f64; 2]>; 2],
        [weights, products]: [Ptr<f64>; 2],
    ) -> Result<()> {
        let (device, count) = (&self.trial.device().clone(), draw.keys.len());
        let select = Select {
            scene,
            keys: draw.keys,
            order: draw.order,
            grids: self.device_grids.ptr(),
            trial: self.trial.ptr(),
            floors: self.floors.ptr(),
            units,
            records: draw.records,
            patch_counts: self.patch_counts.reserve(count)?,
        };
        let direct = DrawDirect {
            scene,
            order: draw.order,
            first_patches: self.first_patches.reserve(count)?,
            patches: self.patches.ptr(),
            workers: (WORKERS_PER_MULTIPROCESSOR * device.multiprocessors()) as u64,
            canvas: Canvas {
                kernel: self.kernel,
                level: self.grids[0].level,
                weights,
                products,
            },
        };
        // SAFETY: guaranteed by the caller, and each stage follows those whose results it reads.
        unsafe {
            device.stage("projection/select", || {
                for (level, &grid) in self.grids.iter().enumerate().rev() {
                    let survey = Survey {
                        grid,
                        coarser: select.grids.part(level + 1..level + 2),
                        trial: select.trial,
                        floors: select.floors,
                    };
                    device.for_each(&BUILTIN, &survey)?;
                }
                device.for_each(&BUILTIN, &select)
            })?;
            (self.scan).run_unchecked(select.patch_counts, direct.first_patches, direct.patches)?;
            device.stage("projection/draw direct", || {
                device.select(
                    || Device::catching::<DrawDirect<T>, _>(|| direct_cpu::draw(&direct)),
                    || device.for_each(&BUILTIN, &direct),
                )
            })
        }
    }
}

/// Each level's grid, and the number of all blocks.
fn block_grids(layout: &Layout) -> (Vec<BlockGrid>, usize) {
    let mut blocks = 0;
    let grid = |&level: &Level| {
        let last_class = (layout.classes.iter()).rfind(|class| class.level.offset == level.offset);
        let grid = BlockGrid {
            level,
            first_block: blocks,
            end_key: last_class.expect("each level has a class").end_key(),
        };
        blocks += grid.blocks();
        grid
    };
    (layout.levels.iter().map(grid).collect(), blocks as usize)
}
