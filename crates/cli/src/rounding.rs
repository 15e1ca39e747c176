//! Says when narrowing to `f32` has cost a system more than its last digits.

use std::collections::HashSet;

use corpuscle::{Body, Real};
use corpuscle_io::table::Table;
use glam::DVec3;

use crate::bodies::{Reference, median_point, quantile};

/// So many bodies are checked, each against so many on either side of it in the table.
const SAMPLE: usize = 512;

/// Rounding by more than this share of a distance shows in the forces.
const TOLERATED: f64 = 1e-3;

/// What was lost, if anything, when `table` became `bodies`.
pub fn loss<T: Real>(
    table: &Table,
    bodies: &[Body<T>],
    reference: Reference,
) -> Option<&'static str> {
    if size_of::<T>() == size_of::<f64>() {
        return None;
    }
    let narrowed = || bodies.iter().map(|body| body.position.map(T::to_f64));
    let distinct = |points: &mut dyn Iterator<Item = [f64; 3]>| {
        points
            .map(|point| point.map(|x| (x + 0.0).to_bits()))
            .collect::<HashSet<_>>()
            .len()
    };
    if distinct(&mut narrowed()) < distinct(&mut table.positions.iter().copied()) {
        return Some("moves distinct bodies to one position");
    }

    let blurred = |index: usize| {
        let here = DVec3::from(table.positions[index]);
        let others =
            &table.positions[index.saturating_sub(SAMPLE)..table.len().min(index + SAMPLE)];
        let distances = others.iter().map(|&other| here.distance(other.into()));
        let nearest = distances
            .filter(|&distance| distance > 0.0)
            .fold(f64::INFINITY, f64::min);
        let rounded = DVec3::from(bodies[index].position.map(T::to_f64));
        rounded.distance(reference.inward(here.into()).into()) / nearest
    };
    if quantile(
        (0..table.len())
            .step_by(table.len() / SAMPLE + 1)
            .map(blurred),
        0.9,
    ) > TOLERATED
    {
        return Some("blurs the distances between neighbors");
    }

    if (table.masses.iter().zip(bodies)).any(|(&mass, body)| mass > 0.0 && body.mass == T::ZERO) {
        return Some("leaves the lightest bodies without mass");
    }

    let bulk = DVec3::from(median_point(&table.velocities));
    let spread = quantile(
        table
            .velocities
            .iter()
            .map(|&velocity| bulk.distance(velocity.into())),
        0.9,
    );
    (spread > 0.0 && spread < TOLERATED * bulk.length())
        .then_some("drowns the internal motions in the bulk velocity")
}
