//! Particles that move in fused steps, beside a plain loop on the host. The arithmetic is exact,
//! and one pair missed or one loop run twice changes all that follows.

use bytemuck::Zeroable;
use corpuscle::neighbors::Strategy;
use corpuscle::particles::{Column, Global, Lookup, NeighborSearch};
use corpuscle::{Device, DeviceKind, Domain, Neighbors, ParticleSet, Result};
use example_kernels::probes::{Drift, Gait, Signature, Wander, influence, scramble};

use crate::neighbor_reference::{Case, KERNELS, STRATEGIES};

on_every_device!(
    no_pair_is_missed_step_by_step,
    halted_loops_run_again_once,
    two_searches_share_a_set,
    cutoffs_may_grow,
    a_row_may_outgrow_its_list,
    a_search_follows_changes_to_the_set,
    ghosts_are_refreshed_only_when_changed,
);

const SALTS: [u32; 4] = [3, 1415, 92653, 5_897_932];
const BINS: usize = 3;

pub const STILL: Gait = Gait {
    stride: 0.0,
    jump: 0.0,
};
pub const WALK: Gait = Gait {
    stride: 1.0 / 64.0,
    jump: 0.0,
};
const LEAP: Gait = Gait { jump: 2.25, ..WALK };

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Particle {
    position: [f32; 3],
    state: u32,
    so_far: u32,
    now: u32,
    cutoff: f32,
}

/// A set, and the same on the host.
pub struct Twins {
    pub set: ParticleSet<f32>,
    pub state: Column<u32>,
    so_far: Column<u32>,
    now: Column<u32>,
    pub cutoff: Column<f32>,
    totals: [Global<[f64; 2]>; 2],
    pub sum: Global<f64>,
    salts: Lookup<u32>,
    bins: Lookup<f64>,
    particles: Vec<Particle>,
    expected: ([[f64; 2]; 2], f64, [f64; BINS]),
    steps: usize,
}

/// A search, and its cutoff unless each particle has its own.
pub type Search = (NeighborSearch, Option<f64>);

impl Twins {
    pub fn new(device: &Device, count: usize) -> Result<Self> {
        let domain = Domain::triclinic([[6.0, 0.0, 0.0], [1.5, 5.0, 0.0], [0.0, -1.0, 4.0]]);
        let mut set = ParticleSet::new(device, domain)?;
        let mut twins = Self {
            state: set.add_column("state")?,
            so_far: set.add_column("so far")?,
            now: set.add_column("now")?,
            cutoff: set.add_column("cutoff")?,
            totals: [
                set.add_global("even", [0.0; 2])?,
                set.add_global("odd", [0.0; 2])?,
            ],
            sum: set.add_global("sum", 0.0)?,
            salts: set.add_table("salts", &SALTS)?,
            bins: set.add_table("bins", &[0.0; BINS])?,
            set,
            particles: Vec::new(),
            expected: Default::default(),
            steps: 0,
        };
        twins.add(count).map(|()| twins)
    }

    fn column<V>(&self, field: fn(&Particle) -> V) -> Vec<V> {
        self.particles.iter().map(field).collect()
    }

    pub fn add(&mut self, count: usize) -> Result<()> {
        let (random, before) = (
            &mut fastrand::Rng::with_seed(count as u64),
            self.particles.len(),
        );
        self.particles.extend((0..count).map(|_| Particle {
            position: [384, 320, 256].map(|side| f32::from(random.u16(..side)) / 64.0),
            state: random.u32(..),
            cutoff: 0.75,
            ..Particle::default()
        }));
        self.set
            .add(&self.column(|particle| particle.position)[before..])?;
        self.set
            .write(self.state, &self.column(|particle| particle.state))?;
        self.set
            .write(self.cutoff, &self.column(|particle| particle.cutoff))
    }

    pub fn search(&mut self, settings: Neighbors) -> Result<Search> {
        Ok((self.set.neighbors(settings)?, Some(settings.cutoff())))
    }

    /// The host's twin stays as it is if the loop is refused.
    pub fn wander(&mut self, (search, cutoff): Search, gait: Gait) -> Result<()> {
        let (earlier, later) = (self.steps % 2, 1 - self.steps % 2);
        let columns = (self.set.positions(), self.state, self.so_far, self.now);
        let globals = (
            self.totals[earlier],
            self.totals[later],
            self.salts,
            self.bins,
        );
        self.set.pair_loop(
            &KERNELS,
            search,
            Wander(gait),
            (columns, globals),
            self.state,
        )?;

        let positions = self.column(|particle| particle.position.map(f64::from));
        let mut case = Case::new(self.set.domain(), positions, cutoff.unwrap_or(1.0));
        case.cutoffs = cutoff
            .is_none()
            .then(|| self.column(|particle| particle.cutoff.into()));
        let ((totals, _, bins), mut sums) =
            (&mut self.expected, vec![(0, 0u32); self.particles.len()]);
        for ((i, j, _), near) in case.pairs(0.0) {
            let (state, squared) = (
                self.particles[j].state,
                near.separation.length_squared() as f32,
            );
            let salt = SALTS.get(state as usize % 5).unwrap_or(&0);
            sums[i] = (
                sums[i].0 + 1,
                sums[i].1.wrapping_add(influence(state, *salt, squared)),
            );
            if let Some(bin) = bins.get_mut(squared as usize) {
                *bin += 1.0;
            }
        }
        totals[later] = [0.0; 2];
        for (particle, (count, influences)) in self.particles.iter_mut().zip(sums) {
            particle.state = scramble(particle.state ^ influences ^ totals[earlier][1] as u32);
            gait.advance(&mut particle.position, particle.state);
            (particle.so_far, particle.now) = (particle.so_far + count, count);
            totals[later][0] += f64::from(count);
            totals[later][1] += f64::from(particle.state % 1024);
        }
        self.steps += 1;
        Ok(())
    }

    pub fn drift(&mut self, gait: Gait, growth: f32) -> Result<()> {
        let own = (self.set.positions(), self.state, self.cutoff, self.sum);
        self.set
            .particle_loop(&KERNELS, Drift { gait, growth }, own)?;
        self.expected.1 = 0.0;
        for particle in &mut self.particles {
            gait.advance(&mut particle.position, scramble(particle.state));
            particle.cutoff += growth * f32::from(particle.state.is_multiple_of(4));
            self.expected.1 += f64::from(particle.cutoff);
        }
        Ok(())
    }

    pub fn compare(&mut self) -> Result<()> {
        let (set, steps) = (&mut self.set, self.steps);
        let found = (
            [set.get(self.totals[0])?, set.get(self.totals[1])?],
            set.get(self.sum)?,
            set.table(self.bins)?.to_vec()?,
        );
        let (totals, sum, bins) = self.expected;
        assert_eq!(found, (totals, sum, bins.to_vec()), "after {steps} steps");
        let (positions, cutoffs) = (set.to_vec(set.positions())?, set.to_vec(self.cutoff)?);
        let (states, so_far, now) = (
            set.to_vec(self.state)?,
            set.to_vec(self.so_far)?,
            set.to_vec(self.now)?,
        );
        assert_eq!(set.len(), self.particles.len());
        for (index, expected) in self.particles.iter().enumerate() {
            let found = Particle {
                position: positions[index],
                state: states[index],
                so_far: so_far[index],
                now: now[index],
                cutoff: cutoffs[index],
            };
            assert_eq!(found, *expected, "particle {index} after {steps} steps");
        }
        Ok(())
    }
}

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
    let remove_every = |twins: &mut Twins, step: usize| {
        let leaving: Vec<_> = (0..twins.set.len())
            .map(|index| u32::from(index % step == 0))
            .collect();
        let mut each = leaving.iter();
        twins.particles.retain(|_| each.next() == Some(&0));
        twins.set.write(flags, &leaving)?;
        twins.set.remove(flags).map(drop)
    };
    for change in 0..8 {
        // Left in the queue, perhaps halted, for the change to find.
        for gait in [STILL, LEAP, WALK] {
            twins.wander(search, gait)?;
        }
        match change {
            0 | 7 => twins.add(60)?,
            1 => remove_every(&mut twins, 3)?,
            2 => twins.add(20)?,
            3 => twins.set.sort_in_space(3.0)?,
            4 => twins.set.set_domain(
                Domain::orthogonal([4.0, 3.0, 5.0]).with_periodic([true, false, true]),
            )?,
            5 => twins.set.rebuild(search.0)?,
            _ => remove_every(&mut twins, 1)?,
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
