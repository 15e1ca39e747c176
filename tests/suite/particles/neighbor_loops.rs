//! Neighbors one by one: pair states through rebuilds, and the examples of silicon and of grains.

use std::collections::HashMap;

use corpuscle::neighbors::Strategy;
use corpuscle::{Device, DeviceKind, Domain, Neighbors, ParticleSet, Result};
use example_kernels::grains::{Grain, Step};
use example_kernels::probes::{Gait, Mingle, influence, scramble};
use fastrand::Rng;
use glam::{DVec3, Vec3};

use crate::gravity::reference::wide;
use crate::particles::twins::{STILL, WALK};
use crate::spatial::neighbor_reference::{KERNELS, STRATEGIES};

#[expect(dead_code, reason = "its `main`")]
#[path = "../../../examples/grains.rs"]
mod grains;
#[expect(dead_code, reason = "its `main`")]
#[path = "../../../examples/silicon.rs"]
mod silicon;

on_every_device!(
    pair_states_last_through_rebuilds,
    a_pair_column_belongs_to_one_search,
    silicon_has_the_gradient_of_its_energy,
    a_sliding_ball_ends_rolling,
    a_contact_remembers_its_stretch,
);

/// So thin that a particle meets two images of another.
const SIDES: [f32; 3] = [9.0, 8.0, 1.5];

/// Longer than half the skin, but too short to mistake one image for another.
const LEAP: Gait = Gait {
    jump: 0.1875,
    ..WALK
};

#[derive(Clone, Copy)]
struct Guest {
    id: u64,
    position: [f32; 3],
    cutoff: f32,
    state: u32,
    counted: f64,
}

/// By the two ids and the image.
type Ages = HashMap<(u64, u64, [i32; 3]), u32>;

/// [`Mingle`] by brute force, with the pair of ids 1 and 2 excluded.
fn mingle(guests: &mut [Guest], ages: &mut Ages, gait: Gait) {
    let (before, old, sides) = (guests.to_vec(), std::mem::take(ages), Vec3::from(SIDES));
    for (a, b) in (0..before.len().pow(2)).map(|both| (both / before.len(), both % before.len())) {
        let (own, other) = (before[a], before[b]);
        let (apart, cutoff) = (
            Vec3::from(other.position) - Vec3::from(own.position),
            own.cutoff.max(other.cutoff),
        );
        let (low, high) = (
            ((-cutoff - apart) / sides).ceil(),
            ((cutoff - apart) / sides).floor(),
        );
        let along = |axis: usize| low[axis] as i32..=high[axis] as i32;
        for image in
            along(0).flat_map(|x| along(1).flat_map(move |y| along(2).map(move |z| [x, y, z])))
        {
            let square =
                (apart + Vec3::from(image.map(|turns| turns as f32)) * sides).length_squared();
            if square < cutoff * cutoff && (a != b || image != [0; 3]) && own.id * other.id != 2 {
                let age = old.get(&(own.id, other.id, image)).unwrap_or(&0) + 1;
                ages.insert((own.id, other.id, image), age);
                guests[a].state = guests[a]
                    .state
                    .wrapping_add(influence(other.state, age, square));
                guests[b].counted += f64::from(age);
            }
        }
    }
    for guest in guests {
        guest.state = scramble(guest.state);
        gait.advance(&mut guest.position, guest.state);
    }
}

fn pair_states_last_through_rebuilds(device: &Device) -> Result<()> {
    for (strategy, largest) in STRATEGIES
        .map(|each| (each, 1.0))
        .into_iter()
        .chain([(Strategy::Verlet, 6.0)])
    {
        let mut random = Rng::with_seed(1);
        let guest = |id: u64| Guest {
            id,
            position: SIDES.map(|side| random.u32(..64 * side as u32) as f32 / 64.0),
            cutoff: if id == 5 {
                largest
            } else {
                0.75 + 0.25 * (id % 2) as f32
            },
            state: id as u32,
            counted: 0.0,
        };
        let (mut guests, mut ages) = (Vec::from_iter((0..140).map(guest)), Ages::new());
        let mut set = ParticleSet::<f32>::new(device, Domain::orthogonal(SIDES.map(f64::from)))?;
        let (cutoff, state, counted) = (
            set.add_column("cutoff")?,
            set.add_column("state")?,
            set.add_column("counted")?,
        );
        let leaving = set.add_column("leaving")?;
        set.add(&Vec::from_iter(guests.iter().map(|guest| guest.position)))?;
        set.write(
            cutoff,
            &Vec::from_iter(guests.iter().map(|guest| guest.cutoff)),
        )?;
        set.write(
            state,
            &Vec::from_iter(guests.iter().map(|guest| guest.state)),
        )?;
        let search = set.neighbors(Neighbors::within(1.0).skin(0.25).strategy(strategy))?;
        set.use_cutoffs(search, cutoff)?;
        set.exclude(search, &[[1, 2]])?;
        let age = set.add_pair_column(search, "age")?;

        // After the calm, a leap halts many queued loops.
        for (round, gaits) in [&[WALK; 6][..], &[STILL; 9], &[LEAP, WALK, WALK], &[WALK; 3]]
            .into_iter()
            .enumerate()
        {
            for &gait in gaits {
                set.neighbor_loop(
                    &KERNELS,
                    search,
                    Mingle(gait),
                    (set.positions(), state, age, counted),
                    state,
                )?;
                mingle(&mut guests, &mut ages, gait);
            }
            match round {
                0 => {
                    set.sort_in_space(3.0)?;
                    set.add_pair_column::<[u8; 6]>(search, "later")?;
                }
                2 => {
                    set.write(
                        leaving,
                        &Vec::from_iter(guests.iter().map(|guest| u32::from(guest.id % 7 == 0))),
                    )?;
                    set.remove(leaving)?;
                    guests.retain(|guest| guest.id % 7 != 0);
                }
                _ => {}
            }
        }
        assert_eq!(
            set.to_vec(state)?,
            Vec::from_iter(guests.iter().map(|guest| guest.state))
        );
        assert_eq!(
            set.to_vec(counted)?,
            Vec::from_iter(guests.iter().map(|guest| [guest.counted]))
        );
        assert!(set.rebuilds(search)? >= 3 && ages.values().any(|&age| age == 21));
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
