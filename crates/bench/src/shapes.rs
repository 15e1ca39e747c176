//! The distributions of particles that the rows share. Each point is a function of its index.

use std::f64::consts::{PI, TAU};

use corpuscle::Domain;
use glam::DVec3;
use rayon::prelude::*;

use crate::inputs::{plummer_position, random_bits, uniform};

/// The clustered box has so many sizes of halos. Each size holds a twentieth of the mass.
const HALO_SIZES: u64 = 12;
const SHARE_PER_SIZE: f64 = 0.05;
/// A halo's radius over its scale radius.
const CONCENTRATION: f64 = 5.0;

const DISK_SCALE_RADIUS: f64 = 0.05;
const DISK_SCALE_HEIGHT: f64 = 0.0005;

/// All but the Plummer sphere lie in the unit cube. The particles come in no spatial order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// Of scale radius 1, about the origin.
    Plummer,
    Uniform,
    /// Like a cosmological box today: 16,380 halos with cusps, in a uniform background.
    Clustered,
    /// An exponential disk a hundredth as thick as its scale radius, normal to y.
    Disk,
}

impl Shape {
    pub fn point(self, index: usize) -> [f32; 3] {
        let draws = |first: u64| [0, 1, 2, 3, 4].map(|part| open_uniform(5 * first + part));
        let point = match self {
            Self::Plummer => return plummer_position(index),
            Self::Uniform => return [0, 1, 2].map(|axis| uniform(3 * index as u64 + axis)),
            Self::Clustered => in_clustered_box(draws(index as u64)),
            Self::Disk => in_disk(draws(index as u64)),
        };
        point.fract_gl().to_array().map(|x| (x as f32).fract())
    }

    pub fn points(self, count: usize) -> Vec<[f32; 3]> {
        (0..count).into_par_iter().map(|i| self.point(i)).collect()
    }

    pub fn is_periodic(self) -> bool {
        matches!(self, Self::Uniform | Self::Clustered)
    }

    pub fn domain(self) -> Domain {
        match self.is_periodic() {
            true => Domain::orthogonal([1.0; 3]),
            false => Domain::open(),
        }
    }
}

/// The k-th random number in (0, 1).
fn open_uniform(k: u64) -> f64 {
    ((random_bits(k) >> 12) as f64 + 0.5) / (1u64 << 52) as f64
}

pub fn direction(height: f64, turn: f64) -> DVec3 {
    let (z, (sine, cosine)) = (2.0 * height - 1.0, (TAU * turn).sin_cos());
    let ring = (1.0 - z * z).sqrt();
    DVec3::new(ring * cosine, ring * sine, z)
}

/// Size s has 4 · 2^s Hernquist spheres, each cut off where it is 200 times as dense as the box.
fn in_clustered_box([share, which, a, b, c]: [f64; 5]) -> DVec3 {
    let size = (share / SHARE_PER_SIZE) as u64;
    if size >= HALO_SIZES {
        return DVec3::new(a, b, c);
    }
    let halos = 4_u64 << size;
    let halo = halos + (which * halos as f64) as u64;
    // The centers take the far end of the random sequence.
    let center = [0, 1, 2].map(|axis| open_uniform((1 << 60) + 3 * halo + axis));
    let radius = (SHARE_PER_SIZE / halos as f64 / (200.0 * 4.0 / 3.0 * PI)).cbrt();
    // The mass within r is proportional to (r / (r + scale radius))².
    let root = a.sqrt() * CONCENTRATION / (CONCENTRATION + 1.0);
    DVec3::from(center) + radius / CONCENTRATION * root / (1.0 - root) * direction(b, c)
}

fn in_disk([a, b, turn, height, _]: [f64; 5]) -> DVec3 {
    // The sum of two exponential variates is distributed as r exp(−r).
    let radius = -DISK_SCALE_RADIUS * (a * b).ln() % 0.5;
    let (sine, cosine) = (TAU * turn).sin_cos();
    let y = DISK_SCALE_HEIGHT * (2.0 * height - 1.0).atanh();
    0.5 + DVec3::new(radius * cosine, y, radius * sine)
}

/// `count` points in a ball about the origin, at the number density 1.
pub fn droplet(count: usize) -> (impl IndexedParallelIterator<Item = DVec3>, f64) {
    let radius = (count as f64 / (4.0 / 3.0 * PI)).cbrt();
    let point = move |index: usize| {
        let [a, b, c] = [0, 1, 2].map(|part| open_uniform(3 * index as u64 + part));
        radius * a.cbrt() * direction(b, c)
    };
    ((0..count).into_par_iter().map(point), radius)
}
