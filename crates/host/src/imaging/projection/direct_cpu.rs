//! Direct drawing on the CPU. It uses the GPU's patches, vectorized along each row.

use std::sync::{Mutex, PoisonError};

use corpuscle_kernels::imaging::projection::{Canvas, DrawDirect, PATCH, Patch};
use rayon::prelude::*;

use crate::Real;
use crate::device::natively;

const COLUMNS: usize = PATCH[0] as usize;

/// The pixels that [`Patch::smooth_share`] is given at a time: one vector's worth.
const LANES: usize = 8;

/// Keeps each lock in a cache line of its own.
#[derive(Default)]
#[repr(align(64))]
struct RowLock(Mutex<()>);

/// The number of locks that the rows share. One lock per row of a patch is far cheaper than
/// atomics.
const LOCKS: usize = 256;

/// # Safety
/// The pointers are live host memory, and nothing else touches the sums meanwhile.
pub(super) unsafe fn draw<T: Real>(direct: &DrawDirect<T>) {
    let locks: [RowLock; LOCKS] = std::array::from_fn(|_| RowLock::default());
    // SAFETY: guaranteed by the caller.
    let patches = unsafe { direct.patches.read(0) } as usize;
    let numbers = (0..patches).into_par_iter().with_max_len(256);
    // SAFETY: guaranteed by the caller; there is such a patch, and all threads use these locks.
    numbers.for_each(|number| unsafe {
        draw_patch(&direct.patch(number as u64), &direct.canvas, &locks);
    });
}

/// # Safety
/// The sums are live, and are touched only under the lock of their row.
unsafe fn draw_patch(patch: &Patch, canvas: &Canvas, locks: &[RowLock; LOCKS]) {
    natively(
        #[inline(always)]
        || {
            let (kernel, first, len) = (canvas.kernel, patch.columns.start, patch.columns.len());
            for row in patch.rows.clone() {
                let mut shares = [-1.0; COLUMNS];
                if patch.is_smooth() {
                    let shares = &mut shares[..len.next_multiple_of(LANES)];
                    for (column, share) in (first as i32..).zip(shares) {
                        *share = patch.smooth_share(&kernel, column, row as i32);
                    }
                }
                for (column, share) in (first..).zip(&mut shares[..len]) {
                    if *share < 0.0 {
                        *share = patch.share(&kernel, column, row);
                    }
                }

                let lock = &locks[row as usize % LOCKS].0;
                let _guard = lock.lock().unwrap_or_else(PoisonError::into_inner);
                let start = canvas.level.index_in_view(first, row);
                for (sums, value) in [(canvas.weights, 1.0), (canvas.products, patch.value)] {
                    if sums.is_empty() || len == 0 {
                        continue;
                    }
                    let address = sums.window(start, len).address() as *mut f64;
                    // SAFETY: the window checks the bounds, and this thread holds the row's lock.
                    let sums = unsafe { std::slice::from_raw_parts_mut(address, len) };
                    for (sum, share) in sums.iter_mut().zip(&shares) {
                        *sum += patch.weight * share * value;
                    }
                }
            }
        },
    );
}
