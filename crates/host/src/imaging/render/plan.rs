//! The launches that draw a frame.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::imaging::render::{
    Blur, BlurRows, COUNT_PER_BODY, Shade, Splat, Stretch, ToneMap,
};

use super::population::{MAX_TAPS, SMOOTHED_OCTAVES};
use super::smoother::Smoother;
use super::{Population, Renderer};
use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::{Buffer, Device, Ranks, Real, Result, View, ViewMut};

/// A [`Renderer`] ready to draw on a device.
#[derive(Debug)]
pub struct RenderPlan {
    settings: Renderer,
    /// Right, up and toward the viewer, in pixels per unit of length.
    axes: [[f64; 3]; 3],
    bodies: usize,
    layers: Vec<(Buffer<[f32; 2]>, Population)>,
    smoother: Option<Smoother>,
    counts: Buffer<u64>,
    blurred: Buffer<[f32; 2]>,
    light: Buffer<[f32; 3]>,
    pixels: Buffer<[u8; 3]>,
}

impl RenderPlan {
    pub(super) fn bytes_needed(settings: &Renderer, device: &Device, layers: &[Population]) -> u64 {
        const PER_PIXEL: usize = 8 + 2 * 4 + 3 * 4 + 3;
        let taps = bytes_of::<[f32; 2]>(MAX_TAPS * layers.len());
        let smoother = match settings.neighbors {
            0 => 0,
            _ => Smoother::bytes_needed(settings, device, layers),
        };
        bytes_of::<[u8; PER_PIXEL]>(settings.columns.saturating_mul(settings.rows))
            .saturating_add(taps)
            .saturating_add(smoother)
    }

    pub(super) fn new(
        settings: &Renderer,
        device: &Device,
        axes: [[f64; 3]; 3],
        layers: Vec<Population>,
        bodies: usize,
    ) -> Result<Self> {
        let pixels = settings.columns * settings.rows;
        let smoother = (settings.neighbors > 0).then(|| Smoother::new(settings, device, &layers));
        let layers = (layers.into_iter())
            .map(|layer| Ok((device.upload(&layer.taps(pixels))?, layer)))
            .collect::<Result<_>>()?;
        Ok(Self {
            settings: settings.clone(),
            axes,
            bodies,
            layers,
            smoother: smoother.transpose()?,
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
            ToneMap {
                light: self.light.ptr(),
                pixels,
            },
        )
    }

    /// Draws the bodies at `positions` and returns the pixels. Waits.
    pub fn frame<T: Real>(&mut self, positions: View<'_, [T; 3]>) -> Result<Vec<[u8; 3]>> {
        self.draw(
            positions,
            ToneMap {
                light: self.light.ptr(),
                pixels: self.pixels.ptr(),
            },
        )?;
        self.pixels.to_vec()
    }

    fn draw<T: Real>(&mut self, positions: View<'_, [T; 3]>, tone_map: ToneMap) -> Result<()> {
        let device = &self.light.device().clone();
        let (ranks, first) = &self.settings.divided.clone();
        if ranks.size() > 1 && self.smoother.is_some() {
            let all = device.upload(&ranks.all_gather(&positions.to_vec()?)?)?;
            return self.draw_share(all.view(), (&Ranks::single(), 0), tone_map);
        }
        self.draw_share(positions, (ranks, *first), tone_map)
    }

    fn draw_share<T: Real>(
        &mut self,
        positions: View<'_, [T; 3]>,
        share: (&Ranks, usize),
        tone_map: ToneMap,
    ) -> Result<()> {
        let device = &self.light.device().clone();
        positions.checked(
            "positions",
            device,
            if share.0.size() == 1 {
                self.bodies
            } else {
                positions.len()
            },
        )?;
        device.stage("render", || {
            self.light.clear()?;
            let stars = self.layers.partition_point(|(_, layer)| !layer.is_dark());
            (0..stars).try_for_each(|layer| self.add_layer(layer, positions, share))?;
            if self.smoother.is_some() {
                let stretch = Stretch {
                    octaves: SMOOTHED_OCTAVES,
                    light: self.light.ptr(),
                };
                // SAFETY: the light is this plan's.
                unsafe { device.for_each(&BUILTIN, &stretch)? }
            }
            (stars..self.layers.len())
                .try_for_each(|layer| self.add_layer(layer, positions, share))?;
            // SAFETY: the callers pass this plan's light, and exclusive pixels of its size.
            unsafe { device.for_each(&BUILTIN, &tone_map) }
        })
    }

    fn add_layer<T: Real>(
        &mut self,
        layer: usize,
        positions: View<'_, [T; 3]>,
        (ranks, first): (&Ranks, usize),
    ) -> Result<()> {
        self.counts.clear()?;
        let (device, (taps, population)) = (self.light.device(), &self.layers[layer]);
        let (columns, rows) = (self.settings.columns as u64, self.settings.rows as u64);
        let [start, end] =
            [population.bodies.start, population.bodies.end].map(|body| body.saturating_sub(first));
        let splat = Splat {
            positions: positions.ptr().part(start..end),
            first_body: (first + start) as u64,
            center: self.settings.center,
            axes: self.axes,
            size: [columns, rows],
            counts: self.counts.ptr(),
            places: self.smoother.as_ref().map_or(Ptr::EMPTY, Smoother::places),
            faults: device.faults(),
        };
        // SAFETY: `draw` checked the positions, and the places suffice for the largest layer.
        unsafe { device.for_each(&BUILTIN, &splat)? }
        if ranks.size() > 1 {
            let mut counts = self.counts.to_vec()?;
            ranks.sum(&mut counts)?;
            self.counts.view_mut().write(&counts)?;
        }
        let smoothed = match &mut self.smoother {
            Some(smoother) => smoother.spread(layer, population.bodies.len())?,
            None => Ptr::EMPTY,
        };
        let blur = Blur {
            taps: taps.ptr(),
            columns,
        };
        let blur_rows = BlurRows {
            blur,
            counts: splat.counts,
            smoothed,
            blurred: self.blurred.ptr(),
        };

        let style = population.style;
        let even_count =
            (population.bodies.len() as u64 * COUNT_PER_BODY) as f64 / (columns * rows) as f64;
        let gain = self.settings.exposure / (style.faintest * even_count);
        let shade = Shade {
            blur,
            rows,
            blurred: blur_rows.blurred,
            gains: [gain * (1.0 - style.glow), gain * style.glow],
            octaves: style.octaves,
            color: population.color.map(|channel| f64::from(channel) / 255.0),
            recedes: style.recedes,
            light: self.light.ptr(),
        };
        // SAFETY: these are this plan's buffers, all of the picture's size.
        unsafe {
            device.for_each(&BUILTIN, &blur_rows)?;
            device.for_each(&BUILTIN, &shade)
        }
    }
}
