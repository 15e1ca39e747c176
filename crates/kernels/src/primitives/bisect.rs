//! Binary search in device memory.

use core::ops::Range;

use crate::Ptr;

/// The first index in `range` for which `below` is false, or the range's end. `below` must be true
/// for a prefix of the range, as for `partition_point`.
#[inline(always)]
pub fn first_not(Range { mut start, mut end }: Range<u32>, below: impl Fn(usize) -> bool) -> u32 {
    while start < end {
        let middle = start + (end - start) / 2;
        match below(middle as usize) {
            true => start = middle + 1,
            false => end = middle,
        }
    }
    start
}

/// The index of the first element that is at least `value`, or the length if there is none.
///
/// # Safety
/// The elements are live and fewer than 2³², and nothing writes them concurrently.
#[inline(always)]
pub unsafe fn first_reaching(ascending: Ptr<u32>, value: u32) -> usize {
    // SAFETY: guaranteed by the caller.
    let below = |index| unsafe { ascending.read(index) } < value;
    first_not(0..ascending.len() as u32, below) as usize
}
