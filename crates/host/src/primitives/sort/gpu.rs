//! The launches of one pass, on `cuda` and `emulated`.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::primitives::sort::{
    CountDigits, Counts, Pass, RADIX, ScanGroups, Scatter, TILES_PER_GROUP, tile_len,
};

use crate::device::BUILTIN;
use crate::primitives::scan::Unsigned;
use crate::{Device, Result};

fn groups<K>(len: usize) -> usize {
    len.div_ceil(TILES_PER_GROUP * tile_len::<K>())
}

/// A count of each digit for every tile, for every group, and for the whole.
pub(super) fn counts_len<K>(len: usize) -> usize {
    (groups::<K>(len) * (TILES_PER_GROUP + 1) + 1) * RADIX
}

/// # Safety
/// The pass's arrays and the [`counts_len`] elements of `scratch` are live on `device`,
/// contiguous and exclusive.
pub(super) unsafe fn run<K: Unsigned>(
    device: &Device,
    pass: Pass<K>,
    scratch: Ptr<u32>,
) -> Result<()> {
    let Pass { digit, keys, .. } = pass;
    let (tiles, groups) = (
        keys.len().div_ceil(tile_len::<K>()),
        groups::<K>(keys.len()),
    );
    let counts = Counts {
        totals: scratch.window(0, RADIX),
        by_group: scratch.window(RADIX, groups * RADIX),
        in_group: scratch.window((1 + groups) * RADIX, groups * TILES_PER_GROUP * RADIX),
    };
    let (count, scatter) = (
        CountDigits {
            digit,
            keys,
            counts,
        },
        Scatter { pass, counts },
    );
    // SAFETY: guaranteed by the caller, and each launch makes the counts that the next one needs.
    unsafe {
        device.stage("sort/count", || {
            device.launch(&BUILTIN, groups as u32, &count)
        })?;
        device.stage("sort/offsets", || {
            device.launch(&BUILTIN, ScanGroups::BLOCKS, &ScanGroups { counts })
        })?;
        device.stage("sort/scatter", || {
            device.launch(&BUILTIN, tiles as u32, &scatter)
        })
    }
}
