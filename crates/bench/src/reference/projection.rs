//! A sample of an SPH map's pixels, by quadrature of the cubic spline.

use std::f64::consts::PI;

use rayon::prelude::*;

use crate::projection::WIDTH;

/// The sample is a regular grid of this many pixels a side.
pub const CHECKED: usize = 64;

/// The cubic spline's integral along the line of sight, tabulated against the squared distance.
fn column_table() -> Vec<f64> {
    let spline = |q: f64| {
        8.0 / PI
            * if q < 0.5 {
                1.0 - 6.0 * q * q * (1.0 - q)
            } else {
                2.0 * (1.0 - q).max(0.0).powi(3)
            }
    };
    let column = |index: u32| {
        (0..400)
            .map(|z| {
                spline((f64::from(index) / 4096.0 + ((f64::from(z) + 0.5) / 400.0).powi(2)).sqrt())
            })
            .sum::<f64>()
            / 200.0
    };
    (0..4098).map(column).collect()
}

/// The checked pixels' density, and density times temperature, by two-point Gauss quadrature on
/// panels of at most a quarter of the support.
pub fn checked_pixels(gas: &[[f32; 6]], side: usize) -> Vec<[f64; 2]> {
    let (table, pixel, pitch) = (column_table(), WIDTH / side as f64, WIDTH / CHECKED as f64);
    let add = |mut sums: Vec<[f64; 2]>, row: &[f32; 6]| {
        let [x, y, _, support, mass, temperature] = row.map(f64::from);
        // Each checked pixel that the support overlaps, with that overlap in units of the support.
        let overlaps = |center: f64| {
            let center = center + 0.5 * WIDTH;
            let first = ((center - support - pixel) / pitch).ceil().max(0.0) as usize;
            let end = ((center + support) / pitch).ceil().min(CHECKED as f64) as usize;
            (first..end).map(move |index| {
                let edges = [0.0, pixel].map(|edge| {
                    ((index as f64 * pitch + edge - center) / support).clamp(-1.0, 1.0)
                });
                let points = 2 * (4.0 * (edges[1] - edges[0])).ceil().max(1.0) as usize;
                let weight = (edges[1] - edges[0]) / points as f64;
                let place = move |k: usize| {
                    edges[0] + weight * ((k | 1) as f64 + [-1.0, 1.0][k % 2] / 3f64.sqrt())
                };
                (index, weight, (0..points).map(place))
            })
        };
        for (row, height, ys) in overlaps(y) {
            for (column, width, xs) in overlaps(x) {
                let places = ys
                    .clone()
                    .flat_map(|y| xs.clone().map(move |x| 4096.0 * (x * x + y * y).min(1.0)));
                let sum: f64 = places
                    .map(|at| {
                        table[at as usize]
                            + (at - f64::from(at as u32))
                                * (table[at as usize + 1] - table[at as usize])
                    })
                    .sum();
                let density = mass * sum * width * height / (pixel * pixel);
                sums[row * CHECKED + column][0] += density;
                sums[row * CHECKED + column][1] += density * temperature;
            }
        }
        sums
    };
    let empty = || vec![[0.0; 2]; CHECKED * CHECKED];
    let merge = |a: Vec<[f64; 2]>, b: Vec<[f64; 2]>| {
        a.iter()
            .zip(b)
            .map(|(a, b)| [a[0] + b[0], a[1] + b[1]])
            .collect()
    };
    gas.par_iter()
        .with_min_len(1 << 16)
        .fold(empty, add)
        .reduce(empty, merge)
}
