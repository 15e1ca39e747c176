//! Coulomb's law and Ewald's sum.

use corpuscle::md::{
    Atoms, Buckingham, Coulomb, Dynamics, ForceField, Lattice, LennardJones, Mixing,
};
use corpuscle::{Device, DeviceKind, Domain, Real, Result};
use corpuscle_bench::reference::coulomb;
use glam::DVec3;

use crate::md::reference::{assert_conservative, assert_refused, error, narrowed, sums, wide};

on_every_device!(
    a_few_ions_match_the_plain_sum,
    crystals_have_their_madelung_constants,
    the_tolerance_bounds_the_error,
    charges_act_beside_any_potential,
    many_neighbors_give_the_same_bits
);

pub fn alone<T: Real>(charges: &[f64], law: Coulomb) -> ForceField<LennardJones<T>> {
    ForceField::new(LennardJones::new(0.0, 1.0), 0.1).charges(charges.to_vec(), law)
}

/// Unequal charges with a net charge, on a shaken lattice in a triclinic box.
fn ions(side: usize, seed: u64) -> (Atoms<f64>, Vec<f64>) {
    let (edges, mut random) = (
        [[1.0, 0.0, 0.1], [0.3, 1.1, 0.0], [-0.2, 0.25, 0.9]].map(DVec3::from),
        fastrand::Rng::with_seed(seed),
    );
    let mut place = |index: usize| {
        [index / side / side, index / side % side, index % side]
            .into_iter()
            .zip(edges)
            .map(|(n, edge)| (n as f64 + 0.6 * random.f64()) * edge)
            .sum::<DVec3>()
            .into()
    };
    let positions = (0..side.pow(3)).map(&mut place).collect();
    let domain = Domain::triclinic(edges.map(|edge| (edge * side as f64).into()));
    (
        Atoms::new(domain, positions),
        (0..side.pow(3)).map(|_| 2.0 * random.f64() - 0.9).collect(),
    )
}

fn plain_sum(atoms: &Atoms<f64>, charges: &[f64]) -> (Vec<[f64; 3]>, f64) {
    let positions = Vec::from_iter(atoms.positions.iter().map(|&at| wide(at)));
    let field = coulomb::field(
        atoms.domain,
        &positions,
        charges,
        &Vec::from_iter(0..atoms.len()),
        5.0,
    );
    let energy = field
        .iter()
        .zip(charges)
        .map(|((_, potential), charge)| potential * charge / 2.0)
        .sum();
    (
        field.into_iter().map(|(force, _)| force.into()).collect(),
        energy,
    )
}

/// With tolerances that take each order of the mesh.
fn a_few_ions_match_the_plain_sum(device: &Device) -> Result<()> {
    let (atoms, charges) = ions(3, 1);
    let (forces, energy) = plain_sum(&atoms, &charges);
    for tolerance in [3e-2, 1e-3, 1e-5] {
        let field = alone(&charges, Coulomb::ewald(2.5, tolerance));
        assert!(
            (assert_conservative(device, &field, &atoms, 1e-7)? / energy - 1.0).abs()
                < 3.0 * tolerance
        );
        assert!(
            error(
                &Dynamics::new(0.0).start(device, &field, &atoms)?.forces()?,
                &forces
            ) < tolerance
        );
        let field = alone(&charges, Coulomb::ewald(2.5, tolerance));
        assert!(
            error(
                &Dynamics::new(0.0)
                    .start(device, &field, &narrowed(&atoms))?
                    .forces()?,
                &forces
            ) < tolerance
        );
    }
    let mut slab = atoms.clone();
    slab.domain = slab.domain.with_periodic([true, true, false]);
    assert_refused(
        Dynamics::new(0.0).start(device, &alone(&charges, Coulomb::ewald(2.5, 1e-3)), &slab),
        "periodic in three dimensions",
    );
    Ok(())
}

fn crystals_have_their_madelung_constants(device: &Device) -> Result<()> {
    let primitive = Domain::triclinic([[0.0, 1.0, 1.0], [1.0, 0.0, 1.0], [1.0, 1.0, 0.0]]);
    let cube = Domain::orthogonal([2.0; 3]);
    // Rock salt, zinc blende, cesium chloride, and one charge in its background.
    for (domain, other, constant) in [
        (primitive, Some([1.0, 0.0, 0.0]), 1.747_564_594_633),
        (primitive, Some([0.5; 3]), 1.638_055_053_389),
        (cube, Some([1.0; 3]), 1.762_674_773_071),
        (cube, None, 2.837_297_479_481 / 4.0),
    ] {
        let atoms = Atoms::new(domain, [[0.0; 3]].into_iter().chain(other).collect());
        let field = alone::<f64>(
            &[1.0, -1.0][..atoms.len()],
            Coulomb::ewald(3.0, 1e-8).constant(3.0),
        );
        let energy = Dynamics::new(0.0)
            .start(device, &field, &atoms)?
            .measure()?
            .potential_energy;
        let found = -energy / 3.0 * other.map_or(1.0, |at| wide(at).length());
        assert!((found / constant - 1.0).abs() < 1e-7, "{found} {constant}");
    }
    Ok(())
}

fn the_tolerance_bounds_the_error(device: &Device) -> Result<()> {
    let side = if device.kind() == DeviceKind::Emulated {
        4
    } else {
        9
    };
    for (seed, (cutoff, tolerance)) in (0..).zip([
        (1.8, 1e-2),
        (3.0, 1e-3),
        (2.0, 1e-4),
        (3.0, 1e-6),
        (4.0, 1e-9),
    ]) {
        let (atoms, charges) = ions(side, seed);
        let field = alone(&charges, Coulomb::ewald(cutoff, tolerance));
        let found = error(
            &Dynamics::new(0.0).start(device, &field, &atoms)?.forces()?,
            &plain_sum(&atoms, &charges).0,
        );
        assert!(
            found < tolerance && found > tolerance / 30.0,
            "{found} for {tolerance}"
        );
    }
    Ok(())
}

fn charges_act_beside_any_potential(device: &Device) -> Result<()> {
    let mut atoms = Atoms::<f64>::lattice(Lattice::SimpleCubic, [3; 3], 0.8)?;
    (atoms.domain, atoms.positions[4][0]) = (Domain::open(), 0.2);
    (atoms.types, atoms.masses) = ((0..27).map(|atom| atom % 3).collect(), vec![1.0; 3]);
    let charges = [0.5, -0.4, 0.0].repeat(9);
    let field = ForceField::new(Buckingham::new(900.0, 0.15, 0.5), 1.7)
        .charges(charges.clone(), Coulomb::cut_off(2.5));
    let near = sums(
        &atoms,
        |_, _| 1.7,
        |_, _, r| 900.0 * (-r / 0.15).exp() - 0.5 / r.powi(6),
    );
    let electric = sums(&atoms, |_, _| 2.5, |a, b, r| charges[a] * charges[b] / r);
    assert!(
        (assert_conservative(device, &field, &atoms, 1e-7)? / (near.energy + electric.energy)
            - 1.0)
            .abs()
            < 1e-12
    );
    assert_refused(
        Dynamics::new(0.0).start(device, &alone(&charges[1..], Coulomb::cut_off(1.0)), &atoms),
        "26 charges",
    );
    Ok(())
}

/// With so many neighbors, a GPU adds each pair's force to both atoms, in any order.
fn many_neighbors_give_the_same_bits(device: &Device) -> Result<()> {
    let (side, steps) = match device.kind() {
        DeviceKind::Emulated => (4, 1),
        DeviceKind::Cpu => (8, 20),
        _ => (12, 50),
    };
    let (mut atoms, charges) = ions(side, 7);
    (atoms.types, atoms.masses) = (
        (0..atoms.len() as u32).map(|atom| atom % 2).collect(),
        vec![1.0; 2],
    );
    fn field<T: Real>(charges: &[f64]) -> Result<ForceField<LennardJones<T>>> {
        let field = ForceField::lennard_jones(&[[0.0; 2], [0.5, 0.5]], Mixing::Geometric, 3.0)?;
        Ok(field.charges(charges.to_vec(), Coulomb::ewald(3.5, 1e-4)))
    }
    let exact = Dynamics::new(0.0)
        .start(&Device::cpu(), &field(&charges)?, &atoms)?
        .forces()?;
    let run = || {
        let mut simulation =
            Dynamics::new(0.005).start(device, &field::<f32>(&charges)?, &narrowed(&atoms))?;
        assert!(error(&simulation.forces()?, &exact) < 2e-5);
        simulation.advance(steps)?;
        simulation.atoms().map(|atoms| atoms.velocities)
    };
    device.set_timers(true);
    let velocities = run()?;
    assert_eq!(velocities, run()?);
    let is_once = device
        .take_timings()?
        .iter()
        .any(|stage| stage.name == "loops/central forces");
    assert_eq!(is_once, device.kind() != DeviceKind::Cpu);

    let mut double = Dynamics::new(0.005).start(device, &field::<f64>(&charges)?, &atoms)?;
    double.advance(steps)?;
    let difference = error(&velocities, &double.atoms()?.velocities);
    assert!(difference < 1e-3, "{difference:e}");
    Ok(())
}
