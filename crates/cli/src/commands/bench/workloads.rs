//! The inputs of `benches/yardstick.cu`, and plain `f64` loops to check results against.

use std::f64::consts::PI;

use corpuscle::{Body, Real};
use rayon::prelude::*;

pub const SOFTENING_SQUARED: f64 = 1e-5;

/// How many bodies' accelerations are checked.
const SAMPLES: usize = 2048;

/// The k-th output of SplitMix64 from seed 0.
pub fn random_bits(k: u64) -> u64 {
    let mut z = (k + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    z = (z ^ z >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ z >> 31
}

/// The same, in [0, 1).
pub fn uniform(k: u64) -> f32 {
    (random_bits(k) >> 40) as f32 / (1 << 24) as f32
}

/// A point of a Plummer sphere of scale radius 1 that is cut at 10, and its radius.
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

/// Unequal masses, spread evenly over the unit cube.
pub fn bodies<T: Real>(count: usize) -> Vec<Body<T>> {
    let widen = |value: f32| T::from_f64(value.into());
    (0..count as u64)
        .map(|index| {
            let [x, y, z, mass] = [0, 1, 2, 3].map(|part| uniform(4 * index + part));
            Body::new([x, y, z].map(widen), widen((0.5 + mass) / count as f32))
        })
        .collect()
}

/// The relative L2 error of `accelerations`, over bodies spread through the array.
pub fn gravity_error<T: Real>(bodies: &[Body<T>], accelerations: &[[T; 3]]) -> f64 {
    // An odd step falls on every lane of a warp.
    let targets = (0..bodies.len())
        .into_par_iter()
        .step_by((bodies.len() / SAMPLES) | 1);
    let squares = targets.map(|target| {
        let here = bodies[target].position.map(T::to_f64);
        let mut exact = [0.0; 3];
        for source in bodies {
            let d = [0, 1, 2].map(|axis| source.position[axis].to_f64() - here[axis]);
            let r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + SOFTENING_SQUARED;
            let strength = source.mass.to_f64() / (r2 * r2.sqrt());
            exact = [0, 1, 2].map(|axis| exact[axis] + strength * d[axis]);
        }
        let miss = [0, 1, 2].map(|axis| accelerations[target][axis].to_f64() - exact[axis]);
        [miss, exact].map(|vector| vector.iter().map(|value| value * value).sum::<f64>())
    });
    let [miss, exact] = squares.reduce(|| [0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
    (miss / exact).sqrt()
}
