//! Deposit and gather as plain `f64` loops, from the splines' definitions.

use std::array;

use corpuscle::{Mesh, Real, Scheme};

pub const SCHEMES: [Scheme; 4] = [Scheme::Ngp, Scheme::Cic, Scheme::Tsc, Scheme::Pcs];

/// The share of a node that lies `offset` spacings above the particle.
fn share(scheme: Scheme, offset: f64) -> f64 {
    let s = offset.abs();
    match scheme {
        Scheme::Ngp if -0.5 < offset && offset <= 0.5 => 1.0,
        Scheme::Cic if s < 1.0 => 1.0 - s,
        Scheme::Tsc if s < 0.5 => 0.75 - s * s,
        Scheme::Tsc if s < 1.5 => (1.5 - s).powi(2) / 2.0,
        Scheme::Pcs if s < 1.0 => (4.0 - 6.0 * s * s + 3.0 * s.powi(3)) / 6.0,
        Scheme::Pcs if s < 2.0 => (2.0 - s).powi(3) / 6.0,
        _ => 0.0,
    }
}

/// The nodes that a particle touches, with their shares.
pub fn shares<T: Real, const D: usize>(
    mesh: &Mesh<D>,
    scheme: Scheme,
    position: [T; D],
) -> Vec<(usize, f64)> {
    let mut all = vec![(0, 1.0)];
    for (axis, coordinate) in position.into_iter().enumerate() {
        let (nodes, size) = (mesh.nodes()[axis] as i64, mesh.size()[axis]);
        let mut offset = coordinate.to_f64() - mesh.origin()[axis];
        if mesh.is_periodic() {
            offset %= size;
        }
        let place = (offset * nodes as f64 / size).clamp(-1e15, 1e15);
        let along = (place as i64 - 3..=place as i64 + 3)
            .filter(|node| mesh.is_periodic() || (0..nodes).contains(node))
            .map(|node| {
                (
                    node.rem_euclid(nodes) as usize,
                    share(scheme, node as f64 - place),
                )
            })
            .filter(|&(_, share)| share != 0.0);
        all = along
            .flat_map(|(node, share)| {
                all.iter()
                    .map(move |so_far| (so_far.0 * nodes as usize + node, so_far.1 * share))
            })
            .collect();
    }
    all
}

pub fn deposit<T: Real, const D: usize>(
    mesh: &Mesh<D>,
    scheme: Scheme,
    positions: &[[T; D]],
    weights: Option<&[T]>,
) -> Vec<f64> {
    let mut values = vec![0.0; mesh.node_count()];
    for (index, &position) in positions.iter().enumerate() {
        for (node, share) in shares(mesh, scheme, position) {
            values[node] += share * weights.map_or(1.0, |weights| weights[index].to_f64());
        }
    }
    values
}

/// Uniform between two fractions of the mesh's box.
pub fn scattered<T: Real, const D: usize>(
    mesh: &Mesh<D>,
    count: usize,
    [low, high]: [f64; 2],
    random: &mut fastrand::Rng,
) -> Vec<[T; D]> {
    let mut coordinate = |axis: usize| {
        T::from_f64(mesh.origin()[axis] + mesh.size()[axis] * (low + (high - low) * random.f64()))
    };
    (0..count)
        .map(|_| array::from_fn(&mut coordinate))
        .collect()
}

/// Of either sign, with magnitudes over twelve orders.
pub fn wild_weights<T: Real>(count: usize, random: &mut fastrand::Rng) -> Vec<T> {
    let mut weight = || (random.f64() - 0.4).signum() * 10f64.powf(12.0 * random.f64() - 4.0);
    (0..count).map(|_| T::from_f64(weight())).collect()
}

/// An oblong mesh off the origin, of up to `most` nodes a side, and often of very few.
pub fn random_mesh<const D: usize>(most: usize, random: &mut fastrand::Rng) -> Mesh<D> {
    let nodes = array::from_fn(|_| {
        let most = if random.bool() { most } else { 5 };
        random.usize(1..=most)
    });
    Mesh::new(nodes, array::from_fn(|_| 0.1 + 30.0 * random.f64()))
        .with_origin(array::from_fn(|_| 100.0 * random.f64() - 50.0))
        .with_periodic(random.bool())
}

#[track_caller]
pub fn assert_close<T: Real>(found: &[T], expected: &[f64], case: impl std::fmt::Debug) {
    assert_eq!(found.len(), expected.len());
    let scale = expected
        .iter()
        .fold(f64::MIN_POSITIVE, |most, value| most.max(value.abs()));
    let norm = |values: &mut dyn Iterator<Item = f64>| {
        values
            .map(|value| (value / scale).powi(2))
            .sum::<f64>()
            .sqrt()
    };
    let error = norm(
        &mut found
            .iter()
            .zip(expected)
            .map(|(found, expected)| found.to_f64() - expected),
    );
    let size = norm(&mut expected.iter().copied());
    let tolerance = if size_of::<T>() == 4 { 1e-5 } else { 1e-12 };
    assert!(
        error <= tolerance * size,
        "relative L2 error {:e} in {} for {case:?}",
        error / size,
        T::NAME
    );
}
