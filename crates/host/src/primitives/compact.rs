//! Stream compaction: lists the indices of the nonzero flags.
//!
//! ```
//! use corpuscle::{Device, compact::CompactPlan};
//!
//! let device = Device::auto()?;
//! let flags = device.upload(&[0, 7, 0, 1])?;
//! let (mut indices, mut count) = (device.zeros(4)?, device.zeros(1)?);
//! CompactPlan::new(&device, 4)?.run(flags.view(), indices.view_mut(), count.view_mut())?;
//! assert_eq!(indices.to_vec()?[..count.to_vec()?[0] as usize], [1, 3]);
//! # Ok::<(), corpuscle::Error>(())
//! ```

use corpuscle_kernels::primitives::compact::{ListFlags, PackFlags, TILE, WORDS_PER_TILE};
use corpuscle_kernels::primitives::scan::tile_of;
use rayon::prelude::*;

use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::primitives::scan::{require_indexable, scan_rows};
use crate::{Buffer, Device, Result, View, ViewMut};

const WORD_BITS: usize = u32::BITS as usize;

/// Lists the indices of the nonzero elements among up to 2^31 flags.
#[derive(Debug)]
pub struct CompactPlan {
    /// Each tile's flags as bits, followed by the tiles' offsets.
    scratch: Buffer<u32>,
}

impl CompactPlan {
    fn scratch_len(len: usize) -> Result<usize> {
        require_indexable(len)?;
        Ok(len.div_ceil(TILE) * (WORDS_PER_TILE + 1))
    }

    /// The device memory that a plan for `len` flags needs, or `u64::MAX` if `len` is too large.
    pub fn scratch_bytes(_device: &Device, len: usize) -> u64 {
        Self::scratch_len(len).map_or(u64::MAX, bytes_of::<u32>)
    }

    /// A plan with room for `len` flags. It grows if it is given more.
    pub fn new(device: &Device, len: usize) -> Result<Self> {
        let scratch = Buffer::scratch(device, Self::scratch_len(len)?)?;
        Ok(Self { scratch })
    }

    /// Enqueues writing the indices of the nonzero `flags`, ascending, to the start of `indices`,
    /// and their number to the one element of `count`. `indices` is as long as `flags`, and the
    /// rest of it stays as it was. The views must be contiguous.
    pub fn run(
        &mut self,
        flags: View<'_, u32>,
        indices: ViewMut<'_, u32>,
        count: ViewMut<'_, u32>,
    ) -> Result<()> {
        let (device, len) = (&self.scratch.device().clone(), flags.len());
        let flags = flags.checked_dense("flags", device, len)?;
        let indices = indices.view().checked_dense("indices", device, len)?;
        let count = count.view().checked_dense("counts", device, 1)?;
        let scratch = self.scratch.reserve(Self::scratch_len(len)?)?;
        let tiles = len.div_ceil(TILE);
        let bits = scratch.window(0, tiles * WORDS_PER_TILE);
        let tile_offsets = scratch.window(bits.len(), tiles);
        let pack = PackFlags {
            flags,
            bits,
            tile_counts: tile_offsets,
        };
        let list = ListFlags {
            bits,
            tile_offsets,
            indices,
        };

        // SAFETY: the views are checked, the outputs exclusive, and the scratch covers each tile.
        unsafe {
            device.stage("compact/pack", || {
                device.launch_or_cpu(&BUILTIN, tiles, &pack, || pack_on_cpu(pack))
            })?;
            device.stage("compact/offsets", || scan_rows(device, tile_offsets, count))?;
            device.stage("compact/list", || {
                device.launch_or_cpu(&BUILTIN, tiles, &list, || list_on_cpu(list))
            })
        }
    }
}

/// # Safety
/// As for a launch of `job`, with pointers to host memory.
unsafe fn pack_on_cpu(job: PackFlags) -> Result<()> {
    (0..job.tile_counts.len()).into_par_iter().for_each(|tile| {
        let flags = tile_of(job.flags, tile, TILE);
        let mut count = 0;
        // SAFETY: the flags are only read, and each task has its own words and count.
        unsafe {
            for index in 0..WORDS_PER_TILE {
                let covered = index * WORD_BITS..flags.len().min((index + 1) * WORD_BITS);
                let bits =
                    covered.map(|flag| u32::from(flags.read(flag) != 0) << (flag % WORD_BITS));
                let word: u32 = bits.sum();
                job.bits.write(tile * WORDS_PER_TILE + index, word);
                count += word.count_ones();
            }
            job.tile_counts.write(tile, count);
        }
    });
    Ok(())
}

/// # Safety
/// As for a launch of `job`, with pointers to host memory.
unsafe fn list_on_cpu(job: ListFlags) -> Result<()> {
    (0..job.tile_offsets.len())
        .into_par_iter()
        .for_each(|tile| {
            // SAFETY: the offsets give each task its own part of the list.
            unsafe {
                let mut place = job.tile_offsets.read(tile) as usize;
                for index in tile * WORDS_PER_TILE..(tile + 1) * WORDS_PER_TILE {
                    let mut word = job.bits.read(index);
                    while word != 0 {
                        job.indices
                            .write(place, (index * WORD_BITS) as u32 + word.trailing_zeros());
                        place += 1;
                        word &= word - 1;
                    }
                }
            }
        });
    Ok(())
}
