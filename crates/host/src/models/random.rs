//! The distributions that the models draw from.

use std::f64::consts::TAU;

use glam::DVec3;
use rayon::prelude::*;

/// The number of consecutive items that share a generator. It is even, to keep mirrored pairs
/// together.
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

    /// Fills `items` in parallel chunks. The result does not depend on the number of threads.
    pub fn fill<I: Send>(&mut self, items: &mut [I], fill: impl Fn(&mut [I], &mut Self) + Sync) {
        let seeds: Vec<_> = items.chunks(RUN).map(|_| self.0.u64(..)).collect();
        (items.par_chunks_mut(RUN).zip(seeds))
            .for_each(|(run, seed)| fill(run, &mut Self::new(seed)));
    }

    /// Rejection sampling: calls `draw` until it returns a value.
    pub fn until<R>(&mut self, mut draw: impl FnMut(&mut Self) -> Option<R>) -> R {
        loop {
            if let Some(value) = draw(self) {
                return value;
            }
        }
    }
}
