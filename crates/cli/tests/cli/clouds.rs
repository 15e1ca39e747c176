//! Snapshots to put on meshes, and a plain `f64` loop that does so.

use corpuscle_bench::reference::mesh::for_each_node;
use corpuscle_io::snapshot::{Header, Particles, Request, Snapshot, Writer};

use crate::{Desk, real_file};

pub const SCHEMES: [(&str, usize); 4] = [("ngp", 1), ("cic", 2), ("tsc", 3), ("pcs", 4)];

/// Particles of mass 1 at rest, each coordinate made from a random number in [0, 1).
pub fn cloud(seed: u64, count: usize, coordinate: impl Fn(f64) -> f64) -> Particles {
    let (mut random, mut particles) = (fastrand::Rng::with_seed(seed), Particles::default());
    particles.positions = (0..count)
        .map(|_| [(); 3].map(|()| coordinate(random.f64())))
        .collect();
    (particles.masses, particles.velocities) = (vec![1.0; count], vec![[0.0; 3]; count]);
    particles
}

pub fn periodic(sides: [f64; 3]) -> Header {
    let mut header = Header::default();
    (header.box_size, header.periodic) = (Some(sides), Some(true));
    header
}

pub fn write(desk: &Desk, name: &str, header: &Header, types: &[(usize, &Particles)]) {
    Writer::new(header).write(desk.path(name), types).unwrap();
}

/// Copies a file of `CORPUSCLE_DATA` to the desk as `real`, and reads its types.
pub fn real(desk: &Desk, file: &str) -> Vec<Particles> {
    std::fs::write(desk.path("real"), std::fs::read(real_file(file)).unwrap()).unwrap();
    let snapshot = Snapshot::open(desk.path("real")).unwrap();
    let types = snapshot.types().iter();
    types
        .flat_map(|of| snapshot.chunks(of.index, &Request::new()).unwrap())
        .map(Result::unwrap)
        .collect()
}

/// The mass on each node; each axis is given as its nodes, side and origin.
pub fn deposit(
    clouds: &[&Particles],
    axes: &[(usize, f64, f64)],
    order: usize,
    periodic: bool,
) -> Vec<f64> {
    let mut mesh = vec![0.0; axes.iter().map(|axis| axis.0).product()];
    for (position, &mass) in clouds
        .iter()
        .flat_map(|cloud| cloud.positions.iter().zip(&cloud.masses))
    {
        for_each_node(order, axes, periodic, position, |node, weight| {
            mesh[node] += mass * weight
        });
    }
    mesh
}

#[track_caller]
pub fn assert_l2<T: Copy + Into<f64>>(found: &[T], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    let pairs = found.iter().zip(expected);
    let miss: f64 = pairs
        .map(|(&found, exact)| (found.into() - exact).powi(2))
        .sum();
    let error = (miss / expected.iter().map(|exact| exact * exact).sum::<f64>()).sqrt();
    assert!(error <= tolerance, "the relative L2 error is {error:e}");
}
