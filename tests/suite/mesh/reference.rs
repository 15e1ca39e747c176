//! Deposit and gather as plain `f64` loops, from the splines' definitions.

use std::array;

use corpuscle::{Mesh, Real, Scheme};
use corpuscle_bench::reference::mesh::for_each_node;

pub const SCHEMES: [Scheme; 4] = [Scheme::Ngp, Scheme::Cic, Scheme::Tsc, Scheme::Pcs];

/// The nodes that a particle touches, with their shares.
pub fn shares<T: Real, const D: usize>(
    mesh: &Mesh<D>,
    scheme: Scheme,
    position: [T; D],
) -> Vec<(usize, f64)> {
    let order = 1 + SCHEMES.iter().position(|&other| other == scheme).unwrap();
    let axes: [_; D] =
        array::from_fn(|axis| (mesh.nodes()[axis], mesh.size()[axis], mesh.origin()[axis]));
    let (position, mut all) = (position.map(T::to_f64), Vec::new());
    for_each_node(
        order,
        &axes,
        mesh.is_periodic(),
        &position,
        |node, share| all.push((node, share)),
    );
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
