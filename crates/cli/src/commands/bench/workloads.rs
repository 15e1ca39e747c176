//! The inputs of `benches/yardstick.cu`, and plain `f64` loops to check results against.

use std::array::from_fn;
use std::f64::consts::PI;

use corpuscle::{Body, Real};
use rayon::prelude::*;

pub const SOFTENING_SQUARED: f64 = 1e-5;

/// How many bodies' accelerations are checked.
pub const SAMPLES: usize = 2048;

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

/// That point in `f32`.
pub fn plummer_position(index: usize) -> [f32; 3] {
    plummer_point(index).0.map(|x| x as f32)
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

/// About `samples` indices spread through `0..count`.
pub fn sample(count: usize, samples: usize) -> impl IndexedParallelIterator<Item = usize> {
    // An odd step falls on every lane of a warp.
    (0..count).into_par_iter().step_by((count / samples) | 1)
}

pub fn length([x, y, z]: [f64; 3]) -> f64 {
    (x * x + y * y + z * z).sqrt()
}

/// The gravity of all other bodies at one of them.
pub struct ExactField {
    pub body: usize,
    pub acceleration: [f64; 3],
    pub potential: f64,
}

impl ExactField {
    /// How far `found` is from the acceleration.
    pub fn miss<T: Real>(&self, found: [T; 3]) -> f64 {
        length([0, 1, 2].map(|axis| found[axis].to_f64() - self.acceleration[axis]))
    }
}

/// The direct sum at about `samples` bodies. The softening is positive.
pub fn exact_field<T: Real>(
    bodies: &[Body<T>],
    samples: usize,
    softening_squared: f64,
) -> Vec<ExactField> {
    // Targets that share a pass over the sources, which saves memory traffic and vectorizes.
    const GROUP: usize = 8;
    let of_group = |targets: Vec<usize>| {
        let here: [[f64; GROUP]; 3] = from_fn(|axis| {
            from_fn(|lane| bodies[targets[lane % targets.len()]].position[axis].to_f64())
        });
        let (mut pulls, mut depths) = ([[0.0; GROUP]; 3], [0.0; GROUP]);
        for source in bodies {
            let (there, mass) = (source.position.map(T::to_f64), source.mass.to_f64());
            for lane in 0..GROUP {
                let d = [0, 1, 2].map(|axis| there[axis] - here[axis][lane]);
                let r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + softening_squared;
                let inverse = r2.sqrt().recip();
                depths[lane] += mass * inverse;
                for axis in 0..3 {
                    pulls[axis][lane] += mass * inverse * inverse * inverse * d[axis];
                }
            }
        }
        let field = move |(lane, body): (usize, usize)| ExactField {
            body,
            acceleration: pulls.map(|component| component[lane]),
            // The sum included the body itself.
            potential: bodies[body].mass.to_f64() / softening_squared.sqrt() - depths[lane],
        };
        targets.into_iter().enumerate().map(field)
    };
    let groups = sample(bodies.len(), samples).chunks(GROUP);
    groups.flat_map_iter(of_group).collect()
}

/// The relative L2 error of `accelerations`, over bodies spread through the array.
pub fn gravity_error<T: Real>(bodies: &[Body<T>], accelerations: &[[T; 3]]) -> f64 {
    let (mut miss, mut size) = (0.0, 0.0);
    for exact in exact_field(bodies, SAMPLES, SOFTENING_SQUARED) {
        miss += exact.miss(accelerations[exact.body]).powi(2);
        size += length(exact.acceleration).powi(2);
    }
    (miss / size).sqrt()
}
