//! Decides which particles the fast method may draw when every pixel must be accurate.
//!
//! The fast method's error under a particle is a small fraction of the brightness at its center,
//! counting all particles of its level. That is harmless where the map is nearly as bright over the
//! whole footprint. At the edge of a cloud or next to a clump, the error can be many times the true
//! value.
//!
//! So all particles are first drawn on a *trial* pyramid. [`Survey`] finds its *floor*, a lower
//! bound on the map, in small blocks of pixels. [`Select`] compares the brightness at each
//! particle's center with the floor under it, and passes those with too much contrast to
//! [`DrawDirect`](super::DrawDirect). Each particle is drawn entirely by one method, so its mass is
//! conserved.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::direct::{Disk, Extent};
use super::{Level, Particles, Record, Scene};
use crate::arch::fault::{Fault, Faults};
use crate::arch::kernel::{Words, arguments};
use crate::{ForEach, Ptr, Real};

/// The side of a block, in pixels of its level.
const BLOCK_SIDE: u32 = 4;

/// The fast method draws a particle only if its level, at its center, is at most this many times as
/// bright as the floor under it. That keeps its error within about 1% of the map.
const MAX_CONTRAST: f64 = 8.0;

/// The same for a slice, whose footprints are fitted less closely.
const MAX_SLICE_CONTRAST: f64 = 4.0;

/// On a coarse level, up to this fraction of a block's brightest pixel may have leaked into its
/// faintest from outside a support.
const SPILLED_SHARE: f64 = 0.1;

/// How far the fast method spreads weight beyond a support, in pixels of the particle's level: on
/// level 0, and on coarser levels.
const OVERSHOOT: [f64; 2] = [0.5, 3.0];

/// Below this fraction of the batch's largest, a weight could underflow in a record's `f32`.
const MIN_WEIGHT_FRACTION: f64 = 1e-30;

/// A level, cut into blocks.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct BlockGrid {
    pub level: Level,
    pub first_block: u32,
    /// The first key beyond those of the level's particles.
    pub end_key: u32,
}

// SAFETY: seven words.
unsafe impl Words for BlockGrid {}

impl BlockGrid {
    /// The number of blocks along an axis.
    #[inline(always)]
    fn side(&self, axis: usize) -> u32 {
        self.level.size[axis].div_ceil(BLOCK_SIDE)
    }

    /// The number of blocks.
    #[inline(always)]
    pub fn blocks(&self) -> u32 {
        self.side(0) * self.side(1)
    }

    /// The level's pixel along an axis that is nearest to `at`, which is in pixels of level 0.
    #[inline(always)]
    fn pixel<const AXIS: usize>(&self, at: f64) -> u32 {
        let level = &self.level;
        let pixel = at * level.scales[AXIS] + f64::from(level.margins[AXIS]);
        (pixel as u32).min(level.size[AXIS] - 1)
    }

    /// From a pixel's weight to the weight per pixel of level 0.
    #[inline(always)]
    fn brightness(&self, weight: f64) -> f64 {
        weight.abs() * self.level.scales[0] * self.level.scales[1]
    }

    /// The lowest floor of the blocks that meet a rectangle, which is in pixels of level 0.
    ///
    /// # Safety
    /// The floors are live, and nothing writes those of this grid meanwhile.
    #[inline(always)]
    unsafe fn lowest_floor(&self, floors: Ptr<f64>, x: [f64; 2], y: [f64; 2]) -> f64 {
        let blocks = |first: u32, last: u32| first / BLOCK_SIDE..last / BLOCK_SIDE + 1;
        let columns = blocks(self.pixel::<0>(x[0]), self.pixel::<0>(x[1]));
        let mut lowest = f64::MAX;
        for row in blocks(self.pixel::<1>(y[0]), self.pixel::<1>(y[1])) {
            for column in columns.clone() {
                let index = self.first_block + row * self.side(0) + column;
                // SAFETY: guaranteed by the caller, and the block is in the grid.
                lowest = Real::min(unsafe { floors.read(index as usize) }, lowest);
            }
        }
        lowest
    }
}

arguments! {
    /// Finds the floor of each block of a level: the least brightness of that level and all coarser
    /// ones. The finer levels are left out, which only lowers it.
    pub struct Survey {
        pub grid: BlockGrid,
        /// The next coarser level's, whose floors are known; empty for the coarsest.
        pub coarser: Ptr<BlockGrid>,
        pub trial: Ptr<f64>,
        pub floors: Ptr<f64>,
    }
}

impl Survey {
    /// The pixels of a block along an axis, and one more on each side, as the weight within a
    /// coarse pixel is not even.
    #[inline(always)]
    fn pixels<const AXIS: usize>(&self, block: u32) -> Range<u32> {
        let end = ((block + 1) * BLOCK_SIDE + 1).min(self.grid.level.size[AXIS]);
        (block * BLOCK_SIDE).saturating_sub(1)..end
    }

    /// The centers of a block's first and last pixels along an axis, in pixels of level 0.
    #[inline(always)]
    fn ends<const AXIS: usize>(&self, block: u32) -> [f64; 2] {
        let level = &self.grid.level;
        let first = f64::from(block * BLOCK_SIDE) + 0.5 - f64::from(level.margins[AXIS]);
        let last = first + f64::from(BLOCK_SIDE - 1);
        [first / level.scales[AXIS], last / level.scales[AXIS]]
    }
}

impl ForEach for Survey {
    #[inline(always)]
    fn count(&self) -> usize {
        self.grid.blocks() as usize
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let (grid, per_row) = (&self.grid, self.grid.side(0).max(1));
        let (x, y) = (index as u32 % per_row, index as u32 / per_row);
        // SAFETY: the trial and the coarser floors are only read, within their sizes. This call
        // alone writes this floor.
        unsafe {
            let (mut low, mut high) = (f64::MAX, 0.0);
            for row in self.pixels::<1>(y) {
                for column in self.pixels::<0>(x) {
                    let weight = self.trial.read(grid.level.index(column, row)).abs();
                    (low, high) = (Real::min(weight, low), Real::max(weight, high));
                }
            }
            let spilled = if grid.first_block == 0 {
                0.0
            } else {
                SPILLED_SHARE * high
            };
            let mut floor = grid.brightness(Real::max(low - spilled, 0.0));
            if !self.coarser.is_empty() {
                let (x, y) = (self.ends::<0>(x), self.ends::<1>(y));
                floor += self.coarser.read(0).lowest_floor(self.floors, x, y);
            }
            self.floors.write(grid.first_block as usize + index, floor);
        }
    }
}

arguments! {
    /// Counts the patches of each particle that must be drawn directly, and clears the weight in
    /// its record so that the fast method leaves it out.
    pub struct Select<T: Real> {
        pub scene: Scene<T>,
        /// Sorted.
        pub keys: Ptr<u32>,
        /// Each key's particle.
        pub order: Ptr<u32>,
        pub grids: Ptr<BlockGrid>,
        pub trial: Ptr<f64>,
        pub floors: Ptr<f64>,
        /// The units of the records' weights, and of weight times value.
        pub units: [Ptr<[f64; 2]>; 2],
        pub records: Ptr<Record>,
        /// For each key.
        pub patch_counts: Ptr<u32>,
    }
}

impl<T: Real> Select<T> {
    /// Whether the map is bright enough under all images of `disk` to hide the errors of its level.
    ///
    /// # Safety
    /// The grids, the trial and the floors are live, and there is such a level.
    #[inline(always)]
    unsafe fn errors_are_hidden(&self, disk: &Disk, level: usize) -> bool {
        // SAFETY: guaranteed by the caller.
        let grid = unsafe { self.grids.read(level) };
        let overshoot = match level {
            0 => OVERSHOOT[0],
            _ => OVERSHOOT[1] / grid.level.scales[0].min(grid.level.scales[1]),
        };
        let ends_in_view = |extent: &Extent, image: u32| {
            let (center, reach) = (extent.center(image), extent.radius + overshoot);
            [
                (center - reach).max(0.0),
                (center + reach).min(extent.pixels),
            ]
        };
        let max_contrast = match self.scene.slice {
            0 => MAX_CONTRAST,
            _ => MAX_SLICE_CONTRAST,
        };
        let [across, down] = &disk.extents;
        let column = grid.pixel::<0>(across.middle_center());
        let center = grid
            .level
            .index(column, grid.pixel::<1>(down.middle_center()));
        // SAFETY: guaranteed by the caller, and the pixel is in the level.
        unsafe {
            let brightness = grid.brightness(self.trial.read(center));
            for image_y in 0..down.images {
                for image_x in 0..across.images {
                    let (x, y) = (ends_in_view(across, image_x), ends_in_view(down, image_y));
                    if brightness >= max_contrast * grid.lowest_floor(self.floors, x, y) {
                        return false;
                    }
                }
            }
        }
        true
    }

    /// The number of patches to draw directly, or `None` to leave the particle to the fast method.
    ///
    /// # Safety
    /// As for [`ForEach::element`], and `index` is the particle with this key.
    #[inline(always)]
    unsafe fn patches(&self, key: u32, index: usize) -> Option<u32> {
        // SAFETY: guaranteed by the caller; a particle that has a level is in view.
        unsafe {
            let level =
                (0..self.grids.len()).find(|&level| key < self.grids.read(level).end_key)?;
            let particles = &self.scene.particles;
            let weight = particles.weights.read(index).to_f64();
            if weight == 0.0 {
                return None;
            }
            let fits = |number: f64, unit: Ptr<[f64; 2]>| {
                number == 0.0 || number.abs() > MIN_WEIGHT_FRACTION * unit.read(0)[0]
            };
            let disk = self.scene.disk(index);
            let is_fast = disk.patches() > 0
                && fits(weight, self.units[0])
                && fits(weight * particles.value(index), self.units[1])
                && self.errors_are_hidden(&disk, level);
            (!is_fast).then_some(disk.patches())
        }
    }
}

impl<T: Real> ForEach for Select<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.keys.len()
    }

    #[inline(always)]
    unsafe fn element(&self, place: usize) {
        // SAFETY: the order names each particle once, so this call alone touches its record.
        unsafe {
            let index = self.order.read(place) as usize;
            let patches = self.patches(self.keys.read(place), index);
            if patches.is_some() {
                let mut record = self.records.read(index);
                record.weight = 0.0;
                self.records.write(index, record);
            }
            self.patch_counts.write(place, patches.unwrap_or(0));
        }
    }
}

arguments! {
    /// Multiplies the records' weights by the particles' values.
    pub struct ApplyValues<T: Real> {
        pub particles: Particles<T>,
        /// The units of the records' weights, before and after.
        pub units: [Ptr<[f64; 2]>; 2],
        pub records: Ptr<Record>,
        pub faults: Faults,
    }
}

impl<T: Real> ForEach for ApplyValues<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.records.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: this call alone touches this record, and the rest is only read.
        unsafe {
            let particles = &self.particles;
            let is_finite = particles.weight(index).is_finite();
            (self.faults).require(is_finite, Fault::Value, particles.first as usize + index);
            let mut record = self.records.read(index);
            let weight = f64::from(record.weight) * self.units[0].read(0)[0];
            record.weight = (weight * particles.value(index) * self.units[1].read(0)[1]) as f32;
            self.records.write(index, record);
        }
    }
}
