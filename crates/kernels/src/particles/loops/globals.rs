//! Values that all particles share, and what a kernel may do with them.

use core::ops::{AddAssign, Deref};

use bytemuck::Pod;

use super::access::{layout, sealed};
use super::{Access, Accumulate, Slot};
use crate::Ptr;
use crate::arch::atomic;

/// A global value to read, through `*`. Unlike a field of the kernel, it can come from an earlier
/// loop without a wait.
#[derive(Debug)]
pub struct Constant<V>(V);

/// A global `f64`, or array of them, that becomes the sum of what all particles add with `+=`. On a
/// GPU its last bits vary from run to run.
#[derive(Debug)]
pub struct Total<V>(V);

/// A table to read, such as coefficients by type.
#[derive(Debug)]
pub struct Table<V>(Ptr<V>);

/// A table of `f64` to add to, such as a histogram. It is not zeroed first.
#[derive(Debug)]
pub struct Bins(Ptr<f64>);

/// A global `u64` that keeps the least of its value and all that are reported, such as the id of the
/// first particle that has gone wrong.
#[derive(Debug)]
pub struct Least(Ptr<u64>);

impl Least {
    /// Reports a value. This is slow if many particles do it.
    #[inline(always)]
    pub fn report(&self, value: u64) {
        // SAFETY: it exists only within its loop, in which only this touches it.
        unsafe { atomic::min_u64(self.0, 0, value) }
    }
}

impl<V> Deref for Constant<V> {
    type Target = V;

    #[inline(always)]
    fn deref(&self) -> &V {
        &self.0
    }
}

impl<V: Accumulate> AddAssign<V> for Total<V> {
    #[inline(always)]
    fn add_assign(&mut self, term: V) {
        self.0 = self.0.merge(term);
    }
}

impl<V: Pod> Table<V> {
    /// The element, if there is one.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<V> {
        // SAFETY: a table exists only within its loop, which does not write it.
        (index < self.0.len()).then(|| unsafe { self.0.read(index) })
    }

    /// The element, or the last if there are fewer, or zeros if there are none. As it has no branch, it is
    /// quicker in a loop over pairs.
    #[inline(always)]
    pub(crate) fn clamped(&self, index: u32) -> V {
        self.in_square(1, index, 0)
    }

    /// Likewise in a square table. The row is checked apart from the column, so a loop need do each only once.
    #[inline(always)]
    pub(crate) fn in_square(&self, side: u32, row: u32, column: u32) -> V {
        let len = (self.0.len() as u32).max(1);
        let side = len.min(side.max(1));
        let (start, column) = (row.wrapping_mul(side).min(len - side), column.min(side - 1));
        let stored = Ptr::<V>::new(self.0.address(), len as usize, self.0.stride());
        // SAFETY: as in `get`, the sum is under `len`, and the set stores one element of zeros for an empty table.
        unsafe { stored.read((start + column) as usize) }
    }
}

impl Bins {
    /// Adds to a bin, and tells whether there is one.
    #[inline(always)]
    pub fn add(&self, bin: usize, term: f64) -> bool {
        if bin < self.0.len() {
            // SAFETY: bins exist only within their loop, in which only this touches them.
            unsafe { atomic::add_f64(self.0, bin, term) };
        }
        bin < self.0.len()
    }
}

impl<V> sealed::Sealed for Constant<V> {}
impl<V: Pod> Access for Constant<V> {
    const LAYOUT: u64 = layout::<V>(6);

    #[inline(always)]
    unsafe fn load(slots: &[Slot], _: usize) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { slots[0].ptr().read(0) })
    }
}

macro_rules! total {
    ($type:ty $(, $n:ident)?) => {
        impl$(<const $n: usize>)? Access for Total<$type> {
            const TOTALS: usize = size_of::<$type>() / size_of::<f64>();
            const LAYOUT: u64 = layout::<$type>(7);

            #[inline(always)]
            unsafe fn load(_: &[Slot], _: usize) -> Self {
                Self(Accumulate::EMPTY)
            }

            #[inline(always)]
            unsafe fn store(&self, _: &[Slot], _: usize, totals: &mut [f64]) {
                let numbers: &[f64] = bytemuck::cast_slice(core::slice::from_ref(&self.0));
                for index in 0..Self::TOTALS {
                    totals[index] += numbers[index];
                }
            }

            #[inline(always)]
            fn each_total(slots: &[Slot], totals: &[f64], visit: &mut impl FnMut(Ptr<f64>, f64)) {
                let numbers = Ptr::new(slots[0].address, Self::TOTALS, size_of::<f64>());
                for index in 0..Self::TOTALS {
                    visit(numbers.window(index, 1), totals[index]);
                }
            }
        }
    };
}
impl<V> sealed::Sealed for Total<V> {}
total!(f64);
total!([f64; N], N);

impl<V> sealed::Sealed for Table<V> {}
impl<V: Pod> Access for Table<V> {
    const LAYOUT: u64 = layout::<V>(8);

    #[inline(always)]
    unsafe fn load(slots: &[Slot], _: usize) -> Self {
        Self(slots[0].ptr())
    }
}

impl sealed::Sealed for Bins {}
impl Access for Bins {
    const LAYOUT: u64 = layout::<f64>(9);

    #[inline(always)]
    unsafe fn load(slots: &[Slot], _: usize) -> Self {
        Self(slots[0].ptr())
    }
}

impl sealed::Sealed for Least {}
impl Access for Least {
    const LAYOUT: u64 = layout::<u64>(12);

    #[inline(always)]
    unsafe fn load(slots: &[Slot], _: usize) -> Self {
        Self(slots[0].ptr())
    }
}
