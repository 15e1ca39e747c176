//! Pictures of bodies as glowing points, drawn on the device.

mod plan;
mod population;
mod smoother;

use glam::DVec3;
pub use plan::RenderPlan;
pub use population::Population;

use crate::device::buffer::bytes_of;
use crate::error::require;
use crate::geometry::orthonormal;
use crate::{Device, Ranks, Real, Result, imaging::projection};

/// The longest side that a GIF can have.
const MAX_SIDE: usize = u16::MAX as usize;

/// An orthographic camera, and the populations of bodies that it draws.
///
/// Brightness is logarithmic in the number of bodies on a pixel, on a scale that is the same in
/// every frame. Pixels are indexed `[row][column]`, and row 0 is the bottom of the picture.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Renderer {
    columns: usize,
    rows: usize,
    pixels_per_unit: f64,
    center: [f64; 3],
    right: [f64; 3],
    up: [f64; 3],
    exposure: f64,
    neighbors: usize,
    populations: Vec<Population>,
    /// Those that the bodies are divided among, and the index of this one's first.
    divided: (Ranks, usize),
}

impl Renderer {
    /// Looks along z at the origin, with x to the right and y up. Until populations are given,
    /// all bodies are luminous.
    pub fn new(columns: usize, rows: usize, pixels_per_unit: f64) -> Self {
        Self {
            columns,
            rows,
            pixels_per_unit,
            center: [0.0; 3],
            right: [1.0, 0.0, 0.0],
            up: [0.0, 1.0, 0.0],
            exposure: 1.0,
            neighbors: 0,
            populations: Vec::new(),
            divided: (Ranks::single(), 0),
        }
    }

    /// The point in the middle of the picture.
    pub fn center(self, center: impl Into<[f64; 3]>) -> Self {
        Self {
            center: center.into(),
            ..self
        }
    }

    /// Sets the directions of right and up. They need not be unit vectors, and `up` is made
    /// perpendicular to `right`.
    pub fn axes(self, right: impl Into<[f64; 3]>, up: impl Into<[f64; 3]>) -> Self {
        Self {
            right: right.into(),
            up: up.into(),
            ..self
        }
    }

    /// Multiplies the density before its logarithm is taken; 1 by default.
    pub fn exposure(self, exposure: f64) -> Self {
        Self { exposure, ..self }
    }

    /// Spreads each body's light out to its `neighbors`-th nearest neighbor in its own population,
    /// so that sparse regions glow evenly and dense ones stay sharp. 32 is a good value. The
    /// default, 0, gives all bodies of a population the same glow.
    ///
    /// A smoothed picture has at most 32768 pixels a side, and the last bit of a pixel may vary
    /// from run to run.
    pub fn smoothing(self, neighbors: usize) -> Self {
        Self { neighbors, ..self }
    }

    /// Adds populations. Bodies in none of them are not drawn.
    pub fn populations(mut self, populations: impl IntoIterator<Item = Population>) -> Self {
        self.populations.extend(populations);
        self
    }

    /// Each of `ranks` passes only its own positions, which are those of the bodies from `first_body` on, and gets
    /// the picture of them all. Drawing is then collective. Counts and populations are still of all bodies. With
    /// [smoothing](Self::smoothing), every rank gathers all positions.
    pub fn divided(self, ranks: &Ranks, first_body: usize) -> Self {
        Self {
            divided: (ranks.clone(), first_body),
            ..self
        }
    }

    /// An upper bound on the device memory that [`plan`](Self::plan) allocates.
    pub fn scratch_bytes(&self, device: &Device, bodies: usize) -> u64 {
        RenderPlan::bytes_needed(self, device, &self.layers(bodies))
    }

    /// The populations that have bodies, in the order in which they are drawn.
    fn layers(&self, bodies: usize) -> Vec<Population> {
        let everything = (self.populations.is_empty()).then(|| Population::luminous(0..bodies));
        let mut layers: Vec<_> = (self.populations.iter().cloned().chain(everything))
            .filter(|population| !population.bodies.is_empty())
            .map(|population| match self.neighbors {
                0 => population,
                _ => population.smoothed(self.columns.saturating_mul(self.rows)),
            })
            .collect();
        layers.sort_by_key(Population::is_dark);
        layers
    }

    /// Prepares to draw `bodies` bodies. Waits.
    pub fn plan(&self, device: &Device, bodies: usize) -> Result<RenderPlan> {
        self.plan_leaving(device, bodies, 0)
    }

    /// Draws a host slice of positions, and returns the pixels as red, green and blue. Waits.
    pub fn frame<T: Real>(
        &self,
        device: &Device,
        positions: &[impl Copy + Into<[T; 3]>],
    ) -> Result<Vec<[u8; 3]>> {
        let count = positions.len();
        let mut plan = self.plan_leaving(device, count, bytes_of::<[T; 3]>(count))?;
        plan.frame(device.upload_as::<[T; 3]>(positions)?.view())
    }

    /// A plan that leaves `more_bytes` of the device's memory free.
    fn plan_leaving(&self, device: &Device, bodies: usize, more_bytes: u64) -> Result<RenderPlan> {
        let size = (self.columns, self.rows);
        let longest = match self.neighbors {
            0 => MAX_SIDE,
            _ => projection::MAX_SIDE,
        };
        let fits = |side| (1..=longest).contains(&side);
        require(
            fits(size.0) && fits(size.1),
            "the picture's size",
            size,
            format_args!("1 to {longest} pixels a side"),
        )?;
        for (name, value) in [
            ("the scale", self.pixels_per_unit),
            ("the exposure", self.exposure),
        ] {
            require(
                value.is_finite() && value > 0.0,
                name,
                value,
                "finite and positive",
            )?;
        }
        require(
            DVec3::from(self.center).is_finite(),
            "the center",
            self.center,
            "finite",
        )?;

        let [right, up] = orthonormal(self.right, self.up)?;
        let axes = [right, up, right.cross(up)].map(|axis| (axis * self.pixels_per_unit).into());

        for population in &self.populations {
            population.check(bodies)?;
        }
        device.check_memory(
            self.scratch_bytes(device, bodies)
                .saturating_add(more_bytes),
        )?;
        RenderPlan::new(self, device, axes, self.layers(bodies), bodies)
    }
}
