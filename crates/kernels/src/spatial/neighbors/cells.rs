//! The grid of cells, and finding a particle's cell.

use crate::arch::fault::{Fault, all_finite};
use crate::arch::kernel::arguments;
use crate::geometry::{Inputs, dot, shifted};
use crate::{ForEach, Ptr, Real};

arguments! {
    pub struct Cells {
        /// A position x has the cell coordinate `to_cells[a] · (x - origin)` along axis a.
        pub to_cells: [[f64; 3]; 3],
        pub origin: [f64; 3],
        /// The box's vectors; zero for an open axis.
        pub vectors: [[f64; 3]; 3],
        pub counts: [u64; 3],
        /// The number of ghost cells on each side, which is also how many cells a search reaches.
        pub halo: [u64; 3],
        /// 1 where ghost cells are copies, which is along a periodic or a folded axis.
        pub wraps: [u64; 3],
        /// How often the grid repeats within a box vector; 1 unless it is folded.
        pub folds: [f64; 3],
    }
}

/// Where a particle is along one axis.
#[derive(Clone, Copy)]
pub(super) struct AxisPosition {
    pub cell: u32,
    pub fraction: f32,
    /// The periodic image that the particle is in, as a number of box vectors.
    pub periods: f64,
    /// The repeat of the grid that it is in, within that image.
    pub fold: f64,
}

/// The floor of the ratio of two whole numbers, safe from the division's rounding.
#[inline(always)]
pub(super) fn floor_ratio(whole: f64, divisor: f64) -> f64 {
    Real::floor((whole + 0.5) / divisor)
}

impl Cells {
    /// Cells along an axis, ghosts included.
    #[inline(always)]
    pub fn padded(&self, axis: usize) -> u32 {
        (self.counts[axis] + 2 * self.halo[axis]) as u32
    }

    #[inline(always)]
    fn along(&self, offset: [f64; 3], axis: usize) -> AxisPosition {
        let (place, count) = (
            dot(self.to_cells[axis], offset),
            self.counts[axis] as u32 as f64,
        );
        let (mut repeats, mut periods) = (0.0, 0.0);
        if self.wraps[axis] != 0 && !(0.0..count).contains(&place) {
            repeats = floor_ratio(Real::floor(place), count);
            periods = floor_ratio(repeats, self.folds[axis]);
        }
        let place = place - repeats * count;
        let cell = (place as u32).min(self.counts[axis] as u32 - 1);
        AxisPosition {
            cell,
            fraction: (place - f64::from(cell)) as f32,
            periods: if self.is_periodic(axis) { periods } else { 0.0 },
            fold: repeats - periods * self.folds[axis],
        }
    }

    #[inline(always)]
    pub(super) fn is_periodic(&self, axis: usize) -> bool {
        dot(self.vectors[axis], self.vectors[axis]) != 0.0
    }

    /// The box vectors to add to a particle for its entry that lies `repeats` grids from its cell.
    /// In a folded grid a ghost is shifted only if it is seen across a face of the box.
    #[inline(always)]
    pub(super) fn image(&self, axis: usize, place: AxisPosition, repeats: i32) -> i32 {
        let across = match self.folds[axis] {
            1.0 => repeats,
            folds => -floor_ratio(place.fold - f64::from(repeats), folds) as i32,
        };
        match self.is_periodic(axis) {
            true => across - place.periods as i32,
            false => 0,
        }
    }

    #[inline(always)]
    pub(super) fn locate(&self, [x, y, z]: [f64; 3]) -> [AxisPosition; 3] {
        let offset = [x - self.origin[0], y - self.origin[1], z - self.origin[2]];
        [
            self.along(offset, 0),
            self.along(offset, 1),
            self.along(offset, 2),
        ]
    }

    /// Like [`locate`](Self::locate), but records a fault if the position is not finite or too far
    /// away.
    ///
    /// # Safety
    /// As for [`Inputs::position`].
    #[inline(always)]
    unsafe fn locate_checked<T: Real>(
        &self,
        inputs: &Inputs<T>,
        index: usize,
    ) -> Option<[AxisPosition; 3]> {
        // SAFETY: guaranteed by the caller.
        unsafe {
            let position = inputs.position(index);
            let [x, y, z] = self.locate(position);
            // Image numbers, and their differences, must fit in 32 bits.
            let near = x.periods.abs() + y.periods.abs() + z.periods.abs() < f64::from(1 << 29);
            let finite = all_finite(position);
            inputs.require(
                finite & near,
                if finite {
                    Fault::Distance
                } else {
                    Fault::Position
                },
                index,
            );
            (finite & near).then_some([x, y, z])
        }
    }

    /// The number of an interior cell.
    #[inline(always)]
    pub(super) fn number(&self, [x, y, z]: [AxisPosition; 3]) -> u32 {
        (z.cell * self.counts[1] as u32 + y.cell) * self.counts[0] as u32 + x.cell
    }

    /// `position` plus `image[a]` times box vector a, for each axis a.
    #[inline(always)]
    pub fn shifted(&self, position: [f64; 3], image: [i32; 3]) -> [f64; 3] {
        shifted(position, image, self.vectors)
    }
}

arguments! {
    /// Computes the sort keys of one grid's particles: their cells, numbered without the ghost cells.
    pub struct Keys<T: Real> {
        pub inputs: Inputs<T>,
        pub cells: Cells,
        /// The key of its first cell.
        pub first: u64,
        /// Unless this is negative, only particles whose cutoffs exceed it get a key.
        pub above: f64,
        pub keys: Ptr<u32>,
    }
}

impl<T: Real> ForEach for Keys<T> {
    const RESIDENT_BLOCKS: u32 = 3;

    #[inline(always)]
    fn count(&self) -> usize {
        self.keys.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: the inputs are only read, and each call has its own key.
        unsafe {
            if self.above < 0.0 || self.inputs.cutoff(index) > self.above {
                let place = self.cells.locate_checked(&self.inputs, index);
                let cell = place.map_or(0, |place| self.cells.number(place));
                self.keys.write(index, self.first as u32 + cell);
            }
        }
    }
}

arguments! {
    /// Wraps each particle into the box, and adds the box vectors that were subtracted to its
    /// image.
    pub struct Wrap<T: Real> {
        pub inputs: Inputs<T>,
        pub cells: Cells,
        pub images: Ptr<[i32; 3]>,
    }
}

impl<T: Real> ForEach for Wrap<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.images.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: each call has its own position and image.
        unsafe {
            let Some([x, y, z]) = self.cells.locate_checked(&self.inputs, index) else {
                return;
            };
            let back = [-x.periods as i32, -y.periods as i32, -z.periods as i32];
            let (position, mut image) = (
                self.cells.shifted(self.inputs.position(index), back),
                self.images.read(index),
            );
            for axis in 0..3 {
                self.inputs.coordinates[axis].write(index, T::from_f64(position[axis]));
                image[axis] = image[axis].wrapping_sub(back[axis]);
            }
            self.images.write(index, image);
        }
    }
}
