//! The inputs of `benches/yardstick.cu`, bit for bit.

use std::f64::consts::PI;

use corpuscle::{Body, Real};
use rayon::prelude::*;

/// The squared softening length of the `gravity` rows.
pub const SOFTENING_SQUARED: f64 = 1e-5;

/// The k-th output of SplitMix64 from seed 0.
pub fn random_bits(k: u64) -> u64 {
    let mut z = (k + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    z = (z ^ z >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ z >> 31
}

/// The k-th random number in [0, 1).
pub fn uniform(k: u64) -> f32 {
    (random_bits(k) >> 40) as f32 / (1 << 24) as f32
}

/// A point of a Plummer sphere of scale radius 1 truncated at radius 10, and its radius.
pub fn plummer_point(index: usize) -> ([f64; 3], f64) {
    let [mass, height, turn] = [0, 1, 2].map(|part| f64::from(uniform(3 * index as u64 + part)));
    let root = ((mass + 0.5f64.powi(25)) * 0.985_185).cbrt();
    let (radius, cosine) = (root / (1.0 - root * root).sqrt(), 2.0 * height - 1.0);
    let (ring, angle) = (radius * (1.0 - cosine * cosine).sqrt(), 2.0 * PI * turn);
    (
        [ring * angle.cos(), ring * angle.sin(), radius * cosine],
        radius,
    )
}

/// [`plummer_point`] rounded to `f32`.
pub fn plummer_position(index: usize) -> [f32; 3] {
    plummer_point(index).0.map(|x| x as f32)
}

/// Bodies of unequal mass, uniformly distributed in the unit cube.
pub fn bodies<T: Real>(count: usize) -> Vec<Body<T>> {
    let widen = |value: f32| T::from_f64(value.into());
    (0..count as u64)
        .map(|index| {
            let [x, y, z, mass] = [0, 1, 2, 3].map(|part| uniform(4 * index + part));
            Body::new([x, y, z].map(widen), widen((0.5 + mass) / count as f32))
        })
        .collect()
}

/// About `samples` indices spread through `0..count`.
pub fn sample(count: usize, samples: usize) -> impl IndexedParallelIterator<Item = usize> {
    // With an odd stride, the samples cover every lane of a warp.
    (0..count).into_par_iter().step_by((count / samples) | 1)
}

pub fn length([x, y, z]: [f64; 3]) -> f64 {
    (x * x + y * y + z * z).sqrt()
}
