//! Gravity against brute force, in all its shapes: the direct sum, and the tree where it is alike.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use corpuscle::gravity::GravityPlan;
use corpuscle::{Body, Device, DeviceKind, Error, Gravity, Real, Result};
use glam::DVec3;

use crate::gravity::methods::{DEFAULT_TREE, Method};
use crate::gravity::reference::{self, Found, assert_accelerations, cloud, relative_l2, wide};

by_each_method!(
    awkward_counts_lose_no_body,
    random_systems_match_brute_force,
    separate_targets_match_brute_force,
    two_bodies_follow_newton,
    a_pair_uses_the_larger_of_its_softenings,
    reproducible_mode_repeats_its_bits,
    strided_views_of_the_callers_structs,
    a_plan_grows_and_shrinks,
    bad_requests_are_refused,
);

on_every_device!(
    a_long_sum_matches_brute_force,
    forces_sum_to_zero,
    a_plan_takes_the_memory_it_announces,
);

/// Every kernel variant: with and without potentials, mutual and one-sided.
pub fn check<T: Real>(
    device: &Device,
    method: Method,
    bodies: &[Body<T>],
    softening: f64,
    case: &str,
) -> Result<()> {
    let exact = reference::field(bodies, softening);
    for (variant, gravity) in method.variants().into_iter().enumerate() {
        let case = format!("{case}, ε = {softening}, variant {variant}");
        let gravity = gravity.softening(softening);
        method.assert_field(&gravity.field(device, bodies)?, &exact, &case);
        if bodies.len() <= method.effort(device, 300, usize::MAX) {
            method.assert_accelerations(&gravity.accelerations(device, bodies)?, &exact, &case);
        }
    }
    Ok(())
}

fn awkward_counts_lose_no_body(device: &Device, method: Method) -> Result<()> {
    // The last four are about the tiles of the direct sum.
    let counts = [0, 1, 2, 31, 33, 1023, 1025, 128, 383, 384, 385];
    for &count in &counts[..method.effort(device, 7, counts.len())] {
        let case = format!("N = {count}");
        for &(single, double) in &[(0.0, 0.01), (0.01, 0.0)][..method.effort(device, 1, 2)] {
            check(device, method, &cloud::<f32>(count, 1), single, &case)?;
            check(device, method, &cloud::<f64>(count, 2), double, &case)?;
        }
    }
    Ok(())
}

fn random_systems_match_brute_force(device: &Device, method: Method) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(7);
    for seed in 0..method.effort(device, 2, 8) as u64 {
        let (count, softening) = (random.usize(..2500), 10f64.powf(1.0 - 6.0 * random.f64()));
        let case = format!("seed {seed}, N = {count}");
        match seed % 2 {
            0 => check(device, method, &cloud::<f32>(count, seed), softening, &case)?,
            _ => check(device, method, &cloud::<f64>(count, seed), softening, &case)?,
        }
    }
    Ok(())
}

fn a_long_sum_matches_brute_force(device: &Device) -> Result<()> {
    // Long enough for a warp to flush its sums in the middle of a group.
    let bodies = cloud::<f32>(8200, 9);
    let found = Gravity::direct()
        .softening(0.01)
        .accelerations(device, &bodies)?;
    assert_accelerations(&found, &reference::field(&bodies, 0.01), "N = 8200");
    Ok(())
}

/// Asks for the accelerations and the potentials in turn, over stale values.
pub fn field_at<T: Real>(
    device: &Device,
    plan: &mut GravityPlan<T>,
    sources: &[Body<T>],
    targets: &[[T; 3]],
) -> Result<Found<T>> {
    let (sources, targets) = (device.upload(sources)?, device.upload(targets)?);
    let stale = T::from_f64(7.0);
    let mut accelerations = device.upload(&vec![[stale; 3]; targets.len()])?;
    let mut potentials = device.upload(&vec![stale; targets.len()])?;
    plan.run_at(sources.view(), targets.view(), accelerations.view_mut())?;
    plan.run_at(sources.view(), targets.view(), potentials.view_mut())?;
    Ok((accelerations.to_vec()?, potentials.to_vec()?))
}

fn check_targets<T: Real>(
    device: &Device,
    method: Method,
    sources: usize,
    targets: usize,
    softening: f64,
) -> Result<()> {
    let sources = cloud::<T>(sources, 3);
    let mut points: Vec<_> = cloud::<T>(targets, 4)
        .iter()
        .map(|body| body.position)
        .collect();
    if let (Some(point), Some(source)) = (points.first_mut(), sources.first()) {
        // On top of a source: it feels that source's potential, unless ε = 0.
        *point = source.position;
    }
    let exact = reference::field_at(&points, &sources, softening);
    let case = format!(
        "{} sources, {targets} targets, ε = {softening}",
        sources.len()
    );

    let mut plan = method.gravity().softening(softening).plan(device, 0)?;
    method.assert_field(
        &field_at(device, &mut plan, &sources, &points)?,
        &exact,
        &case,
    );
    Ok(())
}

fn separate_targets_match_brute_force(device: &Device, method: Method) -> Result<()> {
    let counts = [
        (0, 0),
        (0, 900),
        (5, 0),
        (1, 1),
        (700, 700),
        (1, 3000),
        (3000, 1),
        (1500, 401),
    ];
    for &(sources, targets) in &counts[..method.effort(device, 5, counts.len())] {
        for &(single, double) in &[(0.0, 0.05), (0.05, 0.0)][..method.effort(device, 1, 2)] {
            check_targets::<f32>(device, method, sources, targets, single)?;
            check_targets::<f64>(device, method, sources, targets, double)?;
        }
    }
    Ok(())
}

fn two_bodies_follow_newton(device: &Device, method: Method) -> Result<()> {
    // d = 3 and ε = 4, so r = 5.
    let bodies = [
        Body::new([1.0, 2.0, 3.0], 10.0),
        Body::new([1.0, 5.0, 3.0], 25.0),
    ];
    let found = method
        .gravity()
        .softening(4.0)
        .gravity_constant(2.0)
        .field::<f64>(device, &bodies)?;
    method.assert_field(
        &found,
        &vec![(1.2 * DVec3::Y, -10.0), (-0.48 * DVec3::Y, -4.0)],
        "by hand",
    );
    Ok(())
}

fn a_pair_uses_the_larger_of_its_softenings(device: &Device, method: Method) -> Result<()> {
    let bodies = cloud::<f64>(700, 1);
    let layouts = [
        vec![(400..650, 0.3), (0..100, 0.0), (100..101, 0.3)],
        vec![(5..700, 0.2), (9..9, 7.0)],
    ];
    for ranges in layouts.into_iter().rev().take(method.effort(device, 1, 2)) {
        let own = |index: usize| {
            ranges
                .iter()
                .find(|(range, _)| range.contains(&index))
                .map_or(0.05, |found| found.1)
        };
        let total = |target: usize, softening: f64, skip: Option<usize>| {
            let others = (0..bodies.len()).filter(|&source| Some(source) != skip);
            let pulls = others.map(|source| {
                reference::at(
                    bodies[target].position,
                    &bodies[source..=source],
                    None,
                    softening.max(own(source)),
                )
            });
            pulls.fold((DVec3::ZERO, 0.0), |sum, pull| {
                (sum.0 + pull.0, sum.1 + pull.1)
            })
        };
        let gravity = method
            .gravity()
            .softening(0.05)
            .softening_by_range(ranges.clone());
        let exact = (0..700)
            .map(|body| total(body, own(body), Some(body)))
            .collect();
        method.assert_field(&gravity.field(device, &bodies)?, &exact, "by range");

        let (sources, mut found) = (device.upload(&bodies)?, device.zeros::<[f64; 3]>(700)?);
        let before = device.memory_in_use();
        let mut plan = gravity.plan(device, 700)?;
        plan.run_at(sources.view(), sources.view().positions(), found.view_mut())?;
        method.assert_accelerations(
            &found.to_vec()?,
            &(0..700).map(|at| total(at, 0.0, None)).collect(),
            "at targets",
        );
        if method == Method::Direct {
            assert_eq!(
                device.memory_in_use() - before,
                gravity.scratch_bytes::<f64>(device, 700)
            );
        }
    }
    for ranges in [
        [(0..5, 0.1), (4..6, 0.2)],
        [(0..5, 0.1), (5..701, 0.2)],
        [(0..5, 0.1), (5..6, -1.0)],
    ] {
        let result = method
            .gravity()
            .softening_by_range(ranges)
            .field(device, &bodies);
        assert!(matches!(result, Err(Error::InvalidArgument { .. })));
    }
    Ok(())
}

fn forces_sum_to_zero(device: &Device) -> Result<()> {
    let bodies = cloud::<f64>(1300, 5);
    let accelerations = Gravity::direct()
        .softening(0.01)
        .accelerations(device, &bodies)?;
    let forces = || {
        bodies
            .iter()
            .zip(&accelerations)
            .map(|(body, a)| body.mass * wide(*a))
    };
    assert!(forces().sum::<DVec3>().length() < 1e-15 * forces().map(DVec3::length).sum::<f64>());
    Ok(())
}

fn reproducible_mode_repeats_its_bits(device: &Device, method: Method) -> Result<()> {
    // In f64, where the order of the atomic adds would show in the last bit.
    let bodies = cloud::<f64>(
        if device.kind() == DeviceKind::Cuda {
            20_000
        } else {
            1500
        },
        6,
    );
    // The tree needs no such mode.
    let gravity = method
        .gravity()
        .softening(0.01)
        .reproducible(method == Method::Direct);
    let first = gravity.field(device, &bodies)?;
    for _ in 0..method.effort(device, 1, 3) {
        assert!(first == gravity.field(device, &bodies)?);
    }
    Ok(())
}

#[test]
fn the_emulator_would_show_an_order_that_varies() -> Result<()> {
    let (device, bodies) = (Device::emulated(1), cloud::<f64>(1500, 6));
    assert!(
        Gravity::direct().field(&device, &bodies)? != Gravity::direct().field(&device, &bodies)?
    );
    Ok(())
}

#[test]
fn the_cpu_gives_the_same_bits_on_any_number_of_threads() {
    let bodies = cloud::<f64>(3000, 6);
    let [one, five] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        let field = |method: Method| method.gravity().field(&Device::cpu(), &bodies).unwrap();
        pool.install(|| [Method::Direct, DEFAULT_TREE].map(field))
    });
    assert!(one == five);
}

fn strided_views_of_the_callers_structs(device: &Device, method: Method) -> Result<()> {
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[repr(C)]
    struct Star {
        mass: f32,
        id: u32,
        position: glam::Vec3,
    }
    let bodies = cloud::<f32>(500, 8);
    let star = |body: &Body<f32>| Star {
        mass: body.mass,
        id: 9,
        position: body.position.into(),
    };
    let stars = device.upload(&bodies.iter().map(star).collect::<Vec<_>>())?;
    let mut padded = device.upload(&[[-1f32; 4]; 500])?;

    let positions = stars.view().field::<[f32; 3]>(offset_of!(Star, position))?;
    let masses = stars.view().field::<f32>(offset_of!(Star, mass))?;
    let mut plan = method.gravity().plan(device, 500)?;
    plan.run((positions, masses), padded.view_mut().field::<[f32; 3]>(0)?)?;

    let found = padded.view().field::<[f32; 3]>(0)?.to_vec()?;
    method.assert_accelerations(&found, &reference::field(&bodies, 0.0), "strided");
    assert!(padded.to_vec()?.iter().all(|element| element[3] == -1.0));
    Ok(())
}

fn a_plan_grows_and_shrinks(device: &Device, method: Method) -> Result<()> {
    let mut plan = method.gravity().plan::<f32>(device, 10)?;
    for count in [10, 900, 40, 0, 901] {
        let bodies = cloud::<f32>(count, count as u64);
        let mut accelerations = device.zeros::<[f32; 3]>(count)?;
        plan.run(device.upload(&bodies)?.view(), accelerations.view_mut())?;
        method.assert_accelerations(
            &accelerations.to_vec()?,
            &reference::field(&bodies, 0.0),
            "reused",
        );
    }
    Ok(())
}

fn a_plan_takes_the_memory_it_announces(device: &Device) -> Result<()> {
    let (bodies, mut potentials) = (
        device.upload(&cloud::<f32>(777, 1))?,
        device.zeros::<f32>(777)?,
    );
    let before = device.memory_in_use();
    for reproducible in [false, true] {
        let gravity = Gravity::direct().reproducible(reproducible);
        let needed = gravity.scratch_bytes::<f32>(device, 777);
        device.set_memory_limit(Some(before + needed - 1));
        let refusal = gravity.plan::<f32>(device, 777);
        assert!(matches!(refusal, Err(Error::OutOfMemory { needed: said, .. }) if said == needed));

        device.set_memory_limit(Some(before + needed));
        let mut plan = gravity.plan::<f32>(device, 777)?;
        plan.run(bodies.view(), potentials.view_mut())?;
        assert_eq!(device.memory_in_use(), before + needed);

        let billion = 1_000_000_000;
        assert!(gravity.scratch_bytes::<f32>(device, billion) < 50 * billion as u64);
        assert!(gravity.scratch_bytes_at::<f32>(device, billion, billion) < 66 * billion as u64);
    }
    assert_eq!(device.memory_in_use(), before);
    Ok(())
}

fn bad_requests_are_refused(device: &Device, method: Method) -> Result<()> {
    for gravity in [
        method.gravity().softening(-1.0),
        method.gravity().softening(f64::NAN),
        method.gravity().gravity_constant(f64::INFINITY),
    ] {
        assert!(matches!(
            gravity.plan::<f32>(device, 1),
            Err(Error::InvalidArgument { .. })
        ));
    }
    assert!(matches!(
        method.gravity().plan::<f32>(device, usize::MAX),
        Err(Error::InvalidArgument { .. })
    ));

    let (mut plan, bodies) = (
        method.gravity().plan(device, 3)?,
        device.upload(&cloud::<f32>(3, 1))?,
    );
    let short = plan.run(bodies.view(), device.zeros::<[f32; 3]>(2)?.view_mut());
    assert!(matches!(
        short,
        Err(Error::LengthMismatch {
            found: 2,
            expected: 3,
            ..
        })
    ));
    let foreign = plan.run(
        bodies.view(),
        Device::cpu().zeros::<[f32; 3]>(3)?.view_mut(),
    );
    assert!(matches!(foreign, Err(Error::WrongDevice { .. })));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_million_bodies_in_f32_are_within_1e5_of_f64_on_gpu() -> Result<()> {
    let device = Device::cuda(0)?;
    let narrow = corpuscle::models::plummer::<f32>(1 << 20, 1)?.bodies;
    let widen = |body: &Body<f32>| Body::new(wide(body.position), body.mass.into());
    let bodies: Vec<Body<f64>> = narrow.iter().map(widen).collect();
    let gravity = Gravity::direct().softening(0.001);

    let exact = gravity.accelerations(&device, &bodies)?;
    let sample = (0..bodies.len()).step_by(8191);
    let brute = |index: usize| reference::at(bodies[index].position, &bodies, Some(index), 0.001).0;
    assert!(relative_l2(sample.map(|index| (wide(exact[index]), brute(index)))) < 1e-12);

    for reproducible in [false, true] {
        let found = gravity
            .clone()
            .reproducible(reproducible)
            .accelerations(&device, &narrow)?;
        let error = relative_l2(
            found
                .iter()
                .zip(&exact)
                .map(|(found, exact)| (wide(*found), wide(*exact))),
        );
        println!("reproducible: {reproducible}, relative L2 error {error:e}");
        assert!(error < 1e-5);
    }
    Ok(())
}
