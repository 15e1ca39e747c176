//! Friends-of-friends and spherical overdensities against brute force.

use std::cmp::Reverse;
use std::f64::consts::PI;

use corpuscle::groups::Overdensity;
use corpuscle::{Device, DeviceKind, Domain, FriendsOfFriends, Real, Result};
use fastrand::Rng;
use glam::DVec3;

use crate::gravity::reference::wide;
use crate::gravity::tree_pm::halos;

on_every_device!(
    groups_are_the_connected_components,
    close_calls_are_settled_exactly,
    a_dense_core_is_one_group,
    spheres_have_their_density,
    bad_groups_are_refused,
);

/// `periods` is 0 along an open axis.
fn distance(first: DVec3, second: DVec3, periods: DVec3) -> f64 {
    let offset = first - second;
    (offset - periods * (offset / periods.max(DVec3::splat(1e-9))).round()).length()
}

fn flood_fill(points: &[DVec3], periods: DVec3, length: f64, min_members: usize) -> Vec<i32> {
    let (mut left, mut groups) = (Vec::from_iter(0..points.len()), Vec::new());
    while !left.is_empty() {
        let (mut members, mut done) = (vec![left.remove(0)], 0);
        while let Some(&own) = members.get(done) {
            members.extend(left.extract_if(.., |other| {
                distance(points[own], points[*other], periods) <= length
            }));
            done += 1;
        }
        groups.push(members);
    }
    groups.sort_by_key(|members| Reverse(members.len()));
    let mut labels = vec![-1; points.len()];
    for (label, members) in (0..)
        .zip(groups)
        .filter(|group| group.1.len() >= min_members)
    {
        members
            .into_iter()
            .for_each(|member| labels[member] = label);
    }
    labels
}

fn check<T: Real>(
    device: &Device,
    points: &[DVec3],
    periods: DVec3,
    length: f64,
    min_members: usize,
) -> Result<()> {
    let positions = Vec::from_iter(points.iter().map(|at| at.to_array().map(T::from_f64)));
    let domain = Domain::orthogonal(periods).with_periodic(periods.cmpgt(DVec3::ZERO).into());
    let found = FriendsOfFriends::new(length)
        .domain(domain)
        .min_members(min_members)
        .labels::<T>(device, &positions)?;
    let rounded = Vec::from_iter(positions.into_iter().map(wide));
    assert!(
        found == flood_fill(&rounded, periods, length, min_members),
        "{} points at {length} in {periods}",
        points.len()
    );
    Ok(())
}

fn groups_are_the_connected_components(device: &Device) -> Result<()> {
    let random = &mut Rng::with_seed(4);
    let most = if device.kind() == DeviceKind::Emulated {
        700
    } else {
        4000
    };
    for count in [0, 1, 2, 9, 33, 129, most] {
        let points = Vec::from_iter(
            halos(count, random)
                .into_iter()
                .map(|at| at.rem_euclid(DVec3::splat(50.0))),
        );
        for (periods, length, min_members) in [
            ([50.0; 3], 0.5, 1),
            ([0.0; 3], 1.5, 3),
            ([50.0, 0.0, 50.0], 0.05, 2),
            ([50.0; 3], 40.0, 1),
        ] {
            check::<f32>(device, &points, periods.into(), length, min_members)?;
            check::<f64>(device, &points, periods.into(), length, min_members)?;
        }
    }
    Ok(())
}

/// Pairs across a face of a large box, whose distances differ from the length by less than `f32` resolves.
fn close_calls_are_settled_exactly(device: &Device) -> Result<()> {
    let random = &mut Rng::with_seed(5);
    let pair = |index: u32| {
        let (x, y) = (0.01 + 0.18 * random.f64(), 3.0 * f64::from(index));
        let far = f64::from((1000.0 - x) as f32);
        [
            DVec3::new(far, y, 0.0),
            DVec3::new(far - 999.8 + 1e-6 * (random.f64() - 0.5), y, 0.0),
        ]
    };
    check::<f32>(
        device,
        &Vec::from_iter((0..200).flat_map(pair)),
        DVec3::splat(1000.0),
        0.2,
        1,
    )
}

/// Pair by pair, this would take 10¹¹ distances.
fn a_dense_core_is_one_group(device: &Device) -> Result<()> {
    let (random, count) = (
        &mut Rng::with_seed(6),
        if device.kind() == DeviceKind::Emulated {
            3000
        } else {
            400_000
        },
    );
    let point = |index: usize| match index % 4 {
        0 => [7.0, 0.0, 0.0],
        _ => [0.0; 3].map(|_: f32| random.f32().powi(3)),
    };
    let labels =
        FriendsOfFriends::new(0.5).labels::<f32>(device, &Vec::from_iter((0..count).map(point)))?;
    assert!(
        labels
            .iter()
            .enumerate()
            .all(|(index, &label)| label == i32::from(index % 4 == 0))
    );
    Ok(())
}

fn spheres_have_their_density(device: &Device) -> Result<()> {
    fn case<T: Real>(device: &Device) -> Result<()> {
        let (random, periods) = (&mut Rng::with_seed(7), DVec3::splat(50.0));
        let points = Vec::from_iter(
            halos(1500, random)
                .into_iter()
                .map(|at| at.to_array().map(T::from_f64)),
        );
        let masses = Vec::from_iter(points.iter().map(|_| T::from_f64(0.5 + random.f64())));
        let (centers, density) = (
            [
                [0.0; 3],
                [20.0, 49.0, 30.0],
                [0.1, 49.9, 0.0],
                [10.0, 25.0, 10.0],
            ],
            3.0,
        );
        let centers = centers.map(|at| at.map(T::from_f64));
        let (positions, weights) = (device.upload(&points)?, device.upload(&masses)?);
        let overdensity = Overdensity::new(density).domain(Domain::orthogonal(periods));
        let spheres = overdensity.spheres(
            (positions.view(), weights.view()),
            &centers,
            &[400.0, 2.0, 1e4, 5.0],
        )?;
        let tolerance = if size_of::<T>() == 4 { 1e-4 } else { 1e-9 };
        for (sphere, center) in spheres.iter().zip(centers) {
            let is_within =
                |row: &usize| distance(wide(points[*row]), wide(center), periods) <= sphere.radius;
            let mass: f64 = (0..points.len())
                .filter(is_within)
                .map(|row| masses[row].to_f64())
                .sum();
            assert!(
                (sphere.mass - mass).abs() < tolerance
                    && (4.0 / 3.0 * PI * density * sphere.radius.powi(3) - mass).abs() < tolerance
            );
        }
        assert!(
            spheres[..3]
                .iter()
                .all(|sphere| (200.0..300.0).contains(&sphere.mass))
                && spheres[3].mass < 2.0,
            "{spheres:?}"
        );
        Ok(())
    }
    case::<f32>(device)?;
    case::<f64>(device)
}

fn bad_groups_are_refused(device: &Device) -> Result<()> {
    let message = |length: f64, x: f32| {
        let found = FriendsOfFriends::new(length).labels::<f32>(device, &[[0.0; 3], [x, 0.0, 0.0]]);
        found.expect_err("bad input").to_string()
    };
    assert!(message(0.0, 1.0).starts_with("the linking length must be"));
    assert_eq!(
        message(1.0, f32::NAN),
        "the position of particle 1 is not finite"
    );
    Ok(())
}
