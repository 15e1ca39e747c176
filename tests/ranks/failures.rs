//! What goes wrong on one rank ends all of them with the reason, and never hangs.

use std::fmt::Debug;

use anyhow::{Context, Result};
use corpuscle::md::{Dynamics, ForceField, Lattice, LennardJones};
use corpuscle::{Body, Device, Error, Gravity, Neighbors, ParticleSet, Ranks};

use crate::suite::gravity::reference::cloud;
use crate::suite::md::reference::shaken;

checks!(
    a_failure_reaches_any_call_and_stays,
    the_lowest_failure_is_told_whole,
    a_rank_that_returns_early_is_named,
    different_calls_are_refused,
    different_lengths_are_refused,
    a_nan_on_one_rank_ends_a_pair_loop,
    a_refusal_of_memory_ends_a_simulation,
    overlapping_atoms_are_refused_everywhere,
    an_overflow_of_gravity_is_told_to_all,
);

fn is_last(ranks: &Ranks) -> bool {
    ranks.rank() + 1 == ranks.size()
}

/// The rank that failed, given that its message has these words.
#[track_caller]
fn failed_rank<R: Debug>(result: corpuscle::Result<R>, words: &str) -> usize {
    match result {
        Err(Error::OnRank { rank, message, .. }) if message.contains(words) => rank,
        other => panic!("{other:?} does not say {words:?}"),
    }
}

fn a_failure_reaches_any_call_and_stays(device: &Device, ranks: &Ranks) -> Result<()> {
    assert_eq!(ranks.agree(Ok::<_, Error>(5))?, 5);
    let bad_file = std::fs::read("no such file").context("cannot read the input");
    let result = match ranks.rank() % 4 {
        _ if is_last(ranks) => ranks.agree(bad_file).map(drop),
        0 => ranks.sum(&mut [1.0; 100]),
        1 => ranks.all_gather(&[1]).map(drop),
        2 => ranks.sum_view(device.zeros::<f32>(3)?.view_mut()),
        _ => ranks.agree(Ok::<_, Error>(())),
    };
    let told = ranks.agree(result).unwrap_err().to_string();
    let expected = format!(
        "rank {}: cannot read the input: No such file",
        ranks.size() - 1
    );
    assert!(told.starts_with(&expected), "{told}");
    // No other rank takes part in this.
    if ranks.rank() == 1 {
        failed_rank(ranks.max(&mut [0.0]), "cannot read");
    }
    Ok(())
}

fn the_lowest_failure_is_told_whole(_: &Device, ranks: &Ranks) -> Result<()> {
    let lowest = ranks.size() / 2;
    let message = |rank: usize| format!("{rank}{}", "ρ".repeat(2000));
    let own = (ranks.rank() < lowest)
        .then_some(())
        .ok_or(message(ranks.rank()) + &"ρ".repeat(99));
    assert_eq!(failed_rank(ranks.agree(own), &message(lowest)), lowest);
    Ok(())
}

fn liquid(device: &Device, ranks: &Ranks) -> corpuscle::Result<corpuscle::md::Simulation<f64>> {
    let field = ForceField::new(LennardJones::new(1.0, 1.0), 1.5);
    let atoms = shaken(Lattice::FaceCentered, [3; 3], 0.8)?;
    Dynamics::new(0.005)
        .ranks(ranks)
        .start(device, &field, &atoms)
}

fn a_rank_that_returns_early_is_named(device: &Device, ranks: &Ranks) -> Result<()> {
    let mut simulation = liquid(device, ranks)?;
    simulation.advance(2)?;
    simulation.wait()?;
    if is_last(ranks) {
        return Ok(());
    }
    let result = simulation.advance(5).and_then(|()| simulation.measure());
    let expected = format!("rank {} stopped early", ranks.size() - 1);
    assert_eq!(result.unwrap_err().to_string(), expected);
    Ok(())
}

#[track_caller]
fn assert_out_of_step(ranks: &Ranks, result: corpuscle::Result<()>, expected: [&str; 2]) {
    match result {
        Ok(()) if ranks.size() == 1 => {}
        Err(Error::RanksOutOfStep { calls, .. }) => assert_eq!(calls, expected),
        other => panic!("{other:?}"),
    }
}

fn different_calls_are_refused(_: &Device, ranks: &Ranks) -> Result<()> {
    let result = match is_last(ranks) {
        true => ranks.max(&mut [0.0; 2]),
        false => ranks.sum(&mut [0.0f64; 2]),
    };
    assert_out_of_step(ranks, result, ["a sum of 2 f64", "a maximum of 2 f64"]);
    Ok(())
}

fn different_lengths_are_refused(device: &Device, ranks: &Ranks) -> Result<()> {
    let mut values = device.zeros::<f32>(if is_last(ranks) { 0 } else { 9 })?;
    let result = ranks.sum_view(values.view_mut());
    assert_out_of_step(ranks, result, ["a sum of 0 f32", "a sum of 9 f32"]);
    Ok(())
}

fn a_nan_on_one_rank_ends_a_pair_loop(device: &Device, ranks: &Ranks) -> Result<()> {
    let atoms = shaken::<f32>(Lattice::SimpleCubic, [5; 3], 1.0)?;
    let mut set = ParticleSet::split(device, atoms.domain, ranks)?;
    let (counts, search) = (
        set.add_column("counts")?,
        set.neighbors(Neighbors::within(1.5))?,
    );
    set.add(&atoms.positions)?;
    set.count_neighbors(search, counts)?;

    let ids = set.view(set.ids())?.to_vec()?;
    let row = ids.iter().position(|&id| id == 77);
    let owners = ranks.all_gather(row.map(|_| ranks.rank()).as_slice())?;
    let positions = set.view_mut(set.positions())?;
    if let Some(row) = row {
        positions.slice(row..=row)?.write(&[[0.0, f32::NAN, 0.0]])?;
    }
    let result = set
        .count_neighbors(search, counts)
        .and_then(|()| set.to_vec(counts));
    assert!(result.is_err());
    let rank = failed_rank(
        ranks.agree(result),
        "the position of particle 77 is not finite",
    );
    assert_eq!(owners, [rank]);
    Ok(())
}

fn a_refusal_of_memory_ends_a_simulation(device: &Device, ranks: &Ranks) -> Result<()> {
    device.set_memory_limit(is_last(ranks).then_some(2000));
    let result = ranks.agree(liquid(device, ranks));
    assert_eq!(failed_rank(result, "memory limit"), ranks.size() - 1);
    Ok(())
}

fn overlapping_atoms_are_refused_everywhere(device: &Device, ranks: &Ranks) -> Result<()> {
    let mut atoms = shaken::<f64>(Lattice::SimpleCubic, [5; 3], 0.8)?;
    atoms.positions[124] = atoms.positions[123];
    let (dynamics, field) = (
        Dynamics::new(0.005),
        ForceField::new(LennardJones::new(1.0, 1.0), 1.5),
    );
    let alone = dynamics.start(device, &field, &atoms).unwrap_err();
    let result = dynamics.ranks(ranks).start(device, &field, &atoms);
    assert!(result.is_err());
    failed_rank(ranks.agree(result), &alone.to_string());
    Ok(())
}

fn an_overflow_of_gravity_is_told_to_all(device: &Device, ranks: &Ranks) -> Result<()> {
    let mut bodies = cloud::<f32>(30, 1);
    bodies.extend([Body::new([1e-12, 0.0, 0.0], 1.0), Body::new([0.0; 3], 1e20)]);
    let result = Gravity::direct()
        .ranks(ranks)
        .accelerations(device, &bodies);
    assert!(result.is_err());
    let rank = failed_rank(
        ranks.agree(result),
        "the gravity at particle 30 is too large",
    );
    assert_eq!(rank, ranks.size() - 1);
    Ok(())
}
