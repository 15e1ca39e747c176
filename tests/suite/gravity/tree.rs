//! What only the tree has: a tolerance, a far field, and memory that depends on the input.

use corpuscle::{Body, Device, Error, Gravity, Leapfrog, Real, Result, models};
use glam::DVec3;

use crate::gravity::direct::{check, field_at};
use crate::gravity::methods::{DEFAULT_TREE, Errors, Method};
use crate::gravity::reference::{self, Field, Found, cloud, wide};
use crate::gravity::shapes::{CUBE, narrow, sample, size_for};

on_every_device!(
    the_default_meets_its_limits_on_a_plummer_sphere,
    errors_fall_with_the_tolerance,
    zero_tolerance_sums_every_pair,
    softening_holds_in_the_far_field,
    targets_inside_near_and_far,
    a_shell_pulls_outside_and_not_inside,
    energy_drifts_little_under_leapfrog,
    a_small_tree_of_every_kind,
    a_plan_keeps_to_the_memory_limit,
    bad_tolerances_and_negative_masses_are_refused,
);

/// The tree's field at about `samples` bodies, and the true one.
pub fn sampled_field<T: Real>(
    device: &Device,
    bodies: &[Body<T>],
    softening: f64,
    samples: usize,
) -> Result<(Found<T>, Field)> {
    let (accelerations, potentials) = Gravity::tree().softening(softening).field(device, bodies)?;
    let chosen = sample(bodies.len(), samples);
    let found = chosen.iter().map(|&at| (accelerations[at], potentials[at]));
    Ok((
        found.unzip(),
        reference::field_of(bodies, &chosen, softening),
    ))
}

/// The limits that the documentation states for the default tolerance.
pub fn check_stated_limits<T: Real>(
    device: &Device,
    bodies: &[Body<T>],
    softening: f64,
) -> Result<()> {
    let stated = Errors {
        median: 5e-4,
        p99: 1e-2,
        worst: DEFAULT_TREE.worst_error(),
    };
    let (found, exact) = sampled_field(device, bodies, softening, 1000)?;
    let [forces, potentials] = Errors::of_field(&found, &exact);
    let case = format!("N = {} in {}", bodies.len(), T::NAME);
    println!("{case}: accelerations {forces:?}, potentials {potentials:?}");
    forces.assert_within(stated, &format!("{case}, accelerations"));
    potentials.assert_within(stated, &format!("{case}, potentials"));
    Ok(())
}

fn check_plummer_spheres(device: &Device, count: usize) -> Result<()> {
    check_stated_limits(device, &models::plummer::<f32>(count, 1)?.bodies, 0.001)?;
    check_stated_limits(device, &models::plummer::<f64>(count, 2)?.bodies, 0.0)
}

fn the_default_meets_its_limits_on_a_plummer_sphere(device: &Device) -> Result<()> {
    check_plummer_spheres(device, size_for(device, 2000, 10_000))
}

#[test]
#[ignore = "needs a GPU"]
fn millions_of_bodies_meet_the_limits_on_gpu() -> Result<()> {
    check_plummer_spheres(&Device::cuda(0)?, 3_000_001)
}

fn errors_fall_with_the_tolerance(device: &Device) -> Result<()> {
    let bodies = models::plummer::<f64>(size_for(device, 1200, 3000), 3)?.bodies;
    let exact = reference::field(&bodies, 0.001);
    let mut last = f64::INFINITY;
    for tolerance in [1e-2, 3e-4, 1e-6] {
        let method = Method::Tree(tolerance);
        let found = method.gravity().softening(0.001).field(device, &bodies)?;
        method.assert_field(&found, &exact, &format!("{method:?}"));
        let median = Errors::of_accelerations(&found.0, &exact).median;
        assert!(median < 0.5 * last, "{method:?}: {median:e} after {last:e}");
        last = median;
    }
    Ok(())
}

fn zero_tolerance_sums_every_pair(device: &Device) -> Result<()> {
    let method = Method::Tree(0.0);
    for (count, softening) in [
        (2, 0.0),
        (33, 0.01),
        (257, 0.0),
        (size_for(device, 400, 2000), 0.01),
    ] {
        let case = format!("N = {count}");
        check(device, method, &cloud::<f32>(count, 1), softening, &case)?;
        check(device, method, &cloud::<f64>(count, 2), softening, &case)?;
    }
    Ok(())
}

fn softening_holds_in_the_far_field(device: &Device) -> Result<()> {
    let count = size_for(device, 700, 2000);
    let single = models::plummer::<f32>(count, 4)?.bodies;
    check(device, DEFAULT_TREE, &single, 0.3, "half the scale radius")?;
    let double = models::plummer::<f64>(count, 5)?.bodies;
    check(device, DEFAULT_TREE, &double, 2.0, "beyond most bodies")?;
    check(device, DEFAULT_TREE, &single, 1e3, "beyond all bodies")
}

fn targets_inside_near_and_far(device: &Device) -> Result<()> {
    fn in_precision<T: Real>(device: &Device, first: usize) -> Result<()> {
        let sources = cloud::<T>(size_for(device, 300, 2000), 6);
        let mut plan = Gravity::tree().softening(0.01).plan(device, 0)?;
        for (case, distance, radius) in [
            ("inside", 0.0, 1.0),
            ("just outside", 2.0, 1.0),
            ("far", 1e3, 1.0),
            ("all around", 0.0, 1e6),
        ]
        .into_iter()
        .skip(first)
        .step_by(size_for(device, 2, 1))
        {
            let place = |at: DVec3| narrow(distance * DVec3::X + radius * at);
            let mut points = CUBE.points(100, 7);
            // More than a group of them crowd together.
            points[..40]
                .iter_mut()
                .for_each(|at| *at = 0.5 + 1e-6 * *at);
            let targets: Vec<_> = points.into_iter().map(place).collect();
            let exact = reference::field_at(&targets, &sources, 0.01);
            let found = field_at(device, &mut plan, &sources, &targets)?;
            DEFAULT_TREE.assert_field(&found, &exact, case);
        }
        Ok(())
    }
    // On the emulator the two precisions share the cases.
    in_precision::<f32>(device, 0)?;
    in_precision::<f64>(device, size_for(device, 1, 0))
}

fn a_shell_pulls_outside_and_not_inside(device: &Device) -> Result<()> {
    // Unit mass and radius. A Fibonacci spiral is even to better than the tolerance.
    let count = 2000;
    let on_shell = |index: usize| {
        let height = (2 * index + 1) as f64 / count as f64 - 1.0;
        let angle = index as f64 * std::f64::consts::PI * (3.0 - 5f64.sqrt());
        let ring = (1.0 - height * height).sqrt();
        DVec3::new(ring * angle.cos(), ring * angle.sin(), height)
    };
    let shell = (0..count).map(|index| Body::new(on_shell(index), 1.0 / count as f64));
    let radii = [0.0, 0.3, 0.7, 1.5, 4.0, 100.0];
    let targets: Vec<_> = (0..120)
        .map(|index| narrow(radii[index % 6] * on_shell(index * 16)))
        .collect();
    let mut plan = Gravity::tree().tolerance(1e-5).plan(device, count)?;
    let (accelerations, potentials) =
        field_at(device, &mut plan, &shell.collect::<Vec<_>>(), &targets)?;
    for (index, at) in targets.into_iter().map(wide::<f64>).enumerate() {
        let reach = at.length().max(1.0);
        let pull = f64::from(reach > 1.0) * -at / reach.powi(3);
        let miss = wide(accelerations[index]).distance(pull) * reach * reach;
        assert!(miss < 1e-3, "at {at}: {miss:e}");
        assert!((potentials[index] * reach + 1.0).abs() < 1e-4, "at {at}");
    }
    Ok(())
}

fn energy_drifts_little_under_leapfrog(device: &Device) -> Result<()> {
    let model = models::plummer::<f32>(size_for(device, 400, 1000), 8)?;
    let leapfrog = Leapfrog::new(Gravity::tree().softening(0.1), 0.025);
    let mut simulation = leapfrog.start(device, &model.bodies, &model.velocities)?;
    let energy = |bodies: &[Body<f32>], velocities: &[[f32; 3]]| -> f64 {
        let each = bodies.iter().zip(velocities);
        let each = each.zip(reference::field(bodies, 0.1));
        each.map(|((body, velocity), (_, potential))| {
            0.5 * f64::from(body.mass) * (wide(*velocity).length_squared() + potential)
        })
        .sum()
    };
    let before = energy(&model.bodies, &model.velocities);
    simulation.advance(size_for(device, 7, 40) as u64)?;
    let bodies = simulation.bodies().to_vec()?;
    let after = energy(&bodies, &simulation.velocities().to_vec()?);

    let paths = bodies.iter().zip(&model.bodies);
    let traveled = paths.map(|(end, start)| wide(end.position).distance(wide(start.position)));
    assert!(traveled.sum::<f64>() > 0.1 * bodies.len() as f64);
    assert!((after / before - 1.0).abs() < 2e-4, "{before} to {after}");
    let reported = simulation.conserved()?.energy;
    assert!((reported / after - 1.0).abs() < 1e-3, "{reported}, {after}");
    Ok(())
}

/// Launches every kernel on little data, for the race checker's sake.
fn a_small_tree_of_every_kind(device: &Device) -> Result<()> {
    fn in_precision<T: Real>(device: &Device) -> Result<()> {
        let mut bodies = cloud::<T>(400, 9);
        let targets: Vec<_> = bodies[..70].iter().map(|body| body.position).collect();
        // This crowds all others into one cell of the first keys.
        bodies[399].position = narrow(DVec3::splat(1e7));
        check(device, DEFAULT_TREE, &bodies, 0.0, "on each other")?;
        let mut plan = Gravity::tree().softening(0.01).plan(device, 400)?;
        let found = field_at(device, &mut plan, &bodies, &targets)?;
        let exact = reference::field_at(&targets, &bodies, 0.01);
        DEFAULT_TREE.assert_field(&found, &exact, "at targets");
        Ok(())
    }
    in_precision::<f32>(device)?;
    in_precision::<f64>(device)
}

fn a_plan_keeps_to_the_memory_limit(device: &Device) -> Result<()> {
    let bodies = cloud::<f32>(800, 10);
    let (on_device, mut found) = (device.upload(&bodies)?, device.zeros::<[f32; 3]>(800)?);
    let before = device.memory_in_use();
    let mut plan = Gravity::tree().plan::<f32>(device, 10)?;

    device.set_memory_limit(Some(device.memory_in_use()));
    let refusal = plan.run(on_device.view(), found.view_mut());
    assert!(
        matches!(refusal, Err(Error::OutOfMemory { limited: true, .. })),
        "{refusal:?}"
    );

    let estimate = Gravity::tree().scratch_bytes::<f32>(device, 800);
    device.set_memory_limit(Some(before + 2 * estimate));
    plan.run(on_device.view(), found.view_mut())?;
    let exact = reference::field(&bodies, 0.0);
    DEFAULT_TREE.assert_accelerations(&found.to_vec()?, &exact, "after a refusal");
    let held = device.memory_in_use();

    plan.run(on_device.view(), found.view_mut())?;
    assert_eq!(device.memory_in_use(), held);
    drop(plan);
    assert_eq!(device.memory_in_use(), before);

    let refusal = Gravity::tree().plan::<f32>(device, 100_000_000);
    assert!(matches!(refusal, Err(Error::OutOfMemory { .. })));
    // With 28 bytes for a body and its acceleration, 300 in all.
    assert!(Gravity::tree().scratch_bytes::<f32>(device, 100_000_000) <= 272 * 100_000_000);
    Ok(())
}

fn bad_tolerances_and_negative_masses_are_refused(device: &Device) -> Result<()> {
    for tolerance in [-1e-3, f64::NAN, f64::INFINITY] {
        let refusal = Gravity::tree().tolerance(tolerance).plan::<f32>(device, 1);
        assert!(matches!(refusal, Err(Error::InvalidArgument { .. })));
    }
    let mut bodies = cloud::<f32>(300, 11);
    (bodies[7].mass, bodies[123].mass, bodies[280].mass) = (-0.0, -1e-20, -1.0);
    let refusal = Gravity::tree().field(device, &bodies).map(|_| ());
    assert!(
        matches!(
            refusal,
            Err(Error::OutOfRange {
                quantity: "mass",
                index: 123,
                ..
            })
        ),
        "{refusal:?}"
    );
    check(
        device,
        DEFAULT_TREE,
        &bodies[..123],
        0.0,
        "with a mass of -0",
    )
}

#[test]
fn the_tree_is_for_many_bodies() {
    assert!(!Gravity::tree_is_faster(&Device::cpu(), 100));
    assert!(Gravity::tree_is_faster(&Device::cpu(), 1_000_000));
}
