//! The integrator and the thermostat.

use corpuscle::md::{Atoms, Dynamics, ForceField, Lattice, LennardJones, Truncation};
use corpuscle::neighbors::Strategy;
use corpuscle::{Device, Domain, Neighbors, Real, Result};
use corpuscle_kernels::md::gaussian_noise;
use glam::DVec3;

use crate::md::reference::{farthest, lennard_jones, shaken, sums, wide};

on_every_device!(
    steps_match_a_plain_integrator,
    the_error_is_of_second_order,
    a_run_does_not_depend_on_how_it_is_made,
    wrapping_is_counted,
    the_thermostat_heats_each_type_alike,
    increments_below_the_rounding_add_up,
    a_run_from_the_last_ones_atoms_has_new_noise,
    frozen_atoms_stay_and_have_no_degrees_of_freedom,
    atoms_that_do_not_interact_may_coincide,
    the_conserved_energy_does_not_jump_at_the_cutoff,
    the_time_step_may_change,
);

fn smooth<T: Real>() -> ForceField<LennardJones<T>> {
    ForceField::new(LennardJones::new(1.0, 1.0), 2.5).truncation(Truncation::ForceShifted)
}

/// BAOAB one letter at a time, which without friction is velocity Verlet.
fn steps_match_a_plain_integrator(device: &Device) -> Result<()> {
    for (friction, masses) in [(0.0, vec![2.0]), (3.0, vec![2.0]), (3.0, vec![0.7, 4.0])] {
        let mut atoms = shaken::<f64>(Lattice::FaceCentered, [2; 3], 0.8)?;
        atoms.types = (0..32).map(|atom| atom % masses.len() as u32).collect();
        atoms.masses = masses;
        let (dt, field) = (0.005, ForceField::new(LennardJones::new(1.0, 1.0), 2.5));
        let dynamics = Dynamics::new(dt).langevin(1.5, friction, 9).first_step(70);
        let mut simulation = dynamics.start(device, &field, &atoms)?;
        simulation.advance(20)?;

        let kick = |atoms: &mut Atoms<f64>| {
            let forces = sums(atoms, |_, _| 2.5, |_, _, r| lennard_jones(1.0, 1.0, r)).forces;
            for ((velocity, force), &kind) in
                atoms.velocities.iter_mut().zip(forces).zip(&atoms.types)
            {
                *velocity =
                    (wide(*velocity) + dt / 2.0 * force / atoms.masses[kind as usize]).into();
            }
        };
        for step in 70..90 {
            kick(&mut atoms);
            for atom in 0..32 {
                let (kept, mass) = (
                    (-friction * dt).exp(),
                    atoms.masses[atoms.types[atom] as usize],
                );
                let (before, noise) = (
                    wide(atoms.velocities[atom]),
                    wide(gaussian_noise(9, atom as u64, step)),
                );
                let after = kept * before + (1.5 * (1.0 - kept * kept) / mass).sqrt() * noise;
                atoms.positions[atom] =
                    (wide(atoms.positions[atom]) + dt / 2.0 * before + dt / 2.0 * after).into();
                atoms.velocities[atom] = after.into();
            }
            kick(&mut atoms);
        }
        assert!(farthest(&simulation.unwrapped_positions()?, &atoms.positions) < 1e-9);
        assert!(farthest(&simulation.atoms()?.velocities, &atoms.velocities) < 1e-8);
        assert_eq!((simulation.steps(), simulation.time()), (90, 90.0 * dt));
    }
    Ok(())
}

fn the_error_is_of_second_order(device: &Device) -> Result<()> {
    let atoms = shaken::<f64>(Lattice::FaceCentered, [2; 3], 0.8)?;
    let end = |steps: u64| {
        let mut simulation = Dynamics::new(0.1 / steps as f64).start(device, &smooth(), &atoms)?;
        simulation.advance(steps)?;
        simulation.atoms()
    };
    let (coarse, middle, fine) = (end(20)?, end(40)?, end(80)?);
    for part in [
        |atoms: &Atoms<f64>| atoms.positions.clone(),
        |atoms: &Atoms<f64>| atoms.velocities.clone(),
    ] {
        let ratio =
            farthest(&part(&coarse), &part(&middle)) / farthest(&part(&middle), &part(&fine));
        assert!((ratio - 4.0).abs() < 0.1, "{ratio}");
    }
    Ok(())
}

fn a_run_does_not_depend_on_how_it_is_made(device: &Device) -> Result<()> {
    let atoms = shaken::<f64>(Lattice::FaceCentered, [3, 2, 2], 0.8)?;
    let dynamics = Dynamics::new(0.005).langevin(2.0, 1.0, 4);
    let run = |device: &Device, dynamics: Dynamics, atoms: &Atoms<f64>, chunks: &[u64]| {
        let mut simulation = dynamics.start(device, &smooth(), atoms)?;
        chunks
            .iter()
            .try_for_each(|&steps| simulation.advance(steps))?;
        simulation.wrap()?;
        simulation.atoms()
    };
    let whole = run(device, dynamics.clone(), &atoms, &[40])?;
    assert_eq!(
        run(device, dynamics.clone(), &atoms, &[1, 0, 26, 13])?,
        whole
    );

    // These store the atoms in other orders, and so round their sums otherwise.
    let near = Neighbors::within(2.5);
    let saved = run(device, dynamics.clone(), &atoms, &[17])?;
    for other in [
        run(device, dynamics.clone().first_step(17), &saved, &[23])?,
        run(
            device,
            dynamics.clone().neighbors(near.skin(0.05).subdivision(3)),
            &atoms,
            &[40],
        )?,
        run(
            device,
            dynamics
                .clone()
                .neighbors(near.strategy(Strategy::AllPairs)),
            &atoms,
            &[40],
        )?,
        run(&Device::cpu(), dynamics.clone(), &atoms, &[40])?,
    ] {
        assert!(farthest(&other.positions, &whole.positions) < 1e-11);
        assert!(farthest(&other.velocities, &whole.velocities) < 1e-10);
        assert_eq!(other.images, whole.images);
    }
    let reseeded = run(
        device,
        dynamics.clone().langevin(2.0, 1.0, 5),
        &atoms,
        &[40],
    )?;
    assert!(farthest(&reseeded.velocities, &whole.velocities) > 0.1);
    Ok(())
}

fn wrapping_is_counted(device: &Device) -> Result<()> {
    let mut atoms = Atoms::new(Domain::orthogonal([4.0; 3]), vec![[9.0f32, 1.0, 1.0]]);
    (atoms.velocities[0], atoms.images[0]) = ([1.0, -2.0, 0.0], [0, 0, 7]);
    let mut simulation = Dynamics::new(0.25)
        .first_step(1000)
        .start(device, &smooth(), &atoms)?;
    simulation.advance(24)?;
    assert_eq!(simulation.unwrapped_positions()?, [[15.0, -11.0, 29.0]]);
    let atoms = simulation.atoms()?;
    assert_eq!(
        (atoms.positions[0], atoms.images[0]),
        ([3.0, 1.0, 1.0], [3, -3, 7])
    );
    Ok(())
}

fn the_thermostat_heats_each_type_alike(device: &Device) -> Result<()> {
    for (lattice, cells, dimensions) in [
        (Lattice::SimpleCubic, [8; 3], 3.0),
        (Lattice::Square, [32, 16, 1], 2.0),
    ] {
        let mut atoms = Atoms::<f32>::lattice(lattice, cells, 0.1)?;
        (atoms.types, atoms.masses) = ((0..512).map(|atom| atom % 2).collect(), vec![1.0, 9.0]);
        let field = ForceField::new(LennardJones::new(1.0, 1.0), 1.12);
        let mut simulation = Dynamics::new(0.005)
            .langevin(1.7, 200.0, 2)
            .start(device, &field, &atoms)?;
        let (mut by_type, mut overall) = ([0.0; 2], 0.0);
        simulation.advance(2)?;
        for _ in 0..16 {
            simulation.advance(2)?;
            overall += simulation.measure()?.temperature / 16.0;
            for (atom, velocity) in simulation.atoms()?.velocities.into_iter().enumerate() {
                by_type[atom % 2] += atoms.masses[atom % 2] * wide(velocity).length_squared()
                    / (dimensions * 4096.0);
            }
        }
        // The standard error of a type's is √(2/8192), or less.
        for found in [by_type[0], by_type[1], overall] {
            assert!((found / 1.7 - 1.0).abs() < 0.05, "{by_type:?} {overall}");
        }
    }
    Ok(())
}

#[test]
fn noise_is_normal_and_uncorrelated() {
    let draws = |seed: u64, id: u64, step: u64| {
        (0..200_000).map(move |n| wide(gaussian_noise(seed, id + n % 500, step + n / 500)))
    };
    let mean = |values: &mut dyn Iterator<Item = DVec3>| values.sum::<DVec3>() / 200_000.0;
    // Each moment, and the variance of one draw's.
    for (power, exact, variance) in [
        (1, 0.0, 1.0),
        (2, 1.0, 2.0),
        (3, 0.0, 15.0),
        (4, 3.0, 96.0f64),
    ] {
        let found = mean(&mut draws(1, 0, 0).map(|draw| draw.map(|part| part.powi(power))));
        assert!(
            (found - exact).abs().max_element() < 4.0 * (variance / 2e5).sqrt(),
            "{found}"
        );
    }
    let across_axes =
        mean(&mut draws(1, 0, 0).map(|draw| draw * DVec3::new(draw.y, draw.z, draw.x)));
    let with = |other| {
        mean(
            &mut draws(1, 0, 0)
                .zip(other)
                .map(|(a, b): (DVec3, DVec3)| a * b),
        )
    };
    for found in [
        across_axes,
        with(draws(2, 0, 0)),
        with(draws(1, 1, 0)),
        with(draws(1, 0, 1)),
        with(draws(1, 0, 1 << 32)),
    ] {
        assert!(found.abs().max_element() < 4.0 / 2e5f64.sqrt(), "{found}");
    }
}

#[test]
fn drawn_velocities_share_the_heat_and_have_no_momentum() -> Result<()> {
    let mut atoms = Atoms::<f64>::lattice(Lattice::BodyCentered, [20; 3], 1.0)?;
    (atoms.types, atoms.masses) = ((0..16000).map(|atom| atom % 2).collect(), vec![1.0, 25.0]);
    atoms.thermalize(2.0, 1)?;
    let (mut momentum, mut heat) = (DVec3::ZERO, [0.0; 2]);
    for (atom, &velocity) in atoms.velocities.iter().enumerate() {
        momentum += atoms.masses[atom % 2] * wide(velocity);
        heat[atom % 2] += atoms.masses[atom % 2] * wide(velocity).length_squared();
    }
    assert!(momentum.length() < 1e-9);
    assert!(((heat[0] + heat[1]) / (3.0 * 15999.0) - 2.0).abs() < 1e-12);
    assert!((heat[0] / heat[1] - 1.0).abs() < 0.05);
    Ok(())
}

fn energy_holds_for_ten_thousand_steps<T: Real>(device: &Device) -> Result<()> {
    let mut atoms = Atoms::<T>::lattice(Lattice::FaceCentered, [4; 3], 0.8442)?;
    atoms.thermalize(1.44, 1)?;
    let mut simulation = Dynamics::new(0.003).start(device, &smooth(), &atoms)?;
    // The integrator's error shifts once, as the perfect crystal melts.
    simulation.advance(500)?;
    let (before, mut worst) = (simulation.measure()?.energy, 0.0f64);
    for _ in 0..20 {
        simulation.advance(500)?;
        worst = worst.max((simulation.measure()?.energy / before - 1.0).abs());
    }
    println!("{}: the energy strays by {worst:.1e}", T::NAME);
    assert!(worst < 1e-4, "{worst:e}");
    assert!(DVec3::from(simulation.measure()?.momentum).length() < 0.02);
    assert!(simulation.rebuilds()? > 100);
    Ok(())
}

/// NIST's Monte Carlo values for 500 atoms at a density of 0.86 and a temperature of 0.9.
fn a_liquid_is_on_the_equation_of_state(device: &Device) -> Result<()> {
    let mut atoms = Atoms::<f32>::lattice(Lattice::FaceCentered, [5; 3], 0.86)?;
    atoms.thermalize(4.0, 1)?;
    let field = ForceField::new(LennardJones::new(1.0, 1.0), 3.0).tail_corrections(true);
    let mut melting = Dynamics::new(0.004).start(device, &field, &atoms)?;
    melting.advance(300)?;
    let mut liquid =
        Dynamics::new(0.005)
            .langevin(0.9, 5.0, 1)
            .start(device, &field, &melting.atoms()?)?;
    liquid.advance(700)?;

    let mut blocks = [DVec3::ZERO; 20];
    for block in &mut blocks {
        for _ in 0..10 {
            liquid.advance(25)?;
            let now = liquid.measure()?;
            *block += DVec3::new(
                now.potential_energy / 500.0,
                now.pressure.unwrap(),
                now.temperature,
            ) / 10.0;
        }
    }
    let mean = blocks.iter().sum::<DVec3>() / 20.0;
    let error = (blocks
        .iter()
        .map(|block| (block - mean) * (block - mean))
        .sum::<DVec3>()
        / 380.0)
        .map(f64::sqrt);
    println!("energy, pressure and temperature: {mean:.4} ± {error:.4}");
    assert!(
        error.cmplt(DVec3::new(0.009, 0.045, 0.007)).all(),
        "{error}"
    );
    assert!(
        (mean - DVec3::new(-5.9753, 1.5781, 0.9))
            .abs()
            .cmplt(4.5 * error)
            .all(),
        "{mean} ± {error}"
    );
    Ok(())
}

/// Too long for the emulator.
macro_rules! on_real_devices {
    ($($name:ident: $test:expr,)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn on_cpu() -> Result<()> {
                $test(&Device::cpu())
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn on_gpu() -> Result<()> {
                $test(&Device::cuda(0)?)
            }
        }
    )*};
}

on_real_devices! {
    energy_holds_in_f32: energy_holds_for_ten_thousand_steps::<f32>,
    energy_holds_in_f64: energy_holds_for_ten_thousand_steps::<f64>,
    equation_of_state: a_liquid_is_on_the_equation_of_state,
}

fn ideal_gas<T: Real>() -> ForceField<LennardJones<T>> {
    ForceField::new(LennardJones::new(0.0, 1.0), 1.0)
}

fn increments_below_the_rounding_add_up(device: &Device) -> Result<()> {
    let mut atoms = Atoms::new(Domain::open(), vec![[30.0f32, 0.0, 0.0], [-30.0; 3]]);
    atoms.velocities[0][0] = 1.0;
    let field = ForceField::new(LennardJones::new(1.0, 1.0), 2.5);
    let mut simulation = Dynamics::new(2e-7).start(device, &field, &atoms)?;
    simulation.advance(300)?;
    assert_eq!(simulation.atoms()?.positions[0][0], 30.00006);
    Ok(())
}

/// Two stages in a row are then the same as one run.
fn a_run_from_the_last_ones_atoms_has_new_noise(device: &Device) -> Result<()> {
    let start = Atoms::<f64>::lattice(Lattice::SimpleCubic, [2; 3], 0.01)?;
    let run = |atoms: &Atoms<f64>, steps| {
        let dynamics = Dynamics::new(0.01).langevin(1.0, 5.0, 3);
        let mut simulation = dynamics.start(device, &ideal_gas(), atoms)?;
        simulation.advance(steps)?;
        simulation.atoms()
    };
    let (staged, whole) = (run(&run(&start, 6)?, 6)?, run(&start, 12)?);
    assert_eq!(staged.velocities, whole.velocities);
    Ok(())
}

fn frozen_atoms_stay_and_have_no_degrees_of_freedom(device: &Device) -> Result<()> {
    let mut atoms = shaken::<f64>(Lattice::FaceCentered, [2; 3], 0.8)?;
    atoms.types = (0..32).map(|atom| atom % 3).collect();
    atoms.masses = vec![1.0; 3];
    atoms.frozen = vec![[false; 3], [true; 3], [false, false, true]];
    atoms.thermalize(2.0, 1)?;
    let dynamics = Dynamics::new(0.004).langevin(2.0, 1.0, 5);
    let mut simulation = dynamics.start(device, &smooth(), &atoms)?;
    // 11 atoms are free and 10 move in a plane.
    let start = simulation.measure()?;
    assert!((start.temperature - 2.0).abs() < 1e-12 && (start.kinetic_energy - 53.0).abs() < 1e-10);

    let before = simulation.unwrapped_positions()?;
    simulation.advance(10)?;
    let after = simulation.unwrapped_positions()?;
    for atom in 0..32 {
        let stayed = [0, 1, 2].map(|axis| before[atom][axis] == after[atom][axis]);
        assert_eq!(stayed, atoms.frozen[atom % 3]);
    }
    Ok(())
}

fn atoms_that_do_not_interact_may_coincide(device: &Device) -> Result<()> {
    let mut atoms = Atoms::new(Domain::open(), vec![[0.0; 3], [0.0; 3], [1.5, 0.0, 0.0]]);
    let energy = |field: &ForceField<_>, atoms: &Atoms<f64>| {
        let mut simulation = Dynamics::new(0.0).start(device, field, atoms)?;
        simulation.advance(1)?;
        simulation.measure().map(|found| found.potential_energy)
    };
    assert_eq!(energy(&ideal_gas(), &atoms)?, 0.0);
    (atoms.types, atoms.masses) = (vec![0, 1, 0], vec![1.0; 2]);
    let field = ideal_gas().pair([0, 0], LennardJones::new(1.0, 1.0), 2.5);
    let expected = 4.0 * (1.5f64.powi(-12) - 1.5f64.powi(-6));
    assert!((energy(&field, &atoms)? - expected).abs() < 1e-14);
    Ok(())
}

fn the_conserved_energy_does_not_jump_at_the_cutoff(device: &Device) -> Result<()> {
    // At the potential's minimum, where the energy jumps by ε and the force does not.
    let field = ForceField::new(LennardJones::new(1.0, 1.0), 2f64.powf(1.0 / 6.0));
    let atoms = Atoms::new(Domain::open(), vec![[0.0; 3], [1.0, 0.0, 0.0]]);
    let mut simulation = Dynamics::new(0.002).start(device, &field, &atoms)?;
    let before = simulation.measure()?;
    simulation.advance(100)?;
    let after = simulation.measure()?;
    assert!((after.energy - before.energy - 1.0).abs() < 1e-3);
    assert!((after.conserved_energy - before.conserved_energy).abs() < 1e-3);
    Ok(())
}

fn the_time_step_may_change(device: &Device) -> Result<()> {
    let mut atoms = Atoms::new(Domain::open(), vec![[0.0; 3]]);
    atoms.velocities[0][0] = 2.0;
    let mut simulation = Dynamics::new(0.5).start(device, &ideal_gas(), &atoms)?;
    simulation.advance(2)?;
    simulation.set_time_step(0.125)?;
    simulation.advance(2)?;
    assert_eq!(
        (simulation.time(), simulation.atoms()?.positions[0][0]),
        (1.25, 2.5)
    );
    Ok(())
}
