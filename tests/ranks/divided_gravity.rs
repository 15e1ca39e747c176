//! Gravity of bodies of which each rank has only some.

use std::ops::Range;

use anyhow::Result;
use corpuscle::{
    BlockSteps, Body, Device, DeviceKind, Domain, Error, Gravity, Leapfrog, Ranks, Real, models,
};

use crate::gravity::two_softenings;
use crate::suite::gravity::reference::{self, Found, assert_field, cloud, wide};

checks!(
    divided_exact_sums_match_brute_force,
    divided_softening_ranges_use_the_larger_length,
    a_divided_tree_keeps_its_tolerance,
    a_divided_tree_balances_its_measured_work,
    divided_integrators_follow_one_process,
    a_bad_body_stops_all_ranks,
);

/// Unequal shares. Of three ranks or more, the second has nothing.
pub fn uneven_share(ranks: &Ranks, count: usize) -> Range<usize> {
    let weight = |rank: usize| {
        if rank == 1 && ranks.size() > 2 {
            0
        } else {
            rank + 1
        }
    };
    let start = |rank: usize| {
        count * (0..rank).map(weight).sum::<usize>() / (0..ranks.size()).map(weight).sum::<usize>()
    };
    start(ranks.rank())..start(ranks.rank() + 1)
}

pub fn gathered<T: Real>(ranks: &Ranks, (accelerations, potentials): Found<T>) -> Result<Found<T>> {
    Ok((
        ranks.all_gather(&accelerations)?,
        ranks.all_gather(&potentials)?,
    ))
}

/// The median and the 99th percentile.
pub fn percentiles(errors: impl Iterator<Item = f64>) -> [f64; 2] {
    let mut errors = Vec::from_iter(errors);
    errors.sort_by(f64::total_cmp);
    [50, 99].map(|percent| errors[errors.len() * percent / 100])
}

pub fn size_for(device: &Device, large: usize, small: usize) -> usize {
    if device.kind() == DeviceKind::Emulated {
        small
    } else {
        large
    }
}

/// A tree of tolerance 0 sums every pair.
fn exact_methods(ranks: &Ranks) -> [Gravity; 2] {
    [Gravity::direct(), Gravity::tree().tolerance(0.0)].map(|gravity| gravity.divided(ranks))
}

fn divided_exact_sums_match_brute_force(device: &Device, ranks: &Ranks) -> Result<()> {
    for (count, softening) in [(0, 0.0), (1, 0.1), (3, 0.0), (150, 0.1)] {
        let mut bodies = cloud::<f64>(count, 1);
        if let [first, second, .., last] = &mut bodies[..] {
            (last.position, second.mass) = (first.position, 0.0);
        }
        for gravity in exact_methods(ranks) {
            let found = gravity
                .softening(softening)
                .field(device, &bodies[uneven_share(ranks, count)])?;
            assert_field(
                &gathered(ranks, found)?,
                &reference::field(&bodies, softening),
                "divided",
            );
        }
    }
    Ok(())
}

fn divided_softening_ranges_use_the_larger_length(device: &Device, ranks: &Ranks) -> Result<()> {
    let ((bodies, exact), own) = (two_softenings(), uneven_share(ranks, 60));
    let [start, end] = [10, 45].map(|index: usize| index.clamp(own.start, own.end) - own.start);
    for gravity in exact_methods(ranks) {
        let found = gravity
            .softening(0.1)
            .softening_by_range([(start..end, 0.3)])
            .field(device, &bodies[own.clone()])?;
        assert_field(&gathered(ranks, found)?, &exact, "ranges");
    }
    Ok(())
}

fn a_divided_tree_keeps_its_tolerance(device: &Device, ranks: &Ranks) -> Result<()> {
    let count = size_for(device, 12_000, 500);
    let sphere = models::plummer::<f32>(count, 1)?.bodies;
    // Two tilted sheets far apart, whose second moments are singular.
    let flatten = |(index, body): (usize, &Body<f32>)| {
        let [x, y, _] = body.position;
        Body::new(
            [x + 300.0 * (index % 2) as f32, y, 0.5 * x],
            body.mass * (1 + index % 5) as f32,
        )
    };
    let sheets = Vec::from_iter(sphere.iter().enumerate().map(flatten));
    let sample = Vec::from_iter((0..count).step_by((count / 1200) | 1));
    for (bodies, tolerance) in [
        (&sphere, 4e-4),
        (&sphere, 1e-2),
        (&sheets, 4e-4),
        (&cloud(count, 3), 1e-5),
    ] {
        let gravity = Gravity::tree()
            .tolerance(tolerance)
            .softening(0.01)
            .divided(ranks);
        let (accelerations, potentials) = gathered(
            ranks,
            gravity.field(device, &bodies[uneven_share(ranks, count)])?,
        )?;
        let both = sample
            .iter()
            .zip(reference::field_of(bodies, &sample, 0.01));
        let [median, rare] =
            percentiles(both.clone().map(|(&body, exact)| {
                wide(accelerations[body]).distance(exact.0) / exact.0.length()
            }));
        let [_, of_potentials] = percentiles(
            both.map(|(&body, exact)| (f64::from(potentials[body]) / exact.1 - 1.0).abs()),
        );
        assert!(
            median <= tolerance && rare <= 15.0 * tolerance && of_potentials <= tolerance,
            "{tolerance:e}: {median:e}, {rare:e}, {of_potentials:e}"
        );
    }
    Ok(())
}

fn a_divided_tree_balances_its_measured_work(device: &Device, ranks: &Ranks) -> Result<()> {
    if !matches!(ranks.size(), 2 | 8) || device.kind() == DeviceKind::Emulated {
        return Ok(());
    }
    let (count, own) = (40_000, ranks.share(40_000));
    let mut bodies = models::plummer::<f32>(count, 2)?.bodies[own.clone()].to_vec();
    let mut plan = Gravity::tree()
        .softening(0.001)
        .divided(ranks)
        .plan::<f32>(device, own.len())?;
    let mut accelerations = device.zeros::<[f32; 3]>(own.len())?;
    for _ in 0..2 {
        for _ in 0..3 {
            plan.run(device.upload(&bodies)?.view(), accelerations.view_mut())?;
        }
        let load = plan.rank_load().unwrap();
        let work = ranks.all_gather(&[load.work])?;
        let share = load.work * ranks.size() as f64 / work.iter().sum::<f64>();
        assert!(share <= 1.15, "{share} times the mean work");
        assert!(load.imported < (count - load.bodies) * 4 / 5, "{load:?}");
        // A quarter of the bodies become a small cluster elsewhere.
        for body in bodies.iter_mut().step_by(4) {
            body.position = body.position.map(|x| 3.0 + 0.05 * x);
        }
    }
    Ok(())
}

fn divided_integrators_follow_one_process(device: &Device, ranks: &Ranks) -> Result<()> {
    let cluster = models::plummer::<f64>(40, 1)?;
    let run = |device: &Device, ranks: &Ranks, gravity: Gravity| -> Result<Vec<f64>> {
        let (own, gravity) = (
            uneven_share(ranks, 40),
            gravity.softening(0.05).divided(ranks),
        );
        let (bodies, velocities) = (
            &cluster.bodies[own.clone()],
            &cluster.velocities[own.clone()],
        );
        let mut shared = Leapfrog::new(gravity.clone(), 0.02).start(device, bodies, velocities)?;
        shared.advance(2)?;
        let mut blocks = BlockSteps::new(0.05).divided(ranks).start(
            device,
            Domain::open(),
            bodies,
            velocities,
        )?;
        blocks.add(gravity.force(device, own.len())?);
        let mut numbers = vec![blocks.suggested_step()?];
        blocks.step_to(0.15)?;
        assert!(blocks.substeps() > 2);
        for totals in [shared.conserved()?, blocks.conserved()?] {
            numbers.extend([
                totals.mass,
                totals.kinetic_energy,
                totals.potential_energy,
                totals.angular_momentum[0],
            ]);
        }
        numbers.extend(
            ranks
                .all_gather(&blocks.velocities().to_vec()?)?
                .as_flattened(),
        );
        Ok(numbers)
    };
    let alone = run(&Device::cpu(), &Ranks::single(), Gravity::direct())?;
    for gravity in exact_methods(ranks) {
        let found = run(device, ranks, gravity)?;
        assert!(
            found.len() == alone.len()
                && found.iter().zip(&alone).all(|(a, b)| (a - b).abs() < 1e-12)
        );
    }
    Ok(())
}

fn a_bad_body_stops_all_ranks(device: &Device, ranks: &Ranks) -> Result<()> {
    let mut bodies = cloud::<f32>(20, ranks.rank() as u64);
    let last = ranks.size() - 1;
    bodies[7].position[1] = if ranks.rank() == last { f32::NAN } else { 0.0 };
    let error = ranks
        .agree(
            Gravity::tree()
                .divided(ranks)
                .accelerations(device, &bodies),
        )
        .unwrap_err();
    assert!(
        matches!(&error, Error::OnRank { rank, message, .. } if *rank == last && message.contains("position of particle 7")),
        "{error}"
    );
    Ok(())
}
