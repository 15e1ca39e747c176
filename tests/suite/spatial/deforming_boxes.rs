//! A search is kept while its box deforms, and still finds every pair.

use corpuscle::{Device, Domain, ParticleSet, Result};
use fastrand::Rng;
use glam::{DMat3, DVec3};

use crate::spatial::neighbor_reference::{Case, STRATEGIES, scatter};

on_every_device!(
    slow_compression_and_shear_seldom_rebuild,
    deformation_and_motion_share_the_skin,
    particles_left_behind_by_the_box_rebuild,
);

const VECTORS: [[f64; 3]; 3] = [[6.0, 0.0, 0.0], [2.0, 5.0, 0.0], [-1.0, 1.0, 7.0]];

/// The cutoff is 1.5 and the skin 0.5, so a strain of 1/4 uses up the skin.
fn case(domain: Domain, positions: Vec<[f64; 3]>) -> Case {
    let mut case = Case::new(domain, positions, 1.5);
    case.settings = case.settings.skin(0.5);
    case
}

fn cloud(periodic: [bool; 3]) -> Case {
    let domain = Domain::triclinic(VECTORS).with_periodic(periodic);
    let positions = scatter(&mut Rng::with_seed(5), VECTORS, 60);
    case(domain.with_origin([0.5, -9.0, 4.0]), positions)
}

/// The box and the particles after the map x ↦ `gradient` · x.
fn deformed(start: &Case, gradient: DMat3) -> Case {
    let map = |point: [f64; 3]| <[f64; 3]>::from(gradient * DVec3::from(point));
    let domain = Domain::triclinic(start.domain.vectors().map(map))
        .with_origin(map(start.domain.origin()))
        .with_periodic(start.domain.periodic());
    case(domain, start.positions.iter().copied().map(map).collect())
}

fn scaling(factor: f64) -> DMat3 {
    DMat3::from_diagonal(DVec3::splat(factor))
}

/// Checks a plan's lists and a set's loops against brute force in each state, and how often they
/// have been built by then.
#[track_caller]
fn assert_builds(device: &Device, states: &[Case], builds: impl Fn(u64) -> u64) -> Result<()> {
    let first = &states[0];
    let listing = first.settings.full_lists().distances(true).shifts(true);
    let mut plan = listing.plan::<f32>(device, first.domain)?;
    let mut set = ParticleSet::<f32>::new(device, first.domain)?;
    let sums = set.add_column("sums")?;
    set.add(&first.coordinates())?;
    let searches = STRATEGIES.map(|strategy| set.neighbors(first.settings.strategy(strategy)));
    let searches = searches.into_iter().collect::<Result<Vec<_>>>()?;
    for (step, state) in (0..).zip(states) {
        plan.set_domain(state.domain)?;
        plan.update(device.upload(&state.coordinates::<f32, 3>())?.view())?;
        state.assert_full(&plan.to_host()?);
        assert_eq!(plan.rebuilds(), builds(step), "the plan at step {step}");

        // Positions that have not changed are not written, so the box alone must be noticed.
        if step > 0 && state.positions != states[step as usize - 1].positions {
            set.write(set.positions(), &state.coordinates())?;
        }
        set.set_domain(state.domain)?;
        let expected = state.expected_sums::<f32>();
        assert!(2 * expected.iter().flatten().count() >= expected.len());
        for &search in &searches {
            state.assert_sums(&mut set, search, sums, &expected)?;
            assert_eq!(
                set.rebuilds(search)?,
                builds(step),
                "the set at step {step}"
            );
        }
    }
    Ok(())
}

fn slow_compression_and_shear_seldom_rebuild(device: &Device) -> Result<()> {
    let series = |periodic, gradient: fn(f64) -> DMat3| -> Vec<_> {
        let states = (0..12).map(|step| deformed(&cloud(periodic), gradient(f64::from(step))));
        states.collect()
    };
    // 1 − 0.95⁵ is 0.23, and 1 − 0.95⁶ is 0.26.
    let compression = series([true; 3], |step| scaling(0.95f64.powf(step)));
    assert_builds(device, &compression, |step| 1 + step / 6)?;
    for periodic in [[true; 3], [true, true, false]] {
        let shear = series(periodic, |step| {
            DMat3::from_cols(DVec3::X, DVec3::new(0.06 * step, 1.0, 0.0), DVec3::Z)
        });
        assert_builds(device, &shear, |step| 1 + step / 5)?;
    }
    Ok(())
}

/// Two particles start just beyond the cutoff plus the skin, across a face of the box.
fn deformation_and_motion_share_the_skin(device: &Device) -> Result<()> {
    let pair = |approach: f64| {
        let positions = vec![[1.01 - approach, 1.0, 1.0], [9.0 + approach, 1.0, 1.0]];
        case(Domain::orthogonal([10.0; 3]), positions)
    };
    // The compression leaves 0.2 of the skin, or 0.1 for each particle.
    let compressed = |approach| deformed(&pair(approach), scaling(0.85));
    // In the last state they are 1.42 apart, though neither has moved half the whole skin.
    let states = [pair(0.0), compressed(0.09), compressed(0.17)];
    assert_builds(device, &states, |step| 1 + step / 2)
}

fn particles_left_behind_by_the_box_rebuild(device: &Device) -> Result<()> {
    let start = cloud([true; 3]);
    let in_box = |domain| case(domain, start.positions.clone());
    let shrunk = |factor| deformed(&start, scaling(factor)).domain;
    let states = [
        start.domain,
        start.domain.with_origin([3.0; 3]),
        shrunk(0.99),
        shrunk(0.9),
        shrunk(0.9).with_periodic([true, false, true]),
    ];
    assert_builds(device, &states.map(in_box), |step| {
        [1, 1, 1, 2, 3][step as usize]
    })
}
