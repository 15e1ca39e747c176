//! Ewald's sum for charges in a periodic box of any shape, term by term.

use std::f64::consts::{PI, TAU};

use corpuscle::{Domain, Real};
use glam::{DMat3, DVec2, DVec3};
use rayon::prelude::*;

/// The force on each of the `targets` and the potential there, for a Coulomb constant of 1. Both sums end
/// where their terms are about exp(−`sharpness`²).
pub fn field(
    domain: Domain,
    positions: &[DVec3],
    charges: &[f64],
    targets: &[usize],
    sharpness: f64,
) -> Vec<(DVec3, f64)> {
    let (edges, volume) = (
        DMat3::from_cols_array_2d(&domain.vectors()),
        domain.volume(),
    );
    let rows = edges.inverse();
    let half_width = 0.5
        / (0..3)
            .map(|axis| rows.row(axis).length())
            .fold(0.0, f64::max);
    let (alpha, net) = (sharpness / half_width, charges.iter().sum::<f64>());
    let waves = Waves::within(edges, 2.0 * alpha * sharpness);
    let factors = waves.structure_factors(positions, charges);
    let of_target = |&target: &usize| {
        let (here, own) = (positions[target], charges[target]);
        let (mut field, mut potential) = (
            DVec3::ZERO,
            -PI * net / (alpha * alpha * volume) - 2.0 * alpha / PI.sqrt() * own,
        );
        for (other, (&there, charge)) in positions.iter().zip(charges).enumerate() {
            let offset = here - there - edges * (rows * (here - there)).round();
            let r = offset.length();
            if other != target && r < half_width {
                let screened = charge * Real::erfc(alpha * r) / r;
                potential += screened;
                field += offset
                    * (screened + charge * 2.0 * alpha / PI.sqrt() * (-(alpha * r).powi(2)).exp())
                    / (r * r);
            }
        }
        for (&(_, k), factor) in waves.list.iter().zip(&factors) {
            let green = 8.0 * PI / volume * (-k.length_squared() / (4.0 * alpha * alpha)).exp()
                / k.length_squared();
            let term = factor.rotate(DVec2::from_angle(-k.dot(here))) * green;
            (field, potential) = (field - k * term.y, potential + term.x);
        }
        (own * field, potential)
    };
    targets.par_iter().map(of_target).collect()
}

/// One of each two opposite wave vectors.
struct Waves {
    rows: DMat3,
    /// The highest wave number along each edge.
    most: [i32; 3],
    /// The wave numbers plus those, and the vector.
    list: Vec<([usize; 3], DVec3)>,
}

impl Waves {
    fn within(edges: DMat3, limit: f64) -> Self {
        let (rows, most) = (
            edges.inverse(),
            [0, 1, 2].map(|axis| (limit * edges.col(axis).length() / TAU) as i32),
        );
        let mut list = Vec::new();
        for x in 0..=most[0] {
            for y in -most[1]..=most[1] {
                for z in (-most[2]..=most[2]).filter(|&z| [x, y, z] > [0; 3]) {
                    let k = TAU * (rows.transpose() * DVec3::from([x, y, z].map(f64::from)));
                    list.extend((k.length() <= limit).then_some((
                        [x + most[0], y + most[1], z + most[2]].map(|n| n as usize),
                        k,
                    )));
                }
            }
        }
        Self { rows, most, list }
    }

    /// Σ q exp(ik·x), as real and imaginary parts.
    fn structure_factors(&self, positions: &[DVec3], charges: &[f64]) -> Vec<DVec2> {
        let zeros = || vec![DVec2::ZERO; self.list.len()];
        let add = |mut sums: Vec<DVec2>, (&position, &charge): (&DVec3, &f64)| {
            let turns = TAU * (self.rows * position);
            let [x, y, z] = [0, 1, 2].map(|axis| {
                Vec::from_iter(
                    (-self.most[axis]..=self.most[axis])
                        .map(|n| DVec2::from_angle(f64::from(n) * turns[axis])),
                )
            });
            for (sum, ([a, b, c], _)) in sums.iter_mut().zip(&self.list) {
                *sum += charge * x[*a].rotate(y[*b]).rotate(z[*c]);
            }
            sums
        };
        let parts = positions
            .par_iter()
            .zip(charges)
            .with_min_len(256)
            .fold(zeros, add);
        parts.reduce(zeros, |a, b| {
            a.into_iter().zip(b).map(|(a, b)| a + b).collect()
        })
    }
}
