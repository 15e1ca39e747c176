//! The distributions that the models draw from.

use std::f64::consts::TAU;

use glam::DVec3;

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

    /// Draws until `draw` accepts.
    pub fn until<R>(&mut self, mut draw: impl FnMut(&mut Self) -> Option<R>) -> R {
        loop {
            if let Some(value) = draw(self) {
                return value;
            }
        }
    }
}
