//! The launches of a sort, on `cuda` and `emulated`.

use std::array;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::primitives::sort::{
    CountDigits, MAX_PASSES, Pass, RADIX, Scatter, tile_len,
};

use crate::device::BUILTIN;
use crate::primitives::scan::Unsigned;
use crate::{Device, Result};

/// Each pass's totals and its counter of tiles, padded so that rows of reports are aligned.
const HEADER_LEN: usize = (MAX_PASSES + 1) * RADIX;

const COUNTING_BLOCKS_PER_MULTIPROCESSOR: usize = 4;

/// The header, and two sets of reports that the passes take in turn.
pub(super) fn counts_len<K>(len: usize) -> usize {
    HEADER_LEN + 2 * len.div_ceil(tile_len::<K>()) * RADIX
}

/// # Safety
/// There is at least one pass, and each reads what the one before writes. Their arrays and the
/// [`counts_len`] elements of `scratch` are live on `device`, contiguous and exclusive.
pub(super) unsafe fn run<K: Unsigned>(
    device: &Device,
    passes: &[Pass<K>],
    scratch: Ptr<u32>,
) -> Result<()> {
    let keys = passes[0].keys;
    let tiles = keys.len().div_ceil(tile_len::<K>());
    let reports =
        |pass: usize| scratch.window(HEADER_LEN + pass % 2 * tiles * RADIX, tiles * RADIX);
    let count = CountDigits {
        digits: array::from_fn(|pass| passes[pass % passes.len()].digit),
        keys,
        totals: scratch.window(0, passes.len() * RADIX),
    };
    let blocks = (keys.len().div_ceil(CountDigits::<K>::TILE))
        .min(COUNTING_BLOCKS_PER_MULTIPROCESSOR * device.multiprocessors());
    // SAFETY: guaranteed by the caller. The header and the first reports start at zero, and each
    // pass clears the reports of the next.
    unsafe {
        device.stage("sort/count", || {
            device.clear(scratch.window(0, HEADER_LEN + tiles * RADIX))?;
            device.launch(&BUILTIN, blocks as u32, &count)
        })?;
        for (index, &pass) in passes.iter().enumerate() {
            let scatter = Scatter {
                pass,
                totals: count.totals.window(index * RADIX, RADIX),
                taken: scratch.window(MAX_PASSES * RADIX + index, 1),
                reports: reports(index),
                next_reports: reports(index + 1),
            };
            device.stage("sort/scatter", || {
                device.launch(&BUILTIN, tiles as u32, &scatter)
            })?;
        }
    }
    Ok(())
}
