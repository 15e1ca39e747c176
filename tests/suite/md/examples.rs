//! The examples whose kernels are in a crate of their own.

use std::f64::consts::PI;

use corpuscle::md::{Atoms, Dynamics, ForceField, Lattice};
use corpuscle::{Device, DeviceKind, Error, Module, ParticleSet, Result};
use example_kernels::metal::{BINDING, CUTOFF};
use example_kernels::potentials::{Morse, TwelveSix};

use crate::md::forces::compare;
use crate::md::reference::{lennard_jones, pairs, shaken, sums};

#[expect(dead_code, reason = "its `main`")]
#[path = "../../../examples/metal.rs"]
mod metal;
#[expect(dead_code, reason = "its `main`")]
#[path = "../../../examples/sph_density.rs"]
pub mod sph_density;

static KERNELS: Module = corpuscle::include_module!(example_kernels::potentials::POTENTIALS);

on_every_device!(
    own_potentials_match_brute_force,
    densities_match_brute_force,
    the_metal_conserves_its_energy
);

fn own_potentials_match_brute_force(device: &Device) -> Result<()> {
    let atoms = shaken(Lattice::FaceCentered, [3; 3], 0.8)?;
    let field = ForceField::new(
        Morse {
            depth: 1.5,
            stiffness: 4.0,
            length: 1.25,
        },
        2.5,
    );
    let exact = sums(
        &atoms,
        |_, _| 2.5,
        |_, _, r| 1.5 * ((1.0 - (5.0 - 4.0 * r).exp()).powi(2) - 1.0),
    );
    let unlisted = Dynamics::new(0.005).start(device, &field, &atoms);
    assert!(
        matches!(unlisted, Err(Error::Kernel { .. })),
        "{unlisted:?}"
    );
    compare(device, &field.module(&KERNELS), &atoms, &exact)?;

    let field = ForceField::new(
        TwelveSix {
            repulsion: 4.0,
            attraction: 4.0,
        },
        2.5,
    )
    .module(&KERNELS);
    compare(
        device,
        &field,
        &atoms,
        &sums(&atoms, |_, _| 2.5, |_, _, r| lennard_jones(1.0, 1.0, r)),
    )
}

fn densities_match_brute_force(device: &Device) -> Result<()> {
    let (gas, mut random) = (
        shaken::<f32>(Lattice::SimpleCubic, [5; 3], 1.0)?,
        fastrand::Rng::with_seed(1),
    );
    let (masses, radii): (Vec<_>, Vec<_>) = (0..125)
        .map(|_| (0.5 + random.f32(), 0.5 + 2.4 * random.f32()))
        .unzip();
    let mut exact = [0.0; 125];
    let selves = (0..125).map(|index| (index, index, glam::DVec3::ZERO));
    for (a, b, apart) in selves.chain(pairs(&gas, 3.0)) {
        let radius = f64::from(radii[a]);
        let shape = match apart.length() / radius {
            q @ ..0.5 => 1.0 - 6.0 * q * q * (1.0 - q),
            q @ ..1.0 => 2.0 * (1.0 - q).powi(3),
            _ => 0.0,
        };
        exact[a] += f64::from(masses[b]) * 8.0 / (PI * radius.powi(3)) * shape;
    }
    let found = sph_density::densities(device, gas.domain, &gas.positions, &masses, &radii)?;
    for (index, exact) in exact.into_iter().enumerate() {
        assert!(
            (f64::from(found[index]) / exact - 1.0).abs() < 1e-5,
            "{index}"
        );
    }
    Ok(())
}

fn the_metal_conserves_its_energy(device: &Device) -> Result<()> {
    let mut atoms = Atoms::<f32>::lattice(Lattice::FaceCentered, [3; 3], 4.0)?;
    // With a vacancy, densities differ from the start.
    atoms = Atoms::new(atoms.domain, atoms.positions[1..].to_vec());
    atoms.thermalize(8.0, 1)?;
    let steps = if device.kind() == DeviceKind::Emulated {
        60
    } else {
        1000
    };
    let history = metal::energies(ParticleSet::new(device, atoms.domain)?, &atoms, steps)?;

    let cutoff = CUTOFF;
    let shifted = |n: i32, r: f64| {
        r.powi(-n) - cutoff.powi(-n) + f64::from(n) * (r - cutoff) * cutoff.powi(-n - 1)
    };
    let (mut densities, mut exact) = ([0.0; 107], 0.0);
    for (a, _, apart) in pairs(&atoms, cutoff) {
        densities[a] += shifted(6, apart.length());
        exact += shifted(9, apart.length()) / 2.0;
    }
    exact -= BINDING * densities.map(f64::sqrt).iter().sum::<f64>();
    let [potential, kinetic] = history[0];
    assert!(
        (107.0 * potential / exact - 1.0).abs() < 1e-5,
        "{potential} {exact}"
    );

    for now in &history[1..] {
        // Much of the heat goes into the potential, and the sum stays.
        assert!(now[1] < 0.9 * kinetic, "{history:?}");
        assert!(
            (now[0] + now[1] - potential - kinetic).abs() < 3e-3 * kinetic,
            "{history:?}"
        );
    }
    Ok(())
}
