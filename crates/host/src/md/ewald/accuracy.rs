//! The splitting and the mesh that a tolerance asks for, from estimates for charges at random places.

use std::f64::consts::{PI, TAU};

use crate::md::charges::ChargeTotals;
use crate::mesh::fft::quick_size;

/// The share of the allowed error that the pairs may have, and that the mesh may.
const SHARE: f64 = 0.5;

/// The time for a node of the mesh, over that for a node that an atom touches.
const NODE_COST: f64 = 4.0;

/// The integrals over wave numbers take so many steps, up to 12 α.
const STEPS: usize = 120;
const STEP: f64 = 12.0 / STEPS as f64;

#[derive(Clone, Copy)]
pub struct Accuracy {
    pub alpha: f64,
    /// The rms error of a force that the mesh may add.
    allowed: f64,
    /// Of the atoms that have a charge.
    count: f64,
    density: f64,
    mean_square: f64,
}

impl Accuracy {
    pub fn new(charges: ChargeTotals, volume: f64, cutoff: f64, tolerance: f64) -> Self {
        let count = charges.count;
        let (density, mean_square) = (count / volume, charges.sum_of_squares / count);
        let allowed = SHARE * tolerance * charges.typical_force(volume);
        // Kolafa and Perram (1992): the pairs beyond the cutoff c leave this times exp(−α²c²).
        let unscreened = 2.0 * mean_square * (density / cutoff).sqrt();
        Self {
            alpha: (unscreened / allowed).ln().max(2.0).sqrt() / cutoff,
            allowed,
            count,
            density,
            mean_square,
        }
    }

    /// The order and the nodes that are quickest, for a box whose edges have these lengths.
    pub fn mesh(&self, edges: [f64; 3]) -> (usize, [usize; 3]) {
        let with_order = |order: usize| {
            let (mut fine, mut coarse) = (0.0, 2.0);
            for _ in 0..20 {
                let middle = f64::midpoint(fine, coarse);
                *(if self.error(order, middle) > self.allowed {
                    &mut coarse
                } else {
                    &mut fine
                }) = middle;
            }
            // The limit keeps a vast box from overflowing; its mesh is then refused.
            (
                order,
                edges.map(|edge| {
                    quick_size((edge * self.alpha / fine).ceil().clamp(order as f64, 1e6))
                }),
            )
        };
        let cost = |&(order, nodes): &(usize, [usize; 3])| {
            self.count * order.pow(3) as f64 + NODE_COST * nodes.iter().product::<usize>() as f64
        };
        let [a, b, c] = [4, 6, 8].map(with_order);
        [b, c].into_iter().fold(a, |best, other| {
            if cost(&other) < cost(&best) {
                other
            } else {
                best
            }
        })
    }

    /// The rms error of a force, for cells of `spacing`/α. Along each axis a wave of number κα has two
    /// aliases that matter, with (κ/κ′)^order of its amplitude. They spoil the force between two charges,
    /// and make a charge push itself.
    fn error(&self, order: usize, spacing: f64) -> f64 {
        let (period, mut pairs, mut own) = (TAU / spacing, 0.0, 0.0);
        // The Green's function and its square, integrated over the other two axes.
        let (mut green, mut green_squared) = (0.0, 0.0);
        for kappa in (0..STEPS).rev().map(|step| (step as f64 + 0.5) * STEP) {
            let at_kappa = 4.0 * PI * (-kappa * kappa / 4.0).exp() / (kappa * kappa);
            let ring = TAU * kappa * STEP;
            (green, green_squared) = (
                green + ring * at_kappa,
                green_squared + ring * at_kappa * at_kappa,
            );
            for alias in [period - kappa, period + kappa] {
                let amplitude = (kappa / alias.max(kappa)).powi(order as i32);
                pairs +=
                    green_squared * amplitude * amplitude * (alias * alias + kappa * kappa + 4.0);
                own += green * amplitude * period;
            }
        }
        let measure = 2.0 * STEP / TAU.powi(3);
        let variance = 3.0 * self.density * self.alpha * measure * pairs
            + 1.5 * (self.alpha * self.alpha * measure * own).powi(2);
        self.mean_square * variance.sqrt()
    }
}
