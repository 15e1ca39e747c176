//! A SIMD register as a [`Number`], so that the CPU runs the same law as the GPU.

use std::marker::PhantomData;
use std::ops::{Add, Mul, Sub};

use corpuscle_kernels::Number;
use corpuscle_kernels::gravity::Select;
use pulp::Simd;

use crate::Real;

/// As many `T` as fit a register of `S`, whose `f32` and `f64` registers are of one size.
#[derive(Clone, Copy)]
pub(super) struct Lanes<S: Simd, T> {
    simd: S,
    bits: S::f32s,
    element: PhantomData<T>,
}

/// Applies pulp's method for `T`'s width. The branch is decided at compile time.
macro_rules! apply {
    ($single:ident, $double:ident, $first:expr $(, $more:expr)*) => {{
        use bytemuck::cast;
        let simd = $first.simd;
        $first.with(if size_of::<T>() == 4 {
            simd.$single($first.bits $(, $more.bits)*)
        } else {
            cast(simd.$double(cast($first.bits) $(, cast($more.bits))*))
        })
    }};
}

impl<S: Simd, T: Real> Lanes<S, T> {
    pub const COUNT: usize = size_of::<S::f32s>() / size_of::<T>();

    #[inline(always)]
    pub fn splat(simd: S, value: T) -> Self {
        let bits = if size_of::<T>() == 4 {
            simd.splat_f32s(bytemuck::cast(value))
        } else {
            bytemuck::cast(simd.splat_f64s(value.to_f64()))
        };
        let element = PhantomData;
        Self {
            simd,
            bits,
            element,
        }
    }

    /// The first `COUNT` of `values`.
    #[inline(always)]
    pub fn load(simd: S, values: &[T]) -> Self {
        let bits = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[..Self::COUNT]));
        let element = PhantomData;
        Self {
            simd,
            bits,
            element,
        }
    }

    #[inline(always)]
    pub fn store(self, values: &mut [T]) {
        bytemuck::cast_slice_mut(&mut values[..Self::COUNT])
            .copy_from_slice(bytemuck::bytes_of(&self.bits));
    }

    #[inline(always)]
    pub fn sum(self) -> f64 {
        if size_of::<T>() == 4 {
            self.simd.reduce_sum_f32s(self.bits).into()
        } else {
            self.simd.reduce_sum_f64s(bytemuck::cast(self.bits))
        }
    }

    #[inline(always)]
    fn with(self, bits: S::f32s) -> Self {
        Self { bits, ..self }
    }

    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        Self::splat(self.simd, T::from_f64(value))
    }

    /// The processor's estimate of 1/√x, and the Newton steps that it needs, if it has one.
    #[inline(always)]
    fn rough_inverse_sqrt(self) -> Option<(Self, usize)> {
        #[cfg(target_arch = "x86_64")]
        {
            use bytemuck::cast;
            use pulp::x86::{V3, V4};

            let simd: &dyn std::any::Any = &self.simd;
            match (
                simd.downcast_ref::<V4>(),
                simd.downcast_ref::<V3>(),
                size_of::<T>(),
            ) {
                (Some(v4), _, 4) => {
                    return Some((
                        self.with(cast(v4.avx512f._mm512_rsqrt14_ps(cast(self.bits)))),
                        1,
                    ));
                }
                (Some(v4), _, _) => {
                    return Some((
                        self.with(cast(v4.avx512f._mm512_rsqrt14_pd(cast(self.bits)))),
                        2,
                    ));
                }
                (_, Some(v3), 4) => {
                    return Some((self.with(cast(v3.avx._mm256_rsqrt_ps(cast(self.bits)))), 1));
                }
                _ => {}
            }
        }
        None
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, $single:ident, $double:ident) => {
        impl<S: Simd, T: Real> $trait for Lanes<S, T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                apply!($single, $double, self, other)
            }
        }
    };
}

operator!(Add, add, add_f32s, add_f64s);
operator!(Sub, sub, sub_f32s, sub_f64s);
operator!(Mul, mul, mul_f32s, mul_f64s);

impl<S: Simd, T: Real> Number for Lanes<S, T> {
    /// Fused where the processor can.
    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        apply!(mul_add_e_f32s, mul_add_e_f64s, self, factor, term)
    }

    #[inline(always)]
    fn inverse_sqrt(self) -> Self {
        let Some((mut root, steps)) = self.rough_inverse_sqrt() else {
            let (one, root) = (self.constant(1.0), apply!(sqrt_f32s, sqrt_f64s, self));
            return apply!(div_f32s, div_f64s, one, root);
        };
        for _ in 0..steps {
            // y ← y (3 − x y²) / 2
            root = (root * self.constant(-0.5)) * (self * root).mul_add(root, self.constant(-3.0));
        }
        root
    }

    #[inline(always)]
    fn inverse_sqrt_or_zero(self) -> Self {
        let least = if size_of::<T>() == 4 {
            f32::MIN_POSITIVE.into()
        } else {
            f64::MIN_POSITIVE
        };
        self.if_below(
            self.constant(least),
            self.constant(0.0),
            self.inverse_sqrt(),
        )
    }
}

impl<S: Simd, T: Real> Select for Lanes<S, T> {
    #[inline(always)]
    fn if_below(self, limit: Self, then: Self, otherwise: Self) -> Self {
        use bytemuck::cast;

        let simd = self.simd;
        self.with(if size_of::<T>() == 4 {
            simd.select_f32s(
                simd.less_than_f32s(self.bits, limit.bits),
                then.bits,
                otherwise.bits,
            )
        } else {
            let is_below = simd.less_than_f64s(cast(self.bits), cast(limit.bits));
            cast(simd.select_f64s(is_below, cast(then.bits), cast(otherwise.bits)))
        })
    }
}

/// Runs `work` with the widest vector instructions that this processor has.
#[inline(always)]
pub(super) fn dispatch<W: pulp::WithSimd>(work: W) -> W::Output {
    struct Widened<W>(W);

    impl<W: pulp::WithSimd> pulp::WithSimd for Widened<W> {
        type Output = W::Output;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> W::Output {
            // pulp's fallback has one lane, so its f32 and f64 registers differ in size.
            if size_of::<S::f32s>() == size_of::<S::f64s>() {
                self.0.with_simd(simd)
            } else {
                self.0.with_simd(pulp::Scalar128b)
            }
        }
    }

    crate::device::cancel::unwind_if_requested();
    pulp::Arch::new().dispatch(Widened(work))
}
