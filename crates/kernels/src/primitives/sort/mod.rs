//! A stable radix sort, least significant digit first (Adinets and Merrill 2022). [`CountDigits`]
//! counts the digits of all passes at once. Each pass is then one launch of [`Scatter`].

mod count;
mod scatter;
mod sectors;
mod starts;

use bytemuck::{Pod, Zeroable};
pub use count::CountDigits;
pub use scatter::Scatter;
pub use starts::KeyStarts;

use crate::arch::kernel::{Words, arguments};
use crate::primitives::scan::{BLOCK, Unsigned};
use crate::{ForEach, Ptr};

/// The most bits that one pass sorts.
pub const DIGIT_BITS: u32 = 8;
/// The number of digit values. A block has one thread for each.
pub const RADIX: usize = 1 << DIGIT_BITS;
const _: () = assert!(RADIX == BLOCK);

/// The passes that 64 bits take.
pub const MAX_PASSES: usize = (u64::BITS / DIGIT_BITS) as usize;

// Keys per thread, for 32-bit and 64-bit keys: as many as registers and shared memory allow. They
// are no multiples of four, with which ascending keys would be staged in a few banks.
const NARROW_ITEMS: usize = 33;
const WIDE_ITEMS: usize = 18;

/// The number of keys that one block scatters. Larger tiles give longer contiguous writes.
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
    /// The input and output of one pass. The arrays are equally long and do not overlap.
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
    /// Copies an array, for a first pass whose output goes where its input was.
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
        // SAFETY: the arrays are equally long and do not overlap.
        unsafe { self.to.write(index, self.from.read(index)) }
    }
}
