//! Energies, forces, pressures and structure at one instant.

use std::f64::consts::PI;

use corpuscle::md::{
    Atoms, Buckingham, Dynamics, ForceField, Lattice, LennardJones, Mixing, PairPotential,
    Truncation,
};
use corpuscle::{Device, Domain, Real, Result};
use glam::DMat3;

use crate::md::reference::{Sums, derivative, lennard_jones, shaken, sums, wide};

on_every_device!(
    each_truncation_matches_brute_force,
    mixtures_match_brute_force,
    buckingham_matches_brute_force,
    planar_and_open_systems_match_brute_force,
    the_lammps_benchmark_starts_alike,
    tails_match_their_formulas,
    lattices_have_their_shells,
    an_ideal_gas_has_no_structure,
);

pub fn compare<T: Real, P: PairPotential<T>>(
    device: &Device,
    field: &ForceField<P>,
    atoms: &Atoms<T>,
    exact: &Sums,
) -> Result<()> {
    let tolerance = if size_of::<T>() == 4 { 3e-5 } else { 1e-9 };
    let mut simulation = Dynamics::new(0.005).start(device, field, atoms)?;
    let strongest = exact
        .forces
        .iter()
        .fold(0.0, |most, force| force.length().max(most));
    // Twice, as the column of accelerations is used again.
    for _ in 0..2 {
        for (found, exact) in simulation.forces()?.into_iter().zip(&exact.forces) {
            assert!(
                wide(found).distance(*exact) < tolerance * strongest,
                "{found:?} {exact}"
            );
        }
    }
    let found = simulation.measure()?;
    assert!(
        (found.potential_energy / exact.energy - 1.0).abs() < tolerance,
        "{found:?} {}",
        exact.energy
    );
    let trace = exact.stress.x_axis.x + exact.stress.y_axis.y + exact.stress.z_axis.z;
    let slack = tolerance * strongest * atoms.len() as f64 / 10.0;
    assert!((found.virial + 2.0 * found.kinetic_energy - trace).abs() < slack);
    if atoms.domain == Domain::open() {
        assert_eq!((found.pressure, found.pressure_tensor), (None, None));
        return Ok(());
    }
    let [a, b, _] = atoms.domain.vectors();
    let (volume, dimensions) = if atoms.planar {
        (a[0] * b[1], 2.0)
    } else {
        (atoms.domain.volume(), 3.0)
    };
    let stress = DMat3::from_cols_array_2d(&found.pressure_tensor.unwrap()) * volume;
    assert!(
        stress.abs_diff_eq(exact.stress, slack),
        "{stress} {}",
        exact.stress
    );
    assert!((found.pressure.unwrap() * dimensions * volume - trace).abs() < slack);
    Ok(())
}

fn truncated(truncation: Truncation, cutoff: f64, energy: impl Fn(f64) -> f64, r: f64) -> f64 {
    match truncation {
        Truncation::Plain => energy(r),
        Truncation::Shifted => energy(r) - energy(cutoff),
        _ => energy(r) - energy(cutoff) - (r - cutoff) * derivative(&energy, cutoff),
    }
}

fn each_truncation_matches_brute_force(device: &Device) -> Result<()> {
    fn check<T: Real>(device: &Device, truncation: Truncation) -> Result<()> {
        // Thinner than two cutoffs along x, and sheared by a whole cell, which leaves the lattice whole.
        let mut atoms = shaken::<T>(Lattice::FaceCentered, [2, 3, 4], 0.8)?;
        let [a, b, c] = atoms.domain.vectors();
        atoms.domain = Domain::triclinic([a, b, [a[0] / 2.0, 0.0, c[2]]]);
        atoms.masses = vec![2.5];
        let energy = |_, _, r| truncated(truncation, 2.5, |r| lennard_jones(1.3, 1.05, r), r);
        let field = ForceField::new(LennardJones::new(1.3, 1.05), 2.5).truncation(truncation);
        compare(device, &field, &atoms, &sums(&atoms, |_, _| 2.5, energy))
    }
    for truncation in [
        Truncation::Plain,
        Truncation::Shifted,
        Truncation::ForceShifted,
    ] {
        check::<f32>(device, truncation)?;
        check::<f64>(device, truncation)?;
    }
    Ok(())
}

fn mixtures_match_brute_force(device: &Device) -> Result<()> {
    let mut atoms = shaken::<f64>(Lattice::BodyCentered, [4; 3], 0.8)?;
    atoms.types = (0..128).map(|atom| atom % 5 % 3).collect();
    atoms.masses = vec![1.0, 3.0, 0.5];
    let types = [[1.0, 1.0], [0.5, 0.8], [2.0, 1.1]];
    for (mixing, truncation) in [
        (Mixing::Arithmetic, Truncation::Plain),
        (Mixing::Geometric, Truncation::ForceShifted),
    ] {
        let field = ForceField::lennard_jones(&types, mixing, 2.5)?;
        let field = field
            .pair([2, 1], LennardJones::new(1.5, 0.7), 1.75)
            .truncation(truncation);
        let cutoff = |a, b| if a + b == 3 { 1.75 } else { 2.5 };
        let energy = |a: usize, b: usize, r| {
            let (epsilon, sigma) = match ((types[a][0] * types[b][0]).sqrt(), mixing) {
                _ if a + b == 3 => (1.5, 0.7),
                (epsilon, Mixing::Arithmetic) => (epsilon, (types[a][1] + types[b][1]) / 2.0),
                (epsilon, _) => (epsilon, (types[a][1] * types[b][1]).sqrt()),
            };
            truncated(
                truncation,
                cutoff(a, b),
                |r| lennard_jones(epsilon, sigma, r),
                r,
            )
        };
        compare(device, &field, &atoms, &sums(&atoms, cutoff, energy))?;
    }
    Ok(())
}

fn buckingham_matches_brute_force(device: &Device) -> Result<()> {
    fn check<T: Real>(device: &Device, truncation: Truncation) -> Result<()> {
        let atoms = shaken::<T>(Lattice::FaceCentered, [3; 3], 0.8)?;
        let law = |r: f64| 9e4 * (-r / 0.09).exp() - 3.5 / r.powi(6);
        let field = ForceField::new(Buckingham::new(9e4, 0.09, 3.5), 2.7).truncation(truncation);
        let exact = sums(
            &atoms,
            |_, _| 2.7,
            |_, _, r| truncated(truncation, 2.7, law, r),
        );
        compare(device, &field, &atoms, &exact)
    }
    for truncation in [Truncation::Plain, Truncation::ForceShifted] {
        check::<f32>(device, truncation)?;
        check::<f64>(device, truncation)?;
    }
    Ok(())
}

fn planar_and_open_systems_match_brute_force(device: &Device) -> Result<()> {
    let mut cluster = shaken::<f64>(Lattice::SimpleCubic, [4; 3], 0.7)?;
    cluster.domain = Domain::open();
    for atoms in [cluster, shaken(Lattice::Hexagonal, [7, 4, 1], 0.8)?] {
        let exact = sums(&atoms, |_, _| 2.5, |_, _, r| lennard_jones(1.0, 1.0, r));
        compare(
            device,
            &ForceField::new(LennardJones::new(1.0, 1.0), 2.5),
            &atoms,
            &exact,
        )?;
    }
    Ok(())
}

/// Step 0 of LAMMPS's bench/in.lj. A lattice sum does not depend on the number of cells.
fn the_lammps_benchmark_starts_alike(device: &Device) -> Result<()> {
    let cells = if device.kind() == corpuscle::DeviceKind::Emulated {
        4
    } else {
        20
    };
    let mut atoms = Atoms::<f64>::lattice(Lattice::FaceCentered, [cells; 3], 0.8442)?;
    atoms.thermalize(1.44, 87287)?;
    let field = ForceField::new(LennardJones::new(1.0, 1.0), 2.5);
    let found = Dynamics::new(0.005)
        .start(device, &field, &atoms)?
        .measure()?;
    let count = atoms.len() as f64;
    let missing_heat = 1.44 * (1.0 / count - 1.0 / 32000.0);
    assert!((found.temperature - 1.44).abs() < 1e-12);
    assert!((found.potential_energy / count + 6.773_368_1).abs() < 5e-8);
    assert!((found.energy / count + 1.5 * missing_heat + 4.613_435_6).abs() < 5e-8);
    assert!((found.pressure.unwrap() + 0.8442 * missing_heat + 5.019_707_3).abs() < 5e-8);
    Ok(())
}

fn tails_match_their_formulas(device: &Device) -> Result<()> {
    let mut atoms = shaken::<f64>(Lattice::FaceCentered, [2; 3], 0.8)?;
    atoms.masses = vec![1.0; 2];
    atoms.types[..8].fill(1);
    let field = ForceField::new(LennardJones::new(1.0, 1.0), 2.5).pair(
        [0, 1],
        LennardJones::new(1.5, 0.8),
        2.0,
    );
    let measure = |field| Dynamics::new(0.005).start(device, field, &atoms)?.measure();
    let corrected = field.clone().tail_corrections(true);
    let (without, with, volume) = (
        measure(&field)?,
        measure(&corrected)?,
        atoms.domain.volume(),
    );

    let (mut energy, mut pressure) = (0.0, 0.0);
    for (pairs, epsilon, sigma, cutoff) in [
        (24.0 * 24.0 + 8.0 * 8.0, 1.0, 1.0, 2.5),
        (2.0 * 24.0 * 8.0, 1.5, 0.8f64, 2.0),
    ] {
        let (scale, cube) = (
            8.0 / 3.0 * PI * pairs / volume * epsilon * sigma.powi(3),
            (sigma / cutoff).powi(3),
        );
        energy += scale * (cube.powi(3) / 3.0 - cube);
        pressure += scale / volume * (4.0 / 3.0 * cube.powi(3) - 2.0 * cube);
    }
    for (found, exact) in [
        (with.tail_energy, energy),
        (with.energy - without.energy, energy),
        (with.tail_pressure, pressure),
        (with.pressure.unwrap() - without.pressure.unwrap(), pressure),
        (with.virial, without.virial),
    ] {
        assert!((found / exact - 1.0).abs() < 1e-11, "{found} {exact}");
    }

    // ∫ r² exp(−r/ρ) dr from c on is ρ exp(−c/ρ) (c² + 2cρ + 2ρ²).
    let field = ForceField::new(Buckingham::new(100.0, 0.5, 3.0), 2.0).tail_corrections(true);
    let found = Dynamics::new(0.005)
        .start(device, &field, &atoms)?
        .measure()?
        .tail_energy;
    let exact = 2.0 * PI * 32.0 * 32.0 / volume * (50.0 * (-4f64).exp() * 6.5 - 1.0 / 8.0);
    assert!((found / exact - 1.0).abs() < 1e-9, "{found} {exact}");
    Ok(())
}

fn lattices_have_their_shells(device: &Device) -> Result<()> {
    let root = f64::sqrt;
    // The density at which the nearest are at 1; then the first two shells.
    for (lattice, cells, density, nearest, second, next) in [
        (Lattice::SimpleCubic, [4; 3], 1.0, 6.0, root(2.0), 12.0),
        (
            Lattice::BodyCentered,
            [3; 3],
            0.75 * root(3.0),
            8.0,
            2.0 / root(3.0),
            6.0,
        ),
        (
            Lattice::FaceCentered,
            [3, 2, 1],
            root(2.0),
            12.0,
            root(2.0),
            6.0,
        ),
        (Lattice::Square, [5, 6, 1], 1.0, 4.0, root(2.0), 4.0),
        (
            Lattice::Hexagonal,
            [5, 3, 1],
            2.0 / root(3.0),
            6.0,
            root(3.0),
            6.0,
        ),
    ] {
        let atoms = Atoms::<f32>::lattice(lattice, cells, density)?;
        let field = ForceField::new(LennardJones::new(1.0, 1.0), 1.1);
        let mut simulation = Dynamics::new(0.005).start(device, &field, &atoms)?;
        let (range, width) = (second + 0.1, (second + 0.1) / 40.0);
        let shells = simulation.radial_distribution(range, 40)?;
        for shell in &shells {
            let within = |r: f64, count: f64| {
                if shell.radius + width / 2.0 > r {
                    count
                } else {
                    0.0
                }
            };
            assert_eq!(
                shell.coordination,
                within(1.0, nearest) + within(second, next),
                "{lattice:?} {shell:?}"
            );
        }
        assert_eq!(simulation.radial_distribution(range, 40)?, shells);
    }
    Ok(())
}

fn an_ideal_gas_has_no_structure(device: &Device) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for planar in [false, true] {
        let sides = [8.0, 8.0, if planar { 0.0 } else { 8.0 }];
        let positions = (0..1000)
            .map(|_| sides.map(|side| side * random.f64()))
            .collect();
        let mut atoms = Atoms::new(
            Domain::orthogonal(sides).with_periodic([true, true, !planar]),
            positions,
        );
        atoms.planar = planar;
        let field = ForceField::new(LennardJones::new(0.0, 1.0), 0.5);
        for shell in Dynamics::new(0.005)
            .start(device, &field, &atoms)?
            .radial_distribution(2.5, 5)?
        {
            let volume = if planar {
                PI * shell.radius / 64.0
            } else {
                2.0 * PI * shell.radius.powi(2) / 512.0
            };
            // Four of Poisson's standard deviations.
            assert!(
                (shell.g - 1.0).abs() < 4.0 / (5e5 * volume).sqrt(),
                "{shell:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn the_exponential_matches_the_standard_one() {
    for x in (-7000..=7000).map(|tenths| f64::from(tenths) / 10.0) {
        let error = (Real::exp(x) / x.exp() - 1.0).abs();
        assert!(error <= (2.0 + x.abs()) * f64::EPSILON, "{x}: {error:e}");
    }
    let extremes = [f64::NEG_INFINITY, -1e300, -800.0, 800.0, f64::INFINITY];
    assert_eq!(extremes.map(Real::exp), extremes.map(f64::exp));
    assert!(Real::exp(f64::NAN).is_nan());
}
