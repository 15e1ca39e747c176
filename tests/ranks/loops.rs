//! Pair loops on a split set miss no pair and see none twice.

use anyhow::Result;
use corpuscle::neighbors::Strategy;
use corpuscle::{Device, DeviceKind, Domain, Neighbors, ParticleSet, Ranks};

use crate::suite::particles::twins::{LEAP, STILL, Twins, WALK};
use crate::suite::particles::{link_sums, pair_ages};
use crate::suite::spatial::neighbor_reference::{Case, STRATEGIES, scatter, upright};

checks!(
    pairs_match_brute_force_in_any_box,
    subdomains_may_be_thinner_than_the_cutoff,
    ranks_may_be_empty,
    exclusions_and_own_cutoffs_cross_ranks,
    totals_and_bins_follow_moving_particles,
    two_searches_share_a_split_set,
    own_cutoffs_may_grow,
    a_search_follows_changes_to_a_split_set,
    links_migrate_with_their_members,
    pair_states_migrate_with_their_particles,
);

const LEANING: [[f64; 3]; 3] = [[7.0, 0.0, 0.0], [2.5, 6.0, 0.0], [-1.5, 2.0, 6.5]];

/// Orthogonal, triclinic, partly open, planar and open, with particles in many images.
pub fn cases(count: usize, cutoff: f64) -> [Case; 5] {
    let mut random = fastrand::Rng::with_seed(7);
    let leaning = Domain::triclinic(LEANING).with_origin([-3.0, 1.0, 0.5]);
    [
        Domain::orthogonal([7.0, 6.0, 6.5]),
        leaning,
        leaning.with_periodic([true, false, true]),
        Domain::planar([[7.0, 0.0], [2.0, 6.0]]),
        Domain::open(),
    ]
    .map(|domain| {
        let mut positions = scatter(&mut random, LEANING, count);
        for position in positions.iter_mut().step_by(3) {
            *position = domain.shifted(*position, [(); 3].map(|()| random.i32(-3..=3)));
        }
        Case::new(domain, positions, cutoff)
    })
}

fn check(case: &Case, device: &Device, ranks: &Ranks, strategies: &[Strategy]) -> Result<()> {
    let set = ParticleSet::<f64>::split(device, case.domain, ranks)?;
    assert_eq!(case.check_loop_on(set, strategies)?, case.positions.len());
    Ok(())
}

fn pairs_match_brute_force_in_any_box(device: &Device, ranks: &Ranks) -> Result<()> {
    for (index, case) in cases(100, 1.7).iter().enumerate() {
        let strategies = match device.kind() {
            DeviceKind::Emulated => &STRATEGIES[index % 3..][..1],
            _ => &STRATEGIES,
        };
        check(case, device, ranks, strategies)?;
    }
    Ok(())
}

fn subdomains_may_be_thinner_than_the_cutoff(device: &Device, ranks: &Ranks) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    // A rod that is cut into slices, and a box in which a particle meets its own images.
    for (sides, count) in [([8.0, 1.0, 1.0], 30), ([1.5, 2.0, 1.75], 10)] {
        let positions = scatter(&mut random, upright(sides), count);
        let case = Case::new(Domain::orthogonal(sides), positions, 2.6);
        check(&case, device, ranks, &[Strategy::Verlet])?;
    }
    Ok(())
}

fn ranks_may_be_empty(device: &Device, ranks: &Ranks) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(2);
    for (domain, count) in [
        (Domain::orthogonal([20.0; 3]), 20),
        (Domain::orthogonal([20.0; 3]), 0),
        (Domain::open(), 2),
        (Domain::open(), 1),
    ] {
        let corner = scatter(&mut random, upright([1.5; 3]), count);
        check(
            &Case::new(domain, corner, 2.0),
            device,
            ranks,
            &[Strategy::Verlet],
        )?;
    }
    Ok(())
}

fn exclusions_and_own_cutoffs_cross_ranks(device: &Device, ranks: &Ranks) -> Result<()> {
    let [_, mut case, ..] = cases(80, 2.0);
    let pairs = case.pairs(0.0).into_keys().step_by(7);
    case.exclusions = pairs.map(|(i, j, _)| [i as u64, j as u64]).collect();
    check(&case, device, ranks, &[Strategy::Verlet])?;

    // One rank alone has the longest cutoff.
    let cutoff = |index: u32| {
        if index == 40 {
            4.1
        } else {
            0.3 * f64::from(index % 7) + 0.1
        }
    };
    (case.cutoffs, case.with_self) = (Some((0..80).map(cutoff).collect()), true);
    check(&case, device, ranks, &[Strategy::Cells, Strategy::Verlet])
}

fn twins(device: &Device, ranks: &Ranks, count: usize) -> corpuscle::Result<Twins> {
    Twins::on(ParticleSet::split(device, Twins::domain(), ranks)?, count)
}

fn steps(device: &Device, emulated: usize) -> std::ops::Range<usize> {
    match device.kind() {
        DeviceKind::Emulated => 0..emulated,
        _ => 0..4 * emulated,
    }
}

fn totals_and_bins_follow_moving_particles(device: &Device, ranks: &Ranks) -> Result<()> {
    let mut twins = twins(device, ranks, 60)?;
    let search = twins.search(Neighbors::within(1.5).skin(0.25))?;
    for step in steps(device, 8) {
        twins.wander(search, if step % 16 == 6 { LEAP } else { WALK })?;
        if step % 5 == 0 {
            twins.compare()?;
        }
    }
    twins.compare()?;
    assert!(twins.set.rebuilds(search.0)? > 1);
    assert_eq!(twins.set.traffic().bytes > 0, ranks.size() > 1);
    Ok(())
}

fn two_searches_share_a_split_set(device: &Device, ranks: &Ranks) -> Result<()> {
    let (mut twins, mut random) = (twins(device, ranks, 60)?, fastrand::Rng::with_seed(1));
    let searches = [
        twins.search(Neighbors::within(1.0).skin(0.125))?,
        twins.search(Neighbors::within(1.75).skin(0.75).strategy(Strategy::Cells))?,
    ];
    for step in steps(device, 8) {
        let gait = [LEAP, WALK, WALK, WALK, STILL][random.usize(..8).min(4)];
        match step % 5 {
            4 => twins.drift(gait, 0.0)?,
            turn => twins.wander(searches[turn % 2], gait)?,
        }
    }
    Ok(twins.compare()?)
}

fn own_cutoffs_may_grow(device: &Device, ranks: &Ranks) -> Result<()> {
    let mut twins = twins(device, ranks, 60)?;
    let search = twins.set.neighbors(Neighbors::within(1.0).skin(0.25))?;
    twins.set.use_cutoffs(search, twins.cutoff)?;
    for step in steps(device, 4) {
        let gait = if step < 8 { STILL } else { WALK };
        twins.wander((search, None), gait)?;
        twins.drift(gait, 7.0 / 64.0)?;
    }
    Ok(twins.compare()?)
}

fn a_search_follows_changes_to_a_split_set(device: &Device, ranks: &Ranks) -> Result<()> {
    let mut twins = twins(device, ranks, 0)?;
    let search = twins.search(Neighbors::within(1.25).skin(1.0))?;
    let flags = twins.set.add_column::<u32>("flags")?;
    for change in 0..5 {
        twins.wander(search, WALK)?;
        match change {
            0 | 2 => twins.add(30)?,
            1 => twins.remove_every(flags, 3)?,
            3 => {
                // The images so far are those of the old box.
                let (set, unwrapped) = (
                    &mut twins.set,
                    Vec::from_iter(twins.particles.iter().map(|it| it.position)),
                );
                set.write(set.positions(), &unwrapped)?;
                set.write(set.images(), &vec![[0; 3]; unwrapped.len()])?;
                set.set_domain(
                    Domain::orthogonal([4.0, 3.0, 5.0]).with_periodic([true, false, true]),
                )?;
            }
            _ => twins.set.sort_in_space(3.0)?,
        }
        twins.wander(search, STILL)?;
        twins.compare()?;
    }
    Ok(())
}

fn links_migrate_with_their_members(device: &Device, ranks: &Ranks) -> Result<()> {
    Ok(link_sums::check(device, ranks)?)
}

fn pair_states_migrate_with_their_particles(device: &Device, ranks: &Ranks) -> Result<()> {
    Ok(pair_ages::check(device, ranks)?)
}
