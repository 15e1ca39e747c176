//! Draws particles by integrating their true kernels over each pixel of level 0.
//!
//! A particle's pixels are divided into *patches*, and one thread draws each. The patches of all
//! particles are numbered consecutively, which balances the load whatever the particles' sizes.

use core::ops::Range;

use super::{Camera, Level, Particles, RadialKernel};
use crate::arch::atomic;
use crate::arch::kernel::arguments;
use crate::primitives::bisect::first_not;
use crate::{ForEach, Ptr, Real};

/// The columns and rows of a patch. With this many, a particle's patches are fewer than 2³².
pub const PATCH: [u32; 2] = [32, 16];

/// The radius of a point mass, in pixels. It is not zero, so that a point on a pixel's edge is
/// split evenly.
const MIN_RADIUS: f64 = 1.0 / (1u64 << 32) as f64;

arguments! {
    /// A batch of particles, and the view of them.
    pub struct Scene<T: Real> {
        pub particles: Particles<T>,
        pub camera: Camera,
        /// The distance between periodic images in pixels of level 0, or 0.
        pub periods: [f64; 2],
        /// 1 for a slice, and 0 for a projection.
        pub slice: u64,
    }
}

/// A disk's extent along one axis of the map, in pixels of level 0.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// The center of the first periodic image in view.
    center: f64,
    pub radius: f64,
    period: f64,
    /// How many images touch the view.
    pub images: u32,
    /// The size of the view.
    pub pixels: f64,
}

/// The part of the map that a particle's support covers.
#[derive(Clone, Copy)]
pub(super) struct Disk {
    pub extents: [Extent; 2],
    /// 1 − q² at its center.
    section: f64,
    /// Turns the kernel's integral over the unit disk into a share of the particle's weight.
    factor: f64,
}

impl<T: Real> Scene<T> {
    /// # Safety
    /// The particles are live, and [`Classify`](super::Classify) has found this one to be in view.
    #[inline(always)]
    pub(super) unsafe fn disk(&self, index: usize) -> Disk {
        let (particles, camera) = (&self.particles, &self.camera);
        // SAFETY: guaranteed by the caller.
        let (position, support) =
            unsafe { (particles.positions.read(index), particles.radii.read(index)) };
        let ([x, y, depth], support) = (camera.view(position), support.to_f64());
        let (mut radius, mut section, mut factor) = (support, 1.0, 1.0);
        if self.slice != 0 {
            section = 1.0 - (depth / support) * (depth / support);
            radius = support * Real::sqrt(section);
            // The weights of a slice are per pixel of depth.
            factor = section / (support * camera.scale);
        }
        Disk {
            extents: [self.extent::<0>(x, radius), self.extent::<1>(y, radius)],
            section,
            factor,
        }
    }

    #[inline(always)]
    fn extent<const AXIS: usize>(&self, from_center: f64, radius: f64) -> Extent {
        let (scale, middle) = (self.camera.scales[AXIS], self.camera.middle[AXIS]);
        let (period, pixels) = (self.periods[AXIS], 2.0 * middle);
        let radius = (radius * scale).max(MIN_RADIUS);
        let mut center = from_center * scale + middle;
        let mut images = u32::from(-radius < center && center < pixels + radius);
        if period > 0.0 {
            center -= period * Real::floor((center + radius) / period);
            images = (Real::floor((pixels + radius - center) / period) + 1.0) as u32;
        }
        Extent {
            center,
            radius,
            period,
            images,
            pixels,
        }
    }
}

impl Extent {
    #[inline(always)]
    pub fn center(&self, image: u32) -> f64 {
        self.center + f64::from(image) * self.period
    }

    /// The center of the image that is nearest to the middle of the view.
    #[inline(always)]
    pub fn middle_center(&self) -> f64 {
        if self.images < 2 {
            return self.center;
        }
        self.center
            + self.period * Real::floor((0.5 * self.pixels - self.center) / self.period + 0.5)
    }

    /// The number of patches that covers any one image.
    #[inline(always)]
    fn patches_per_image(&self, side: u32) -> u32 {
        ((2.0 * self.radius + 2.0).min(self.pixels) as u32).div_ceil(side)
    }

    #[inline(always)]
    fn patches(&self, side: u32) -> u32 {
        self.images * self.patches_per_image(side)
    }

    /// The center of a patch's image, and the patch's pixels.
    #[inline(always)]
    fn patch(&self, patch: u32, side: u32) -> (f64, Range<u32>) {
        let per_image = self.patches_per_image(side).max(1);
        let center = self.center(patch / per_image);
        let start = (center - self.radius) as u32 + patch % per_image * side;
        let end = (center + self.radius + 1.0).min(self.pixels) as u32;
        (center, start..end.min(start + side))
    }
}

impl Disk {
    /// The number of patches, which is zero if the disk is out of view.
    #[inline(always)]
    pub fn patches(&self) -> u32 {
        self.extents[0].patches(PATCH[0]) * self.extents[1].patches(PATCH[1])
    }
}

/// Some pixels of one image of a particle.
pub struct Patch {
    pub columns: Range<u32>,
    pub rows: Range<u32>,
    /// The particle's weight.
    pub weight: f64,
    pub value: f64,
    /// The disk's center in pixels, and a pixel's size in its radii.
    center: [f64; 2],
    steps: [f64; 2],
    section: f32,
    /// From the kernel's integral to a share of the weight.
    factor: f64,
    is_slice: bool,
}

impl Patch {
    #[inline(always)]
    fn pixel_size(&self) -> [f32; 2] {
        [self.steps[0] as f32, self.steps[1] as f32]
    }

    /// Whether the disk is large enough for [`smooth_share`](Self::smooth_share).
    #[inline(always)]
    pub fn is_smooth(&self) -> bool {
        RadialKernel::is_smooth_over(self.pixel_size())
    }

    /// Like [`share`](Self::share) and several times faster, but negative near the rim, where it
    /// does not apply.
    #[inline(always)]
    pub fn smooth_share(&self, kernel: &RadialKernel, column: i32, row: i32) -> f64 {
        let x = (f64::from(column) + 0.5 - self.center[0]) * self.steps[0];
        let y = (f64::from(row) + 0.5 - self.center[1]) * self.steps[1];
        let mean = kernel.smooth_mean([x, y], self.pixel_size(), self.section);
        f64::from(mean) * (self.steps[0] * self.steps[1] * self.factor)
    }

    /// The share of the particle's weight that falls in a pixel.
    #[inline(always)]
    pub fn share(&self, kernel: &RadialKernel, column: u32, row: u32) -> f64 {
        let edges = |pixel: u32, center: f64, step: f64| {
            let low = f64::from(pixel) - center;
            [low * step, (low + 1.0) * step]
        };
        let x = edges(column, self.center[0], self.steps[0]);
        let y = edges(row, self.center[1], self.steps[1]);
        let spans_disk = |[low, high]: [f64; 2]| low <= -1.0 && high >= 1.0;
        if !self.is_slice && spans_disk(x) && spans_disk(y) {
            return 1.0;
        }
        kernel.integral(x, y, self.section) * self.factor
    }
}

arguments! {
    /// The kernel that patches are drawn with, and the sums that they are added to.
    pub struct Canvas {
        pub kernel: RadialKernel,
        pub level: Level,
        pub weights: Ptr<f64>,
        /// The sums of weight times value. Empty without a mean.
        pub products: Ptr<f64>,
    }
}

arguments! {
    pub struct DrawDirect<T: Real> {
        pub scene: Scene<T>,
        /// The particles' indices, in the order of their keys.
        pub order: Ptr<u32>,
        /// In that order, the number of each particle's first patch.
        pub first_patches: Ptr<u64>,
        /// The total number of patches. It stays on the device, so that the host need not wait.
        pub patches: Ptr<u64>,
        /// The number of threads that the patches are divided among.
        pub workers: u64,
        pub canvas: Canvas,
    }
}

impl<T: Real> DrawDirect<T> {
    /// # Safety
    /// The pointers are live, and there is a patch with this number.
    #[inline(always)]
    pub unsafe fn patch(&self, number: u64) -> Patch {
        // SAFETY: guaranteed by the caller. The first particle's first patch is 0, so the search
        // passes it.
        unsafe {
            let has_begun = |place| self.first_patches.read(place) <= number;
            let place = first_not(0..self.order.len() as u32, has_begun) as usize - 1;
            let patch = (number - self.first_patches.read(place)) as u32;
            let index = self.order.read(place) as usize;
            let (disk, particles) = (self.scene.disk(index), &self.scene.particles);
            let [across, down] = disk.extents;
            let per_row = across.patches(PATCH[0]).max(1);
            let (x, columns) = across.patch(patch % per_row, PATCH[0]);
            let (y, rows) = down.patch(patch / per_row, PATCH[1]);
            Patch {
                columns,
                rows,
                weight: particles.weights.read(index).to_f64(),
                value: particles.value(index),
                center: [x, y],
                steps: [1.0 / across.radius, 1.0 / down.radius],
                section: disk.section as f32,
                factor: disk.factor * (1.0 / RadialKernel::SCALE),
                is_slice: self.scene.slice != 0,
            }
        }
    }
}

impl Canvas {
    /// # Safety
    /// The sums are live, and only atomics touch them.
    #[inline(always)]
    unsafe fn draw(&self, patch: &Patch) {
        for row in patch.rows.clone() {
            for column in patch.columns.clone() {
                let mut share = -1.0;
                if patch.is_smooth() {
                    share = patch.smooth_share(&self.kernel, column as i32, row as i32);
                }
                if share < 0.0 {
                    share = patch.share(&self.kernel, column, row);
                }
                if share == 0.0 {
                    continue;
                }
                let (pixel, weight) = (self.level.index_in_view(column, row), patch.weight * share);
                // SAFETY: guaranteed by the caller, and a patch's pixels are in the view.
                unsafe {
                    atomic::add_f64(self.weights, pixel, weight);
                    if !self.products.is_empty() {
                        atomic::add_f64(self.products, pixel, weight * patch.value);
                    }
                }
            }
        }
    }
}

impl<T: Real> ForEach for DrawDirect<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.workers as usize
    }

    #[inline(always)]
    unsafe fn element(&self, worker: usize) {
        // SAFETY: all but the sums is only read, and only atomics touch those.
        unsafe {
            let (mut number, patches) = (worker as u64, self.patches.read(0));
            while number < patches {
                self.canvas.draw(&self.patch(number));
                number += self.workers;
            }
        }
    }
}
