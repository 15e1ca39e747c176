//! Thermostats, the barostat, minimization and what is measured along a run.

use corpuscle::md::{
    Atoms, Barostat, Displacements, Dynamics, ForceField, Lattice, LennardJones, Measurement,
    Simulation, Truncation,
};
use corpuscle::{Device, DeviceKind, Domain, Real, Result};

use crate::md::molecules::stars;
use crate::md::reference::{assert_refused, shaken, wide};

on_every_device!(
    a_barostat_scales_only_its_axes,
    a_few_overlapping_atoms_find_a_minimum,
    types_have_their_own_distributions
);

/// The mean and the variance of a value, sampled at every `interval` steps.
fn statistics(
    simulation: &mut Simulation<f64>,
    samples: u32,
    interval: u64,
    value: impl Fn(Measurement) -> f64 + Sync,
) -> Result<(f64, f64)> {
    let sample = || {
        simulation.advance(20 * interval)?;
        let (mut mean, mut square) = (0.0, 0.0);
        for _ in 0..samples {
            simulation.advance(interval)?;
            let value = value(simulation.measure()?);
            (mean, square) = (
                mean + value / f64::from(samples),
                square + value * value / f64::from(samples),
            );
        }
        Ok((mean, square - mean * mean))
    };
    // For so few atoms, waking other threads takes longer than a step.
    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap()
        .install(sample)
}

fn ideal() -> ForceField<LennardJones<f64>> {
    ForceField::new(LennardJones::new(0.0, 1.0), 0.3)
}

/// With f degrees of freedom the kinetic energy has the mean fT/2 and the variance fT²/2.
#[test]
fn thermostats_give_rigid_molecules_the_canonical_kinetic_energy() -> Result<()> {
    let (mut atoms, topology) = stars(&[2, 1, 2, 3], 3.0);
    atoms.thermalize(0.2, 1)?;
    let (field, degrees) = (ideal().topology(topology), 3.0 * 12.0 - 10.0 - 3.0);
    for dynamics in [
        Dynamics::new(0.005).rescaling(2.0, 20.0, 1),
        Dynamics::new(0.005).langevin(2.0, 10.0, 1),
    ] {
        let (mean, variance) = statistics(
            &mut dynamics.start(&Device::cpu(), &field, &atoms)?,
            3000,
            20,
            |found| found.temperature,
        )?;
        assert!(
            (mean / 2.0 - 1.0).abs() < 0.02 && (variance / (8.0 / degrees) - 1.0).abs() < 0.1,
            "{mean} {variance}"
        );
    }
    Ok(())
}

/// For N free particles pV/T has the gamma distribution of shape N + 1, whether they are atoms or molecules.
#[test]
fn the_barostat_gives_an_ideal_gas_its_distribution_of_volumes() -> Result<()> {
    let dynamics = Dynamics::new(0.01).langevin(2.0, 10.0, 1);
    // Each with three standard errors of the mean. One axis alone relaxes more slowly.
    let barostats = [
        (Barostat::isotropic(0.05), 0.8),
        (Barostat::by_axis([None, Some(0.05), None]), 1.4),
    ];
    for (arms, (barostat, error)) in [vec![0; 16], [2, 1].repeat(8)].into_iter().zip(barostats) {
        let ((atoms, topology), barostat) = (stars(&arms, 3.0), barostat.relaxation_steps(40.0));
        let mut simulation = dynamics.clone().barostat(barostat).start(
            &Device::cpu(),
            &ideal().topology(topology),
            &atoms,
        )?;
        let (mean, variance) = statistics(&mut simulation, 600, 100, |found| {
            found.volume.unwrap() * 0.05 / 2.0
        })?;
        assert!(
            (mean - 17.0).abs() < error && (variance / 17.0 - 1.0).abs() < 0.3,
            "{mean} {variance}"
        );
    }
    Ok(())
}

fn a_barostat_scales_only_its_axes(device: &Device) -> Result<()> {
    let (atoms, field) = (
        shaken::<f32>(Lattice::FaceCentered, [2; 3], 1.0)?,
        ForceField::new(LennardJones::new(1.0, 1.0), 1.5),
    );
    let barostat = Barostat::by_axis([Some(60.0), None, Some(-3.0)]).relaxation_steps(20.0);
    let mut simulation = Dynamics::new(0.002)
        .rescaling(0.01, 50.0, 1)
        .barostat(barostat)
        .start(device, &field, &atoms)?;
    simulation.advance(40)?;
    let [x, y, z] = [0, 1, 2]
        .map(|axis| simulation.domain().vectors()[axis][axis] / atoms.domain.vectors()[axis][axis]);
    assert!(x < 0.99 && y == 1.0 && z > 1.0, "{x} {y} {z}");
    assert_refused(
        Dynamics::new(0.002)
            .barostat(barostat)
            .start(device, &field, &atoms),
        "the thermostat's rate",
    );
    Ok(())
}

fn a_few_overlapping_atoms_find_a_minimum(device: &Device) -> Result<()> {
    fn case<T: Real>(device: &Device) -> Result<()> {
        let positions = [[0.0; 3], [0.02, 0.0, 0.0], [0.3, 0.5, 0.0], [0.1, 0.2, 0.6]];
        let mut atoms = Atoms::new(
            Domain::open(),
            positions.map(|at| at.map(T::from_f64)).to_vec(),
        );
        (atoms.types, atoms.masses, atoms.velocities[1]) = (
            vec![0, 1, 1, 1],
            vec![1.0; 2],
            [1.0, 2.0, 3.0].map(T::from_f64),
        );
        atoms.frozen = vec![[true; 3], [false; 3]];
        let mut simulation = Dynamics::new(0.005).start(
            device,
            &ForceField::new(LennardJones::new(1.0, 1.0), 4.0),
            &atoms,
        )?;
        if device.kind() == DeviceKind::Emulated {
            return simulation
                .minimize(1e-3, 30)
                .map(|found| assert!(found.iterations == 30 && !found.has_converged));
        }
        assert!(simulation.minimize(1e-3, 5000)?.has_converged);
        let last = simulation.atoms()?;
        // A regular tetrahedron.
        assert!((simulation.measure()?.potential_energy + 6.0).abs() < 1e-5);
        assert_eq!(
            (last.positions[0], last.velocities, simulation.steps()),
            ([T::ZERO; 3], atoms.velocities, 0)
        );
        Ok(())
    }
    case::<f32>(device)?;
    case::<f64>(device)
}

#[test]
fn a_random_packing_relaxes_and_then_conserves_its_energy() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut atoms = Atoms::<f32>::new(
        Domain::orthogonal([8.4; 3]),
        (0..500)
            .map(|_| [(); 3].map(|()| 8.4 * random.f32()))
            .collect(),
    );
    atoms.thermalize(1.0, 1)?;
    let field =
        ForceField::new(LennardJones::new(1.0, 1.0), 2.5).truncation(Truncation::ForceShifted);
    let mut simulation = Dynamics::new(0.005).start(&Device::cpu(), &field, &atoms)?;
    assert!(
        simulation.measure()?.potential_energy > 1e10
            && simulation.minimize(1e-2, 20_000)?.has_converged
    );
    let first = simulation.measure()?;
    simulation.advance(200)?;
    assert!(
        first.potential_energy < -5.0 * 500.0
            && (simulation.measure()?.energy / first.energy - 1.0).abs() < 1e-3
    );
    Ok(())
}

fn types_have_their_own_distributions(device: &Device) -> Result<()> {
    let mut atoms = Atoms::<f64>::lattice(Lattice::BodyCentered, [3; 3], 2.0)?;
    (atoms.types, atoms.masses) = ((0..54).map(|atom| atom % 2).collect(), vec![1.0, 2.0, 3.0]);
    let all = Dynamics::new(0.0)
        .start(device, &ideal(), &atoms)?
        .partial_distributions(1.1, 11, &[0, 1, 2])?;
    let found = Vec::from_iter(
        all.iter()
            .map(|(&pair, shells)| (pair, shells[8].coordination, shells[10].coordination)),
    );
    assert_eq!(
        found,
        [
            ([0, 0], 0.0, 6.0),
            ([0, 1], 8.0, 8.0),
            ([1, 0], 8.0, 8.0),
            ([1, 1], 0.0, 6.0)
        ]
    );
    let shell = 4.0 / 3.0 * std::f64::consts::PI * (0.9f64.powi(3) - 0.8f64.powi(3));
    assert!((all[&[0, 1]][8].g * shell / 8.0 - 1.0).abs() < 1e-12);
    Ok(())
}

#[test]
fn free_atoms_are_displaced_by_their_velocities_about_the_center_of_mass() -> Result<()> {
    let mut atoms = Atoms::<f64>::lattice(Lattice::SimpleCubic, [3; 3], 1.0)?;
    atoms.thermalize(1.0, 1)?;
    let speeds = atoms
        .velocities
        .iter()
        .map(|&velocity| wide(velocity).length_squared())
        .sum::<f64>()
        / 27.0;
    atoms
        .velocities
        .iter_mut()
        .for_each(|velocity| velocity[0] += 5.0);
    let mut simulation = Dynamics::new(0.01).start(&Device::cpu(), &ideal(), &atoms)?;
    let start = Displacements::new(&mut simulation)?;
    simulation.advance(1100)?;
    assert!((start.mean_square(&mut simulation)? / (speeds * 121.0) - 1.0).abs() < 1e-9);
    Ok(())
}
