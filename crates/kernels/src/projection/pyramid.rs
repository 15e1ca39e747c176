//! The grids that particles are drawn on: the map itself, and levels of ever larger pixels.

use crate::fault::{Fault, Faults};
use crate::kernel::arguments;
use crate::{ForEach, Ptr, Real};

arguments! {
    /// A grid of summed weights, indexed `[row][column]`. Pairs are (horizontal, vertical).
    pub struct Level {
        /// Its pixels per pixel of level 0: 1, 1/2, 1/4 and so on.
        pub scale: f64,
        /// Pixels around the view, which refinement reads.
        pub margin: u64,
        /// With the margins.
        pub size: [u64; 2],
        /// Where it starts among the sums.
        pub offset: u64,
    }
}

impl Level {
    #[inline(always)]
    pub fn pixels(&self) -> usize {
        (self.size[0] * self.size[1]) as usize
    }

    #[inline(always)]
    pub fn index(&self, column: u32, row: u32) -> usize {
        (self.offset + u64::from(row) * self.size[0] + u64::from(column)) as usize
    }

    /// The variance, in its own pixels squared, that refinement down to level 0 adds to a
    /// footprint. Particles are drawn that much narrower.
    #[inline(always)]
    pub fn blur(&self) -> f64 {
        (1.0 - self.scale * self.scale) * (1.0 / 3.0)
    }
}

arguments! {
    /// Particles of like size. They are binned into square cells, and all the footprints of a
    /// cell fit a block of `windows` × `windows` windows. Lengths are in the level's pixels.
    pub struct Class {
        pub level: Level,
        /// The largest support radius. The cells start this far outside the level.
        pub reach: u64,
        pub cell: u64,
        pub cells: [u64; 2],
        pub first_key: u64,
        pub window_side: u64,
        pub windows: u64,
    }
}

arguments! {
    /// Adds a level to the next finer one by linear interpolation, which is never negative and
    /// hands out exactly each coarse pixel's weight.
    pub struct Refine {
        pub coarse: Level,
        pub fine: Level,
        pub sums: Ptr<f64>,
    }
}

impl ForEach for Refine {
    #[inline(always)]
    fn count(&self) -> usize {
        self.fine.pixels()
    }

    #[inline(always)]
    unsafe fn element(&self, pixel: usize) {
        let columns = self.fine.size[0] as u32;
        let (column, row) = (pixel as u32 % columns, pixel as u32 / columns);
        // The coarse pixel that holds a fine one, and its nearer neighbor.
        let parents = |fine: u32| {
            let at = fine + 2 * self.coarse.margin as u32 - self.fine.margin as u32;
            (at / 2, at / 2 + 2 * (at % 2) - 1)
        };
        let ((near_x, far_x), (near_y, far_y)) = (parents(column), parents(row));
        // SAFETY: the coarse level is only read, within its margins; this call alone touches this
        // fine pixel.
        unsafe {
            let coarse = |column, row| self.sums.read(self.coarse.index(column, row));
            let along = |row| 0.375 * coarse(near_x, row) + 0.125 * coarse(far_x, row);
            let index = self.fine.index(column, row);
            self.sums.write(
                index,
                self.sums.read(index) + 0.375 * along(near_y) + 0.125 * along(far_y),
            );
        }
    }
}

arguments! {
    /// Stores level 0 as a density, and as a mean if `means` is not empty.
    pub struct Resolve<T: Real> {
        pub level: Level,
        /// Pixels of the level in one of the map; more than one only to make them nearly square.
        pub subpixels: [u64; 2],
        /// The map's width.
        pub columns: u64,
        pub weights: Ptr<f64>,
        /// Of weight times value.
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
                        total += sums.read(self.level.index(x, y));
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
