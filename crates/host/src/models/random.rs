//! The distributions that the models draw from.

use std::f64::consts::TAU;

use glam::DVec3;
use rayon::prelude::*;

/// So many items in a row share a generator. It is even, so that no run splits a pair.
const RUN: usize = 1 << 12;

pub(super) struct Random(fastrand::Rng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// Strictly between 0 and 1.
    pub fn uniform(&mut self) -> f64 {
        ((self.0.u64(..) >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }

    pub fn normal(&mut self) -> f64 {
        (-2.0 * self.uniform().ln()).sqrt() * (TAU * self.uniform()).cos()
    }

    pub fn normal_vector(&mut self) -> DVec3 {
        DVec3::new(self.normal(), self.normal(), self.normal())
    }

    pub fn direction(&mut self) -> DVec3 {
        self.normal_vector().normalize_or(DVec3::Z)
    }

    /// Has `fill` draw `items` run by run, in parallel, alike on any number of threads.
    pub fn fill<I: Send>(&mut self, items: &mut [I], fill: impl Fn(&mut [I], &mut Self) + Sync) {
        let seeds: Vec<_> = items.chunks(RUN).map(|_| self.0.u64(..)).collect();
        (items.par_chunks_mut(RUN).zip(seeds))
            .for_each(|(run, seed)| fill(run, &mut Self::new(seed)));
    }

    /// Draws until `draw` accepts.
    pub fn until<R>(&mut self, mut draw: impl FnMut(&mut Self) -> Option<R>) -> R {
        loop {
            if let Some(value) = draw(self) {
                return value;
            }
        }
    }
}
