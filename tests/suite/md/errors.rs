//! What molecular dynamics refuses, and its smallest systems.

use corpuscle::md::{Atoms, Dynamics, ForceField, Lattice, LennardJones, Mixing, Truncation};
use corpuscle::{Device, Domain, Error, Neighbors, Result};

on_every_device!(
    overlapping_atoms_are_named,
    a_collision_is_an_error,
    no_atoms_and_one_atom_run
);

fn field() -> ForceField<LennardJones<f32>> {
    ForceField::new(LennardJones::new(1.0, 1.0), 2.5)
}

fn crystal() -> Atoms<f32> {
    Atoms::lattice(Lattice::FaceCentered, [2; 3], 0.8).unwrap()
}

#[track_caller]
fn refused<V: std::fmt::Debug>(result: Result<V>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

fn overlapping_atoms_are_named(device: &Device) -> Result<()> {
    for gap in [0.0, 1e-4] {
        let mut atoms = crystal();
        atoms.positions[29] = atoms.positions[13];
        atoms.positions[29][0] += gap;
        let result = Dynamics::new(0.005).start(device, &field(), &atoms);
        assert!(
            matches!(
                result,
                Err(Error::NonFinite {
                    quantity: "force",
                    index: 13,
                    ..
                })
            ),
            "{result:?}"
        );
    }
    Ok(())
}

fn a_collision_is_an_error(device: &Device) -> Result<()> {
    // One step takes both to the same point.
    let mut atoms = Atoms::new(
        Domain::orthogonal([16.0; 3]),
        vec![[1.0, 1.0, 1.0], [4.0, 8.0, 8.0], [8.0, 8.0, 8.0]],
    );
    atoms.velocities[1..].copy_from_slice(&[[2.0, 0.0, 0.0], [-2.0, 0.0, 0.0]]);
    for steps in [1, 2, 50] {
        let mut simulation = Dynamics::new(1.0).start(device, &field(), &atoms)?;
        let result = simulation
            .advance(steps)
            .and_then(|()| simulation.measure());
        assert!(
            matches!(result, Err(Error::NonFinite { index: 1, .. })),
            "{result:?}"
        );
        assert!(simulation.atoms().is_err());
    }
    Ok(())
}

fn no_atoms_and_one_atom_run(device: &Device) -> Result<()> {
    for count in [0, 1] {
        let mut atoms = Atoms::new(Domain::orthogonal([6.0; 3]), vec![[1.0; 3]; count]);
        atoms.thermalize(1.0, 1)?;
        let mut simulation = Dynamics::new(0.005).start(device, &field(), &atoms)?;
        simulation.advance(3)?;
        let found = simulation.measure()?;
        assert_eq!(
            (found.energy, found.temperature, found.pressure),
            (0.0, 0.0, Some(0.0))
        );
        atoms.steps_taken = 3;
        assert_eq!(
            (simulation.atoms()?, simulation.forces()?),
            (atoms, vec![[0.0; 3]; count])
        );
        refused(simulation.radial_distribution(2.0, 10), "at least 2");
    }
    Ok(())
}

#[test]
fn bad_atoms_are_refused() {
    let changed = |change: fn(&mut Atoms<f32>)| {
        let mut atoms = crystal();
        change(&mut atoms);
        Dynamics::new(0.005).start(&Device::cpu(), &field(), &atoms)
    };
    refused(
        changed(|atoms| atoms.positions[7][1] = f32::NAN),
        "position of particle 7",
    );
    refused(
        changed(|atoms| atoms.velocities[9][2] = f32::INFINITY),
        "velocity of particle 9",
    );
    refused(
        changed(|atoms| atoms.velocities.truncate(5)),
        "5 velocities",
    );
    refused(changed(|atoms| atoms.images.clear()), "0 images");
    refused(changed(|atoms| atoms.types.push(0)), "33 types");
    refused(changed(|atoms| atoms.types[3] = 1), "an atom's type");
    refused(changed(|atoms| atoms.masses[0] = 0.0), "a mass");
    refused(changed(|atoms| atoms.masses.clear()), "number of masses");
    refused(changed(|atoms| atoms.planar = true), "a planar box");
    refused(
        changed(|atoms| (atoms.planar, atoms.domain) = (true, Domain::open())),
        "0 along z",
    );

    refused(crystal().thermalize(-1.0, 1), "temperature");
    refused(Atoms::<f32>::lattice(Lattice::Square, [2; 3], 1.0), "cells");
    refused(
        Atoms::<f32>::lattice(Lattice::SimpleCubic, [2; 3], f64::NAN),
        "density",
    );
    assert!(Atoms::<f32>::lattice(Lattice::FaceCentered, [usize::MAX; 3], 1.0).is_err());
}

#[test]
fn bad_settings_are_refused() -> Result<()> {
    let (device, atoms, good) = (Device::cpu(), crystal(), Dynamics::new(0.005));
    for (dynamics, words) in [
        (Dynamics::new(f64::NAN), "time step"),
        (Dynamics::new(1e-60), "time step"),
        (
            Dynamics::new(-0.005).langevin(1.0, 1.0, 1),
            "with a thermostat",
        ),
        (good.clone().langevin(f64::NAN, 1.0, 1), "temperature"),
        (good.clone().langevin(1.0, -1.0, 1), "friction"),
        (
            good.clone().neighbors(Neighbors::within(2.0)),
            "the force field's, 2.5",
        ),
    ] {
        refused(dynamics.start(&device, &field(), &atoms), words);
    }
    let unit = LennardJones::new(1.0, 1.0);
    for (field, words) in [
        (ForceField::new(unit, 0.0), "cutoff"),
        (ForceField::new(unit, f64::NAN), "cutoff"),
        (
            ForceField::new(LennardJones::new(f64::NAN, 1.0), 2.5),
            "potential at the cutoff",
        ),
        (
            ForceField::new(LennardJones::new(1.65e-21, 3.4e-10), 1e-9),
            "finite in f32",
        ),
        (ForceField::by_pairs(), "missing for [0, 0]"),
        (field().pair([1, 0], unit, 2.5), "[0, 1]"),
        (
            field()
                .tail_corrections(true)
                .truncation(Truncation::Shifted),
            "plain",
        ),
    ] {
        refused(good.start(&device, &field, &atoms), words);
    }
    refused(
        ForceField::<LennardJones<f32>>::lennard_jones(&[[-1.0, 1.0]], Mixing::Geometric, 2.5),
        "ε and σ",
    );

    let cluster = Atoms::new(Domain::open(), atoms.positions.clone());
    refused(
        good.start(&device, &field().tail_corrections(true), &cluster),
        "periodic",
    );
    refused(
        good.start(&device, &field(), &cluster)?
            .radial_distribution(2.0, 10),
        "periodic",
    );
    let mut simulation = good
        .first_step(u64::MAX - 1)
        .start(&device, &field(), &atoms)?;
    refused(simulation.advance(2), "at most 1");
    refused(simulation.radial_distribution(2.0, 0), "shells");
    refused(simulation.radial_distribution(-2.0, 10), "positive");
    Ok(())
}
