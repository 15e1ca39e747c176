//! Where each cell starts, among the sorted particles and among the entries.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::primitives::sort::KeyStarts;
use corpuscle_kernels::spatial::neighbors::CountEntries;

use super::layout::{Layout, Layouts};
use crate::device::BUILTIN;
use crate::primitives::scan::ScanPlan;
use crate::{Buffer, Device, Result};

/// The starts of one grid's cells, each with the end of the last.
#[derive(Clone, Copy)]
pub(super) struct Starts {
    pub layout: Layout,
    /// Of its interior cells, among the rows.
    pub inner: Ptr<u32>,
    /// Of its padded grid, among the entries.
    pub padded: Ptr<u32>,
}

/// The tables of all grids, one after another.
pub(super) struct Tables {
    memory: Buffer<u32>,
    scan: ScanPlan<u32>,
}

impl Tables {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            memory: Buffer::scratch(device, 0)?,
            scan: ScanPlan::new(device, 0)?,
        })
    }

    /// Enqueues filling each grid's starts.
    ///
    /// # Safety
    /// The keys are live on this device, sorted, and those of these layouts.
    pub unsafe fn fill(&mut self, layouts: &Layouts, keys: Ptr<u32>) -> Result<Vec<Starts>> {
        let device = &self.memory.device().clone();
        let inner: usize = layouts.all().map(Layout::inner_cells).sum();
        let padded: usize = layouts.all().map(Layout::padded_cells).sum();
        let tables = self.memory.reserve_with_slack(inner + 2 * padded + 2)?;
        let (counts, starts) = (tables.window(0, padded), tables.window(padded, padded + 1));
        let inner_starts = tables.window(2 * padded + 1, inner + 1);
        let (mut grids, mut before) = (Vec::new(), (0, 0));
        // SAFETY: guaranteed by the caller, and each stage fills what the next one reads.
        unsafe {
            device.stage("neighbors/cells", || {
                device.for_each(
                    &BUILTIN,
                    &KeyStarts {
                        keys,
                        starts: inner_starts,
                    },
                )?;
                for &layout in layouts.all() {
                    let (inner, padded) = (layout.inner_cells(), layout.padded_cells());
                    let count = CountEntries {
                        cells: layout.cells,
                        inner_starts: inner_starts.window(before.0, inner + 1),
                        counts: counts.window(before.1, padded),
                    };
                    device.for_each(&BUILTIN, &count)?;
                    grids.push(Starts {
                        layout,
                        inner: count.inner_starts,
                        padded: starts.window(before.1, padded + 1),
                    });
                    before = (before.0 + inner, before.1 + padded);
                }
                Ok(())
            })?;
            (self.scan).run_unchecked(
                counts,
                starts.window(0, padded),
                starts.window(padded, 1),
            )?;
        }
        Ok(grids)
    }
}

/// The address of the last of `starts`, which are not empty.
pub(super) fn last_of(starts: Ptr<u32>) -> u64 {
    starts.window(starts.len() - 1, 1).address()
}
