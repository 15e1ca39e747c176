//! One pass on the `cpu` device: each task counts the digits of a chunk, and later scatters it.

use std::array;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::primitives::scan::tile_of;
use corpuscle_kernels::primitives::sort::{Pass, RADIX};
use rayon::prelude::*;

use crate::primitives::scan::{Unsigned, scan_rows};
use crate::{Device, Result};

/// Long enough that tasks seldom write to the same cache line.
const CHUNK: usize = 1 << 16;

/// The counts as `[digit][chunk]`, and their total.
pub(super) fn counts_len(len: usize) -> usize {
    RADIX * len.div_ceil(CHUNK) + 1
}

/// # Safety
/// The pass's arrays and the [`counts_len`] elements of `scratch` are live on the host,
/// contiguous and exclusive.
pub(super) unsafe fn run<K: Unsigned>(
    device: &Device,
    pass: Pass<K>,
    scratch: Ptr<u32>,
) -> Result<()> {
    let chunks = pass.keys.len().div_ceil(CHUNK);
    let (total, table) = (scratch.window(0, 1), scratch.window(1, RADIX * chunks));
    let each_chunk = |task: &(dyn Fn(usize) + Sync)| {
        (0..chunks).into_par_iter().for_each(task);
        Ok(())
    };
    // SAFETY: guaranteed by the caller. Each task has its own column of the table, which after the
    // scan gives it its own parts of the output.
    unsafe {
        device.stage("sort/count", || {
            each_chunk(&|chunk| count(pass, table, chunk))
        })?;
        device.stage("sort/offsets", || scan_rows(device, table, total))?;
        device.stage("sort/scatter", || {
            each_chunk(&|chunk| scatter(pass, table, chunk))
        })
    }
}

/// # Safety
/// As for [`run`], with one call for each chunk.
unsafe fn count<K: Unsigned>(pass: Pass<K>, table: Ptr<u32>, chunk: usize) {
    let (keys, chunks) = (tile_of(pass.keys, chunk, CHUNK), table.len() / RADIX);
    let mut counts = [0; RADIX];
    // SAFETY: guaranteed by the caller.
    unsafe {
        for index in 0..keys.len() {
            counts[pass.digit.of(keys.read(index))] += 1;
        }
        for (digit, count) in counts.into_iter().enumerate() {
            table.write(digit * chunks + chunk, count);
        }
    }
}

/// # Safety
/// As for [`count`], and the table holds the exclusive sums of the counts.
unsafe fn scatter<K: Unsigned>(pass: Pass<K>, table: Ptr<u32>, chunk: usize) {
    let chunks = table.len() / RADIX;
    // SAFETY: guaranteed by the caller.
    unsafe {
        let mut places: [u32; RADIX] = array::from_fn(|digit| table.read(digit * chunks + chunk));
        for index in chunk * CHUNK..pass.keys.len().min((chunk + 1) * CHUNK) {
            let key = pass.keys.read(index);
            let value = match pass.values.is_empty() {
                true => index as u32,
                false => pass.values.read(index),
            };
            let place = &mut places[pass.digit.of(key)];
            pass.sorted_keys.write(*place as usize, key);
            pass.sorted_values.write(*place as usize, value);
            *place += 1;
        }
    }
}
