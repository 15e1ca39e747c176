//! No pair is missed, and no loop lost or run twice, while particles move and the set changes.

use bytemuck::Zeroable;
use corpuscle::neighbors::Strategy;
use corpuscle::{Device, DeviceKind, Domain, Neighbors, ParticleSet, Result};
use example_kernels::probes::{Drift, Signature};

use crate::particles::twins::{LEAP, STILL, Twins, WALK};
use crate::spatial::neighbor_reference::{KERNELS, STRATEGIES};

on_every_device!(
    no_pair_is_missed_step_by_step,
    halted_loops_run_again_once,
    two_searches_share_a_set,
    cutoffs_may_grow,
    a_row_may_outgrow_its_list,
    a_search_follows_changes_to_the_set,
    ghosts_are_refreshed_only_when_changed,
);

fn steps(device: &Device, emulated: usize) -> std::ops::Range<usize> {
    0..emulated
        * if device.kind() == DeviceKind::Emulated {
            1
        } else {
            4
        }
}

fn no_pair_is_missed_step_by_step(device: &Device) -> Result<()> {
    for strategy in STRATEGIES {
        let mut twins = Twins::new(device, 100)?;
        let search = twins.search(Neighbors::within(1.5).skin(0.4).strategy(strategy))?;
        for _ in steps(device, 15) {
            twins.wander(search, WALK)?;
            twins.compare()?;
        }
        // No particle can cover half the skin in under four steps.
        assert!((2..=1 + twins.steps as u64 / 4).contains(&twins.set.rebuilds(search.0)?));
    }
    Ok(())
}

/// After a long calm the set seldom looks at its lists, so a jump halts many loops.
fn halted_loops_run_again_once(device: &Device) -> Result<()> {
    let mut twins = Twins::new(device, 100)?;
    let search = twins.search(Neighbors::within(1.25).skin(0.25))?;
    device.set_timers(true);
    for (gait, steps) in [(STILL, 40), (LEAP, 1), (STILL, 5), (LEAP, 6), (WALK, 10)] {
        for _ in 0..steps {
            twins.wander(search, gait)?;
            twins.drift(gait, 1.0 / 64.0)?;
        }
    }
    twins.compare()?;
    let timings = device.take_timings()?;
    assert!(
        timings
            .iter()
            .any(|stage| stage.name == "loops/pairs" && stage.calls > 62)
    );
    Ok(())
}

fn two_searches_share_a_set(device: &Device) -> Result<()> {
    let (mut twins, mut random) = (Twins::new(device, 90)?, fastrand::Rng::with_seed(1));
    let searches = [
        twins.search(Neighbors::within(1.0).skin(0.125))?,
        twins.search(Neighbors::within(1.75).skin(0.75).strategy(Strategy::Cells))?,
    ];
    for _ in steps(device, 60) {
        let gait = [LEAP, WALK, WALK, WALK, STILL][random.usize(..12).min(4)];
        match random.usize(..20) {
            0 => twins.compare()?,
            1..5 => twins.drift(gait, 0.0)?,
            choice => twins.wander(searches[choice % 2], gait)?,
        }
    }
    twins.compare()
}

fn cutoffs_may_grow(device: &Device) -> Result<()> {
    for strategy in [Strategy::Cells, Strategy::Verlet] {
        let mut twins = Twins::new(device, 100)?;
        let search = twins
            .set
            .neighbors(Neighbors::within(1.0).skin(0.25).strategy(strategy))?;
        twins.set.use_cutoffs(search, twins.cutoff)?;
        // First only the cutoffs change.
        for gait in [[STILL; 10], [WALK; 10]].concat() {
            twins.wander((search, None), gait)?;
            twins.drift(gait, 3.0 / 64.0)?;
        }
        twins.compare()?;
        assert!(twins.set.rebuilds(search)? < 15);
    }
    Ok(())
}

/// The lists' room is set by the build before, at which there was no crowd.
fn a_row_may_outgrow_its_list(device: &Device) -> Result<()> {
    let mut twins = Twins::new(device, 150)?;
    let search = twins.search(Neighbors::within(0.75).strategy(Strategy::Verlet))?;
    twins.wander(search, WALK)?;
    for particle in twins.particles.iter_mut().step_by(2) {
        particle.position = particle.position.map(|x| (x * 4.0).round() / 64.0);
    }
    twins.set.write(
        twins.set.positions(),
        &twins.column(|particle| particle.position),
    )?;
    for _ in 0..6 {
        twins.wander(search, WALK)?;
    }
    assert!(twins.particles[0].now > 70);
    twins.compare()
}

fn a_search_follows_changes_to_the_set(device: &Device) -> Result<()> {
    let mut twins = Twins::new(device, 0)?;
    let search = twins.search(Neighbors::within(1.25).skin(1.0))?;
    let flags = twins.set.add_column::<u32>("flags")?;
    for change in 0..8 {
        // Left in the queue, perhaps halted, for the change to find.
        for gait in [STILL, LEAP, WALK] {
            twins.wander(search, gait)?;
        }
        match change {
            0 | 7 => twins.add(60)?,
            1 => twins.remove_every(flags, 3)?,
            2 => twins.add(20)?,
            3 => twins.set.sort_in_space(3.0)?,
            4 => twins.set.set_domain(
                Domain::orthogonal([4.0, 3.0, 5.0]).with_periodic([true, false, true]),
            )?,
            5 => twins.set.rebuild(search.0)?,
            _ => twins.remove_every(flags, 1)?,
        }
        twins.wander(search, STILL)?;
        twins.drift(STILL, 0.25)?;
        twins.compare()?;
    }
    Ok(())
}

fn ghosts_are_refreshed_only_when_changed(device: &Device) -> Result<()> {
    let Twins {
        mut set,
        state,
        cutoff,
        sum,
        ..
    } = Twins::new(device, 50)?;
    let (search, sums) = (
        set.neighbors(Neighbors::within(1.5))?,
        set.add_column("sums")?,
    );
    let (label, elsewhere) = (
        set.add_column::<u64>("label")?,
        set.add_column("elsewhere")?,
    );
    device.set_timers(true);
    let stages = |set: &mut ParticleSet<f32>| -> Result<[u64; 3]> {
        for _ in 0..2 {
            set.pair_loop(&KERNELS, search, Signature::<f32>::zeroed(), sums, label)?;
        }
        set.wait()?;
        let timings = device.take_timings()?;
        let calls = |name| {
            timings
                .iter()
                .find(|stage| stage.name == name)
                .map_or(0, |stage| stage.calls)
        };
        Ok(["neighbors/halo", "neighbors/refresh", "neighbors/copy"].map(calls))
    };
    let drift = Drift {
        gait: WALK,
        growth: 0.0,
    };
    assert_eq!(stages(&mut set)?, [1, 0, 1]);
    let before = set.to_vec(sums)?;

    set.particle_loop(&KERNELS, drift, (elsewhere, state, cutoff, sum))?;
    set.to_vec(label)?;
    assert_eq!(stages(&mut set)?, [0, 0, 0]);

    set.write(label, &[7; 50])?;
    assert_eq!(stages(&mut set)?, [0, 0, 1]);
    assert_ne!(set.to_vec(sums)?, before);

    set.particle_loop(&KERNELS, drift, (set.positions(), state, cutoff, sum))?;
    assert_eq!(stages(&mut set)?, [0, 1, 0]);
    Ok(())
}
