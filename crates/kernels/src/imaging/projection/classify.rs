//! Converts particles to sort keys, and to records in the pixel coordinates of their level.

use bytemuck::{Pod, Zeroable};

use super::Class;
use crate::arch::fault::{Fault, Faults, all_finite};
use crate::arch::keep_loop_rolled;
use crate::arch::kernel::arguments;
use crate::primitives::reduce::Reduction;
use crate::{ForEach, Ptr, Real};

/// The intervals of [`Classify::sections`].
pub const SECTIONS: usize = 2048;

const SHAPE_MASK: u32 = 127;

/// The spread of a point mass, in pixels. It is not zero, so that a point on a pixel's edge is
/// split evenly.
const MIN_SPREAD: f32 = 1.0 / (1u64 << 32) as f32;

/// A particle, ready to draw.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Record {
    /// Relative to the corner of its cell's block of windows.
    pub position: [f32; 2],
    pub weight: f32,
    /// The spread as the bits of an `f32`, with the shape in the lowest seven.
    spread_and_shape: u32,
}

impl Record {
    /// The footprint's standard deviation along an axis.
    #[inline(always)]
    pub fn spread(&self) -> f32 {
        f32::from_bits(self.spread_and_shape)
    }

    /// Which table of factors describes the footprint.
    #[inline(always)]
    pub fn shape(&self) -> usize {
        (self.spread_and_shape & SHAPE_MASK) as usize
    }
}

arguments! {
    /// A batch of the caller's particles.
    pub struct Particles<T: Real> {
        pub positions: Ptr<[T; 3]>,
        pub radii: Ptr<T>,
        pub weights: Ptr<T>,
        /// Factors on the weights, or empty.
        pub values: Ptr<T>,
        /// The caller's index of the first.
        pub first: u64,
    }
}

impl<T: Real> Particles<T> {
    /// The particle's value, or 1 if there are no values.
    ///
    /// # Safety
    /// The arrays are live, and `index` is within them.
    #[inline(always)]
    pub(super) unsafe fn value(&self, index: usize) -> f64 {
        if self.values.is_empty() {
            return 1.0;
        }
        // SAFETY: guaranteed by the caller.
        unsafe { self.values.read(index).to_f64() }
    }

    /// The weight times the value.
    ///
    /// # Safety
    /// As for [`value`](Self::value).
    #[inline(always)]
    pub(super) unsafe fn weight(&self, index: usize) -> f64 {
        // SAFETY: guaranteed by the caller.
        unsafe { self.value(index) * self.weights.read(index).to_f64() }
    }
}

arguments! {
    /// Finds the largest weight, which becomes the unit of the records' `f32` weights.
    pub struct MaxWeight<T: Real> {
        pub particles: Particles<T>,
        /// The unit and its inverse.
        pub unit: Ptr<[f64; 2]>,
    }
}

impl<T: Real> Reduction for MaxWeight<T> {
    type Value = f64;
    const IDENTITY: f64 = f64::MIN_POSITIVE;

    #[inline(always)]
    fn count(&self) -> usize {
        self.particles.weights.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) -> f64 {
        // SAFETY: the particles are only read.
        unsafe { self.particles.weight(index) }.abs()
    }

    #[inline(always)]
    fn merge(a: f64, b: f64) -> f64 {
        a.max(b)
    }

    #[inline(always)]
    unsafe fn finish(&self, heaviest: f64) {
        // SAFETY: one thread gets here.
        unsafe { self.unit.write(0, [heaviest, 1.0 / heaviest]) }
    }
}

arguments! {
    pub struct Camera {
        pub center: [f64; 3],
        /// Unit vectors: right, up and along the line of sight.
        pub axes: [[f64; 3]; 3],
        /// The periodic box and its inverse; zeros in open space.
        pub periods: [f64; 3],
        pub inverse_periods: [f64; 3],
        /// Pixels of level 0 per unit of length, and the larger of the two.
        pub scales: [f64; 2],
        pub scale: f64,
        /// The center's position in those pixels.
        pub middle: [f64; 2],
        pub half_depth: f64,
        /// A larger support radius is an error.
        pub largest_radius: f64,
    }
}

impl Camera {
    /// The position's nearest periodic image, relative to the center and in the camera's axes.
    #[inline(always)]
    pub fn view<T: Real>(&self, position: [T; 3]) -> [f64; 3] {
        let nearest = |axis: usize| {
            let offset = position[axis].to_f64() - self.center[axis];
            offset - self.periods[axis] * Real::floor(offset * self.inverse_periods[axis] + 0.5)
        };
        let (x, y, z) = (nearest(0), nearest(1), nearest(2));
        let along = |[a, b, c]: [f64; 3]| a * x + b * y + c * z;
        [
            along(self.axes[0]),
            along(self.axes[1]),
            along(self.axes[2]),
        ]
    }
}

arguments! {
    pub struct Classify<T: Real> {
        pub particles: Particles<T>,
        pub camera: Camera,
        /// The weight and the spread of a unit kernel. A projection has one entry. A slice has
        /// `SECTIONS + 1`, for cuts from the kernel's center to its edge.
        pub sections: Ptr<[f32; 2]>,
        /// The spread of each shape at unit support. A slice's shapes are equally spaced in depth.
        /// A projection's are sharpened to offset a level's blur, equally spaced in blur / spread².
        pub spreads: Ptr<f32>,
        /// Shapes per unit of that ratio; 0 for a slice.
        pub sharpening: f64,
        /// By ascending size.
        pub classes: Ptr<Class>,
        pub unit: Ptr<[f64; 2]>,
        /// The key of particles that are out of view. It sorts after all others.
        pub hidden: u64,
        pub keys: Ptr<u32>,
        pub records: Ptr<Record>,
        pub faults: Faults,
    }
}

/// A particle's kernel as it appears in the map.
struct Footprint {
    /// Multiplies the weight.
    share: f64,
    spread: f64,
    shape: usize,
}

impl<T: Real> Classify<T> {
    /// `depth` and `support` are lengths, and the footprint is in pixels.
    ///
    /// # Safety
    /// The tables are live.
    #[inline(always)]
    unsafe fn footprint(&self, depth: f64, support: f64) -> Option<Footprint> {
        let radius = support * self.camera.scale;
        // SAFETY: guaranteed by the caller, and a fraction below 1 indexes within the tables.
        unsafe {
            if self.sections.len() == 1 {
                let in_slab = -self.camera.half_depth <= depth && depth < self.camera.half_depth;
                let spread = radius * f64::from(self.sections.read(0)[1]);
                return in_slab.then_some(Footprint {
                    share: 1.0,
                    spread,
                    shape: 0,
                });
            }
            let fraction = depth.abs() / support;
            if fraction < 1.0 {
                let at = fraction * SECTIONS as f64;
                let (below, above) = (
                    self.sections.read(at as usize),
                    self.sections.read(at as usize + 1),
                );
                let blend = |part: usize| {
                    f64::from(below[part])
                        + (at - Real::floor(at)) * f64::from(above[part] - below[part])
                };
                let shape = (fraction * self.spreads.len() as f64) as usize;
                return Some(Footprint {
                    share: blend(0) / radius,
                    spread: blend(1) * radius,
                    shape,
                });
            }
        }
        None
    }

    /// The cell along one axis, and the position within that cell's block of windows.
    #[inline(always)]
    fn locate<const AXIS: usize>(&self, class: &Class, from_center: f64) -> Option<(u32, f32)> {
        let pixel = from_center * self.camera.scales[AXIS] + self.camera.middle[AXIS];
        let at =
            pixel * class.level.scales[AXIS] + f64::from(class.level.margins[AXIS] + class.reach);
        let cell = at as u32 / class.cell.max(1);
        let place = at - f64::from(cell) * f64::from(class.cell) + f64::from(class.reach);
        (at >= 0.0 && cell < class.cells[AXIS]).then_some((cell, place as f32))
    }

    /// # Safety
    /// As for [`ForEach::element`].
    #[inline(always)]
    unsafe fn place(&self, index: usize) -> Option<(u32, Record)> {
        // SAFETY: the inputs and tables are only read, within their lengths.
        unsafe {
            let particles = &self.particles;
            let (position, support) = (
                particles.positions.read(index),
                particles.radii.read(index).to_f64(),
            );
            let weight = particles.weights.read(index).to_f64();
            let sound = all_finite(position)
                & weight.is_finite()
                & (0.0..=self.camera.largest_radius).contains(&support);
            if !sound {
                let fault = match () {
                    () if !all_finite(position) => Fault::Position,
                    () if !support.is_finite() => Fault::Radius,
                    () if support < 0.0 => Fault::NegativeRadius,
                    () if weight.is_finite() => Fault::VastRadius,
                    () => Fault::Weight,
                };
                self.faults
                    .require(false, fault, particles.first as usize + index);
                return None;
            }

            let seen = self.camera.view(position);
            let footprint = self.footprint(seen[2], support)?;
            let (spread, at_unit_support) =
                (footprint.spread as f32, self.spreads.read(footprint.shape));
            let (classes, mut which) = (self.classes.dense(), 0);
            while which + 1 < classes.len() as u32 {
                keep_loop_rolled();
                let Class { reach, shrink, .. } = classes.read(which as usize);
                if spread * shrink <= reach as f32 * at_unit_support {
                    break;
                }
                which += 1;
            }
            let class = classes.read(which as usize);
            let (column, x) = self.locate::<0>(&class, seen[0])?;
            let (row, y) = self.locate::<1>(&class, seen[1])?;

            let spread = (spread * class.shrink).max(MIN_SPREAD);
            let sharper = class.level.blurs[0] * self.sharpening as f32 / (spread * spread) + 0.5;
            let shape =
                (footprint.shape as u32 + sharper as u32).min(self.spreads.len() as u32 - 1);
            let record = Record {
                position: [x, y],
                weight: (weight * self.unit.read(0)[1] * footprint.share) as f32,
                spread_and_shape: spread.to_bits() & !SHAPE_MASK | shape,
            };
            Some((class.first_key + row * class.cells[0] + column, record))
        }
    }
}

impl<T: Real> ForEach for Classify<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.keys.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: this call alone writes this key and this record.
        unsafe {
            let (key, record) = self
                .place(index)
                .unwrap_or((self.hidden as u32, Record::zeroed()));
            self.keys.dense().write(index, key);
            self.records.dense().write(index, record);
        }
    }
}
