//! Reduces many values to one in a single launch, in an order that depends only on the grid size.

use bytemuck::Pod;

use crate::arch::fault::{Fault, Faults};
use crate::arch::kernel::{Words, arguments};
use crate::arch::{atomic, shared, thread, warp};
use crate::{Kernel, Ptr, Real};

/// Defines a reduction: its elements, how to combine them, and what to do with the total.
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
    /// Each block writes its total to `partials`, and the last block to finish combines them.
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

/// 2^480 and 2^600. Values above the first or below its inverse are scaled by the second and summed
/// separately, so that no square overflows or underflows (Blue 1978).
const EXTREME: f64 = f64::from_bits((1023 + 480) << 52);
const RESCALE: f64 = f64::from_bits((1023 + 600) << 52);

arguments! {
    pub struct Moments {
        pub sum: f64,
        pub min: f64,
        pub max: f64,
        /// The sums of squares of the very small, the ordinary and the very large values.
        pub squares: [f64; 3],
    }
}

impl Moments {
    /// The L2 norm of each of the three classes of values.
    pub fn norms(&self) -> [f64; 3] {
        let [tiny, ordinary, huge] = self.squares.map(Real::sqrt);
        [tiny / RESCALE, ordinary, huge * RESCALE]
    }
}

arguments! {
    pub struct Summarize<T: Real> {
        pub values: Ptr<T>,
        /// The ids by which faults identify values, or empty to use their indices.
        pub ids: Ptr<u64>,
        pub moments: Ptr<Moments>,
        pub faults: Faults,
    }
}

impl<T: Real> Reduction for Summarize<T> {
    type Value = Moments;
    const IDENTITY: Moments = Moments {
        sum: 0.0,
        min: f64::INFINITY,
        max: f64::NEG_INFINITY,
        squares: [0.0; 3],
    };

    #[inline(always)]
    fn count(&self) -> usize {
        self.values.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) -> Moments {
        // SAFETY: the values and the ids are only read.
        let value = unsafe {
            let value = self.values.read(index);
            if !value.is_finite() {
                let name = match self.ids.is_empty() {
                    true => index,
                    false => self.ids.read(index) as usize,
                };
                self.faults.require(false, Fault::Value, name);
            }
            value.to_f64()
        };
        let square = |value: f64| value * value;
        let squares = match value.abs() {
            _ if size_of::<T>() == 4 => [0.0, square(value), 0.0],
            size if size < 1.0 / EXTREME => [square(value * RESCALE), 0.0, 0.0],
            size if size > EXTREME => [0.0, 0.0, square(value * (1.0 / RESCALE))],
            _ => [0.0, square(value), 0.0],
        };
        Moments {
            sum: value,
            min: value,
            max: value,
            squares,
        }
    }

    #[inline(always)]
    fn merge(a: Moments, b: Moments) -> Moments {
        let squares = |class: usize| a.squares[class] + b.squares[class];
        Moments {
            sum: a.sum + b.sum,
            min: a.min.min(b.min),
            max: a.max.max(b.max),
            squares: [squares(0), squares(1), squares(2)],
        }
    }

    #[inline(always)]
    unsafe fn finish(&self, total: Moments) {
        // SAFETY: one thread gets here.
        unsafe { self.moments.write(0, total) }
    }
}
