//! Pair sums by brute force in `f64`, from a potential's energy alone.

use corpuscle::md::{Atoms, Dynamics, ForceField, Lattice, PairPotential};
use corpuscle::{Device, Domain, Real, Result};
use glam::{DMat3, DVec2, DVec3};

pub fn lennard_jones(epsilon: f64, sigma: f64, r: f64) -> f64 {
    4.0 * epsilon * ((sigma / r).powi(12) - (sigma / r).powi(6))
}

/// By the five-point formula, which is good to about 1e-11 here.
pub fn derivative(function: impl Fn(f64) -> f64, x: f64) -> f64 {
    let across = |step: f64| function(x + step) - function(x - step);
    (8.0 * across(2e-4) - across(4e-4)) / 2.4e-3
}

/// Checks that the forces are the gradient of the energy along random directions, and that the pressure
/// tensor is its derivative by strains. The atoms are at rest. Returns the energy.
#[track_caller]
pub fn assert_conservative<P: PairPotential<f64>>(
    device: &Device,
    field: &ForceField<P>,
    atoms: &Atoms<f64>,
    tolerance: f64,
) -> Result<f64> {
    const STEP: f64 = 1e-6;
    let (mut simulation, mut random) = (
        Dynamics::new(0.001).start(device, field, atoms)?,
        fastrand::Rng::with_seed(5),
    );
    let (forces, found) = (simulation.forces()?, simulation.measure()?);
    let size = forces
        .iter()
        .map(|&force| wide(force).length_squared())
        .sum::<f64>()
        .sqrt();
    let mut slope = |strain: DMat3, ways: &[DVec3]| {
        let mut energy = |step: f64| {
            let map = DMat3::IDENTITY + strain * step;
            let edges = atoms.domain.vectors().map(|edge| (map * wide(edge)).into());
            let positions = Vec::from_iter(
                atoms
                    .positions
                    .iter()
                    .zip(ways)
                    .map(|(&at, way)| (map * wide(at) + step * way).into()),
            );
            simulation.set_positions(
                Domain::triclinic(edges).with_periodic(atoms.domain.periodic()),
                &positions,
            )?;
            // The jumps of the energy at the cutoff are no force.
            simulation.measure().map(|found| found.conserved_energy)
        };
        Ok::<_, corpuscle::Error>((energy(STEP)? - energy(-STEP)?) / (2.0 * STEP))
    };
    let ways =
        Vec::from_iter((0..atoms.len()).map(|_| DVec3::from([(); 3].map(|()| random.f64() - 0.5))));
    let (work, along) = (
        forces
            .iter()
            .zip(&ways)
            .map(|(&force, way)| wide(force).dot(*way))
            .sum::<f64>(),
        slope(DMat3::ZERO, &ways)?,
    );
    assert!((work + along).abs() < tolerance * size, "{work} {along}");
    if let Some(tensor) = found.pressure_tensor {
        let strain = DMat3::from_cols_array(&[(); 9].map(|()| random.f64() - 0.5));
        let terms = tensor
            .as_flattened()
            .iter()
            .zip(strain.to_cols_array())
            .map(|(pressure, strain)| pressure * strain);
        let (work, along) = (
            terms.sum::<f64>() * atoms.domain.volume(),
            slope(strain, &vec![DVec3::ZERO; atoms.len()])?,
        );
        assert!(
            (work + along).abs() < 10.0 * tolerance * size,
            "{work} {along}"
        );
    }
    Ok(found.potential_energy)
}

/// The same atoms in `f32`.
pub fn narrowed(atoms: &Atoms<f64>) -> Atoms<f32> {
    let mut single = Atoms::new(
        atoms.domain,
        atoms
            .positions
            .iter()
            .map(|at| at.map(|x| x as f32))
            .collect(),
    );
    single.velocities = atoms
        .velocities
        .iter()
        .map(|at| at.map(|x| x as f32))
        .collect();
    (single.types, single.masses) = (atoms.types.clone(), atoms.masses.clone());
    single
}

/// The relative L2 difference.
pub fn error<T: Real>(found: &[[T; 3]], exact: &[[f64; 3]]) -> f64 {
    let squares = found.iter().zip(exact).map(|(&found, &exact)| {
        DVec2::new(
            wide(found).distance_squared(exact.into()),
            wide(exact).length_squared(),
        )
    });
    let [error, size] = squares.sum::<DVec2>().into();
    (error / size).sqrt()
}

#[track_caller]
pub fn assert_refused<V: std::fmt::Debug>(result: Result<V>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(
        message.contains(expected),
        "{expected:?} is not in {message:?}"
    );
}

pub fn wide<T: Real>(vector: [T; 3]) -> DVec3 {
    vector.map(T::to_f64).into()
}

/// The greatest distance between two vectors of the same index.
pub fn farthest<T: Real>(a: &[[T; 3]], b: &[[T; 3]]) -> f64 {
    assert_eq!(a.len(), b.len());
    let distances = a.iter().zip(b).map(|(&a, &b)| wide(a).distance(wide(b)));
    distances.max_by(f64::total_cmp).unwrap_or(0.0)
}

/// A lattice with each atom moved by up to 0.1 along each axis, at a temperature of 1.
pub fn shaken<T: Real>(lattice: Lattice, cells: [usize; 3], density: f64) -> Result<Atoms<T>> {
    let (mut atoms, mut random) = (
        Atoms::lattice(lattice, cells, density)?,
        fastrand::Rng::with_seed(3),
    );
    for position in &mut atoms.positions {
        for part in &mut position[..if atoms.planar { 2 } else { 3 }] {
            *part = *part + T::from_f64(0.2 * random.f64() - 0.1);
        }
    }
    atoms.thermalize(1.0, 5).map(|()| atoms)
}

/// Each atom, each neighbor within `reach` and the separation, out to two boxes away.
pub fn pairs<T: Real>(atoms: &Atoms<T>, reach: f64) -> Vec<(usize, usize, DVec3)> {
    let shift = |n: i32| {
        DVec3::from(
            atoms
                .domain
                .shifted([0.0; 3], [n / 25 - 2, n / 5 % 5 - 2, n % 5 - 2]),
        )
    };
    let (mut shifts, mut pairs) = (Vec::new(), Vec::new());
    // An open axis gives the same shift five times.
    for shift in (0..125).map(shift) {
        if !shifts.contains(&shift) {
            shifts.push(shift);
        }
    }
    for (a, &from) in atoms.positions.iter().enumerate() {
        for (b, &to) in atoms.positions.iter().enumerate() {
            let images = shifts.iter().map(|shift| wide(to) - wide(from) + shift);
            let near = images
                .filter(|apart| *apart != DVec3::ZERO && apart.length_squared() < reach * reach);
            pairs.extend(near.map(|apart| (a, b, apart)));
        }
    }
    pairs
}

pub struct Sums {
    pub energy: f64,
    pub forces: Vec<DVec3>,
    /// Σ r f + Σ m v v.
    pub stress: DMat3,
}

/// From the cutoff of two types, at most 3, and their energy within it.
pub fn sums<T: Real>(
    atoms: &Atoms<T>,
    cutoff: impl Fn(usize, usize) -> f64,
    energy: impl Fn(usize, usize, f64) -> f64,
) -> Sums {
    let outer = |a: DVec3, factor: f64| DMat3::from_cols(a * a.x, a * a.y, a * a.z) * factor;
    let kind = |atom: usize| atoms.types[atom] as usize;
    let mut sums = Sums {
        energy: 0.0,
        forces: vec![DVec3::ZERO; atoms.len()],
        stress: DMat3::ZERO,
    };
    for (a, b, apart) in pairs(atoms, 3.0) {
        let (r, energy) = (apart.length(), |r: f64| energy(kind(a), kind(b), r));
        if r < cutoff(kind(a), kind(b)) {
            let slope = derivative(energy, r) / r;
            sums.energy += energy(r) / 2.0;
            sums.forces[a] += slope * apart;
            sums.stress += outer(apart, -slope / 2.0);
        }
    }
    for (atom, &velocity) in atoms.velocities.iter().enumerate() {
        sums.stress += outer(wide(velocity), atoms.masses[kind(atom)]);
    }
    sums
}
