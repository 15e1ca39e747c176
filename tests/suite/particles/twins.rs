//! A set whose particles move in fused steps, beside plain loops on the host. The arithmetic is
//! exact, and one pair missed or one loop run twice changes all that follows.

use corpuscle::particles::{Column, Global, Lookup, NeighborSearch};
use corpuscle::{Device, Domain, Neighbors, ParticleSet, Result};
use example_kernels::probes::{Drift, Gait, Wander, influence, scramble};

use crate::spatial::neighbor_reference::{Case, KERNELS};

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
pub const LEAP: Gait = Gait { jump: 2.25, ..WALK };

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Particle {
    pub position: [f32; 3],
    state: u32,
    so_far: u32,
    pub now: u32,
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
    pub particles: Vec<Particle>,
    expected: ([[f64; 2]; 2], f64, [f64; BINS]),
    pub steps: usize,
}

/// A search, and its cutoff unless each particle has its own.
pub type Search = (NeighborSearch, Option<f64>);

impl Twins {
    pub fn domain() -> Domain {
        Domain::triclinic([[6.0, 0.0, 0.0], [1.5, 5.0, 0.0], [0.0, -1.0, 4.0]])
    }

    pub fn new(device: &Device, count: usize) -> Result<Self> {
        Self::on(ParticleSet::new(device, Self::domain())?, count)
    }

    /// Fills an empty set.
    pub fn on(mut set: ParticleSet<f32>, count: usize) -> Result<Self> {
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

    pub fn column<V>(&self, field: fn(&Particle) -> V) -> Vec<V> {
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

    pub fn remove_every(&mut self, flags: Column<u32>, step: usize) -> Result<()> {
        let count = self.particles.len();
        let leaving: Vec<_> = (0..count)
            .map(|index| u32::from(index % step == 0))
            .collect();
        let mut each = leaving.iter();
        self.particles.retain(|_| each.next() == Some(&0));
        self.set.write(flags, &leaving)?;
        assert_eq!(self.set.remove(flags)?, count.div_ceil(step));
        Ok(())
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
        let (mut positions, cutoffs) = (set.to_vec(set.positions())?, set.to_vec(self.cutoff)?);
        if set.rank_grid() != [1; 3] {
            // A split set wraps its particles as they migrate.
            let narrow = |position: [f64; 3]| position.map(|coordinate| coordinate as f32);
            positions = set.unwrapped_positions()?.into_iter().map(narrow).collect();
        }
        let (states, so_far, now) = (
            set.to_vec(self.state)?,
            set.to_vec(self.so_far)?,
            set.to_vec(self.now)?,
        );
        assert_eq!(set.total_len(), self.particles.len());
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
