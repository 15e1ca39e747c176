//! Exclusive prefix sums, which turn counts into offsets.
//!
//! ```
//! use corpuscle::{Device, scan::ScanPlan};
//!
//! let device = Device::auto()?;
//! let counts = device.upload(&[3, 0, 2])?;
//! let (mut offsets, mut total) = (device.zeros::<u64>(3)?, device.zeros(1)?);
//! ScanPlan::new(&device, 3)?.run(counts.view(), offsets.view_mut(), total.view_mut())?;
//! assert_eq!((offsets.to_vec()?, total.to_vec()?), (vec![0, 3, 3], vec![5]));
//! # Ok::<(), corpuscle::Error>(())
//! ```

use std::marker::PhantomData;

use corpuscle_kernels::Ptr;
pub use corpuscle_kernels::primitives::scan::Unsigned;
use corpuscle_kernels::primitives::scan::{Scan, ScanRows, TILE_LEN, tile_of};
use rayon::prelude::*;

use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::error::require;
use crate::{Buffer, Device, Result, View, ViewMut};

/// Checks the length limit of scan, sort and compaction, which use 32-bit indices.
pub(crate) fn require_indexable(len: usize) -> Result<()> {
    require(
        len <= 1 << 31,
        "the number of elements",
        len,
        "at most 2^31",
    )
}

/// Computes prefix sums of up to 2^31 `u32` values. The sums are `u32` (wrapping) or `u64`.
#[derive(Debug)]
pub struct ScanPlan<T: Unsigned> {
    /// The counter of tiles, and then their reports.
    progress: Buffer<u64>,
    sum: PhantomData<T>,
}

impl<T: Unsigned> ScanPlan<T> {
    fn tiles(len: usize) -> usize {
        len.div_ceil(TILE_LEN).max(1)
    }

    /// The device memory that a plan for `len` values needs, or `u64::MAX` if `len` is too large.
    pub fn scratch_bytes(_device: &Device, len: usize) -> u64 {
        require_indexable(len).map_or(u64::MAX, |()| bytes_of::<u64>(1 + Self::tiles(len)))
    }

    /// A plan with room for `len` values. It grows if it is given more.
    pub fn new(device: &Device, len: usize) -> Result<Self> {
        require_indexable(len)?;
        Ok(Self {
            progress: Buffer::scratch(device, 1 + Self::tiles(len))?,
            sum: PhantomData,
        })
    }

    /// Enqueues setting each of `sums` to the sum of the `values` before it, and the one element
    /// of `total` to the sum of all. The views must be contiguous.
    pub fn run(
        &mut self,
        values: View<'_, u32>,
        sums: ViewMut<'_, T>,
        total: ViewMut<'_, T>,
    ) -> Result<()> {
        let (device, len) = (&self.progress.device().clone(), values.len());
        require_indexable(len)?;
        let values = values.checked_dense("values", device, len)?;
        let sums = sums.view().checked_dense("sums", device, len)?;
        let total = total.view().checked_dense("totals", device, 1)?;
        // SAFETY: the views are checked, and the outputs exclusive.
        unsafe { self.run_unchecked(values, sums, total) }
    }

    /// # Safety
    /// All are live on the plan's device and contiguous, and the outputs exclusive. There are as
    /// many sums as values, at most 2^31, and one total.
    pub(crate) unsafe fn run_unchecked(
        &mut self,
        values: Ptr<u32>,
        sums: Ptr<T>,
        total: Ptr<T>,
    ) -> Result<()> {
        let (device, tiles) = (&self.progress.device().clone(), Self::tiles(values.len()));
        let progress = self.progress.reserve(1 + tiles)?;
        let scan = Scan {
            values,
            sums,
            total,
            taken: Ptr::new(progress.address(), 1, size_of::<u32>()),
            reports: progress.window(1, tiles),
        };
        // SAFETY: guaranteed by the caller, and each tile has a report, which starts at zero.
        device.stage("scan", || unsafe {
            device.clear(progress)?;
            device.launch_or_cpu(&BUILTIN, tiles, &scan, || scan_on_cpu(scan))
        })
    }
}

/// Enqueues replacing each row of a small table by its exclusive sums.
///
/// # Safety
/// Both are live on `device`, contiguous and exclusive. There is at least one total, and the
/// table has a whole row for each.
pub(crate) unsafe fn scan_rows<T: Unsigned>(
    device: &Device,
    table: Ptr<T>,
    row_totals: Ptr<T>,
) -> Result<()> {
    let row_len = table.len() / row_totals.len();
    let kernel = ScanRows {
        table,
        row_len: row_len as u64,
        row_totals,
    };
    // SAFETY: guaranteed by the caller.
    unsafe {
        device.launch_or_cpu(&BUILTIN, row_totals.len(), &kernel, || {
            for index in 0..row_totals.len() {
                let row = tile_of(table, index, row_len);
                row_totals.write(index, scan_serially(row, row, T::from(0)));
            }
            Ok(())
        })
    }
}

/// Writes exclusive sums that start at `sum`, and returns the one that would come next.
///
/// # Safety
/// Both are live on the host, `to` is exclusive, and nothing else writes `from`.
unsafe fn scan_serially<V: Unsigned + Into<T>, T: Unsigned>(
    from: Ptr<V>,
    to: Ptr<T>,
    mut sum: T,
) -> T {
    for index in 0..from.len() {
        // SAFETY: guaranteed by the caller.
        unsafe {
            let value = from.read(index);
            to.write(index, sum);
            sum = sum.wrapping_add(value.into());
        }
    }
    sum
}

/// Sums the tiles, and then scans each from its offset. The reports hold the totals and offsets.
///
/// # Safety
/// As for a launch of `job`, with pointers to host memory.
unsafe fn scan_on_cpu<T: Unsigned>(job: Scan<T>) -> Result<()> {
    let (tiles, len) = (|| (0..job.reports.len()).into_par_iter(), TILE_LEN);
    // SAFETY: the values are only read, and each task has its own report and its own sums.
    unsafe {
        tiles().for_each(|tile| {
            let values = tile_of(job.values, tile, len);
            let values = (0..values.len()).map(|index| u64::from(values.read(index)));
            job.reports.write(tile, values.sum());
        });
        let total = scan_serially(job.reports, job.reports, 0);
        job.total.write(0, T::low_bits_of(total));
        tiles().for_each(|tile| {
            let (from, to) = (tile_of(job.values, tile, len), tile_of(job.sums, tile, len));
            scan_serially(from, to, T::low_bits_of(job.reports.read(tile)));
        });
    }
    Ok(())
}
