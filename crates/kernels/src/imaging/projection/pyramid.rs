//! The image pyramid that particles are drawn on: the map itself, and levels of ever larger pixels.

use bytemuck::{Pod, Zeroable};

use crate::arch::fault::{Fault, Faults};
use crate::arch::kernel::{Words, arguments};
use crate::{ForEach, Ptr, Real};

/// A grid of summed weights, indexed `[row][column]`. Pairs are (horizontal, vertical).
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Level {
    /// Its pixels per pixel of level 0: 1, about 1/2, about 1/4 and so on.
    pub scales: [f64; 2],
    /// The variance, in its own pixels squared, that upsampling to level 0 adds to a footprint.
    /// Particles are drawn narrower by that much.
    pub blurs: [f32; 2],
    /// Extra pixels on each side of the view, which upsampling and the choice of method read.
    pub margins: [u32; 2],
    /// With the margins.
    pub size: [u32; 2],
    /// Where it starts among the sums.
    pub offset: u64,
}

// SAFETY: six words.
unsafe impl Words for Level {}

impl Level {
    #[inline(always)]
    pub fn pixels(&self) -> usize {
        self.size[0] as usize * self.size[1] as usize
    }

    #[inline(always)]
    pub fn index(&self, column: u32, row: u32) -> usize {
        self.offset as usize + (row * self.size[0] + column) as usize
    }

    /// As [`index`](Self::index), counted from the view's corner instead of the margins'.
    #[inline(always)]
    pub fn index_in_view(&self, column: u32, row: u32) -> usize {
        self.index(column + self.margins[0], row + self.margins[1])
    }
}

/// A size class of particles. They are binned into square cells, and all the footprints of a cell
/// fit in a block of `windows` × `windows` windows. Lengths are in the level's pixels.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Class {
    pub level: Level,
    /// The level's resolution relative to level 0, along the finer axis of each.
    pub shrink: f32,
    /// Each axis's resolution relative to the finer axis.
    pub aspect: [f32; 2],
    /// The largest support radius. The cells start this far outside the level.
    pub reach: u32,
    pub cell: u32,
    pub cells: [u32; 2],
    pub first_key: u32,
    pub window_side: u32,
    pub windows: u32,
}

impl Class {
    /// The first key beyond its cells.
    #[inline(always)]
    pub fn end_key(&self) -> u32 {
        self.first_key + self.cells[0] * self.cells[1]
    }
}

arguments! {
    /// Upsamples a level and adds it to the next finer one. Each coarse pixel is spread as a
    /// quadratic B-spline, which is non-negative and conserves its weight exactly.
    pub struct Refine {
        pub coarse: Level,
        pub fine: Level,
        /// A fine pixel's sides in coarse pixels, at most 1.
        pub ratios: [f64; 2],
        pub sums: Ptr<f64>,
    }
}

/// The integral of the quadratic B-spline from its center to `x`.
#[inline(always)]
fn spline_integral(x: f64) -> f64 {
    let (distance, tail) = (x.abs(), (1.5 - x.abs()).max(0.0));
    let inner = distance * (0.75 - distance * distance * (1.0 / 3.0));
    (if distance < 0.5 {
        inner
    } else {
        0.5 - tail * tail * tail * (1.0 / 6.0)
    })
    .copysign(x)
}

impl Refine {
    /// The first of the four coarse pixels that may reach fine pixel `index`, and their shares.
    #[inline(always)]
    fn parents<const AXIS: usize>(&self, index: u32) -> (u32, [f64; 4]) {
        let from_edge = f64::from(index) - f64::from(self.fine.margins[AXIS]);
        let low = from_edge * self.ratios[AXIS] + f64::from(self.coarse.margins[AXIS]);
        let first = Real::floor(low) - 1.0;
        let mut shares = [0.0; 4];
        for (parent, share) in shares.iter_mut().enumerate() {
            let low = low - (first + parent as f64 + 0.5);
            *share = (spline_integral(low + self.ratios[AXIS]) - spline_integral(low)).max(0.0);
        }
        (first as u32, shares)
    }
}

impl ForEach for Refine {
    #[inline(always)]
    fn count(&self) -> usize {
        self.fine.pixels()
    }

    #[inline(always)]
    unsafe fn element(&self, pixel: usize) {
        let (column, row) = (
            pixel as u32 % self.fine.size[0],
            pixel as u32 / self.fine.size[0],
        );
        let ((first_x, across), (first_y, down)) =
            (self.parents::<0>(column), self.parents::<1>(row));
        let index = self.fine.index(column, row);
        // SAFETY: the coarse level is only read, within its margins; this call alone touches this
        // fine pixel.
        unsafe {
            let mut sum = self.sums.read(index);
            for (y, down) in down.iter().enumerate() {
                let coarse = self
                    .sums
                    .window(self.coarse.index(first_x, first_y + y as u32), 4);
                let near = across[0] * coarse.read(0) + across[1] * coarse.read(1);
                sum += down * (near + (across[2] * coarse.read(2) + across[3] * coarse.read(3)));
            }
            self.sums.write(index, sum);
        }
    }
}

arguments! {
    /// Stores level 0 as a density, and as a mean if `means` is not empty.
    pub struct Resolve<T: Real> {
        pub level: Level,
        /// The level's pixels per pixel of the map. It exceeds one only to make oblong pixels
        /// nearly square.
        pub subpixels: [u64; 2],
        /// The map's width.
        pub columns: u64,
        pub weights: Ptr<f64>,
        /// The sums of weight times value.
        pub products: Ptr<f64>,
        /// From a pixel's summed weight to its density.
        pub factor: f64,
        pub densities: Ptr<T>,
        pub means: Ptr<T>,
        pub faults: Faults,
    }
}

impl<T: Real> ForEach for Resolve<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.densities.len()
    }

    #[inline(always)]
    unsafe fn element(&self, pixel: usize) {
        let (column, row) = (
            pixel as u32 % self.columns as u32,
            pixel as u32 / self.columns as u32,
        );
        let [across, down] = self.subpixels.map(|count| count as u32);
        // SAFETY: the sums are only read, and this call alone writes this pixel.
        unsafe {
            let total = |sums: Ptr<f64>| {
                let mut total = 0.0;
                for y in row * down..(row + 1) * down {
                    for x in column * across..(column + 1) * across {
                        total += sums.read(self.level.index_in_view(x, y));
                    }
                }
                total
            };
            let weight = total(self.weights);
            let density = T::from_f64(weight * self.factor);
            self.faults
                .require(density.is_finite(), Fault::Pixel, pixel);
            self.densities.write(pixel, density);
            if !self.means.is_empty() {
                let mean = if weight == 0.0 {
                    f64::NAN
                } else {
                    total(self.products) / weight
                };
                self.means.write(pixel, T::from_f64(mean));
            }
        }
    }
}
