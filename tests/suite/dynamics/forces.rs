//! Forces alone and in sums, against closed forms and sums over all pairs in `f64`.

use std::f64::consts::TAU;

use corpuscle::forces::{ExternalPotential, Forces, LoopForce, State};
use corpuscle::leapfrog::Simulation;
use corpuscle::md::{Atoms, Dynamics, ForceField, Lattice, LennardJones, Truncation};
use corpuscle::{
    Body, Device, Domain, Error, Force, Gravity, Leapfrog, Module, Neighbors, ParticleSet, Result,
    models,
};
use example_kernels::contact::Contact;
use glam::DVec3;

use crate::gravity::reference::wide;

static KERNELS: Module = corpuscle::include_module!(example_kernels::contact::EXPORTS);

on_every_device!(
    each_potential_has_its_circular_orbit,
    three_forces_conserve_their_joint_energy,
    only_active_bodies_are_accelerated,
    a_force_of_ones_own_is_divided_by_the_mass,
    a_pair_kernel_adds_to_a_force_field,
    atoms_feel_gravity_and_keep_their_frozen_axes,
    forces_refuse_what_they_cannot_do,
);

const CONTACT: Contact = Contact {
    stiffness: 0.02,
    diameter: 0.4,
};

fn contact_force(
    device: &Device,
    domain: Domain,
    contact: Contact,
) -> Result<impl Force<f32> + use<>> {
    let mut set = ParticleSet::new(device, domain)?;
    let search = set.neighbors(Neighbors::within(contact.diameter.into()))?;
    LoopForce::new(set, move |set, columns| {
        let own = (columns.force, columns.energy, columns.virial);
        set.pair_loop(&KERNELS, search, contact, own, ())
    })
}

/// Each with Φ and the circular speed at R = 2 in the plane, from the textbook formulas, for G M = 6.
fn potentials() -> [(ExternalPotential, f64, f64); 5] {
    let nfw_mass = |x: f64| (1.0 + x).ln() - x / (1.0 + x);
    let halo = 6.0 / nfw_mass(10.0);
    let disk = 4.0 + 1.7f64.powi(2);
    [
        (ExternalPotential::point_mass(3.0), -3.0, 3.0),
        (
            ExternalPotential::plummer(3.0, 1.5),
            -2.4,
            24.0 / 2.5f64.powi(3),
        ),
        (ExternalPotential::hernquist(3.0, 1.0), -2.0, 12.0 / 9.0),
        (
            ExternalPotential::nfw(3.0, 40.0, 10.0),
            -halo * 1.5f64.ln() / 2.0,
            halo * nfw_mass(0.5) / 2.0,
        ),
        (
            ExternalPotential::miyamoto_nagai(3.0, 1.5, 0.2),
            -6.0 / disk.sqrt(),
            24.0 / disk.powf(1.5),
        ),
    ]
    .map(|(potential, value, squared): (_, f64, f64)| {
        (potential.gravity_constant(2.0), value, squared.sqrt())
    })
}

#[test]
fn accelerations_are_minus_the_gradients_of_the_potentials() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for (potential, ..) in potentials() {
        assert_eq!(potential.at([0.0; 3])?.0, [0.0; 3]);
        for _ in 0..200 {
            // From 10⁻³ to 10², which spans both ways of finding an NFW halo's mass.
            let radius = 10f64.powf(5.0 * random.f64() - 3.0);
            let point = DVec3::from([(); 3].map(|()| random.f64() - 0.5)).normalize() * radius;
            let (acceleration, step) = (DVec3::from(potential.at(point)?.0), 1e-4 * radius);
            for axis in DVec3::AXES {
                let rise =
                    potential.at(point + step * axis)?.1 - potential.at(point - step * axis)?.1;
                let error = acceleration.dot(axis) + rise / (2.0 * step);
                assert!(
                    error.abs() < 2e-5 * acceleration.length(),
                    "{potential:?} at {point}"
                );
            }
        }
    }
    Ok(())
}

fn each_potential_has_its_circular_orbit(device: &Device) -> Result<()> {
    let center = DVec3::new(5.0, -1.0, 3.0);
    for (potential, value, speed) in potentials() {
        let (star, dt) = (
            Body::new(center + 2.0 * DVec3::X, 0.5),
            TAU * 2.0 / speed / 400.0,
        );
        let mut simulation =
            Simulation::new(device, Domain::open(), dt, &[star], &[speed * DVec3::Y])?;
        simulation.add(potential.center(center));
        assert!((simulation.conserved()?.potential_energy / (0.5 * value) - 1.0).abs() < 1e-12);
        simulation.advance(100)?;
        let end = wide(simulation.bodies().to_vec()?[0].position) - center;
        assert!(end.distance(2.0 * DVec3::Y) < 3e-4, "{potential:?}: {end}");
    }
    Ok(())
}

fn three_forces_conserve_their_joint_energy(device: &Device) -> Result<()> {
    let model = models::plummer::<f32>(120, 2)?;
    let halo = ExternalPotential::hernquist(2.0, 1.0).center([1.0, 0.0, 0.0]);
    let leapfrog = Leapfrog::new(Gravity::tree().tolerance(1e-5).softening(0.1), 0.01);
    let mut simulation = leapfrog.start(device, &model.bodies, &model.velocities)?;
    simulation.add(halo);
    simulation.add(contact_force(device, Domain::open(), CONTACT)?);

    let mut parts = [0.0; 3];
    for (index, body) in model.bodies.iter().enumerate() {
        let (position, mass) = (wide(body.position), f64::from(body.mass));
        parts[0] -= 2.0 * mass / (position.distance(DVec3::X) + 1.0);
        for other in &model.bodies[..index] {
            let distance = position.distance(wide(other.position));
            parts[1] -= mass * f64::from(other.mass) / distance.hypot(0.1);
            parts[2] += 0.01 * (0.4 - distance).max(0.0).powi(2);
        }
    }
    assert!(parts.iter().all(|part| part.abs() > 0.02), "{parts:?}");
    let before = simulation.conserved()?;
    assert!((before.potential_energy - parts.iter().sum::<f64>()).abs() < 1e-5);

    simulation.advance(50)?;
    let after = simulation.conserved()?;
    let exchanged = (after.kinetic_energy - before.kinetic_energy).abs();
    assert!(
        (after.energy - before.energy).abs() < (0.01 * exchanged).min(5e-5),
        "{before:?} {after:?}"
    );
    Ok(())
}

fn a_force_of_ones_own_is_divided_by_the_mass(device: &Device) -> Result<()> {
    let set = ParticleSet::<f64>::new(device, Domain::open())?;
    let push = LoopForce::new(set, |set, columns| {
        set.write(columns.force, &[[1.0, 0.0, -2.0]; 2])
    })?;
    let bodies = [Body::new([0.0; 3], 1.0), Body::new([0.0, 1.0, 0.0], 3.0)];
    let mut simulation = Leapfrog::new(Gravity::direct().gravity_constant(1e-30), 0.25).start(
        device,
        &bodies,
        &[[0.0; 3]; 2],
    )?;
    simulation.add(push);
    simulation.advance(4)?;
    // The leapfrog is exact for a constant force: x = F t²/2m.
    for (end, start) in simulation.bodies().to_vec()?.into_iter().zip(bodies) {
        let moved = wide(end.position) - wide(start.position);
        assert!(
            moved.distance(DVec3::new(0.5, 0.0, -1.0) / start.mass) < 1e-14,
            "{moved}"
        );
    }
    Ok(())
}

fn only_active_bodies_are_accelerated(device: &Device) -> Result<()> {
    let (model, count) = (models::plummer::<f32>(150, 3)?, 150);
    let (bodies, velocities) = (
        device.upload(&model.bodies)?,
        device.upload(&model.velocities)?,
    );
    let state = State::new(0.0, Domain::open(), bodies.view(), velocities.view());
    let tree = Gravity::tree().tolerance(1e-6).softening(0.05);
    let by_range = Gravity::direct()
        .softening_by_range([(0..50, 0.3)])
        .softening(0.05);
    let forces: [Box<dyn Force<f32>>; 5] = [
        Box::new(Gravity::direct().force(device, count)?),
        Box::new(tree.force(device, count)?),
        Box::new(by_range.force(device, count)?),
        Box::new(ExternalPotential::nfw(10.0, 20.0, 5.0)),
        Box::new(contact_force(device, Domain::open(), CONTACT)?),
    ];
    for mut force in forces {
        let mut all = device.upload(&vec![[1.0; 3]; count])?;
        force.accelerate(Forces::new(state, all.view_mut()))?;
        let all = all.to_vec()?;
        assert!(all.iter().filter(|&&sum| sum != [1.0; 3]).count() > 50);
        for chosen in [|body| body % 7 == 3, |_: usize| false] {
            let flags = device.upload(&Vec::from_iter(
                (0..count).map(|body| u32::from(chosen(body))),
            ))?;
            let mut some = device.upload(&vec![[1.0; 3]; count])?;
            force.accelerate(Forces::new(state, some.view_mut()).only(flags.view()))?;
            for (body, found) in some.to_vec()?.into_iter().enumerate() {
                match chosen(body) {
                    true => assert!(wide(found).distance(wide(all[body])) < 1e-4, "{body}"),
                    false => assert_eq!(found, [1.0; 3]),
                }
            }
        }
    }
    Ok(())
}

fn a_pair_kernel_adds_to_a_force_field(device: &Device) -> Result<()> {
    let mut atoms = Atoms::<f32>::lattice(Lattice::FaceCentered, [3; 3], 0.8)?;
    atoms.masses[0] = 2.0;
    atoms.thermalize(1.0, 1)?;
    let field =
        ForceField::new(LennardJones::new(1.0, 1.0), 2.5).truncation(Truncation::ForceShifted);
    let dynamics = Dynamics::new(0.005);
    let mut simulation = dynamics.start(device, &field, &atoms)?;
    let contact = Contact {
        stiffness: 30.0,
        diameter: 1.3,
    };
    simulation.advance(3)?;
    simulation.add(contact_force(device, atoms.domain, contact)?)?;
    let before = simulation.measure()?;
    simulation.advance(40)?;
    let (forces, after) = (simulation.forces()?, simulation.measure()?);
    assert!((after.kinetic_energy - before.kinetic_energy).abs() > 20.0);
    assert!(
        (after.energy - before.energy).abs() < 0.1,
        "{before:?} {after:?}"
    );

    // What the kernel adds is the difference from the force field alone.
    let atoms = simulation.atoms()?;
    let mut plain = dynamics.start(device, &field, &atoms)?;
    let (side, mut energy, mut virial) = (atoms.domain.vectors()[0][0], 0.0, 0.0);
    for ((&position, with), without) in atoms.positions.iter().zip(forces).zip(plain.forces()?) {
        let mut expected = DVec3::ZERO;
        for &other in atoms.positions.iter().filter(|&&other| other != position) {
            let apart = wide(position) - wide(other);
            let apart = apart - side * (apart / side).round();
            let overlap = (1.3 - apart.length()).max(0.0);
            expected += 30.0 * overlap * apart.normalize();
            energy += 7.5 * overlap * overlap;
            virial += 15.0 * overlap * apart.length();
        }
        assert!((wide(with) - wide(without)).distance(expected) < 2e-3);
    }
    let without = plain.measure()?;
    assert!(((after.potential_energy - without.potential_energy) / energy - 1.0).abs() < 1e-4);
    assert!(((after.virial - without.virial) / virial - 1.0).abs() < 1e-4);
    Ok(())
}

fn atoms_feel_gravity_and_keep_their_frozen_axes(device: &Device) -> Result<()> {
    // Too far apart for the pair potential. The second is held in place, and the first circles it.
    let mut atoms = Atoms::new(Domain::open(), vec![[9.0, 0.0, 0.0], [0.0; 3]]);
    (atoms.types, atoms.masses) = (vec![0, 1], vec![2.0, 5.0]);
    atoms.frozen = vec![[false; 3], [true; 3]];
    atoms.velocities[0][1] = 1.0;
    let field = ForceField::new(LennardJones::new(1.0f64, 1.0), 2.5);
    let mut simulation = Dynamics::new(9.0 * TAU / 400.0).start(device, &field, &atoms)?;
    simulation.add(ExternalPotential::point_mass(4.0))?;
    simulation.add(Gravity::direct().force(device, 2)?)?;
    let found = simulation.measure()?;
    assert!((found.potential_energy + 2.0).abs() < 1e-12);
    // Gravity's virial equals its energy.
    assert!((found.virial + 10.0 / 9.0).abs() < 1e-12);
    simulation.advance(100)?;
    let positions = simulation.atoms()?.positions;
    assert!(
        wide(positions[0]).distance(9.0 * DVec3::Y) < 2e-3,
        "{positions:?}"
    );
    assert_eq!(positions[1], [0.0; 3]);
    Ok(())
}

fn forces_refuse_what_they_cannot_do(device: &Device) -> Result<()> {
    fn refusal(
        device: &Device,
        domain: Domain,
        force: impl Force<f32> + 'static,
    ) -> Result<String> {
        let mut simulation = Simulation::new(
            device,
            domain,
            0.1,
            &[Body::new([0.5; 3], 1.0)],
            &[[0.0; 3]],
        )?;
        simulation.add(force);
        Ok(simulation.advance(1).unwrap_err().to_string())
    }
    let (open, periodic) = (Domain::open(), Domain::orthogonal([1.0; 3]));
    assert!(refusal(device, periodic, Gravity::tree().force(device, 1)?)?.contains("periodic"));
    assert!(refusal(device, periodic, ExternalPotential::point_mass(1.0))?.contains("periodic"));
    assert!(refusal(device, open, contact_force(device, periodic, CONTACT)?)?.contains("periodic"));
    assert!(
        refusal(device, open, ExternalPotential::nfw(1.0, 1.0, 0.0))?.contains("concentration")
    );

    let mut two = ParticleSet::new(device, open)?;
    two.add(&[[0.0; 3]; 2])?;
    let force = LoopForce::new(two, |_, _| Err(Error::Custom("unreachable".into())))?;
    assert!(refusal(device, open, force)?.contains("particles in the force's set"));
    Ok(())
}
