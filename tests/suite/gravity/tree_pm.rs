//! Periodic gravity against Ewald's sum, and the spline in open space.

use corpuscle::forces::{Forces, State};
use corpuscle::{Body, Device, DeviceKind, Domain, Force, Gravity, Real, Result, TreePm};
use corpuscle_bench::reference::ewald;
use fastrand::Rng;
use glam::DVec3;

use super::reference::wide;

on_every_device!(
    the_default_holds_on_a_glass_a_lattice_and_halos,
    a_few_bodies_in_a_small_box,
    the_spline_is_that_of_each_pairs_larger_length,
    inactive_bodies_are_left_alone,
    bad_boxes_and_settings_are_refused,
);

const SIDE: f64 = 50.0;

fn cube() -> Domain {
    Domain::orthogonal([SIDE; 3])
}

fn random_point(random: &mut Rng) -> DVec3 {
    DVec3::new(random.f64(), random.f64(), random.f64())
}

fn bodies<T: Real>(points: impl IntoIterator<Item = DVec3>) -> Vec<Body<T>> {
    points
        .into_iter()
        .map(|at| Body::new(at.to_array().map(T::from_f64), T::ONE))
        .collect()
}

/// Its sites are moved by up to `jitter` spacings.
fn lattice(cells: usize, jitter: f64, random: &mut Rng) -> Vec<DVec3> {
    let site = |index: usize| {
        DVec3::from(
            [index / cells / cells, index / cells % cells, index % cells].map(|at| at as f64),
        )
    };
    (0..cells.pow(3))
        .map(|index| {
            (site(index) + jitter * (2.0 * random_point(random) - 1.0)) * SIDE / cells as f64
        })
        .collect()
}

/// Random points, evened out by reversed gravity.
fn glass(count: usize, random: &mut Rng) -> Vec<DVec3> {
    let mut points = Vec::from_iter((0..count).map(|_| SIDE * random_point(random)));
    let (all, volume) = (Vec::from_iter(0..count), SIDE.powi(3) / count as f64);
    for _ in 0..4 {
        let field = ewald::field(&bodies::<f64>(points.clone()), SIDE, &all, |_, _| 0.0);
        for (point, (pull, _)) in points.iter_mut().zip(field) {
            *point -= (0.08 * volume * DVec3::from(pull)).clamp_length_max(0.3 * volume.cbrt());
        }
    }
    points
}

/// Cusped halos, of which the first is on a corner of the box, among a few strays.
pub fn halos(count: usize, random: &mut Rng) -> Vec<DVec3> {
    let centers = [
        DVec3::ZERO,
        DVec3::new(20.0, 49.0, 30.0),
        DVec3::new(24.0, 3.0, 28.0),
    ];
    let point = |index: usize| match centers.get(index % 4) {
        Some(center) => {
            center + (random_point(random) - 0.5).normalize() * 6.0 * random.f64().powi(2)
        }
        None => SIDE * random_point(random),
    };
    (0..count).map(point).collect()
}

/// The median and the worst relative error of the accelerations, and the worst of the potentials over
/// that of a neighbor at the mean spacing.
pub fn errors<T: Real>(
    device: &Device,
    gravity: TreePm,
    bodies: &[Body<T>],
    side: f64,
    softening: impl Fn(usize, usize) -> f64 + Sync,
) -> Result<[f64; 3]> {
    let (accelerations, potentials) = gravity.field::<T>(device, bodies)?;
    let targets = Vec::from_iter((0..bodies.len()).step_by((bodies.len() / 200) | 1));
    let (mut relative, mut worst) = (Vec::new(), 0.0f64);
    let neighbor = bodies[0].mass.to_f64() * (bodies.len() as f64).cbrt() / side;
    for (&index, (pull, potential)) in targets
        .iter()
        .zip(ewald::field(bodies, side, &targets, softening))
    {
        relative
            .push(wide(accelerations[index]).distance(pull.into()) / DVec3::from(pull).length());
        worst = worst
            .max((potentials[index].to_f64() - potential).abs() / neighbor.max(potential.abs()));
    }
    relative.sort_by(f64::total_cmp);
    Ok([
        relative[relative.len() / 2],
        relative[relative.len() - 1],
        worst,
    ])
}

fn the_default_holds_on_a_glass_a_lattice_and_halos(device: &Device) -> Result<()> {
    let (random, cells) = (
        &mut Rng::with_seed(1),
        if device.kind() == DeviceKind::Emulated {
            7
        } else {
            22
        },
    );
    for (name, points) in [
        ("glass", glass(cells.min(10usize).pow(3), random)),
        ("lattice", lattice(cells, 0.1, random)),
        ("halos", halos(cells.pow(3), random)),
    ] {
        let gravity = TreePm::new(cube()).softening(0.03);
        let found = errors(
            device,
            gravity.clone(),
            &bodies::<f32>(points.clone()),
            SIDE,
            |_, _| 0.03,
        )?;
        println!("{name}: {found:?}");
        assert!(
            found[0] < 1e-3 && found[1] < 2e-2 && found[2] < 1e-3,
            "{name}: {found:?}"
        );
        if device.kind() != DeviceKind::Emulated {
            // The largest runs have a cell to a spacing, and so thousands of bodies within the cutoff.
            let (coarse, all) = (gravity.clone().nodes(cells), bodies::<f32>(points.clone()));
            let found = errors(device, coarse, &all, SIDE, |_, _| 0.03)?;
            assert!(
                found[0] < 1e-3 && found[1] < 2e-2,
                "{name}, coarse: {found:?}"
            );
            let found = errors(
                device,
                gravity.tolerance(2e-5),
                &bodies::<f64>(points),
                SIDE,
                |_, _| 0.03,
            )?;
            println!("{name}, tight: {found:?}");
            assert!(found[0] < 2e-5 && found[2] < 2e-5, "{name}: {found:?}");
        }
    }
    Ok(())
}

fn a_few_bodies_in_a_small_box(device: &Device) -> Result<()> {
    let gravity = TreePm::new(cube().with_origin([-7.0, 0.0, 3.0]))
        .nodes(16)
        .gravity_constant(2.0);
    assert_eq!(
        gravity.field::<f32>(device, &bodies::<f32>([]))?,
        (vec![], vec![])
    );
    // Alone, a body has the potential of its images: the Madelung constant of a cubic lattice.
    let (pulls, potentials) =
        gravity.field::<f32>(device, &bodies::<f32>([DVec3::new(1.0, 120.0, -3.0)]))?;
    assert!(wide(pulls[0]).length() < 1e-7);
    assert!(
        (f64::from(potentials[0]) * SIDE / 2.0 - 2.837297).abs() < 1e-3,
        "{potentials:?}"
    );

    // Two at one position, one on a face and one in a far image, with and without softening.
    let points = [
        [3.0, 4.0, 5.0],
        [3.0, 4.0, 5.0],
        [50.0, 0.0, 7.0],
        [-149.0, 251.0, 6.0],
    ]
    .map(DVec3::from);
    for softening in [0.0, 1.0, 8.0] {
        let gravity = gravity.clone().gravity_constant(1.0).softening(softening);
        let bodies = bodies::<f64>(points);
        let found = errors(device, gravity.clone(), &bodies, SIDE, |_, _| softening)?;
        assert!(found[1] < 1e-3 && found[2] < 1e-3, "{softening}: {found:?}");

        // Without the potentials, the walk is another kernel.
        let mut alone = device.zeros(bodies.len())?;
        gravity
            .plan(device, bodies.len())?
            .run(device.upload(&bodies)?.view(), alone.view_mut())?;
        for (alone, with) in alone
            .to_vec()?
            .into_iter()
            .zip(gravity.field::<f64>(device, &bodies)?.0)
        {
            assert!(wide(alone).distance(wide(with)) < 1e-9 * wide(with).length());
        }
    }
    Ok(())
}

fn the_spline_is_that_of_each_pairs_larger_length(device: &Device) -> Result<()> {
    let all = bodies::<f64>(halos(300, &mut Rng::with_seed(2)));
    let length = |first: usize, second: usize| if first.max(second) >= 200 { 0.6 } else { 0.1 };
    let gravity = TreePm::new(cube())
        .softening(0.1)
        .softening_by_range([(200..300, 0.6)]);
    let found = errors(device, gravity, &all, SIDE, length)?;
    assert!(found[0] < 1e-3 && found[2] < 1e-3, "{found:?}");

    // A vast box is open space.
    let open = Gravity::spline_tree()
        .tolerance(0.0)
        .softening(0.1)
        .softening_by_range([(200..300, 0.6)]);
    let (pulls, potentials) = open.field::<f64>(device, &all)?;
    let exact = ewald::field(&all, 1e10, &Vec::from_iter(0..300), length);
    for ((pull, potential), exact) in pulls.into_iter().zip(potentials).zip(exact) {
        assert!(wide(pull).distance(exact.0.into()) < 1e-6 * wide(pull).length());
        assert!((potential / exact.1 - 1.0).abs() < 1e-6);
    }
    Ok(())
}

fn inactive_bodies_are_left_alone(device: &Device) -> Result<()> {
    let all = bodies::<f32>(halos(400, &mut Rng::with_seed(3)));
    let gravity = TreePm::new(cube()).softening(0.1).reproducible(true);
    let (whole, _) = gravity.field::<f32>(device, &all)?;
    let flags = Vec::from_iter((0..400).map(|index| u32::from(index % 4 == 1 && index % 3 > 0)));
    let (on_device, velocities, active) = (
        device.upload(&all)?,
        device.zeros(400)?,
        device.upload(&flags)?,
    );
    let state = State::new(0.0, cube(), on_device.view(), velocities.view());
    let mut sums = device.upload(&[[1.0f32; 3]; 400])?;
    for mut part in gravity.split_forces::<f32>(device, 400)? {
        part.accelerate(Forces::new(state, sums.view_mut()).only(active.view()))?;
    }
    for ((sum, whole), flag) in sums.to_vec()?.into_iter().zip(whole).zip(flags) {
        let expected = 1.0 + wide(whole) * f64::from(flag);
        assert!(wide(sum).distance(expected) <= 1e-6 * expected.length() * f64::from(flag));
    }
    Ok(())
}

fn bad_boxes_and_settings_are_refused(device: &Device) -> Result<()> {
    let message = |gravity: TreePm, x: f32, mass: f32| {
        let bodies = [Body::new([1.0; 3], 1.0), Body::new([x, 0.0, 0.0], mass)];
        gravity
            .field::<f32>(device, &bodies)
            .expect_err("bad input")
            .to_string()
    };
    let usual = TreePm::new(cube()).nodes(16);
    for (found, expected) in [
        (
            message(TreePm::new(Domain::orthogonal([1.0, 1.0, 2.0])), 0.0, 1.0),
            "must be a cube",
        ),
        (
            message(
                TreePm::new(cube().with_periodic([true, true, false])),
                0.0,
                1.0,
            ),
            "must be a cube",
        ),
        (
            message(usual.clone().tolerance(0.0), 0.0, 1.0),
            "the tolerance",
        ),
        (
            message(usual.clone().softening(10.0), 0.0, 1.0),
            "the softening must be at most",
        ),
        (
            message(usual.clone().nodes(2), 0.0, 1.0),
            "the mesh's nodes",
        ),
        (
            message(usual.clone(), f32::NAN, 1.0),
            "the position of particle 1 is not finite",
        ),
        (
            message(usual, 0.0, -1.0),
            "the mass of particle 1 is negative",
        ),
    ] {
        assert!(found.contains(expected), "{found}");
    }
    Ok(())
}
