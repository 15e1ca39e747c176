//! A stable radix sort of integer keys, each with a `u32` value.
//!
//! ```
//! use corpuscle::{Device, sort::SortPlan};
//!
//! let device = Device::auto()?;
//! let (mut cells, mut order) = (device.upload(&[9u32, 2, 9, 0])?, device.zeros(4)?);
//! SortPlan::new(&device, 4)?.order(cells.view_mut(), order.view_mut(), 0..4)?;
//! assert_eq!((cells.to_vec()?, order.to_vec()?), (vec![0, 2, 9, 9], vec![3, 1, 0, 2]));
//! # Ok::<(), corpuscle::Error>(())
//! ```

mod cpu;
mod gpu;

use std::ops::Range;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::primitives::sort::{DIGIT_BITS, Digit, Duplicate, Pass};

use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::error::require;
use crate::primitives::scan::{Unsigned, require_indexable};
use crate::{Buffer, Device, Result, ViewMut};

/// Sorts up to 2^31 keys of type `K`, `u32` or `u64`, in one pass for every 8 bits.
#[derive(Debug)]
pub struct SortPlan<K: Unsigned> {
    /// Two spare arrays let an odd number of passes end in the caller's array without a copy.
    spare_keys: [Buffer<K>; 2],
    spare_values: Buffer<u32>,
    counts: Buffer<u32>,
}

/// What the values hold before a sort.
#[derive(Clone, Copy, PartialEq)]
enum Values {
    Given,
    Unread,
}

impl<K: Unsigned> SortPlan<K> {
    fn counts_len(device: &Device, len: usize) -> usize {
        device.select(|| cpu::counts_len(len), || gpu::counts_len::<K>(len))
    }

    /// The device memory that a plan for `len` keys needs, or `u64::MAX` if `len` is too large.
    pub fn scratch_bytes(device: &Device, len: usize) -> u64 {
        require_indexable(len).map_or(u64::MAX, |()| {
            2 * bytes_of::<K>(len) + bytes_of::<u32>(len + Self::counts_len(device, len))
        })
    }

    /// A plan with room for `len` keys. It grows if it is given more.
    pub fn new(device: &Device, len: usize) -> Result<Self> {
        require_indexable(len)?;
        device.check_memory(Self::scratch_bytes(device, len))?;
        Ok(Self {
            spare_keys: [Buffer::scratch(device, len)?, Buffer::scratch(device, len)?],
            spare_values: Buffer::scratch(device, len)?,
            counts: Buffer::scratch(device, Self::counts_len(device, len))?,
        })
    }

    /// Enqueues a stable sort of `keys` by the bits in the range `bits`, and permutes `values` in
    /// the same way. The views must be contiguous.
    pub fn run(
        &mut self,
        keys: ViewMut<'_, K>,
        values: ViewMut<'_, u32>,
        bits: Range<u32>,
    ) -> Result<()> {
        self.enqueue(keys, values, Values::Given, bits)
    }

    /// Like [`run`](Self::run), but writes the sorting permutation: `indices` gets the original
    /// index of each sorted key.
    pub fn order(
        &mut self,
        keys: ViewMut<'_, K>,
        indices: ViewMut<'_, u32>,
        bits: Range<u32>,
    ) -> Result<()> {
        self.enqueue(keys, indices, Values::Unread, bits)
    }

    #[inline(never)]
    fn enqueue(
        &mut self,
        keys: ViewMut<'_, K>,
        values: ViewMut<'_, u32>,
        content: Values,
        bits: Range<u32>,
    ) -> Result<()> {
        let (device, len) = (&self.counts.device().clone(), keys.len());
        require_indexable(len)?;
        let digits = digits::<K>(bits)?;
        let name = match content {
            Values::Given => "values",
            Values::Unread => "indices",
        };
        let keys = keys.view().checked_dense("keys", device, len)?;
        let values = values.view().checked_dense(name, device, len)?;
        if len == 0 {
            return Ok(());
        }
        let spare_keys = [
            self.spare_keys[0].reserve(len)?,
            self.spare_keys[1].reserve(len)?,
        ];
        let spare_values = self.spare_values.reserve(len)?;
        let counts = self.counts.reserve(Self::counts_len(device, len))?;

        // The arrays that hold the data when `left` passes remain.
        let keys_at = |left: usize| {
            if left == 0 {
                keys
            } else {
                spare_keys[left % 2]
            }
        };
        let values_at = |left: usize| [values, spare_values][left % 2];
        let passes = digits.len();
        // SAFETY: the views are checked and exclusive, the scratch is long enough, and no pass
        // writes an array that it reads.
        unsafe {
            let mut from_keys = match passes {
                1 => duplicate(device, keys, keys_at(passes))?,
                _ => keys,
            };
            let mut from_values = match content {
                Values::Unread => Ptr::EMPTY,
                Values::Given if passes % 2 == 1 => duplicate(device, values, spare_values)?,
                Values::Given => values,
            };
            let pass = |(digit, left)| {
                let pass = Pass {
                    digit,
                    keys: from_keys,
                    values: from_values,
                    sorted_keys: keys_at(left),
                    sorted_values: values_at(left),
                };
                (from_keys, from_values) = (pass.sorted_keys, pass.sorted_values);
                pass
            };
            let passes = Vec::from_iter(digits.zip((0..passes).rev()).map(pass));
            device.select(
                || (passes.iter()).try_for_each(|&pass| cpu::run(device, pass, counts)),
                || gpu::run(device, &passes, counts),
            )
        }
    }
}

/// Splits `bits` evenly into as few digits as possible, because narrower digits give longer
/// contiguous writes. An empty range gives one empty digit, so that [`SortPlan::order`] still
/// writes its indices.
fn digits<K>(bits: Range<u32>) -> Result<impl ExactSizeIterator<Item = Digit>> {
    let key_bits = 8 * size_of::<K>() as u32;
    let valid = bits.start <= bits.end && bits.end <= key_bits;
    require(
        valid,
        "the range of bits",
        &bits,
        format_args!("within 0..{key_bits}"),
    )?;
    let width = bits.end - bits.start;
    let passes = width.div_ceil(DIGIT_BITS).max(1);
    let edge = move |pass| bits.start + width * pass / passes;
    Ok((0..passes).map(move |pass| Digit {
        shift: edge(pass).min(key_bits - 1),
        mask: (1 << (edge(pass + 1) - edge(pass))) - 1,
    }))
}

/// Enqueues a copy, and returns `to`.
///
/// # Safety
/// Both are live on `device` and equally long, and `to` is exclusive.
unsafe fn duplicate<T: Unsigned>(device: &Device, from: Ptr<T>, to: Ptr<T>) -> Result<Ptr<T>> {
    // SAFETY: guaranteed by the caller.
    device.stage("sort/copy", || unsafe {
        device.for_each(&BUILTIN, &Duplicate { from, to })
    })?;
    Ok(to)
}
