//! A smoothing kernel's footprints, on the device.

use corpuscle_kernels::projection::{INTERVALS, Node, SECTIONS};
use rayon::prelude::*;

use super::factors::Shape;
use super::{Projection, SphKernel};
use crate::buffer::bytes_of;
use crate::{Buffer, Device, Result};

/// See the fields of the same names in `Classify` and `Draw`.
pub(super) struct Tables {
    pub sections: Buffer<[f32; 2]>,
    pub spreads: Buffer<f32>,
    pub nodes: Buffer<Node>,
    pub passes: usize,
}

/// The numbers of passes, shapes and sections.
fn counts(settings: &Projection) -> (usize, usize, usize) {
    let passes = if settings.exact { 2 } else { 1 };
    if settings.slice {
        (passes, 16 * passes * passes, SECTIONS + 1)
    } else {
        (passes, 1, 1)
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

    pub fn new(settings: &Projection, device: &Device) -> Result<Self> {
        let ((passes, shapes, sections), kernel) = (counts(settings), settings.kernel);
        let (shapes, sections): (Vec<Shape>, Vec<_>) = if settings.slice {
            let cut = |shape: usize| {
                let depth_squared = ((shape as f64 + 0.5) / shapes as f64).powi(2);
                Shape::new(passes, |r| {
                    kernel.at((depth_squared + (1.0 - depth_squared) * r * r).sqrt())
                })
            };
            let sections =
                (0..sections).map(|index| section(kernel, index as f64 / SECTIONS as f64));
            (
                (0..shapes).into_par_iter().map(cut).collect(),
                sections.collect(),
            )
        } else {
            let spread = (kernel.moment(4, 0.0) / kernel.moment(2, 0.0) / 3.0).sqrt();
            (
                vec![Shape::new(passes, |r| kernel.column(r))],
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
        })
    }
}
