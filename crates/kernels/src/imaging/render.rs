//! Pictures of bodies as glowing points. Each population is counted into pixels, blurred along
//! rows, then blurred along columns and added to a linear color image, the *light*. That is finally
//! converted to 8 bits. With smoothing, the glow comes from an SPH projection of the counts.
//!
//! Images are indexed `[row][column]` and have fewer than 2³² pixels.

use crate::arch::fault::{Fault, Faults, all_finite};
use crate::arch::kernel::arguments;
use crate::arch::{atomic, backend};
use crate::geometry::Body;
use crate::{ForEach, Number, Ptr, Real};

/// Positions are kept to this fraction of a pixel, so that counts are integers and do not depend
/// on the order of the atomics.
const SUBPIXELS: u64 = 256;

/// What one body adds to the counts.
pub const COUNT_PER_BODY: u64 = SUBPIXELS * SUBPIXELS;

/// Positions are clamped to this many pixels, so that smoothing lengths stay within a projection's
/// limits.
const FARTHEST: f64 = 1e8;

arguments! {
    /// Deposits each body bilinearly on its four nearest pixels.
    pub struct Splat<T: Real> {
        pub positions: Ptr<[T; 3]>,
        /// The caller's index of `positions[0]`.
        pub first_body: u64,
        pub center: [f64; 3],
        /// Right, up and toward the viewer, in pixels per unit of length.
        pub axes: [[f64; 3]; 3],
        /// Columns and rows.
        pub size: [u64; 2],
        pub counts: Ptr<u64>,
        /// Unless empty, receives each body's position in pixels from the center, with its count as
        /// its mass.
        pub places: Ptr<Body<f32>>,
        pub faults: Faults,
    }
}

impl<T: Real> ForEach for Splat<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.positions.len()
    }

    #[inline(always)]
    unsafe fn element(&self, body: usize) {
        // SAFETY: the positions are only read.
        let position = unsafe {
            let position = self.positions.read(body);
            let index = self.first_body as usize + body;
            self.faults
                .require(all_finite(position), Fault::Position, index);
            position
        };
        let [x, y, z] = [0, 1, 2].map(|axis| position[axis].to_f64() - self.center[axis]);
        let seen = self.axes.map(|[a, b, c]| a * x + b * y + c * z);
        if !self.places.is_empty() {
            #[allow(clippy::manual_clamp, reason = "`clamp` would keep a NaN")]
            let position = seen.map(|at| at.max(-FARTHEST).min(FARTHEST) as f32);
            let mass = COUNT_PER_BODY as f32;
            // SAFETY: there is a place for each body, and this call alone writes this one.
            unsafe { self.places.write(body, Body { position, mass }) }
        }
        // Measured from the center of pixel −1, so that every visible position is positive.
        let place = [0, 1].map(|axis| seen[axis] + 0.5 * (self.size[axis] + 1) as f64);
        let shows = |axis: usize| place[axis] > 0.0 && place[axis] < (self.size[axis] + 1) as f64;
        if !(shows(0) && shows(1)) {
            return;
        }
        let [columns, rows] = place.map(|place| {
            let fine = (place * SUBPIXELS as f64) as u64;
            let (pixel, weight) = (fine / SUBPIXELS, fine % SUBPIXELS);
            [(pixel.wrapping_sub(1), SUBPIXELS - weight), (pixel, weight)]
        });
        for (row, row_weight) in rows {
            for (column, column_weight) in columns {
                if column < self.size[0] && row < self.size[1] {
                    let pixel = (row * self.size[0] + column) as usize;
                    // SAFETY: in bounds by the test above; only atomics touch the counts.
                    unsafe { atomic::add_u64(self.counts, pixel, row_weight * column_weight) }
                }
            }
        }
    }
}

arguments! {
    /// Two Gaussians side by side: a body's sharp core, and its wide glow.
    pub struct Blur {
        /// An odd number of weights.
        pub taps: Ptr<[f32; 2]>,
        pub columns: u64,
    }
}

impl Blur {
    /// Convolves `sample` at `at` along a line of `len` pixels, mirrored at its ends.
    ///
    /// # Safety
    /// The taps are live.
    #[inline(always)]
    unsafe fn along(&self, at: u32, len: u32, sample: impl Fn(u32) -> [f32; 2]) -> [f32; 2] {
        let taps = self.taps.len() as u32;
        let mut sum = [0.0; 2];
        for tap in 0..taps {
            // SAFETY: guaranteed by the caller.
            let weight = unsafe { self.taps.read(tap as usize) };
            let from = (at + tap).abs_diff(taps / 2);
            let value = sample(from.min((2 * (len - 1)).saturating_sub(from)));
            sum = [sum[0] + weight[0] * value[0], sum[1] + weight[1] * value[1]];
        }
        sum
    }
}

arguments! {
    pub struct BlurRows {
        pub blur: Blur,
        pub counts: Ptr<u64>,
        /// Unless empty, the source of the glow in place of the counts.
        pub smoothed: Ptr<f32>,
        pub blurred: Ptr<[f32; 2]>,
    }
}

impl ForEach for BlurRows {
    #[inline(always)]
    fn count(&self) -> usize {
        self.counts.len()
    }

    #[inline(always)]
    unsafe fn element(&self, pixel: usize) {
        let columns = self.blur.columns as u32;
        let column = pixel as u32 % columns;
        let row_start = pixel - column as usize;
        // SAFETY: the counts are only read, and this call alone writes this pixel.
        unsafe {
            let sample = |at| {
                let pixel = row_start + at as usize;
                let count = self.counts.read(pixel) as i64 as f32;
                match self.smoothed.is_empty() {
                    true => [count; 2],
                    false => [count, self.smoothed.read(pixel)],
                }
            };
            self.blurred
                .write(pixel, self.blur.along(column, columns, sample));
        }
    }
}

arguments! {
    /// Finishes the blur, and adds color · log₂(1 + gain · count) / `octaves` to the light.
    pub struct Shade {
        pub blur: Blur,
        pub rows: u64,
        pub blurred: Ptr<[f32; 2]>,
        /// Of the core and of the glow.
        pub gains: [f64; 2],
        /// 0 leaves the logarithm to [`Stretch`], and adds color · gain · count.
        pub octaves: f64,
        pub color: [f64; 3],
        /// How quickly this population fades behind the light already drawn, or 0 for no fading.
        pub recedes: f64,
        pub light: Ptr<[f32; 3]>,
    }
}

impl ForEach for Shade {
    #[inline(always)]
    fn count(&self) -> usize {
        self.light.len()
    }

    #[inline(always)]
    unsafe fn element(&self, pixel: usize) {
        let columns = self.blur.columns as u32;
        let (row, column) = (pixel as u32 / columns, pixel as u32 % columns);
        // SAFETY: the blurred rows are only read, and this call alone touches this pixel's light.
        unsafe {
            let sample = |at| self.blurred.read((at * columns + column) as usize);
            let [core, glow] = self.blur.along(row, self.rows as u32, sample);
            let density = core * self.gains[0] as f32 + glow * self.gains[1] as f32;
            let light = self.light.read(pixel);
            let clear = (1.0 - self.recedes as f32 * light[0].max(light[1]).max(light[2])).max(0.0);
            let level = match self.octaves > 0.0 {
                true => backend::log2_f32(1.0 + density) / self.octaves as f32,
                false => density,
            };
            let level = level * clear * clear * clear;
            self.light.write(
                pixel,
                [0, 1, 2].map(|c| light[c] + level * self.color[c] as f32),
            );
        }
    }
}

arguments! {
    /// Applies a logarithmic stretch to the summed light and preserves its hue, as astronomical
    /// images do. A pixel therefore has the color of its brightest population.
    pub struct Stretch {
        /// The doublings of light from 1 to white.
        pub octaves: f64,
        pub light: Ptr<[f32; 3]>,
    }
}

impl ForEach for Stretch {
    #[inline(always)]
    fn count(&self) -> usize {
        self.light.len()
    }

    #[inline(always)]
    unsafe fn element(&self, pixel: usize) {
        /// The slope at black, less 1. It lifts tidal tails, and leaves cores room below white.
        const LIFT: f32 = 2.4;
        const HUE_LENGTH: f32 = 1.25;
        const WARM_WHITE: [f32; 3] = [1.0, 0.96, 0.88];
        // SAFETY: this call alone touches this pixel.
        let light = unsafe { self.light.read(pixel) };
        let most = light[0].max(light[1]).max(light[2]).max(f32::MIN_POSITIVE);
        let mean = (light[0] + light[1] + light[2]) / 3.0;
        let level = backend::log2_f32(1.0 + mean) / self.octaves as f32;
        let brightness = level * (1.0 + LIFT) / (1.0 + LIFT * level);
        let paleness = (level * level).min(1.0);
        // Squared to saturate the color, because dim colors look gray.
        let [red, green, blue] = light.map(|channel| (channel / most) * (channel / most));
        // Hues are normalized, so that no bright seam appears where one blends into another.
        let squared_length = (red * red + green * green + blue * blue).max(1.0);
        let hue = [red, green, blue].map(|part| part * HUE_LENGTH * squared_length.inverse_sqrt());
        let stretched =
            [0, 1, 2].map(|c| brightness * (hue[c] + (WARM_WHITE[c] - hue[c]) * paleness));
        // SAFETY: as above.
        unsafe { self.light.write(pixel, stretched) }
    }
}

arguments! {
    /// Turns light into 8-bit color.
    pub struct ToneMap {
        pub light: Ptr<[f32; 3]>,
        pub pixels: Ptr<[u8; 3]>,
    }
}

impl ForEach for ToneMap {
    #[inline(always)]
    fn count(&self) -> usize {
        self.pixels.len()
    }

    #[inline(always)]
    unsafe fn element(&self, pixel: usize) {
        // SAFETY: the light is only read, and this call alone writes this pixel.
        unsafe {
            let light = self.light.read(pixel);
            // An overexposed channel spills into the others, toward white, as on film.
            let spill = (light[0].max(light[1]).max(light[2]) - 1.0).max(0.0);
            self.pixels.write(
                pixel,
                light.map(|level| (255.0 * (level + spill) + 0.5) as u8),
            );
        }
    }
}
