//! Values that threads can add up.

use bytemuck::Pod;

/// What can be summed, in any order.
pub trait Accumulate: Pod {
    /// The sum of nothing.
    const EMPTY: Self;
    /// The sum of two.
    fn merge(self, other: Self) -> Self;
}

macro_rules! accumulate {
    ($add:path: $($type:ty),*) => {$(
        impl Accumulate for $type {
            const EMPTY: Self = 0 as Self;

            #[inline(always)]
            fn merge(self, other: Self) -> Self {
                $add(self, other)
            }
        }
    )*};
}
accumulate!(core::ops::Add::add: f32, f64);
accumulate!(Self::wrapping_add: u32, i32, u64, i64);

impl<V: Accumulate, const N: usize> Accumulate for [V; N] {
    const EMPTY: Self = [V::EMPTY; N];

    #[inline(always)]
    fn merge(mut self, other: Self) -> Self {
        for index in 0..N {
            self[index] = self[index].merge(other[index]);
        }
        self
    }
}
