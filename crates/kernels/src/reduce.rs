//! Folds many values into one, in a single launch and in an order fixed by the grid.

use bytemuck::Pod;

use crate::arch::{atomic, shared, thread, warp};
use crate::fault::{Fault, Faults};
use crate::kernel::{Words, arguments};
use crate::{Kernel, Ptr, Real};

/// What to fold, and what to do with the total.
pub trait Reduction: Words {
    type Value: Pod + Send + Sync;
    /// The total of no elements.
    const IDENTITY: Self::Value;

    fn count(&self) -> usize;

    /// # Safety
    /// As for [`ForEach::element`](crate::ForEach::element).
    unsafe fn element(&self, index: usize) -> Self::Value;

    /// Associative and commutative, up to rounding.
    fn merge(a: Self::Value, b: Self::Value) -> Self::Value;

    /// # Safety
    /// As for [`Kernel::run`]; one thread calls it, after every element.
    unsafe fn finish(&self, total: Self::Value);
}

arguments! {
    /// Each block leaves its total in `partials`; the last to arrive folds those.
    pub struct Reduce<R: Reduction> {
        pub reduction: R,
        /// One for each block.
        pub partials: Ptr<R::Value>,
        /// Counts the blocks that have arrived. Zero before and after the launch.
        pub arrivals: Ptr<u32>,
    }
}

pub const BLOCK: u32 = 256;
const WARPS: usize = (BLOCK / warp::SIZE) as usize;

impl<R: Reduction> Kernel for Reduce<R> {
    const BLOCK: u32 = BLOCK;
    const SHARED_BYTES: u32 = (WARPS * size_of::<R::Value>() + size_of::<u32>()) as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        let (own, blocks) = (thread::thread_idx_x(), thread::grid_dim_x());
        let arrival = shared::array::<u32>(WARPS * size_of::<R::Value>(), 1);
        // SAFETY: all threads reach each barrier, as they read the same `arrival`. Thread 0 alone
        // writes its block's partial, and the fences put that before the last block's reads.
        unsafe {
            let mut total = R::IDENTITY;
            for index in thread::grid_stride(self.reduction.count()) {
                total = R::merge(total, self.reduction.element(index));
            }
            total = block_total::<R>(total);
            if own == 0 {
                self.partials.write(thread::block_idx_x() as usize, total);
                thread::device_fence();
                arrival.write(0, atomic::fetch_add_u32(self.arrivals, 0, 1));
                thread::device_fence();
            }
            thread::sync_threads();
            if arrival.read(0) != blocks - 1 {
                return;
            }

            total = R::IDENTITY;
            for block in (own..blocks).step_by(BLOCK as usize) {
                total = R::merge(total, self.partials.read(block as usize));
            }
            total = block_total::<R>(total);
            if own == 0 {
                self.arrivals.write(0, 0);
                self.reduction.finish(total);
            }
        }
    }
}

/// The block's total, in thread 0.
///
/// # Safety
/// The whole block calls this, with a barrier between one call and the next.
#[inline(always)]
unsafe fn block_total<R: Reduction>(mut value: R::Value) -> R::Value {
    let own = thread::thread_idx_x();
    let warp_totals = shared::array::<R::Value>(0, WARPS);
    // SAFETY: lane 0 of each warp writes that warp's slot, and thread 0 reads after the barrier.
    unsafe {
        for distance in [16, 8, 4, 2, 1] {
            value = R::merge(value, warp::shuffle(value, own ^ distance));
        }
        if warp::lane_id() == 0 {
            warp_totals.write((own / warp::SIZE) as usize, value);
        }
        thread::sync_threads();
        if own == 0 {
            for other in 1..WARPS {
                value = R::merge(value, warp_totals.read(other));
            }
        }
    }
    value
}

arguments! {
    /// The sum, the least and the greatest of some values.
    pub struct Summarize<T: Real> {
        pub values: Ptr<T>,
        pub summary: Ptr<[f64; 3]>,
        pub faults: Faults,
    }
}

impl<T: Real> Reduction for Summarize<T> {
    type Value = [f64; 3];
    const IDENTITY: [f64; 3] = [0.0, f64::INFINITY, f64::NEG_INFINITY];

    #[inline(always)]
    fn count(&self) -> usize {
        self.values.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) -> [f64; 3] {
        // SAFETY: the values are only read.
        unsafe {
            let value = self.values.read(index);
            self.faults.require(value.is_finite(), Fault::Value, index);
            [value.to_f64(); 3]
        }
    }

    #[inline(always)]
    fn merge(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
        [a[0] + b[0], a[1].min(b[1]), a[2].max(b[2])]
    }

    #[inline(always)]
    unsafe fn finish(&self, total: [f64; 3]) {
        // SAFETY: one thread gets here.
        unsafe { self.summary.write(0, total) }
    }
}
