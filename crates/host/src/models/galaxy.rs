//! One spiral galaxy near equilibrium: an exponential disk of mass 1 and scale length 1 in the xy
//! plane, with a Hernquist bulge and halo. Velocities come from the Jeans equations.

use std::f64::consts::{PI, TAU};
use std::sync::LazyLock;

use glam::DVec3;

use super::Particle;
use super::random::Random;

pub(super) const SOFTENING: f64 = 0.1;

pub(super) const BULGE: Sphere = Sphere {
    mass: 0.3,
    scale: 0.3,
    edge: 2.5,
};

/// Light and compact, because a massive halo suppresses tidal tails.
pub(super) const HALO: Sphere = Sphere {
    mass: 4.2,
    scale: 4.0,
    edge: 16.0,
};

pub(super) const MASS: f64 = 1.0 + BULGE.mass + HALO.mass;

const DISK_EDGE: f64 = 6.0;
const DISK_HEIGHT: f64 = 0.12;

/// Marginally stable, so that tides raise sharp spiral arms.
const TOOMRE_Q: f64 = 1.2;

/// The spacing of the tables in radius.
const STEP: f64 = 0.04;

/// A Hernquist profile, ρ ∝ 1/(r (r + scale)³), truncated at `edge`.
#[derive(Clone, Copy)]
pub(super) struct Sphere {
    mass: f64,
    scale: f64,
    edge: f64,
}

impl Sphere {
    fn mass_within(self, radius: f64) -> f64 {
        let shape = |r: f64| (r / (r + self.scale)).powi(2);
        self.mass * shape(radius.min(self.edge)) / shape(self.edge)
    }

    fn density_shape(self, radius: f64) -> f64 {
        1.0 / (radius * (radius + self.scale).powi(3))
    }

    pub fn sample(self, particles: &mut [Particle], random: &mut Random) {
        let count = particles.len();
        let pull = |r| {
            softened_pull(
                disk_mass_within(r) + BULGE.mass_within(r) + HALO.mass_within(r),
                r,
            )
        };
        let pressure = Table::integral_outward(self.edge, |r| self.density_shape(r) * pull(r));
        let depth = Table::integral_outward(HALO.edge, pull);
        let draw = |random: &mut Random| {
            let root = random.uniform().sqrt() * self.edge / (self.edge + self.scale);
            let radius = self.scale * root / (1.0 - root);
            let dispersion = (pressure.at(radius) / self.density_shape(radius)).sqrt();
            let escape_speed = (2.0 * (depth.at(radius) + MASS / HALO.edge)).sqrt();
            let velocity = random.until(|random| {
                Some(dispersion * random.normal_vector())
                    .filter(|v| v.length() < 0.95 * escape_speed)
            });
            let (mass, position) = (self.mass / count as f64, radius * random.direction());
            Particle {
                mass,
                position,
                velocity,
            }
        };
        // Mirrored pairs keep the center of mass on the cusp despite shot noise.
        let mirrored = |p: Particle| Particle {
            position: -p.position,
            velocity: -p.velocity,
            ..p
        };
        random.fill(particles, |run, random| {
            for pair in run.chunks_mut(2) {
                let particle = draw(random);
                pair.copy_from_slice(&[particle, mirrored(particle)][..pair.len()]);
            }
        });
    }
}

fn softened_pull(mass: f64, radius: f64) -> f64 {
    mass * radius / (radius * radius + SOFTENING * SOFTENING).powf(1.5)
}

fn disk_mass_within(radius: f64) -> f64 {
    let shape = |r: f64| 1.0 - (1.0 + r) * (-r).exp();
    shape(radius.min(DISK_EDGE)) / shape(DISK_EDGE)
}

/// The inward acceleration in the disk's plane, from the bulge, the halo and the disk's rings.
fn pull_in_plane(radius: f64) -> f64 {
    const ANGLES: usize = 96;
    let thickness_squared = SOFTENING.powi(2) + DISK_HEIGHT.powi(2);
    let mut pull = softened_pull(BULGE.mass_within(radius) + HALO.mass_within(radius), radius);
    for angle in 0..ANGLES {
        let (sine, cosine) = (PI * (angle as f64 + 0.5) / ANGLES as f64).sin_cos();
        for ring in 0..(DISK_EDGE / STEP) as usize {
            let inner = ring as f64 * STEP;
            let mass = (disk_mass_within(inner + STEP) - disk_mass_within(inner)) / ANGLES as f64;
            let (x, y) = (
                radius - (inner + STEP / 2.0) * cosine,
                (inner + STEP / 2.0) * sine,
            );
            pull += mass * x / (x * x + y * y + thickness_squared).powf(1.5);
        }
    }
    pull
}

/// Samples a disk that rotates counterclockwise about z.
pub(super) fn disk(stars: &mut [Particle], random: &mut Random) {
    static CIRCULAR_SQUARED: LazyLock<Table> =
        LazyLock::new(|| Table::new(DISK_EDGE + 2.0 * STEP, |r| r * pull_in_plane(r)));
    let (count, circular_squared) = (stars.len(), &*CIRCULAR_SQUARED);
    let draw = |random: &mut Random| {
        // R·exp(−R) is the density of a sum of two exponential deviates.
        let radius = random.until(|random| {
            Some(-(random.uniform() * random.uniform()).ln()).filter(|&r| r < DISK_EDGE)
        });
        let r = radius.max(STEP);
        let surface_density = (-r).exp() / TAU;
        let speed_squared = circular_squared.at(r);
        let slope = (circular_squared.at(r + STEP) - circular_squared.at(r - STEP)) / (2.0 * STEP);
        let epicycle_squared = slope / r + 2.0 * speed_squared / (r * r);
        // σφ²/σR² = κ²/4Ω²
        let flattening = epicycle_squared * r * r / (4.0 * speed_squared);
        let radial = TOOMRE_Q * 3.36 * surface_density / epicycle_squared.sqrt();
        let vertical = (PI * surface_density * DISK_HEIGHT).sqrt();
        // Asymmetric drift: the velocity dispersion provides part of the radial support.
        let mean = (speed_squared + radial * radial * (1.0 - flattening - 2.0 * r))
            .max(0.0)
            .sqrt();

        let (sine, cosine) = (TAU * random.uniform()).sin_cos();
        let (outward, along) = (
            DVec3::new(cosine, sine, 0.0),
            DVec3::new(-sine, cosine, 0.0),
        );
        let noise =
            random.normal_vector() * DVec3::new(radial, radial * flattening.sqrt(), vertical);
        Particle {
            mass: 1.0 / count as f64,
            // The vertical density profile is sech²(z / height).
            position: radius * outward
                + DISK_HEIGHT * (2.0 * random.uniform() - 1.0).atanh() * DVec3::Z,
            velocity: noise.x * outward + (mean + noise.y) * along + noise.z * DVec3::Z,
        }
    };
    random.fill(stars, |run, random| run.fill_with(|| draw(random)));
}

/// A function of radius, sampled every `STEP` from 0.
struct Table(Vec<f64>);

impl Table {
    fn new(edge: f64, function: impl Fn(f64) -> f64) -> Self {
        let samples = 0..=(edge / STEP).ceil() as usize;
        Self(samples.map(|index| function(index as f64 * STEP)).collect())
    }

    /// The integral of `function` from each radius out to `edge`.
    fn integral_outward(edge: f64, function: impl Fn(f64) -> f64) -> Self {
        let mut table = Self::new(edge, |r| STEP * function(r + STEP / 2.0));
        let mut total = 0.0;
        for value in table.0.iter_mut().rev() {
            total += *value;
            *value = total;
        }
        table
    }

    fn at(&self, radius: f64) -> f64 {
        let index = ((radius / STEP) as usize).min(self.0.len() - 2);
        let fraction = radius / STEP - index as f64;
        self.0[index] * (1.0 - fraction) + self.0[index + 1] * fraction
    }
}
