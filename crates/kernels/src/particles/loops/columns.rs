//! A particle's value in a column, and what a kernel may do with it.

use core::ops::{AddAssign, Deref, DerefMut};

use bytemuck::Pod;

use super::access::{layout, sealed};
use super::{Access, Accumulate, ReadOnly, Slot};

/// A value to read, through `*`.
#[derive(Debug)]
pub struct Read<V>(V);

/// A value to read and change, through `*`.
#[derive(Debug)]
pub struct Update<V>(V);

/// A value to overwrite. If it is not set, it stays as it was.
#[derive(Debug)]
pub struct Write<V>(Option<V>);

/// A value to add to, with `+=`.
#[derive(Debug)]
pub struct Add<V>(V);

/// A value that is zeroed, and then added to with `+=`.
#[derive(Debug)]
pub struct Zeroed<V>(V);

impl<V> Deref for Read<V> {
    type Target = V;

    #[inline(always)]
    fn deref(&self) -> &V {
        &self.0
    }
}

impl<V> Deref for Update<V> {
    type Target = V;

    #[inline(always)]
    fn deref(&self) -> &V {
        &self.0
    }
}

impl<V> DerefMut for Update<V> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut V {
        &mut self.0
    }
}

impl<V> Write<V> {
    /// Overwrites the value.
    #[inline(always)]
    pub fn set(&mut self, value: V) {
        self.0 = Some(value);
    }
}

impl<V: Accumulate> AddAssign<V> for Add<V> {
    #[inline(always)]
    fn add_assign(&mut self, term: V) {
        self.0 = self.0.merge(term);
    }
}

impl<V: Accumulate> AddAssign<V> for Zeroed<V> {
    #[inline(always)]
    fn add_assign(&mut self, term: V) {
        self.0 = self.0.merge(term);
    }
}

/// `$start` is what a kernel is given, from `$stored()`, and `$end` what is stored afterward, if anything.
macro_rules! column {
    ($name:ident<V: $bound:ident>, $kind:literal, |$stored:ident| $start:expr, |$own:ident| $end:expr) => {
        impl<V> sealed::Sealed for $name<V> {}

        #[allow(unused_variables, reason = "not every access reads, or stores")]
        impl<V: $bound> Access for $name<V> {
            const LAYOUT: u64 = layout::<V>($kind);

            #[inline(always)]
            unsafe fn load(slots: &[Slot], index: usize) -> Self {
                // SAFETY: the caller's promise.
                let $stored = || unsafe { slots[0].ptr::<V>().read(index) };
                Self($start)
            }

            #[inline(always)]
            unsafe fn store(&self, slots: &[Slot], index: usize, _: &mut [f64]) {
                // SAFETY: the caller's promise.
                let ($stored, $own) = (|| unsafe { slots[0].ptr::<V>().read(index) }, self.0);
                if let Some(value) = $end {
                    // SAFETY: the caller's promise.
                    unsafe { slots[0].ptr::<V>().write(index, value) };
                }
            }
        }
    };
}
column!(Read<V: Pod>, 1, |stored| stored(), |own| None);
column!(Update<V: Pod>, 2, |stored| stored(), |own| Some(own));
column!(Write<V: Pod>, 3, |stored| None, |own| own);
column!(Add<V: Accumulate>, 4, |stored| V::EMPTY, |own| Some(stored().merge(own)));
column!(Zeroed<V: Accumulate>, 5, |stored| V::EMPTY, |own| Some(own));

impl<V: Pod> ReadOnly for Read<V> {}
