//! What a pair kernel can sum over a particle's neighbors.

use super::Accumulate;
use crate::arch::warp;

/// What one pair contributes: a number, an array, a type of your own that implements
/// [`Accumulate`], or a tuple of these, such as `([f32; 3], f32)` for a force and an energy.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be summed over a particle's neighbors",
    note = "`Sum` is a number of 32 or 64 bits, an array or a tuple of those, or a type that implements `Accumulate`"
)]
pub trait PairSum: Copy {
    /// The sum over no pairs.
    #[doc(hidden)]
    const NO_PAIRS: Self;

    #[doc(hidden)]
    fn plus(self, other: Self) -> Self;

    /// # Safety
    /// As for [`warp::shuffle`].
    #[doc(hidden)]
    unsafe fn shuffled(self, source: u32) -> Self;
}

#[diagnostic::do_not_recommend]
impl<V: Accumulate> PairSum for V {
    const NO_PAIRS: Self = V::EMPTY;

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.merge(other)
    }

    #[inline(always)]
    unsafe fn shuffled(self, source: u32) -> Self {
        // SAFETY: the caller's promise.
        unsafe { warp::shuffle(self, source) }
    }
}

macro_rules! sum_for_tuple {
    ($($part:ident $_unused:ident $index:tt)*) => {
        #[allow(unused, clippy::unused_unit, reason = "the empty tuple")]
        impl<$($part: PairSum),*> PairSum for ($($part,)*) {
            const NO_PAIRS: Self = ($($part::NO_PAIRS,)*);

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                ($(self.$index.plus(other.$index),)*)
            }

            #[inline(always)]
            unsafe fn shuffled(self, source: u32) -> Self {
                // SAFETY: the caller's promise.
                unsafe { ($(self.$index.shuffled(source),)*) }
            }
        }
    };
}
crate::for_each_tuple!(sum_for_tuple);
