//! A smoothing kernel's footprints, on the device.

use corpuscle_kernels::imaging::projection::{INTERVALS, Node, SECTIONS};
use rayon::prelude::*;

use super::factors::Shape;
use super::profile::Profile;
use super::{Projection, SphKernel};
use crate::device::buffer::bytes_of;
use crate::{Buffer, Device, Result};

/// See the fields of the same names in `Classify` and `Draw`.
pub(super) struct Tables {
    pub sections: Buffer<[f32; 2]>,
    pub spreads: Buffer<f32>,
    pub nodes: Buffer<Node>,
    pub passes: usize,
    pub sharpening: f64,
}

/// The shapes of a projection: the plain one, and ever sharper ones.
const SHARPNESSES: usize = 5;

/// The blur of a level far above level 0: 1/3 · (1 + 1/4 + 1/16 + …).
const MAX_BLUR: f64 = 4.0 / 9.0;

/// The numbers of passes, shapes and sections.
fn counts(settings: &Projection) -> (usize, usize, usize) {
    match (settings.slice, settings.exact) {
        (false, false) => (1, SHARPNESSES, 1),
        (false, true) => (2, SHARPNESSES, 1),
        (true, false) => (1, 32, SECTIONS + 1),
        (true, true) => (3, 128, SECTIONS + 1),
    }
}

/// The weight per unit depth, and the spread, of a unit kernel cut at `depth` from its center.
fn section(kernel: SphKernel, depth: f64) -> [f32; 2] {
    // With q² = r² + z², the plane's 2πr dr is 2πq dq.
    let (weight, outer) = (kernel.moment(1, depth), kernel.moment(3, depth));
    let variance = if weight > 0.0 {
        0.5 * (outer / weight - depth * depth)
    } else {
        0.0
    };
    [weight / (2.0 * kernel.moment(2, 0.0)), variance.sqrt()].map(|value| value as f32)
}

impl Tables {
    pub fn bytes_needed(settings: &Projection) -> u64 {
        let (passes, shapes, sections) = counts(settings);
        bytes_of::<Node>(shapes * passes * (INTERVALS + 1)) + bytes_of::<f32>(shapes + 2 * sections)
    }

    /// `reach` is the largest support radius on a coarse level, in its pixels.
    pub fn new(settings: &Projection, reach: u32, device: &Device) -> Result<Self> {
        let mut sharpening = 0.0;
        let ((passes, shapes, sections), kernel) = (counts(settings), settings.kernel);
        let (shapes, sections): (Vec<Shape>, Vec<_>) = if settings.slice {
            let cut = |shape: usize, r: f64| {
                let depth_squared = ((shape as f64 + 0.5) / shapes as f64).powi(2);
                kernel.at((depth_squared + (1.0 - depth_squared) * r * r).sqrt())
            };
            let sections =
                (0..sections).map(|index| section(kernel, index as f64 / SECTIONS as f64));
            (Shape::series(shapes, passes, cut), sections.collect())
        } else {
            let spread = (kernel.moment(4, 0.0) / kernel.moment(2, 0.0) / 3.0).sqrt();
            sharpening = (shapes - 1) as f64 / MAX_BLUR * (0.5 * f64::from(reach) * spread).powi(2);
            let column = Profile::sample(|r| kernel.column(r));
            let sharpened = |shape: usize| column.sharpened(spread, shape as f64 / sharpening);
            let profiles: Vec<_> = (0..shapes).into_par_iter().map(sharpened).collect();
            (
                Shape::series(shapes, passes, |shape, r| profiles[shape].at(r)),
                vec![[1.0, spread as f32]],
            )
        };
        Ok(Self {
            sections: device.upload(&sections)?,
            spreads: device.upload(
                &shapes
                    .iter()
                    .map(|shape| shape.spread as f32)
                    .collect::<Vec<_>>(),
            )?,
            nodes: device.upload(
                &shapes
                    .into_iter()
                    .flat_map(|shape| shape.nodes)
                    .collect::<Vec<_>>(),
            )?,
            passes,
            sharpening,
        })
    }
}
