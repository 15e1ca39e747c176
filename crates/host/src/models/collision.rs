use glam::{DQuat, DVec3};
use rayon::prelude::*;

use super::galaxy::{self, BULGE, HALO, MASS, SOFTENING};
use super::random::Random;
use super::{Model, Particle, center, check_count};
use crate::device::host_memory;
use crate::error::require;
use crate::imaging::render::Population;
use crate::{Real, Result};

const SEPARATION: f64 = 26.0;

/// The pericenter of the parabolic orbit that two point masses would follow.
const PERICENTER: f64 = 4.0;

/// Each disk's inclination and the longitude of its line of nodes, in degrees. Both disks are
/// prograde, which gives long tidal tails.
const TILTS: [(f64, f64); 2] = [(15.0, 0.0), (40.0, 60.0)];

/// Rotates the orbit so that the tails lie horizontally in a picture of the xy plane.
const BEARING_DEGREES: f64 = -95.0;

/// Two equal spiral galaxies, each a disk, a bulge and a dark halo, falling together in the xy
/// plane. They pass near t = 20, grow tails some 30 disk scale lengths long, and merge near t = 75.
///
/// Of the `count` bodies (at least 32), both disks come first, then the bulges, then the halos.
pub fn collision<T: Real>(count: usize, seed: u64) -> Result<Model<T>> {
    require(count >= 32, "the number of bodies", count, "at least 32")?;
    check_count(count)?;
    let (bulge, halo) = (count / 32, count / 6);
    let disks = count - 2 * (bulge + halo);
    let mut random = Random::new(seed);
    let stars = disks + 2 * bulge;
    let mut particles = host_memory::collect((0..count).map(|_| Particle::default()))?;

    for (index, (tilt, bearing)) in TILTS.into_iter().enumerate() {
        let spin = DQuat::from_rotation_z(bearing.to_radians())
            * DQuat::from_rotation_x(tilt.to_radians());
        let side = if index == 0 { -0.5 } else { 0.5 };
        let (position, velocity) = relative_orbit();
        let turn = DQuat::from_rotation_z(BEARING_DEGREES.to_radians());
        let half = |start, end| {
            let middle = usize::midpoint(start, end);
            if index == 0 {
                start..middle
            } else {
                middle..end
            }
        };
        let parts = [half(0, disks), half(disks, stars), half(stars, count)];
        galaxy::disk(&mut particles[parts[0].clone()], &mut random);
        BULGE.sample(&mut particles[parts[1].clone()], &mut random);
        HALO.sample(&mut particles[parts[2].clone()], &mut random);
        for part in parts {
            let part = &mut particles[part];
            center(part);
            part.par_iter_mut().for_each(|particle| {
                particle.position = turn * (spin * particle.position + side * position);
                particle.velocity = turn * (spin * particle.velocity + side * velocity);
            });
        }
    }

    let populations = vec![
        Population::luminous(0..disks),
        Population::luminous(disks..stars).color([58, 39, 11]),
        Population::dark(stars..count),
    ];
    Model::new(particles, populations, SOFTENING, 0.08)
}

/// The second galaxy's position and velocity as seen from the first; the pericenter is on +x.
fn relative_orbit() -> (DVec3, DVec3) {
    let anomaly = -(2.0 * PERICENTER / SEPARATION - 1.0).acos();
    let (sine, cosine) = anomaly.sin_cos();
    let speed = (MASS / PERICENTER).sqrt();
    (
        SEPARATION * DVec3::new(cosine, sine, 0.0),
        speed * DVec3::new(-sine, 1.0 + cosine, 0.0),
    )
}
