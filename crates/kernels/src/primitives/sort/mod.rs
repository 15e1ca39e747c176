//! A stable radix sort, least significant digit first. A pass is three launches, so that no block
//! waits for another: [`CountDigits`], [`ScanGroups`] and [`Scatter`].

mod count;
mod offsets;
mod scatter;
mod sectors;
mod starts;

use bytemuck::{Pod, Zeroable};
pub use count::CountDigits;
pub use offsets::ScanGroups;
pub use scatter::Scatter;
pub use starts::KeyStarts;

use crate::arch::kernel::{Words, arguments};
use crate::primitives::scan::{BLOCK, Unsigned};
use crate::{ForEach, Ptr};

/// The most bits that one pass sorts.
pub const DIGIT_BITS: u32 = 8;
/// How many digits there are. A block has a thread for each.
pub const RADIX: usize = 1 << DIGIT_BITS;
const _: () = assert!(RADIX == BLOCK);

/// Tiles are counted in groups, which shortens the scan between them.
pub const TILES_PER_GROUP: usize = 4;

// A thread's keys, if 32 and if 64 bits wide: as many as its registers and the block's shared
// memory hold, but odd, or keys that count upward would all be staged in one bank.
const NARROW_ITEMS: usize = 33;
const WIDE_ITEMS: usize = 17;

/// The keys that one block scatters. The more they are, the longer the runs that it writes.
pub const fn tile_len<K>() -> usize {
    BLOCK
        * if size_of::<K>() == 4 {
            NARROW_ITEMS
        } else {
            WIDE_ITEMS
        }
}

/// The bits of a key that one pass sorts by.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Digit {
    /// Less than the key's width.
    pub shift: u32,
    /// Some low bits, less than [`RADIX`].
    pub mask: u32,
}

// SAFETY: two halves of a word.
unsafe impl Words for Digit {}

impl Digit {
    #[inline(always)]
    pub fn of<K: Unsigned>(self, key: K) -> usize {
        ((key.into() >> self.shift) as u32 & self.mask) as usize
    }
}

arguments! {
    /// What one pass reads and writes. The arrays are equally long and apart.
    pub struct Pass<K: Unsigned> {
        pub digit: Digit,
        pub keys: Ptr<K>,
        /// If empty, each key's value is its index.
        pub values: Ptr<u32>,
        pub sorted_keys: Ptr<K>,
        pub sorted_values: Ptr<u32>,
    }
}

arguments! {
    /// For each digit, how many keys have it.
    pub struct Counts {
        /// In the earlier tiles of the same group, as `[tile][digit]`, for whole groups.
        pub in_group: Ptr<u32>,
        /// In each group, and after the scan in all earlier ones, as `[group][digit]`.
        pub by_group: Ptr<u32>,
        /// In all, after the scan.
        pub totals: Ptr<u32>,
    }
}

arguments! {
    /// Copies an array aside, for a first pass that writes where it lay.
    pub struct Duplicate<T: Unsigned> {
        pub from: Ptr<T>,
        pub to: Ptr<T>,
    }
}

impl<T: Unsigned> ForEach for Duplicate<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.from.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: the arrays are equally long and apart.
        unsafe { self.to.write(index, self.from.read(index)) }
    }
}
