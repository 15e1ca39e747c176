//! Checks a projection's settings, and lays out its camera, levels and classes.

use corpuscle_kernels::imaging::projection::{Camera, Class, Level};
use glam::DVec3;

use super::Projection;
use crate::Result;
use crate::error::require;
use crate::geometry::orthonormal;

/// Keeps pixel indices and sort keys within 32 bits.
pub(crate) const MAX_SIDE: usize = 1 << 15;

/// Enough levels for a support 10¹⁰ pixels wide.
const LEVELS: usize = 31;

/// These bound the number of periodic images, and so the running time.
const MAX_BOXES_IN_VIEW: f64 = 64.0;
const MAX_BOXES_IN_A_RADIUS: f64 = 8.0;

/// The pyramid assumes round footprints, so more elongated pixels are split into several squarer
/// ones.
const MAX_ASPECT_RATIO: f64 = 1.13;

/// The size classes, as `[reach, cell, window side, windows]`, with 2·reach + cell + 1 ≤ side ·
/// windows. Using larger classes reduces the blur from upsampling.
const SIZES: [[u32; 4]; 7] = [
    [2, 3, 8, 1],
    [6, 3, 16, 1],
    [9, 5, 24, 1],
    [13, 5, 32, 1],
    [27, 9, 32, 2],
    [59, 9, 32, 4],
    [123, 9, 32, 8],
];

pub(super) struct Layout {
    pub camera: Camera,
    pub subpixels: [u64; 2],
    /// The distance between periodic images along the map's axes, in pixels of level 0, or 0.
    pub periods: [f64; 2],
    pub levels: Vec<Level>,
    pub classes: Vec<Class>,
    /// The number of keys that particles in view can have.
    pub keys: u32,
    /// The pixels of all levels.
    pub sums: usize,
}

impl Layout {
    pub fn new(settings: &Projection) -> Result<Self> {
        let (pixels, extent) = (settings.pixels, settings.extent());
        let fits = |side: &usize| (1..=MAX_SIDE).contains(side);
        require(
            pixels.iter().all(fits),
            "the map's size",
            pixels,
            "1 to 32768 pixels a side",
        )?;
        let usable = |length: f64| (1e-100..1e100).contains(&length);
        require(
            extent.into_iter().all(usable),
            "the width and height",
            extent,
            "finite and positive",
        )?;
        require(
            settings.depth > 0.0,
            "the depth",
            settings.depth,
            "positive",
        )?;
        require(
            DVec3::from(settings.center).is_finite(),
            "the center",
            settings.center,
            "finite",
        )?;
        let [right, up] = orthonormal(settings.right, settings.up)?;
        let axes = [right, up, right.cross(up)];

        let subpixels = subpixels(extent[0] / pixels[0] as f64 / (extent[1] / pixels[1] as f64));
        let size = [0, 1].map(|axis| pixels[axis].saturating_mul(subpixels[axis]));
        require(
            size.iter().all(fits),
            "the size of a map with square pixels",
            size,
            "at most 32768 a side",
        )?;
        let scales = [0, 1].map(|axis| size[axis] as f64 / extent[axis]);
        let scale = scales[0].max(scales[1]);

        let mut layout = Self {
            camera: Camera {
                center: settings.center,
                axes: axes.map(Into::into),
                periods: [0.0; 3],
                inverse_periods: [0.0; 3],
                scales,
                scale,
                middle: size.map(|side| 0.5 * side as f64),
                half_depth: 0.5 * settings.depth,
                largest_radius: (10u64 << (LEVELS - 1)) as f64 / scale,
            },
            subpixels: subpixels.map(|count| count as u64),
            periods: [0.0; 2],
            levels: Vec::new(),
            classes: Vec::new(),
            keys: 0,
            sums: 0,
        };
        if settings.domain.is_periodic_along_all(3)? {
            let sides = settings.domain.rectangular_periods(1e100)?;
            layout.wrap(settings, sides.into(), axes)?;
        }
        // Slices have few particles, so they take larger windows instead of sharpened shapes.
        let sizes = match (settings.slice, settings.exact) {
            (false, false) => 4,
            (true, false) => 5,
            (false, true) => 6,
            (true, true) => 7,
        };
        let margins = [0, 1].map(|axis| {
            // To choose a particle's method, the trial must cover its center even if only its tail
            // is in view. A view of a whole periodic box contains an image of every center anyway.
            let period = layout.periods[axis];
            let shows_all = period > 0.0 && period < size[axis] as f64 + 1.0;
            let [reach, ..] = SIZES[sizes - 1];
            reach * u32::from(settings.needs_accurate_tails() && !shows_all)
        });
        layout.stack(size, margins, &SIZES[..sizes]);
        Ok(layout)
    }

    fn wrap(&mut self, settings: &Projection, sides: DVec3, axes: [DVec3; 3]) -> Result<()> {
        let camera = &mut self.camera;
        (camera.periods, camera.inverse_periods) = (sides.into(), sides.recip().into());
        if axes
            .iter()
            .any(|axis| axis.abs().cmpgt(DVec3::ZERO).bitmask().count_ones() > 1)
        {
            return Ok(());
        }
        let [across, down, deep] = axes.map(|axis| axis.abs().dot(sides));
        self.periods = [across * camera.scales[0], down * camera.scales[1]];
        let boxes = [settings.extent()[0] / across, settings.extent()[1] / down];
        let bounded =
            (0..2).all(|axis| boxes[axis] <= MAX_BOXES_IN_VIEW && self.periods[axis] > 0.99);
        require(
            bounded,
            "the number of periodic boxes across the view",
            boxes,
            "at most 64, and at most one per pixel",
        )?;

        camera.largest_radius = camera
            .largest_radius
            .min(MAX_BOXES_IN_A_RADIUS * across.min(down));
        if settings.slice {
            // Only the nearest image in depth is cut.
            camera.largest_radius = camera.largest_radius.min(0.5 * deep);
        }
        if settings.depth >= deep {
            // Rounding must not lose a particle on the box's face.
            camera.half_depth = f64::INFINITY;
        }
        Ok(())
    }

    /// Each level gets at least these `margins`.
    fn stack(&mut self, size: [usize; 2], margins: [u32; 2], sizes: &[[u32; 4]]) {
        let mut level = Level {
            scales: [1.0; 2],
            blurs: [0.0; 2],
            margins,
            size: [0, 1].map(|axis| size[axis] as u32 + 2 * margins[axis]),
            offset: 0,
        };
        for index in 0..LEVELS {
            let per_length = [0, 1].map(|axis| level.scales[axis] * self.camera.scales[axis]);
            let most = per_length[0].max(per_length[1]);
            self.sums += level.pixels();
            self.levels.push(level);
            // A particle of half the largest reach or less is drawn on a finer level.
            let is_used =
                |[reach, ..]: &&[u32; 4]| index == 0 || 2 * reach > sizes[sizes.len() - 1][0];
            for &[reach, cell, window_side, windows] in sizes.iter().filter(is_used) {
                let cells = level.size.map(|side| (side + 2 * reach) / cell + 1);
                self.classes.push(Class {
                    level,
                    shrink: (most / self.camera.scale) as f32,
                    aspect: per_length.map(|own| (own / most) as f32),
                    reach,
                    cell,
                    cells,
                    first_key: self.keys,
                    window_side,
                    windows,
                });
                self.keys += cells[0] * cells[1];
            }
            if self.camera.largest_radius * most < 0.9 * f64::from(self.top_reach()) {
                return;
            }
            level = self.coarser(level, size, 0.5f64.powi(index as i32 + 1));
        }
    }

    /// The level after `fine`, at about `scale`.
    fn coarser(&self, fine: Level, view: [usize; 2], scale: f64) -> Level {
        let mut level = Level {
            offset: self.sums as u64,
            ..fine
        };
        for (axis, period) in self.periods.into_iter().enumerate() {
            // With a whole number of pixels to a period, all images are drawn alike, and so what
            // leaves the box on one side is exactly what enters on the other.
            let scale = if period > 0.0 {
                ((period * scale).floor().max(1.0) / period).min(1.0)
            } else {
                scale
            };
            let ratio = scale / fine.scales[axis];
            level.scales[axis] = scale;
            // The variance of a coarse pixel (1/12) replaces that of a fine one, and the spline
            // adds 1/4.
            level.blurs[axis] = (1.0 / 3.0 + f64::from(fine.blurs[axis]) * ratio * ratio) as f32;
            let for_refinement = (f64::from(fine.margins[axis]) * ratio).ceil() as u32 + 2;
            level.margins[axis] = for_refinement.max(self.levels[0].margins[axis]);
            level.size[axis] = (view[axis] as f64 * scale).ceil() as u32 + 2 * level.margins[axis];
        }
        level
    }

    /// The largest support radius on a coarse level, in its pixels.
    pub fn top_reach(&self) -> u32 {
        self.classes.last().map_or(0, |class| class.reach)
    }

    /// From the first key of the classes with windows of `side` to beyond their last.
    pub fn key_range(&self, side: usize) -> [u64; 2] {
        let mut classes = (self.classes.iter()).filter(|class| class.window_side as usize == side);
        let start = classes.clone().next().map_or(0, |class| class.first_key);
        let end = classes.next_back().map_or(0, Class::end_key);
        [start, end].map(u64::from)
    }
}

/// The columns and rows of subpixels for a pixel with this ratio of width to height.
fn subpixels(aspect: f64) -> [usize; 2] {
    let oblong = aspect.max(aspect.recip());
    let cuts = |short: usize| ((oblong * short as f64).round() as usize, short);
    let square = |&(long, short): &(usize, usize)| {
        (oblong * short as f64 / long as f64).ln().abs() <= MAX_ASPECT_RATIO.ln()
    };
    let (long, short) = (1..4).map(cuts).find(square).unwrap_or(cuts(4));
    if aspect > 1.0 {
        [long, short]
    } else {
        [short, long]
    }
}
