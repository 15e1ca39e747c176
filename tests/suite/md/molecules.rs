//! Bonded terms, near neighbors and constraints.

use std::f64::consts::PI;

use corpuscle::md::{
    Angle, Atoms, Bond, Coulomb, Dynamics, ForceField, LennardJones, Topology, Torsion,
};
use corpuscle::{Device, Domain, Real, Result};
use glam::DVec3;

use crate::md::charges::alone;
use crate::md::reference::{
    assert_conservative, assert_refused, error, lennard_jones, narrowed, wide,
};

on_every_device!(
    a_chain_has_the_energy_of_its_terms,
    flat_and_straight_terms_have_finite_forces,
    broken_links_name_their_atoms,
    constraints_hold_in_clusters_of_every_size,
    a_rigid_rotor_adds_no_pressure
);

fn free<T: Real>(topology: Topology) -> ForceField<LennardJones<T>> {
    ForceField::new(LennardJones::new(0.0, 1.0), 1.0).topology(topology)
}

/// From the arccosine, with the sign of the triple product.
fn dihedral(at: &[DVec3]) -> f64 {
    let (m, n) = (
        (at[1] - at[0]).cross(at[2] - at[1]),
        (at[2] - at[1]).cross(at[3] - at[2]),
    );
    m.angle_between(n).copysign(m.dot(at[3] - at[2]))
}

fn a_chain_has_the_energy_of_its_terms(device: &Device) -> Result<()> {
    for seed in 0..3 {
        let (mut random, mut chain) = (fastrand::Rng::with_seed(seed), vec![DVec3::splat(8.0)]);
        for _ in 0..6 {
            let way = DVec3::from([(); 3].map(|()| random.f64() - 0.5)) + DVec3::splat(0.25);
            chain.push(chain[chain.len() - 1] + way.normalize() * (0.95 + 0.3 * random.f64()));
        }
        let (mut topology, mut exact) = (Topology::default(), 0.0);
        for (first, at) in (0..).zip(chain.windows(2)) {
            let r = at[0].distance(at[1]);
            let (bond, energy) = match first % 2 {
                0 => (
                    Bond::Harmonic {
                        stiffness: 40.0,
                        length: 1.1,
                    },
                    40.0 * (r - 1.1).powi(2),
                ),
                _ => (
                    Bond::Fene {
                        stiffness: 30.0,
                        limit: 1.5,
                        epsilon: 1.2,
                        sigma: 1.0,
                    },
                    -33.75 * (1.0 - r * r / 2.25).ln()
                        + lennard_jones(1.2, 1.0, r.min(2f64.powf(1.0 / 6.0)))
                        + 1.2,
                ),
            };
            topology.bonds.push(([first, first + 1], bond));
            exact += energy;
        }
        for (first, at) in (0..).zip(chain.windows(3)) {
            topology.angles.push((
                [first, first + 1, first + 2],
                Angle::Harmonic {
                    stiffness: 9.0,
                    angle: 2.0,
                },
            ));
            exact += 9.0 * ((at[0] - at[1]).angle_between(at[2] - at[1]) - 2.0).powi(2);
        }
        for (first, at) in (0..).zip(chain.windows(4)) {
            let (members, phi) = ([0, 1, 2, 3].map(|step| first + step), dihedral(at));
            topology.torsions.extend([
                (members, Torsion::opls([1.0, 2.0, 3.0, 4.0])),
                (
                    members,
                    Torsion::Harmonic {
                        stiffness: 2.0,
                        angle: 0.6,
                    },
                ),
            ]);
            exact += (1..5)
                .map(|n| f64::from(n) / 2.0 * (1.0 - (-1f64).powi(n) * (f64::from(n) * phi).cos()))
                .sum::<f64>()
                + 2.0 * (phi.abs() - 0.6).powi(2);
        }
        (topology.pair_weights, topology.charge_weights) = ([0.0, 1.0, 0.5], [0.0, 0.25, 0.8]);
        let charges = [0.3, -0.5, 0.4, 0.2, -0.6, 0.0, 0.7];
        for (a, b) in (0..7).flat_map(|a| (a + 1..7).map(move |b| (a, b))) {
            let (r, weight) = (chain[a].distance(chain[b]), |weights: [f64; 3]| {
                weights.get(b - a - 1).copied().unwrap_or(1.0)
            });
            let within = weight(topology.pair_weights) * lennard_jones(0.2, 0.9, r)
                + weight(topology.charge_weights) * charges[a] * charges[b] / r;
            exact += if r < 4.0 { within } else { 0.0 };
        }

        // The chain crosses the faces of the box.
        let atoms = Atoms::new(
            Domain::triclinic([[10.0, 0.0, 0.0], [1.0, 11.0, 0.0], [0.0, -1.0, 10.0]]),
            chain.iter().map(|&at| at.into()).collect(),
        );
        fn field<T: Real>(
            topology: &Topology,
            charges: &[f64],
            law: Coulomb,
        ) -> ForceField<LennardJones<T>> {
            ForceField::new(LennardJones::new(0.2, 0.9), 4.0)
                .topology(topology.clone())
                .charges(charges.to_vec(), law)
        }
        let law = Coulomb::cut_off(4.0);
        let energy = assert_conservative(device, &field(&topology, &charges, law), &atoms, 1e-7)?;
        assert!((energy / exact - 1.0).abs() < 1e-9, "{energy} {exact}");
        let forces = Dynamics::new(0.0)
            .start(device, &field(&topology, &charges, law), &atoms)?
            .forces()?;
        assert!(
            error(
                &Dynamics::new(0.0)
                    .start(device, &field(&topology, &charges, law), &narrowed(&atoms))?
                    .forces()?,
                &forces
            ) < 1e-4
        );

        // With a mesh, the weights change only the nearest image's part.
        let law = Coulomb::ewald(4.0, 1e-5);
        let whole = Dynamics::new(0.0)
            .start(device, &alone(&charges, law), &atoms)?
            .measure()?
            .potential_energy;
        let cut = Dynamics::new(0.0)
            .start(device, &alone(&charges, Coulomb::cut_off(4.0)), &atoms)?
            .measure()?
            .potential_energy;
        assert!(
            (assert_conservative(device, &field(&topology, &charges, law), &atoms, 1e-7)?
                - (exact + whole - cut))
                .abs()
                < 1e-9
        );
    }
    Ok(())
}

fn flat_and_straight_terms_have_finite_forces(device: &Device) -> Result<()> {
    let atoms = Atoms::new(
        Domain::open(),
        vec![
            [0.0, 1.0, 0.0],
            [0.0; 3],
            [1.0, 0.0, 0.0],
            [1.0, -1.0, 0.0],
            [2.0, 0.0, 0.0],
        ],
    );
    let mut topology = Topology::default();
    topology.angles.push((
        [1, 2, 4],
        Angle::Harmonic {
            stiffness: 5.0,
            angle: PI,
        },
    ));
    topology.torsions.push((
        [0, 1, 2, 3],
        Torsion::Harmonic {
            stiffness: 5.0,
            angle: PI,
        },
    ));
    topology
        .torsions
        .push(([0, 1, 2, 4], Torsion::opls([1.0, 0.0, 0.0, 0.0])));
    let forces = Dynamics::new(0.0)
        .start(device, &free::<f64>(topology), &atoms)?
        .forces()?;
    assert!(
        forces.iter().all(|&force| wide(force).length() < 1e-12),
        "{forces:?}"
    );
    Ok(())
}

fn broken_links_name_their_atoms(device: &Device) -> Result<()> {
    let mut atoms = Atoms::<f64>::new(
        Domain::orthogonal([10.0; 3]),
        vec![[5.0; 3], [0.0; 3], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0]],
    );
    let run = |bonds: &[([u64; 2], Bond)], atoms: &Atoms<f64>| {
        let mut topology = Topology::default();
        topology.bonds = bonds.to_vec();
        let mut simulation = Dynamics::new(0.01).start(device, &free(topology), atoms)?;
        simulation.advance(12).and_then(|()| simulation.wait())
    };
    let (fene, fixed) = (
        Bond::Fene {
            stiffness: 0.1,
            limit: 1.5,
            epsilon: 0.0,
            sigma: 1.0,
        },
        Bond::Fixed(1.0),
    );
    assert_refused(
        run(&[([1, 4], fene)], &atoms),
        "the bond of atoms 1, 4 names one that is not there",
    );
    assert_refused(
        run(&[([0, 1], fixed), ([1, 2], fixed), ([2, 3], fixed)], &atoms),
        "atoms 1, 2 has other fixed bonds at both ends",
    );
    atoms.velocities[2] = [40.0, 0.0, 0.0];
    assert_refused(
        run(&[([1, 2], fene)], &atoms),
        "the bond of atoms 1, 2 is stretched past its limit",
    );
    let slack = Bond::Harmonic {
        stiffness: 0.1,
        length: 1.0,
    };
    assert_refused(
        run(&[([1, 2], slack)], &atoms),
        "the bond of atoms 1, 2 reaches across nearly half the box",
    );
    atoms.velocities[2] = [0.0, 0.0, 300.0];
    assert_refused(
        run(&[([1, 2], fixed)], &atoms),
        "the constraint of atoms 1, 2 does not converge",
    );
    atoms.domain = Domain::orthogonal([10.0, 10.0, 1.9]);
    assert_refused(
        run(&[([1, 2], slack)], &atoms),
        "atoms 1, 2 also meets through a face of the box",
    );
    Ok(())
}

/// A heavy atom with one to four light ones for each entry of `arms`, on a lattice. With two, every other
/// molecule is rigid.
pub fn stars(arms: &[u64], spacing: f64) -> (Atoms<f64>, Topology) {
    let (side, mut positions, mut types, mut topology) = (
        (arms.len() as f64).cbrt().ceil() as usize,
        Vec::new(),
        Vec::new(),
        Topology::default(),
    );
    for (index, &count) in arms.iter().enumerate() {
        let (center, first) = (
            DVec3::from([index / side / side, index / side % side, index % side].map(|n| n as f64))
                * spacing,
            positions.len() as u64,
        );
        let corners = [
            [0.0; 3],
            [1.0, 1.0, 1.0],
            [1.0, -1.0, -1.0],
            [-1.0, 1.0, -1.0],
            [-1.0, -1.0, 1.0],
        ];
        positions.extend(
            corners[..=count as usize]
                .iter()
                .map(|&corner| (center + 0.22 * wide(corner)).to_array()),
        );
        types.extend((0..=count).map(|place| u32::from(place > 0)));
        topology
            .bonds
            .extend((1..=count).map(|arm| ([first + arm, first], Bond::Fixed(0.4))));
        topology.angles.extend(
            (count == 2 && index % 2 == 0)
                .then_some(([first + 1, first, first + 2], Angle::Fixed(1.8))),
        );
    }
    let mut atoms = Atoms::new(Domain::orthogonal([side as f64 * spacing; 3]), positions);
    (atoms.types, atoms.masses) = (types, vec![3.0, 0.5]);
    (atoms, topology)
}

fn constraints_hold_in_clusters_of_every_size(device: &Device) -> Result<()> {
    fn check<T: Real>(device: &Device, atoms: &Atoms<T>, topology: &Topology) -> Result<()> {
        let field =
            ForceField::new(LennardJones::<T>::new(0.3, 0.8), 1.6).topology(topology.clone());
        let mut simulation = Dynamics::new(0.002).start(device, &field, atoms)?;
        simulation.set_temperature(1.5)?;
        let first = simulation.measure()?;
        let degrees = 3 * atoms.len() - topology.bonds.len() - topology.angles.len() - 3;
        assert!(
            (first.kinetic_energy / (0.75 * degrees as f64) - 1.0).abs() < 1e-5,
            "{first:?}"
        );
        simulation.advance(40)?;
        let (last, positions, velocities) = (
            simulation.measure()?,
            simulation.unwrapped_positions()?,
            simulation.atoms()?.velocities,
        );
        assert!(
            (last.conserved_energy - first.conserved_energy).abs() < 2e-3 * first.kinetic_energy,
            "{first:?} {last:?}"
        );
        assert!((last.kinetic_energy / first.kinetic_energy - 1.0).abs() > 0.01);
        let (tolerance, between) = (50.0 * T::EPSILON, |a: u64, b: u64| {
            wide(positions[b as usize]) - wide(positions[a as usize])
        });
        for &([a, b], _) in &topology.bonds {
            let rate =
                between(a, b).dot(wide(velocities[b as usize]) - wide(velocities[a as usize]));
            assert!(
                (between(a, b).length() - 0.4).abs() < tolerance && rate.abs() < tolerance,
                "{a} {rate}"
            );
        }
        assert!(topology.angles.iter().all(|&([a, b, c], _)| {
            (between(b, a).angle_between(between(b, c)) - 1.8).abs() < 1e-5
        }));
        Ok(())
    }
    let (mut atoms, topology) = stars(&[2, 2, 1, 3, 4, 1, 2, 3], 1.2);
    atoms.thermalize(1.0, 1)?;
    check(device, &atoms, &topology)?;
    check(device, &narrowed(&atoms), &topology)
}

/// The constraints' virial takes back what the spin adds to Σ m v².
fn a_rigid_rotor_adds_no_pressure(device: &Device) -> Result<()> {
    let (mut atoms, topology) = stars(&[2], 5.0);
    atoms.thermalize(1.0, 2)?;
    let found = Dynamics::new(0.002)
        .start(device, &free(topology), &atoms)?
        .measure()?;
    assert!(
        found.kinetic_energy > 0.1 && (found.virial + 2.0 * found.kinetic_energy).abs() < 1e-12,
        "{found:?}"
    );
    Ok(())
}
