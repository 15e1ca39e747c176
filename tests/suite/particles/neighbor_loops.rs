//! Neighbors one by one: pair states through rebuilds, and the examples of silicon and of grains.

use corpuscle::{Device, DeviceKind, Domain, Neighbors, ParticleSet, Ranks, Result};
use example_kernels::grains::{Grain, Step};
use example_kernels::probes::{Ages, Mingle};
use fastrand::Rng;
use glam::DVec3;

use crate::gravity::reference::wide;
use crate::particles::twins::STILL;
use crate::spatial::neighbor_reference::KERNELS;

#[expect(dead_code, reason = "its `main`")]
#[path = "../../../examples/grains.rs"]
mod grains;
#[expect(dead_code, reason = "its `main`")]
#[path = "../../../examples/silicon.rs"]
mod silicon;

on_every_device!(
    pair_states_last_through_rebuilds,
    a_pair_that_parts_starts_anew,
    a_pair_column_belongs_to_one_search,
    silicon_has_the_gradient_of_its_energy,
    a_sliding_ball_ends_rolling,
    a_contact_remembers_its_stretch,
);

fn pair_states_last_through_rebuilds(device: &Device) -> Result<()> {
    super::pair_ages::check(device, &Ranks::single())
}

fn a_pair_that_parts_starts_anew(device: &Device) -> Result<()> {
    let mut set = ParticleSet::<f64>::new(device, Domain::open())?;
    let (search, sum) = (
        set.neighbors(Neighbors::within(1.0).skin(0.4))?,
        set.add_column("sum")?,
    );
    let age = set.add_pair_column(search, "age")?;
    set.add(&[[0.0; 3]; 2])?;
    // Only `f64` tells the third distance from the cutoff.
    for (distance, expected) in [(0.5, 1), (0.95, 2), (1.0 - 1e-12, 3), (1.05, 0), (0.95, 1)] {
        set.write(set.positions(), &[[0.0; 3], [distance, 0.0, 0.0]])?;
        set.neighbor_loop(&KERNELS, search, Ages, (age, sum), ())?;
        assert_eq!(set.to_vec(sum)?, [expected; 2], "at {distance}");
    }
    Ok(())
}

fn a_pair_column_belongs_to_one_search(device: &Device) -> Result<()> {
    let mut set = ParticleSet::<f32>::new(device, Domain::open())?;
    let (state, counted) = (set.add_column("state")?, set.add_column("counted")?);
    let (search, other) = (
        set.neighbors(Neighbors::within(1.0))?,
        set.neighbors(Neighbors::within(2.0))?,
    );
    let own = (
        set.positions(),
        state,
        set.add_pair_column(search, "age")?,
        counted,
    );
    let refusal = set.neighbor_loop(&KERNELS, other, Mingle(STILL), own, state);
    assert!(
        refusal
            .unwrap_err()
            .to_string()
            .contains("one of the loop's search")
    );

    // First no particle, then no pair, and then one.
    for added in [&[][..], &[[0.0; 3]], &[[0.5; 3]], &[]] {
        set.add(added)?;
        set.neighbor_loop(&KERNELS, search, Mingle(STILL), own, state)?;
    }
    assert_eq!(set.to_vec(counted)?, [[3.0]; 2]);
    Ok(())
}

/// From Stillinger and Weber (1985), in a cube of more than two cutoffs.
fn silicon_energy(atoms: &[DVec3], side: f64) -> f64 {
    let mut energy = 0.0;
    for own in atoms {
        let nearest = atoms
            .iter()
            .map(|other| (other - own) - side * ((other - own) / side).round());
        let bonds = Vec::from_iter(nearest.filter(|bond| (1e-9..1.8).contains(&bond.length())));
        let closeness = |bond: &DVec3| 1.0 / (bond.length() - 1.8);
        for (index, first) in bonds.iter().enumerate() {
            energy += 0.5
                * 7.049556277
                * (0.6022245584 / first.length().powi(4) - 1.0)
                * closeness(first).exp();
            for second in &bonds[..index] {
                let cosine = first.normalize().dot(second.normalize());
                energy += 21.0
                    * (cosine + 1.0 / 3.0).powi(2)
                    * (1.2 * (closeness(first) + closeness(second))).exp();
            }
        }
    }
    energy
}

fn silicon_has_the_gradient_of_its_energy(device: &Device) -> Result<()> {
    let constant = 5.431 / silicon::SIGMA;
    let (domain, sites) = silicon::diamond(2, constant)?;
    let cohesion = silicon::evaluate(device, domain, &sites)?.0 * silicon::EPSILON / 64.0;
    assert!((cohesion + 4.3366).abs() < 1e-4, "{cohesion}");

    let mut random = Rng::with_seed(1);
    let shaken = Vec::from_iter(
        sites
            .iter()
            .map(|site| site.map(|x| x + 0.4 * (random.f32() - 0.5))),
    );
    let ((energy, forces), atoms) = (
        silicon::evaluate(device, domain, &shaken)?,
        Vec::from_iter(shaken.into_iter().map(wide)),
    );
    assert!((energy / silicon_energy(&atoms, 2.0 * constant) - 1.0).abs() < 1e-5);
    for (index, force) in forces.into_iter().enumerate() {
        let moved = |by: DVec3| {
            let mut atoms = atoms.clone();
            atoms[index] += by;
            silicon_energy(&atoms, 2.0 * constant)
        };
        let exact =
            DVec3::from(DVec3::AXES.map(|axis| (moved(-1e-6 * axis) - moved(1e-6 * axis)) / 2e-6));
        assert!(
            wide(force).distance(exact) < 1e-4 * (1.0 + exact.length()),
            "{force:?} {exact}"
        );
    }
    Ok(())
}

fn ball(velocity: [f32; 3]) -> Grain {
    Grain {
        velocity,
        spin: [0.0; 3],
        radius: 0.5,
        inverse_mass: 1.0,
    }
}

/// Its angular momentum about the point of contact is conserved, which leaves it 5/7 of its speed.
fn a_sliding_ball_ends_rolling(device: &Device) -> Result<()> {
    let floor = Grain {
        radius: 200.0,
        ..Grain::default()
    };
    let start = [
        ([0.0, 0.0, 0.4995], ball([0.2, 0.0, 0.0])),
        ([0.0, 0.0, -200.0], floor),
    ];
    let end = grains::run(
        device,
        Domain::open(),
        &start,
        grains::settings(0.5, 0.0),
        150,
    )?[0];
    assert!((end.velocity[0] / 0.2 - 5.0 / 7.0).abs() < 2e-3, "{end:?}");
    assert!(
        (0.5 * end.spin[1] / end.velocity[0] - 1.0).abs() < 2e-3,
        "{end:?}"
    );
    Ok(())
}

/// A ball between four fixed ones cannot roll. Only the stretch of its contacts can bear its weight.
fn a_contact_remembers_its_stretch(device: &Device) -> Result<()> {
    let fixed = Grain {
        inverse_mass: 0.0,
        ..ball([0.0; 3])
    };
    let jaws = [
        [0.99, 0.0, 0.0],
        [-0.99, 0.0, 0.0],
        [0.0, 0.99, 0.0],
        [0.0, -0.99, 0.0],
    ]
    .map(|at| (at, fixed));
    // A passing ball forces rebuilds.
    let start = [
        &[([0.0; 3], ball([0.0; 3])), ([5.0; 3], ball([9.0; 3]))][..],
        &jaws,
    ]
    .concat();
    let steps = if device.kind() == DeviceKind::Emulated {
        200
    } else {
        400
    };
    let speed = |step: Step| -> Result<_> {
        Ok(grains::run(device, Domain::open(), &start, step, steps)?[0].velocity[2])
    };
    let (held, slipping) = (
        speed(grains::settings(0.5, 0.0))?,
        speed(grains::settings(0.005, 0.0))?,
    );
    // With damping alone it would sink at 1/40.
    assert!(held.abs() < 1e-4 && slipping < -0.1, "{held} {slipping}");
    Ok(())
}
