//! Arrangements of points that make a tree deep, lopsided or flat, at any number of points.

use corpuscle::{Device, DeviceKind, Real};
use fastrand::Rng;
use glam::DVec3;

pub struct Shape {
    pub name: &'static str,
    /// From the point's index and a random point of the cube [−1, 1]³. What is special comes first.
    place: fn(usize, DVec3) -> DVec3,
}

const SITES: [DVec3; 4] = [
    DVec3::ZERO,
    DVec3::X,
    DVec3::new(-0.3, 0.7, 0.2),
    DVec3::new(0.6, -0.5, -0.9),
];

pub const CUBE: Shape = Shape::new("a cube", |_, at| at);

pub const SLANTED_LINE: Shape = Shape::new("a slanted line", |_, at| at.x * SITES[3]);

pub const DISTANT_CLUSTERS: Shape = Shape::new("clusters 1e6 apart", |index, at| {
    at + 1e6 * SITES[index % 4]
});

/// In `f32` the distant clusters fall on few positions, or on one.
pub const HARD_SHAPES: [Shape; 13] = [
    Shape::new("an outlier at 1e6", |index, at| outlier(index, at, 1e6)),
    Shape::new("an outlier at 1e12", |index, at| outlier(index, at, 1e12)),
    DISTANT_CLUSTERS,
    Shape::new("clusters 1e12 apart", |index, at| {
        at + 1e12 * SITES[index % 4]
    }),
    Shape::new("clusters within clusters", |index, at| {
        (at + SITES[2]) * 1e-4f64.powi(index as i32 % 4)
    }),
    Shape::new("a cusp of 40 octaves", |index, at| {
        at * 0.5f64.powi(index as i32 % 41)
    }),
    Shape::new("one position", |_, _| SITES[2]),
    Shape::new("piles in a cloud", |index, at| {
        SITES.get(index % 5).copied().unwrap_or(at)
    }),
    Shape::new("piles one f32 step apart", |_, at| {
        1.0 + at.abs().round() * f64::from(f32::EPSILON)
    }),
    Shape::new("a line along an axis", |_, at| at.y * DVec3::Y),
    SLANTED_LINE,
    Shape::new("a plane", |_, at| at.with_z(0.25)),
    Shape::new("a cube far from the origin", |_, at| 1e3 * at + 5e5),
];

fn outlier(index: usize, at: DVec3, distance: f64) -> DVec3 {
    if index == 0 { distance * SITES[3] } else { at }
}

pub fn narrow<T: Real>(point: DVec3) -> [T; 3] {
    point.to_array().map(T::from_f64)
}

impl Shape {
    const fn new(name: &'static str, place: fn(usize, DVec3) -> DVec3) -> Self {
        Self { name, place }
    }

    pub fn points(&self, count: usize, seed: u64) -> Vec<DVec3> {
        let mut random = Rng::with_seed(seed);
        let mut in_cube = || DVec3::from([(); 3].map(|()| 2.0 * random.f64() - 1.0));
        (0..count).map(|at| (self.place)(at, in_cube())).collect()
    }
}

/// The nodes of a cubic lattice with unit spacing, from the origin.
pub fn lattice(side: usize) -> Vec<DVec3> {
    let node = |index: usize| [index / side / side, index / side % side, index % side];
    (0..side.pow(3))
        .map(|index| node(index).map(|at| at as f64).into())
        .collect()
}

/// The emulator is slow at trees, so it gets fewer points or fewer cases.
pub fn size_for(device: &Device, emulated: usize, otherwise: usize) -> usize {
    match device.kind() {
        DeviceKind::Emulated => emulated,
        _ => otherwise,
    }
}

/// Up to `samples` indices spread through `0..count`, the first among them. The step is a prime
/// beyond the shapes' periods, so that the sample meets each of their parts.
pub fn sample(count: usize, samples: usize) -> Vec<usize> {
    const STEP: usize = 1_000_003;
    (0..samples.min(count))
        .map(|turn| turn * STEP % count)
        .collect()
}
