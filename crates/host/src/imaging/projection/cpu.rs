//! The drawing loop on the CPU. It uses the GPU's runs and windows, with one window per thread.

use std::ops::Range;

use corpuscle_kernels::imaging::projection::{Class, Draw, Factor, Span, TASK, TERMS_PER_PASS};
use rayon::prelude::*;

use crate::device::natively;

/// Draws the classes whose windows are `SIDE` pixels wide.
///
/// # Safety
/// The pointers are live host memory, and only atomics touch the sums meanwhile.
pub(super) unsafe fn draw<const SIDE: usize>(draw: &Draw) {
    let count = draw.keys.len();
    (0..count.div_ceil(TASK))
        .into_par_iter()
        .with_max_len(16)
        .for_each(|task| {
            let mut task = (task * TASK) as u32..count.min((task + 1) * TASK) as u32;
            natively(
                #[inline(always)]
                // SAFETY: guaranteed by the caller, and the task is within the keys.
                || unsafe {
                    while let Some((run, class, cell)) = draw.next_run::<SIDE>(&mut task) {
                        let class = draw.classes.read(class);
                        for y in draw.spans(&class, cell[1], 1) {
                            for x in draw.spans(&class, cell[0], 0) {
                                window::<SIDE>(draw, run.clone(), &class, [x, y]);
                            }
                        }
                    }
                },
            );
        });
}

/// Fills `shares[term][pixel]` for `pixels`.
///
/// # Safety
/// The factor's table is live.
#[inline(always)]
unsafe fn stage<const SIDE: usize>(
    factor: &Factor,
    pixels: Range<usize>,
    weight: f32,
    shares: &mut [[f32; SIDE]; TERMS_PER_PASS],
) {
    // SAFETY: guaranteed by the caller.
    let mut below = unsafe { factor.below(pixels.start as u32 as f32) };
    for pixel in pixels {
        // SAFETY: guaranteed by the caller.
        let above = unsafe { factor.below((pixel as u32 + 1) as f32) };
        for (shares, share) in shares.iter_mut().zip(above.since(below, weight)) {
            shares[pixel] = share;
        }
        below = above;
    }
}

/// # Safety
/// As for [`draw`], and `run` is within the keys.
#[inline(always)]
#[allow(
    clippy::needless_range_loop,
    reason = "fixed indices are what vectorizes"
)]
unsafe fn window<const SIDE: usize>(draw: &Draw, run: Range<u32>, class: &Class, spans: [Span; 2]) {
    let mut sums = [[0f32; SIDE]; SIDE];
    let (aspect, blurs) = (class.aspect, class.level.blurs);
    // SAFETY: guaranteed by the caller.
    unsafe {
        // Fetching the scattered records in a separate loop overlaps their cache misses.
        let mut records = [std::mem::MaybeUninit::uninit(); TASK];
        for (record, index) in records.iter_mut().zip(run.clone()) {
            record.write(draw.records.read(draw.order.read(index as usize) as usize));
        }
        for record in records[..run.len()].assume_init_ref() {
            if record.weight == 0.0 {
                continue;
            }
            for pass in 0..draw.passes as usize {
                let x = draw.factor(
                    record,
                    record.position[0],
                    spans[0],
                    aspect[0],
                    blurs[0],
                    pass,
                );
                let y = draw.factor(
                    record,
                    record.position[1],
                    spans[1],
                    aspect[1],
                    blurs[1],
                    pass,
                );
                let (columns, rows) = (x.pixels(SIDE), y.pixels(SIDE));
                if columns.is_empty() || rows.is_empty() {
                    continue;
                }
                let (mut along_x, mut along_y) =
                    ([[0.0; SIDE]; TERMS_PER_PASS], [[0.0; SIDE]; TERMS_PER_PASS]);
                stage(&x, columns, record.weight, &mut along_x);
                stage(&y, rows.clone(), 1.0, &mut along_y);
                for row in rows {
                    let mut sum = sums[row];
                    for term in 0..TERMS_PER_PASS {
                        let share = along_y[TERMS_PER_PASS - 1 - term][row];
                        for column in 0..SIDE {
                            sum[column] += along_x[term][column] * share;
                        }
                    }
                    sums[row] = sum;
                }
            }
        }

        let unit = draw.unit.read(0)[0];
        for row in 0..SIDE {
            for column in 0..SIDE {
                draw.add(
                    class,
                    [spans[0].start + column as i32, spans[1].start + row as i32],
                    sums[row][column],
                    unit,
                );
            }
        }
    }
}
