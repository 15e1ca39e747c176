//! The sorted points, their bounding boxes, and the distances between them.

use core::ops::Range;

use crate::arch::fault::{Fault, Faults};
use crate::arch::kernel::{arguments, reals};
use crate::spatial::tree::{Nodes, Points};
use crate::{ForEach, Ptr, Real};

reals! {
    /// A position and an index, packed so that one load fetches both.
    #[repr(align(16))]
    pub struct Tagged<T> {
        pub position: [T; 3],
        tag: T,
    }
}

impl<T: Real> Tagged<T> {
    #[inline(always)]
    pub(crate) fn new(position: [T; 3], index: u32) -> Self {
        let tag = match size_of::<T>() {
            4 => bytemuck::cast(index),
            _ => bytemuck::cast(u64::from(index)),
        };
        Self { position, tag }
    }

    #[inline(always)]
    pub fn index(&self) -> u32 {
        match size_of::<T>() {
            4 => bytemuck::cast(self.tag),
            _ => bytemuck::cast::<T, u64>(self.tag) as u32,
        }
    }
}

reals! {
    /// The bounding box and the contents of a node on an odd level.
    pub struct Cell<T> {
        low: Tagged<T>,
        high: Tagged<T>,
    }
}

impl<T: Real> Cell<T> {
    /// The lowest corner and the highest.
    #[inline(always)]
    pub fn corners(&self) -> [[T; 3]; 2] {
        [self.low.position, self.high.position]
    }

    /// The cells two levels below, or for a group, the places of its points.
    #[inline(always)]
    pub fn contents(&self) -> Range<u32> {
        self.low.index()..self.high.index()
    }
}

#[inline(always)]
pub fn middle<T: Real>([low, high]: [[T; 3]; 2]) -> [T; 3] {
    let along = |axis: usize| (low[axis] + high[axis]) * T::from_f64(0.5);
    [along(0), along(1), along(2)]
}

/// Computes squared distances to the nearest periodic image. Every operation is monotonic under
/// rounding, so a point is never computed to be nearer than its bounding box.
#[derive(Clone, Copy)]
pub struct Metric<T> {
    /// Infinite along an open axis.
    pub periods: [T; 3],
}

impl<T: Real> Metric<T> {
    #[inline(always)]
    fn squared([x, y, z]: [T; 3]) -> T {
        z.mul_add(z, y.mul_add(y, x * x))
    }

    #[inline(always)]
    pub fn between_points<const PERIODIC: bool>(&self, a: [T; 3], b: [T; 3]) -> T {
        let along = |axis: usize| {
            let direct = a[axis] - b[axis];
            match PERIODIC {
                true => direct.abs().min(self.periods[axis] - direct.abs()),
                false => direct,
            }
        };
        Self::squared([along(0), along(1), along(2)])
    }

    #[inline(always)]
    pub fn between_boxes<const PERIODIC: bool>(&self, a: [[T; 3]; 2], b: [[T; 3]; 2]) -> T {
        let along = |axis: usize| {
            let (ahead, behind) = (a[0][axis] - b[1][axis], b[0][axis] - a[1][axis]);
            let direct = ahead.max(behind);
            match PERIODIC {
                true => direct.min(self.periods[axis] + ahead.min(behind)),
                false => direct,
            }
            .max(T::ZERO)
        };
        Self::squared([along(0), along(1), along(2)])
    }
}

arguments! {
    /// Copies points into the tree's order, each tagged with its index.
    pub struct Arrange<T: Real> {
        pub points: Points<T>,
        pub order: Ptr<u32>,
        /// A power of two that keeps squared distances within range.
        pub scale: f64,
        pub sorted: Ptr<Tagged<T>>,
        /// Checked for finiteness if not empty, and not otherwise used.
        pub masses: Ptr<T>,
        pub faults: Faults,
    }
}

impl<T: Real> ForEach for Arrange<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.order.len()
    }

    #[inline(always)]
    unsafe fn element(&self, place: usize) {
        // SAFETY: the order holds indices of the points, and this call alone writes this place.
        unsafe {
            let index = self.order.read(place);
            let [x, y, z] = self.points.get(index as usize);
            let narrow = |coordinate: f64| T::from_f64(coordinate * self.scale);
            let point = Tagged::new([narrow(x), narrow(y), narrow(z)], index);
            self.sorted.write(place, point);
            if !self.masses.is_empty() {
                let is_finite = self.masses.read(place).is_finite();
                self.faults.require(is_finite, Fault::Mass, place);
            }
        }
    }
}

arguments! {
    /// Computes the bounding boxes of one odd level, from those of the odd level below it.
    pub struct BoundNodes<T: Real> {
        pub nodes: Nodes,
        pub level: [u64; 2],
        /// Empty above the groups.
        pub points: Ptr<Tagged<T>>,
        /// The node of the first group, and so of the first cell.
        pub first_group: u64,
        pub cells: Ptr<Cell<T>>,
    }
}

impl<T: Real> ForEach for BoundNodes<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        (self.level[1] - self.level[0]) as usize
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let (node, first_group) = (self.level[0] as u32 + index as u32, self.first_group as u32);
        let infinity = T::from_f64(f64::INFINITY);
        let (mut low, mut high) = ([infinity; 3], [-infinity; 3]);
        // SAFETY: this call alone writes this cell, and reads only points and lower levels.
        unsafe {
            let (places, children) = self.nodes.get(node);
            let cell_below = |child| self.nodes.starts.read(child as usize).child - first_group;
            let contents = match self.points.is_empty() {
                true => cell_below(children.start)..cell_below(children.end),
                false => places,
            };
            for part in contents.clone() {
                let corners = match self.points.is_empty() {
                    true => self.cells.dense().read(part as usize).corners(),
                    false => [self.points.dense().read(part as usize).position; 2],
                };
                for axis in 0..3 {
                    low[axis] = low[axis].min(corners[0][axis]);
                    high[axis] = high[axis].max(corners[1][axis]);
                }
            }
            let cell = Cell {
                low: Tagged::new(low, contents.start),
                high: Tagged::new(high, contents.end),
            };
            self.cells.write((node - first_group) as usize, cell);
        }
    }
}
