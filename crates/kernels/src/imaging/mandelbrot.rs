//! Escape counts of the Mandelbrot set: a first lesson in writing a kernel.
//!
//! This file is compiled twice: to PTX for the GPU, and for the host, where the `cpu` and
//! `emulated` devices run it. A kernel takes four steps.
//!
//! 1. Declare its arguments as one struct, here [`Escape`].
//! 2. Say what one element does, by implementing [`ForEach`].
//! 3. List it in `export_kernels!`, once for each precision: see `builtin.rs`.
//! 4. Fill in the struct on the host and launch it: see `mandelbrot.rs` in the `corpuscle` crate.

use crate::arch::kernel::arguments;
use crate::{ForEach, Ptr, Real};

// Step 1. The host fills in this very struct and the GPU receives its bytes, so the two cannot
// disagree about an argument's type or place. A struct with no type parameter needs no macro:
// `#[repr(C)]` and `#[derive(Clone, Copy, Pod, Zeroable)]` do the same.
arguments! {
    pub struct Escape<T: Real> {
        /// Re c of each column. Memory arrives as a `Ptr`, never a slice: thousands of threads
        /// hold it at once, which `&mut [T]` would forbid.
        pub columns: Ptr<T>,
        /// Im c of each row.
        pub rows: Ptr<T>,
        /// The result, indexed `[row][column]`; fewer than 2³² pixels.
        pub counts: Ptr<u32>,
        pub iterations: u64,
    }
}

// Step 2. `element` is called once for each pixel, by whichever thread the device chooses.
// Neighboring indices go to neighboring threads, so their stores merge into wide ones.
impl<T: Real> ForEach for Escape<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.counts.len()
    }

    // A call costs a GPU more than it costs a CPU, so inline everything.
    #[inline(always)]
    unsafe fn element(&self, pixel: usize) {
        // GPUs divide in software, and 32 bits take a fraction of the time of 64.
        let (pixel, width) = (pixel as u32, self.columns.len() as u32);
        let (row, column) = (pixel / width, pixel % width);
        // SAFETY: the coordinates are only read, and this call alone writes this pixel. The
        // emulator checks the indices; the GPU does not.
        unsafe {
            let c = [
                self.columns.read(column as usize),
                self.rows.read(row as usize),
            ];
            let count = escape_count(c, self.iterations as u32);
            self.counts.write(pixel as usize, count);
        }
    }
}

/// After how many of `limit` iterations of z ← z² + c, from z = 0, |z| ≤ 2 still holds.
///
/// The mathematics is plain `no_std` Rust that knows nothing of threads.
#[inline(always)]
fn escape_count<T: Real>(c: [T; 2], limit: u32) -> u32 {
    const BATCH: u32 = 8;
    if in_main_bulbs(c) {
        return limit;
    }
    let (mut z, mut count) = ([T::ZERO; 2], 0);
    // Testing costs as much as iterating, and a z that has left never returns. So run ahead in
    // batches, which the compiler unrolls, and step singly only through the last.
    while limit - count >= BATCH {
        let mut ahead = z;
        for _ in 0..BATCH {
            ahead = iterate(ahead, c);
        }
        if !bounded(ahead) {
            break;
        }
        (z, count) = (ahead, count + BATCH);
    }
    while count < limit {
        z = iterate(z, c);
        if !bounded(z) {
            break;
        }
        count += 1;
    }
    count
}

/// z² + c. Rust never fuses `a * b + c` into one instruction unless asked with `mul_add`.
#[inline(always)]
fn iterate<T: Real>([x, y]: [T; 2], [a, b]: [T; 2]) -> [T; 2] {
    [x.mul_add(x, y.mul_add(-y, a)), (x + x).mul_add(y, b)]
}

/// |z| ≤ 2; false too for the NaN that follows an overflow.
#[inline(always)]
fn bounded<T: Real>([x, y]: [T; 2]) -> bool {
    x.mul_add(x, y * y) <= T::from_f64(4.0)
}

/// Inside the main cardioid or the disk of period 2, where the orbit provably stays bounded.
#[inline(always)]
fn in_main_bulbs<T: Real>([a, b]: [T; 2]) -> bool {
    let quarter = T::from_f64(0.25);
    let (from_cusp, from_disk) = (a - quarter, a + T::from_f64(1.0));
    let q = from_cusp.mul_add(from_cusp, b * b);
    (q * (q + from_cusp) < quarter * b * b)
        | (from_disk.mul_add(from_disk, b * b) < quarter * quarter)
}
