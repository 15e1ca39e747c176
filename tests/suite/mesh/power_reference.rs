//! Power spectra by direct Fourier sums in `f64`, sharing no code with the library.

use std::f64::consts::{PI, TAU};

use corpuscle_bench::reference::mesh::spline;
use glam::DVec2;

/// Positions and weights.
pub type Set = (Vec<[f64; 3]>, Vec<f64>);

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub nodes: usize,
    pub side: f64,
    pub order: usize,
    pub compensate: bool,
    pub interlace: bool,
    pub axis: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Bin {
    pub modes: f64,
    pub k: f64,
    pub multipoles: [f64; 3],
}

/// L₀, L₂ and L₄, each times 2l + 1.
pub fn legendre(mu: f64) -> [f64; 3] {
    let fourth = (35.0 * mu.powi(4) - 30.0 * mu * mu + 3.0) / 8.0;
    [1.0, 5.0 * (3.0 * mu * mu - 1.0) / 2.0, 9.0 * fourth]
}

impl Case {
    /// Σ share·exp(−ikx) over the nodes of one axis, which lie `offset` cells off the origin.
    fn along_axis(&self, position: f64, number: i64, offset: f64) -> DVec2 {
        let (nodes, number) = (self.nodes as f64, number as f64);
        let cells = position / self.side * nodes;
        let term = |step: i32| {
            let node = cells.floor() + f64::from(step) + offset;
            spline(self.order, cells - node) * DVec2::from_angle(-TAU * number * node / nodes)
        };
        let angle = PI * number / nodes;
        let window = match self.compensate && number != 0.0 {
            true => (angle.sin() / angle).powi(self.order as i32),
            false => 1.0,
        };
        (-3..=3).map(term).sum::<DVec2>() / window
    }

    fn contrast(&self, (positions, weights): &Set, wave: [i64; 3]) -> DVec2 {
        let on_mesh = |offset: f64| {
            let terms = positions.iter().zip(weights).map(|(position, &weight)| {
                let factors =
                    (0..3).map(|axis| self.along_axis(position[axis], wave[axis], offset));
                factors.fold(DVec2::new(weight, 0.0), DVec2::rotate)
            });
            terms.sum::<DVec2>() / weights.iter().sum::<f64>()
        };
        match self.interlace {
            true => (on_mesh(0.0) + on_mesh(0.5)) / 2.0,
            false => on_mesh(0.0),
        }
    }

    /// Every wave from −N/2 to N/2. The two signs of the Nyquist frequency share one mode.
    pub fn spectrum(&self, first: &Set, second: Option<&Set>) -> Vec<Bin> {
        let half = self.nodes as i64 / 2;
        let mut bins = vec![Bin::default(); half as usize];
        for wave in cube(-half, half) {
            let radius = length(wave);
            let Some(bin) = bins.get_mut((radius.round() as usize).wrapping_sub(1)) else {
                continue;
            };
            let at_nyquist = wave.iter().filter(|n| 2 * n.abs() == self.nodes as i64);
            let share = 0.5f64.powi(at_nyquist.count() as i32);
            let one = self.contrast(first, wave);
            let power = one.dot(second.map_or(one, |set| self.contrast(set, wave)));
            bin.modes += share;
            bin.k += share * radius * TAU / self.side;
            let factors = legendre(wave[self.axis] as f64 / radius);
            for (sum, factor) in bin.multipoles.iter_mut().zip(factors) {
                *sum += share * factor * power * self.side.powi(3);
            }
        }
        for bin in &mut bins {
            bin.k /= bin.modes;
            bin.multipoles = bin.multipoles.map(|sum| sum / bin.modes);
        }
        bins
    }
}

/// Every triple of whole numbers from `low` to `high`.
pub fn cube(low: i64, high: i64) -> impl Iterator<Item = [i64; 3]> {
    let square = move |x| (low..=high).flat_map(move |y| (low..=high).map(move |z| [x, y, z]));
    (low..=high).flat_map(square)
}

pub fn length(wave: [i64; 3]) -> f64 {
    (wave.iter().map(|n| n * n).sum::<i64>() as f64).sqrt()
}
