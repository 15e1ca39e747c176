//! SPH maps by oversampling in `f64`, sharing no code with the library. The kernels are written
//! piecewise with their published normalizations.

use std::f64::consts::PI;

use corpuscle::projection::SphKernel::{self, *};
use glam::{DVec2, DVec3, Vec3Swizzles};
use rayon::prelude::*;

pub const KERNELS: [SphKernel; 6] = [
    CubicSpline,
    QuarticSpline,
    QuinticSpline,
    WendlandC2,
    WendlandC4,
    WendlandC6,
];

/// W at distance `q`, for unit mass and unit support.
pub fn density(kernel: SphKernel, q: f64) -> f64 {
    let inside = |edge: f64, value: f64| if q < edge { value } else { 0.0 };
    let (u, quartic, quintic) = (1.0 - q, 2.5 * q, 3.0 * q);
    let value = match kernel {
        CubicSpline if q < 0.5 => 8.0 * (1.0 - 6.0 * q * q * u),
        CubicSpline => 16.0 * u.powi(3),
        QuarticSpline => {
            let inner = inside(0.2, 10.0 * (0.5 - quartic).powi(4))
                - inside(0.6, 5.0 * (1.5 - quartic).powi(4));
            2.5f64.powi(3) / 20.0 * ((2.5 - quartic).powi(4) + inner)
        }
        QuinticSpline => {
            let inner = inside(1.0 / 3.0, 15.0 * (1.0 - quintic).powi(5))
                - inside(2.0 / 3.0, 6.0 * (2.0 - quintic).powi(5));
            27.0 / 120.0 * ((3.0 - quintic).powi(5) + inner)
        }
        WendlandC2 => 21.0 / 2.0 * u.powi(4) * (1.0 + 4.0 * q),
        WendlandC4 => 495.0 / 32.0 * u.powi(6) * (1.0 + 6.0 * q + 35.0 / 3.0 * q * q),
        WendlandC6 => 1365.0 / 64.0 * u.powi(8) * (1.0 + 8.0 * q + 25.0 * q * q + 32.0 * q.powi(3)),
        _ => unimplemented!("{kernel:?}"),
    };
    inside(1.0, value / PI)
}

#[derive(Clone, Copy, Debug)]
pub struct Blob {
    /// Right, up and in depth from the view's center.
    pub at: DVec3,
    pub radius: f64,
    pub mass: f64,
}

/// The intervals of [`Reference::columns`].
const CHORDS: usize = 1000;

pub struct Reference {
    kernel: SphKernel,
    /// The integral along the line of sight, to the power 1 / [`power`](Self::power), by half the
    /// length of its chord; empty for a slice. That root is nearly linear in the tail.
    columns: Vec<f64>,
    /// Near the rim the integral goes as the chord to this power.
    power: i32,
}

/// The nodes and weights of two-point Gauss quadrature on equal panels.
fn gauss(from: f64, to: f64, panels: usize) -> impl Iterator<Item = (f64, f64)> {
    let weight = (to - from) / (2 * panels) as f64;
    let place = |k: usize| (k | 1) as f64 + [-1.0, 1.0][k % 2] / 3f64.sqrt();
    (0..2 * panels).map(move |k| (from + weight * place(k), weight))
}

impl Reference {
    pub fn new(kernel: SphKernel, slice: bool) -> Self {
        let ratio = density(kernel, 0.9998) / density(kernel, 0.9999);
        let power = 2 * ratio.log2().round() as i32 + 1;
        let column = |index: usize| {
            let half_chord = index as f64 / CHORDS as f64;
            let along = |(z, weight): (f64, f64)| {
                2.0 * weight * density(kernel, (1.0 - half_chord * half_chord + z * z).sqrt())
            };
            let column: f64 = gauss(0.0, half_chord, 50).map(along).sum();
            column.powf(f64::from(power).recip())
        };
        Self {
            kernel,
            columns: (0..if slice { 0 } else { CHORDS + 1 })
                .map(column)
                .collect(),
            power,
        }
    }

    /// For unit mass and support, where 1 − q² is `inside`.
    fn at(&self, inside: f64) -> f64 {
        if self.columns.is_empty() {
            return density(self.kernel, (1.0 - inside).max(0.0).sqrt());
        }
        let at = inside.max(0.0).sqrt() * CHORDS as f64;
        let index = (at as usize).min(CHORDS - 1);
        let [below, above] = [self.columns[index], self.columns[index + 1]];
        (below + (at - index as f64) * (above - below)).powi(self.power)
    }

    /// A particle's mean density over a rectangle; `None` if that misses the square around it.
    ///
    /// The quadrature covers only the part within the support, so it resolves a sliver at the rim.
    fn share(&self, blob: &Blob, corner: DVec2, size: DVec2) -> Option<f64> {
        let [low, high] = [corner, corner + size].map(|at| (at - blob.at.xy()) / blob.radius);
        if low.max_element() >= 1.0 || high.min_element() <= -1.0 {
            return None;
        }
        let (depth, per_depth) = match self.columns.is_empty() {
            true => (blob.at.z / blob.radius, blob.radius.recip()),
            false => (0.0, 1.0),
        };
        let section = 1.0 - depth * depth;
        let nearest = DVec2::ZERO.clamp(low, high);
        let farthest = low.abs().max(high.abs());
        let [most, least] = [nearest, farthest].map(|at| section - at.length_squared());
        if most <= 0.0 {
            return Some(0.0);
        }
        // The panels resolve both the kernel's core and its fall across the rectangle.
        let for_fall = (8.0 * (1.0 - least.max(0.0) / most)).ceil();
        let nodes = |low: f64, high: f64, inside: f64| {
            let reach = inside.max(0.0).sqrt();
            let [from, to] = [low, high].map(|end| end.clamp(-reach, reach));
            let panels = (12.0 * (to - from) / section.sqrt()).ceil().max(for_fall);
            gauss(from, to, panels as usize)
        };
        let mut sum = 0.0;
        for (x, width) in nodes(low.x, high.x, section - nearest.y * nearest.y) {
            for (y, height) in nodes(low.y, high.y, section - x * x) {
                sum += width * height * self.at(section - x * x - y * y);
            }
        }
        Some(blob.mass * sum * per_depth / size.element_product())
    }

    /// For each pixel, the indices of the particles near it and their densities there.
    pub fn shares(
        &self,
        blobs: &[Blob],
        [columns, rows]: [usize; 2],
        extent: [f64; 2],
    ) -> Vec<Vec<(usize, f64)>> {
        let size = DVec2::from(extent) / DVec2::new(columns as f64, rows as f64);
        let pixel = |index: usize| {
            let corner = DVec2::new((index % columns) as f64, (index / columns) as f64) * size
                - 0.5 * DVec2::from(extent);
            let share = |(index, blob)| Some((index, self.share(blob, corner, size)?));
            blobs.iter().enumerate().filter_map(share).collect()
        };
        (0..columns * rows).into_par_iter().map(pixel).collect()
    }

    pub fn map(&self, blobs: &[Blob], pixels: [usize; 2], extent: [f64; 2]) -> Vec<f64> {
        let sum = |shares: &Vec<(usize, f64)>| shares.iter().map(|(_, share)| share).sum();
        self.shares(blobs, pixels, extent).iter().map(sum).collect()
    }
}

pub fn relative_l1(found: &[f64], exact: &[f64]) -> f64 {
    assert_eq!(found.len(), exact.len());
    found
        .iter()
        .zip(exact)
        .map(|(found, exact)| (found - exact).abs())
        .sum::<f64>()
        / exact.iter().sum::<f64>()
}
