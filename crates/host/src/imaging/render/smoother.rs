//! Spreads each body of a population as far as its k-th nearest neighbor.

use corpuscle_kernels::Ptr;

use super::{Population, Renderer};
use crate::device::buffer::bytes_of;
use crate::imaging::projection::{Particles, ProjectionPlan};
use crate::spatial::nearest::{Found, NearestPlan};
use crate::{Body, Buffer, Device, Nearest, Projection, Result};

/// It works in pixels and in `f32`, whatever the precision of the bodies.
#[derive(Debug)]
pub(super) struct Smoother {
    /// One for each layer.
    searches: Vec<NearestPlan<f32>>,
    projection: ProjectionPlan<f32>,
    places: Buffer<Body<f32>>,
    lengths: Buffer<f32>,
    map: Buffer<f32>,
}

fn nearest(settings: &Renderer, layer: &Population) -> Nearest {
    Nearest::new(settings.neighbors.min(layer.bodies.len()))
}

fn projection(settings: &Renderer) -> Projection {
    Projection::new(settings.columns, settings.rows, settings.columns as f64)
}

fn largest(layers: &[Population]) -> usize {
    let counts = layers.iter().map(|layer| layer.bodies.len());
    counts.max().unwrap_or(0)
}

impl Smoother {
    pub fn bytes_needed(settings: &Renderer, device: &Device, layers: &[Population]) -> u64 {
        let bodies = largest(layers);
        let searches = (layers.iter())
            .map(|layer| nearest(settings, layer).scratch_bytes::<f32>(device, layer.bodies.len()));
        let others = [
            projection(settings).scratch_bytes::<f32>(device, bodies),
            bytes_of::<Body<f32>>(bodies),
            bytes_of::<f32>(bodies),
            bytes_of::<f32>(settings.columns.saturating_mul(settings.rows)),
        ];
        searches.chain(others).fold(0, u64::saturating_add)
    }

    pub fn new(settings: &Renderer, device: &Device, layers: &[Population]) -> Result<Self> {
        let bodies = largest(layers);
        Ok(Self {
            searches: (layers.iter())
                .map(|layer| nearest(settings, layer).plan(device, layer.bodies.len()))
                .collect::<Result<_>>()?,
            projection: projection(settings).plan(device, bodies)?,
            places: Buffer::scratch(device, bodies)?,
            lengths: Buffer::scratch(device, bodies)?,
            map: Buffer::scratch(device, settings.columns * settings.rows)?,
        })
    }

    /// Where a splat leaves the bodies of any layer.
    pub fn places(&self) -> Ptr<Body<f32>> {
        self.places.ptr()
    }

    /// Smooths the `bodies` bodies of `layer`, which have just been placed, and returns their
    /// counts per pixel.
    pub fn spread(&mut self, layer: usize, bodies: usize) -> Result<Ptr<f32>> {
        let places = self.places.first(bodies);
        let found = Found::new().smoothing_lengths(self.lengths.view_mut().slice(..bodies)?);
        self.searches[layer].run(places.positions(), found)?;
        let lengths = self.lengths.first(bodies);
        let particles = Particles::new(places.positions(), lengths, places.masses());
        self.projection.run(particles, self.map.view_mut())?;
        Ok(self.map.ptr())
    }
}
