use std::f64::consts::PI;

use super::random::Random;
use super::{Model, Particle, check_count};
use crate::device::host_memory;
use crate::imaging::render::Population;
use crate::{Real, Result};

/// The scale radius at which M = 1 and E = −1/4.
const SCALE: f64 = 3.0 * PI / 16.0;

/// The outermost thousandth of the mass, beyond 39 scale radii, is left out.
const MASS_FRACTION: f64 = 0.999;

/// An isotropic Plummer sphere of `count` equal masses in equilibrium, in Hénon units: M = 1 and,
/// up to sampling noise, E = −1/4.
pub fn plummer<T: Real>(count: usize, seed: u64) -> Result<Model<T>> {
    check_count(count)?;
    let mut random = Random::new(seed);
    let draw = |_| {
        let radius = ((MASS_FRACTION * random.uniform()).powf(-2.0 / 3.0) - 1.0).powf(-0.5);
        let escape_speed = (2.0 / SCALE).sqrt() * (1.0 + radius * radius).powf(-0.25);
        // The speed over the escape speed has the density q²(1 − q²)^(7/2), which is below 0.1.
        let fraction = random.until(|random| {
            let q = random.uniform();
            (0.1 * random.uniform() < q * q * (1.0 - q * q).powf(3.5)).then_some(q)
        });
        Particle {
            mass: 1.0 / count as f64,
            position: SCALE * radius * random.direction(),
            velocity: fraction * escape_speed * random.direction(),
        }
    };
    let particles = host_memory::collect((0..count).map(draw))?;
    Model::new(
        particles,
        vec![Population::luminous(0..count)],
        0.02,
        1.0 / 128.0,
    )
}
