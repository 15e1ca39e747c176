//! Molecular dynamics on a split box, against one process and against brute force.

use anyhow::Result;
use corpuscle::md::{Atoms, Dynamics, ForceField, Lattice, LennardJones, Simulation, Truncation};
use corpuscle::{Device, DeviceKind, Domain, Neighbors, ParticleSet, Ranks};
use glam::DVec3;

use crate::collectives::assert_same_everywhere;
use crate::launch::Check;
use crate::suite::md::nist;
use crate::suite::md::reference::{farthest, lennard_jones, pairs, shaken, sums};

#[expect(dead_code, reason = "its `main`")]
#[path = "../../examples/metal.rs"]
mod metal;

checks!(
    energies_match_brute_force_in_any_box,
    a_melt_matches_one_process,
    a_langevin_run_matches_one_process,
    the_metal_matches_one_process,
    every_atom_is_held_once_after_a_long_run,
);

pub const NIST: &[Check] = &[("published_values", nist::check_values)];

const CUTOFF: f64 = 2.5;

fn field() -> ForceField<LennardJones<f64>> {
    ForceField::new(LennardJones::new(1.0, 1.0), CUTOFF)
}

#[track_caller]
fn assert_close<const N: usize>(found: [f64; N], expected: [f64; N]) {
    let close = |part: usize| (found[part] / expected[part] - 1.0).abs() < 1e-10;
    assert!((0..N).all(close), "{found:?}, not {expected:?}");
}

/// The potential and kinetic energies, the virial, and twice the number of pairs.
fn totals(simulation: &mut Simulation<f64>) -> Result<[f64; 4]> {
    let now = simulation.measure()?;
    let neighbors = simulation.radial_distribution(CUTOFF, 1)?[0].coordination;
    let ends = (neighbors * simulation.len() as f64).round();
    Ok([now.potential_energy, now.kinetic_energy, now.virial, ends])
}

fn energies_match_brute_force_in_any_box(device: &Device, ranks: &Ranks) -> Result<()> {
    let mut atoms = shaken::<f64>(Lattice::FaceCentered, [4, 2, 2], 0.8)?;
    let [a, b, c] = atoms.domain.vectors();
    // Leaning by a whole cell keeps the crystal.
    let leaning = Domain::triclinic([a, [a[0] / 4.0, b[1], 0.0], [0.0, -b[1] / 2.0, c[2]]]);
    for domain in [
        leaning,
        leaning.with_periodic([true, false, true]),
        Domain::open(),
    ] {
        atoms.domain = domain;
        let mut simulation = Dynamics::new(0.005)
            .ranks(ranks)
            .start(device, &field(), &atoms)?;
        let (now, forces) = (simulation.measure()?, simulation.forces()?);
        assert_same_everywhere(ranks, &forces);
        assert_same_everywhere(ranks, &[now.potential_energy]);
        if ranks.rank() == 0 {
            let exact = sums(&atoms, |_, _| CUTOFF, |_, _, r| lennard_jones(1.0, 1.0, r));
            assert_close([now.potential_energy], [exact.energy]);
            let exact = Vec::from_iter(exact.forces.iter().map(DVec3::to_array));
            assert!(farthest(&forces, &exact) < 1e-7);
        }
    }
    Ok(())
}

fn run_beside_one_process(
    device: &Device,
    ranks: &Ranks,
    dynamics: Dynamics,
    atoms: &Atoms<f64>,
) -> Result<()> {
    let mut split = dynamics
        .clone()
        .ranks(ranks)
        .start(device, &field(), atoms)?;
    split.advance(100)?;
    let (found, positions) = (totals(&mut split)?, split.unwrapped_positions()?);
    split.wrap()?;
    let now = split.atoms()?;
    assert!(split.rebuilds()? > 2);
    assert_eq!(split.traffic().messages > 0, ranks.size() > 1);
    assert_same_everywhere(ranks, &found);
    if ranks.rank() == 0 {
        let mut alone = dynamics.start(&Device::cpu(), &field(), atoms)?;
        alone.advance(100)?;
        assert_close(found, totals(&mut alone)?);
        assert!(farthest(&positions, &alone.unwrapped_positions()?) < 1e-10);
        assert!(farthest(&now.velocities, &alone.atoms()?.velocities) < 1e-9);
        assert_eq!(now.types, atoms.types);

        let pairs = pairs(&now, CUTOFF);
        let energy = |(_, _, apart): &(_, _, DVec3)| lennard_jones(1.0, 1.0, apart.length()) / 2.0;
        assert_close(
            [found[0], found[3]],
            [pairs.iter().map(energy).sum(), pairs.len() as f64],
        );
    }
    Ok(())
}

/// Large enough that some atoms need no ghost, where the device is fast enough.
fn crystal(device: &Device, temperature: f64) -> Result<Atoms<f64>> {
    let cells = match device.kind() {
        DeviceKind::Emulated => [3, 2, 2],
        _ => [10, 3, 3],
    };
    let mut atoms = Atoms::lattice(Lattice::FaceCentered, cells, 0.8442)?;
    atoms.thermalize(temperature, 1)?;
    Ok(atoms)
}

fn a_melt_matches_one_process(device: &Device, ranks: &Ranks) -> Result<()> {
    run_beside_one_process(device, ranks, Dynamics::new(0.005), &crystal(device, 3.0)?)
}

fn a_langevin_run_matches_one_process(device: &Device, ranks: &Ranks) -> Result<()> {
    let mut atoms = crystal(device, 1.0)?;
    atoms.masses = vec![1.0, 2.5];
    atoms.types.iter_mut().step_by(3).for_each(|kind| *kind = 1);
    run_beside_one_process(
        device,
        ranks,
        Dynamics::new(0.005).langevin(2.0, 5.0, 9),
        &atoms,
    )
}

fn the_metal_matches_one_process(device: &Device, ranks: &Ranks) -> Result<()> {
    let cells = match device.kind() {
        DeviceKind::Emulated => [2; 3],
        _ => [6, 3, 3],
    };
    let crystal = Atoms::<f64>::lattice(Lattice::FaceCentered, cells, 4.0)?;
    // With a vacancy, densities differ from the start.
    let mut atoms = Atoms::new(crystal.domain, crystal.positions[1..].to_vec());
    atoms.thermalize(12.0, 1)?;
    let found = metal::energies(
        ParticleSet::split(device, atoms.domain, ranks)?,
        &atoms,
        100,
    )?;
    assert_same_everywhere(ranks, &found);
    if ranks.rank() == 0 {
        let alone = metal::energies(ParticleSet::new(&Device::cpu(), atoms.domain)?, &atoms, 100)?;
        assert_close(found[5], alone[5]);
    }
    Ok(())
}

/// A hot gas in which each atom has a type of its own. The long run passes the wrap at step 1024.
fn every_atom_is_held_once_after_a_long_run(device: &Device, ranks: &Ranks) -> Result<()> {
    let mut atoms = Atoms::<f32>::lattice(Lattice::SimpleCubic, [4; 3], 0.2)?;
    (atoms.types, atoms.masses) = ((0..64).collect(), vec![1.0; 64]);
    atoms.thermalize(5.0, 2)?;
    let field = ForceField::new(LennardJones::new(1.0, 1.0), 2f64.powf(1.0 / 6.0))
        .truncation(Truncation::ForceShifted);
    let dynamics = Dynamics::new(0.004).neighbors(Neighbors::within(field.cutoff()).skin(0.6));
    let mut simulation = dynamics.ranks(ranks).start(device, &field, &atoms)?;
    let before = simulation.measure()?.energy;
    let steps = if device.kind() == DeviceKind::Emulated {
        50
    } else {
        2000
    };
    simulation.advance(steps)?;
    assert_eq!(simulation.atoms()?.types, atoms.types);
    assert!((simulation.measure()?.energy / before - 1.0).abs() < 0.02);
    assert!(simulation.rebuilds()? > steps / 25);
    Ok(())
}
