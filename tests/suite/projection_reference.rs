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

pub struct Reference {
    kernel: SphKernel,
    /// The integral along the line of sight, by distance; empty for a slice.
    columns: Vec<f64>,
}

impl Reference {
    pub fn new(kernel: SphKernel, slice: bool) -> Self {
        let column = |index: usize| {
            let along = |step: usize| {
                density(
                    kernel,
                    (index as f64 / 1000.0).hypot((step as f64 + 0.5) / 300.0),
                )
            };
            (0..300).map(along).sum::<f64>() / 150.0
        };
        Self {
            kernel,
            columns: (0..if slice { 0 } else { 1002 }).map(column).collect(),
        }
    }

    fn at(&self, blob: &Blob, point: DVec2) -> f64 {
        if self.columns.is_empty() {
            let q = point.extend(0.0).distance(blob.at) / blob.radius;
            return density(self.kernel, q) / blob.radius.powi(3);
        }
        let at = (point.distance(blob.at.xy()) / blob.radius).min(1.0) * 1000.0;
        let [below, above] = [0, 1].map(|step| self.columns[at as usize + step]);
        (below + at.fract() * (above - below)) / blob.radius.powi(2)
    }

    /// Two-point Gauss quadrature, on panels that resolve each kernel.
    pub fn map(&self, blobs: &[Blob], [columns, rows]: [usize; 2], extent: [f64; 2]) -> Vec<f64> {
        let size = DVec2::from(extent) / DVec2::new(columns as f64, rows as f64);
        let pixel = |index: usize| {
            let corner = DVec2::new((index % columns) as f64, (index / columns) as f64) * size
                - 0.5 * DVec2::from(extent);
            let mut mass = 0.0;
            for blob in blobs {
                let low = corner.max(blob.at.xy() - blob.radius);
                let span = (corner + size).min(blob.at.xy() + blob.radius) - low;
                if span.min_element() <= 0.0 {
                    continue;
                }
                let points = 2.0 * (span / blob.radius * 12.0).ceil();
                let place = |k: usize| (k / 2 * 2 + 1) as f64 + [-1.0, 1.0][k % 2] / 3f64.sqrt();
                for (i, j) in
                    (0..points.x as usize).flat_map(|i| (0..points.y as usize).map(move |j| (i, j)))
                {
                    let point = low + span / points * DVec2::new(place(i), place(j));
                    mass += blob.mass * self.at(blob, point) * (span / points).element_product();
                }
            }
            mass / size.element_product()
        };
        (0..columns * rows).into_par_iter().map(pixel).collect()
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
