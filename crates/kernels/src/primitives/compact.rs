//! Lists the indices of the nonzero flags. [`PackFlags`] packs the flags into bits and counts them
//! per tile, a scan turns the counts into offsets, and [`ListFlags`] writes the indices from the
//! bits. The flags themselves are read only once.

use crate::arch::kernel::arguments;
use crate::arch::{shared, thread, warp};
use crate::primitives::scan::{BLOCK, LANES, WARPS, block_sums, read_rows, tile_of};
use crate::{Kernel, Ptr};

/// Each thread has one word of bits.
pub const WORDS_PER_TILE: usize = BLOCK;
/// The flags of one block.
pub const TILE: usize = WORDS_PER_TILE * LANES;

const SHARED_BYTES: u32 = (WARPS * size_of::<u32>()) as u32;

arguments! {
    /// One block for each tile.
    pub struct PackFlags {
        pub flags: Ptr<u32>,
        /// Whole tiles of words.
        pub bits: Ptr<u32>,
        pub tile_counts: Ptr<u32>,
    }
}

impl Kernel for PackFlags {
    const BLOCK: u32 = BLOCK as u32;
    const RESIDENT_BLOCKS: u32 = 4;
    const SHARED_BYTES: u32 = SHARED_BYTES;

    #[inline(always)]
    unsafe fn run(&self) {
        let (tile, own) = (
            thread::block_idx_x() as usize,
            thread::thread_idx_x() as usize,
        );
        // SAFETY: no thread branches around a ballot, and each writes its own word.
        unsafe {
            let flags = read_rows::<u32, LANES>(tile_of(self.flags, tile, TILE), 0);
            let mut word = 0;
            for (row, flag) in flags.into_iter().enumerate() {
                let votes = warp::ballot(flag != 0);
                if row as u32 == warp::lane_id() {
                    word = votes;
                }
            }
            self.bits.write(tile * WORDS_PER_TILE + own, word);
            let (_, count) = block_sums(word.count_ones(), shared::array(0, WARPS));
            if own == 0 {
                self.tile_counts.write(tile, count);
            }
        }
    }
}

arguments! {
    /// One block for each tile.
    pub struct ListFlags {
        pub bits: Ptr<u32>,
        pub tile_offsets: Ptr<u32>,
        pub indices: Ptr<u32>,
    }
}

impl Kernel for ListFlags {
    const BLOCK: u32 = BLOCK as u32;
    const RESIDENT_BLOCKS: u32 = 4;
    const SHARED_BYTES: u32 = SHARED_BYTES + (TILE * size_of::<u16>()) as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        let (tile, own) = (
            thread::block_idx_x() as usize,
            thread::thread_idx_x() as usize,
        );
        // Staging the indices here makes the global writes coalesced, however sparse the flags are.
        let staged = shared::array::<u16>(SHARED_BYTES as usize, TILE);
        // SAFETY: the sums give each set bit a place of its own, in the tile and in the list.
        unsafe {
            let mut word = self.bits.read(tile * WORDS_PER_TILE + own);
            let offset = self.tile_offsets.read(tile) as usize;
            let (mut place, count) = block_sums(word.count_ones(), shared::array(0, WARPS));
            while word != 0 {
                staged.write(
                    place as usize,
                    (own * LANES) as u16 + word.trailing_zeros() as u16,
                );
                place += 1;
                word &= word - 1;
            }
            thread::sync_threads();

            let indices = self.indices.window(offset, count as usize);
            let mut place = own as u32;
            while place < count {
                let index = (tile * TILE) as u32 + u32::from(staged.read(place as usize));
                indices.write(place as usize, index);
                place += BLOCK as u32;
            }
        }
    }
}
