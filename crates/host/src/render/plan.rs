//! The launches that draw a frame.

use corpuscle_kernels::render::{Blur, BlurRows, COUNT_PER_BODY, Develop, Shade, Splat};

use super::population::MOST_TAPS;
use super::{Population, Renderer};
use crate::buffer::bytes_of;
use crate::device::BUILTIN;
use crate::{Buffer, Device, Real, Result, View, ViewMut};

/// A [`Renderer`] ready to draw on a device.
#[derive(Debug)]
pub struct RenderPlan {
    settings: Renderer,
    /// Right and up, in pixels per unit of length.
    axes: [[f64; 3]; 2],
    bodies: usize,
    layers: Vec<(Population, Buffer<[f32; 2]>)>,
    counts: Buffer<u64>,
    blurred: Buffer<[f32; 2]>,
    light: Buffer<[f32; 3]>,
    pixels: Buffer<[u8; 3]>,
}

impl RenderPlan {
    pub(super) fn bytes_needed(settings: &Renderer) -> u64 {
        const PER_PIXEL: usize = 8 + 2 * 4 + 3 * 4 + 3;
        let taps = bytes_of::<[f32; 2]>(MOST_TAPS * settings.populations.len().max(1));
        bytes_of::<[u8; PER_PIXEL]>(settings.columns.saturating_mul(settings.rows))
            .saturating_add(taps)
    }

    pub(super) fn new(
        settings: &Renderer,
        device: &Device,
        axes: [[f64; 3]; 2],
        populations: &[Population],
        bodies: usize,
    ) -> Result<Self> {
        let pixels = settings.columns * settings.rows;
        let mut layers: Vec<(Population, _)> = (populations.iter())
            .filter(|population| !population.bodies.is_empty())
            .map(|population| Ok((population.clone(), device.upload(&population.taps(pixels))?)))
            .collect::<Result<_>>()?;
        layers.sort_by_key(|(population, _)| population.look.recedes);
        Ok(Self {
            settings: settings.clone(),
            axes,
            bodies,
            layers,
            counts: Buffer::scratch(device, pixels)?,
            blurred: Buffer::scratch(device, pixels)?,
            light: Buffer::scratch(device, pixels)?,
            pixels: Buffer::scratch(device, pixels)?,
        })
    }

    /// Enqueues drawing the bodies at `positions` into `pixels`.
    pub fn run<T: Real>(
        &mut self,
        positions: View<'_, [T; 3]>,
        pixels: ViewMut<'_, [u8; 3]>,
    ) -> Result<()> {
        let pixels = pixels
            .view()
            .checked("pixels", self.light.device(), self.light.len())?;
        self.draw(
            positions,
            Develop {
                light: self.light.ptr(),
                pixels,
            },
        )
    }

    /// Draws the bodies at `positions` and returns the pixels. Waits.
    pub fn frame<T: Real>(&mut self, positions: View<'_, [T; 3]>) -> Result<Vec<[u8; 3]>> {
        self.draw(
            positions,
            Develop {
                light: self.light.ptr(),
                pixels: self.pixels.ptr(),
            },
        )?;
        self.pixels.to_vec()
    }

    fn draw<T: Real>(&mut self, positions: View<'_, [T; 3]>, develop: Develop) -> Result<()> {
        let device = &self.light.device().clone();
        positions.checked("positions", device, self.bodies)?;
        device.stage("render", || {
            self.light.clear()?;
            for layer in 0..self.layers.len() {
                self.counts.clear()?;
                self.add_layer(layer, positions)?;
            }
            // SAFETY: the callers pass this plan's light, and exclusive pixels of its size.
            unsafe { device.for_each(&BUILTIN, &develop) }
        })
    }

    fn add_layer<T: Real>(&mut self, layer: usize, positions: View<'_, [T; 3]>) -> Result<()> {
        let (device, (population, taps)) = (self.light.device(), &self.layers[layer]);
        let (columns, rows) = (self.settings.columns as u64, self.settings.rows as u64);
        let splat = Splat {
            positions: positions.slice(population.bodies())?.ptr(),
            first_body: population.bodies.start as u64,
            center: self.settings.center,
            axes: self.axes,
            size: [columns, rows],
            counts: self.counts.ptr(),
            faults: device.faults(),
        };
        let blur = Blur {
            taps: taps.ptr(),
            columns,
        };
        let blur_rows = BlurRows {
            blur,
            counts: splat.counts,
            blurred: self.blurred.ptr(),
        };

        let look = population.look;
        let even_count =
            (population.bodies.len() as u64 * COUNT_PER_BODY) as f64 / (columns * rows) as f64;
        let gain = self.settings.exposure / (look.faintest * even_count);
        let shade = Shade {
            blur,
            rows,
            blurred: blur_rows.blurred,
            gains: [gain * (1.0 - look.glow), gain * look.glow],
            octaves: look.octaves,
            color: population.color.map(|channel| f64::from(channel) / 255.0),
            recedes: look.recedes.into(),
            light: self.light.ptr(),
        };
        // SAFETY: `draw` checked the positions, and the rest are this plan's buffers of one size.
        unsafe {
            device.for_each(&BUILTIN, &splat)?;
            device.for_each(&BUILTIN, &blur_rows)?;
            device.for_each(&BUILTIN, &shade)
        }
    }
}
