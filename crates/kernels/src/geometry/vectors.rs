//! Arithmetic on arrays as vectors.

use crate::Number;

#[inline(always)]
pub(crate) fn dot<N: Number>(a: [N; 3], b: [N; 3]) -> N {
    a[2].mul_add(b[2], a[1].mul_add(b[1], a[0] * b[0]))
}

#[inline(always)]
pub(crate) fn difference<N: Number>(a: [N; 3], b: [N; 3]) -> [N; 3] {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

#[inline(always)]
pub(crate) fn scaled<N: Number>([x, y, z]: [N; 3], factor: N) -> [N; 3] {
    [x * factor, y * factor, z * factor]
}

/// `sums + factor * terms`.
#[inline(always)]
pub(crate) fn plus<N: Number, const LEN: usize>(
    mut sums: [N; LEN],
    factor: N,
    terms: [N; LEN],
) -> [N; LEN] {
    for (sum, term) in sums.iter_mut().zip(&terms) {
        *sum = factor.mul_add(*term, *sum);
    }
    sums
}

#[inline(always)]
pub(crate) fn cross<N: Number>([a, b, c]: [N; 3], [x, y, z]: [N; 3]) -> [N; 3] {
    [b * z - c * y, c * x - a * z, a * y - b * x]
}

/// The outer product as xx, yy, zz, xy, xz, yz, for sums that are symmetric.
#[inline(always)]
pub(crate) fn outer<N: Number>([a, b, c]: [N; 3], [x, y, z]: [N; 3]) -> [N; 6] {
    [a * x, b * y, c * z, a * y, a * z, b * z]
}
