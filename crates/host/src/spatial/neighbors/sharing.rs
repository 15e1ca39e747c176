//! Searches whose inputs include ghosts from other ranks. Those are neighbors, but get no rows.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::primitives::rows::{PickRows, Rows};
use corpuscle_kernels::primitives::sort::KeyStarts;
use corpuscle_kernels::spatial::neighbors::{CellPosition, ClassifyRows, Row, Search};

use crate::device::BUILTIN;
use crate::primitives::sort::SortPlan;
use crate::{Buffer, Device, Real, Result};

/// Marks this rank's own particles: they are the first `copies.len()` inputs of a build.
#[derive(Clone, Copy)]
pub(crate) struct Sharing {
    /// For each of them, the number of other parts that it is sent to as a ghost.
    pub copies: Ptr<u32>,
    /// The rounding error that shifting a ghost may add to its displacement.
    pub rounding: f64,
}

/// The rows of a rank's own particles. Interior rows, which have no ghost nearby, come first.
pub(super) struct OwnRows {
    rows: Buffer<Row>,
    cell_positions: Buffer<CellPosition>,
    class_starts: Buffer<u32>,
}

impl OwnRows {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            rows: Buffer::scratch(device, 0)?,
            cell_positions: Buffer::scratch(device, 0)?,
            class_starts: Buffer::scratch(device, 0)?,
        })
    }

    /// Replaces the rows of `search` by these, and returns the number of interior rows, rounded
    /// down to a multiple of 32. Waits.
    ///
    /// # Safety
    /// The search's rows and the copies are live and filled. `classes` and `order` are scratch,
    /// with room for each row.
    pub unsafe fn select<T: Real>(
        &mut self,
        search: &mut Search<T>,
        copies: Ptr<u32>,
        (sort, classes, order): (&mut SortPlan<u32>, &mut Buffer<u32>, &mut Buffer<u32>),
    ) -> Result<usize> {
        let (device, all, own) = (&classes.device().clone(), search.rows.len(), copies.len());
        let classify = ClassifyRows {
            rows: search.rows,
            copies,
            classes: classes.reserve(all)?,
        };
        let starts = KeyStarts {
            keys: classify.classes,
            starts: self.class_starts.reserve(2)?,
        };
        let (rows, cell_positions) = (
            self.rows.reserve_with_slack(own)?,
            self.cell_positions.reserve_with_slack(own)?,
        );
        // SAFETY: guaranteed by the caller, and the sort puts the own particles' rows first.
        unsafe {
            device.for_each(&BUILTIN, &classify)?;
            sort.order(classes.first_mut(all), order.first_mut(all), 0..2)?;
            for (source, target) in [
                (Rows::of(search.rows), Rows::of(rows)),
                (
                    Rows::of(search.grid.cell_positions),
                    Rows::of(cell_positions),
                ),
            ] {
                device.for_each(&BUILTIN, &PickRows::some(source, target, order.ptr()))?;
            }
            device.for_each(&BUILTIN, &starts)?;
        }
        (search.rows, search.grid.cell_positions) = (rows, cell_positions);
        Ok(self.class_starts.to_vec()?[1] as usize / 32 * 32)
    }
}
