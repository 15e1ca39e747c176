//! The cells, and which one a particle is in.

use crate::arch::backend::floor_f64;
use crate::arch::fault::{Fault, Faults, all_finite};
use crate::arch::kernel::arguments;
use crate::primitives::reduce::Reduction;
use crate::{ForEach, Number, Ptr, Real};

#[inline(always)]
fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    Number::mul_add(a[0], b[0], Number::mul_add(a[1], b[1], a[2] * b[2]))
}

arguments! {
    /// What a search is made from.
    pub struct Inputs<T: Real> {
        /// The third is empty in a plane.
        pub coordinates: [Ptr<T>; 3],
        /// Empty if every particle has `cutoff`.
        pub cutoffs: Ptr<T>,
        pub cutoff: f64,
        /// Empty if a particle's id is its index.
        pub ids: Ptr<u64>,
        pub faults: Faults,
    }
}

/// # Safety
/// For each method: the inputs are live, nothing writes them meanwhile, and `index` is in bounds.
#[allow(clippy::missing_safety_doc, reason = "stated once")]
impl<T: Real> Inputs<T> {
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.coordinates[0].len()
    }

    #[inline(always)]
    pub unsafe fn position(&self, index: usize) -> [f64; 3] {
        let [x, y, z] = self.coordinates;
        // SAFETY: the caller's promise.
        let read = |axis: Ptr<T>| unsafe { axis.read(index).to_f64() };
        [read(x), read(y), if z.is_empty() { 0.0 } else { read(z) }]
    }

    #[inline(always)]
    pub unsafe fn cutoff(&self, index: usize) -> f64 {
        match self.cutoffs.is_empty() {
            true => self.cutoff,
            // SAFETY: the caller's promise.
            false => unsafe { self.cutoffs.read(index) }.to_f64(),
        }
    }

    #[inline(always)]
    pub unsafe fn id(&self, index: usize) -> u64 {
        if self.ids.is_empty() {
            index as u64
        } else {
            // SAFETY: the caller's promise.
            unsafe { self.ids.read(index) }
        }
    }

    /// Reports the particle, by its id, unless `sound`.
    #[inline(always)]
    unsafe fn require(&self, sound: bool, fault: Fault, index: usize) {
        if !sound {
            // SAFETY: the caller's promise.
            unsafe { self.faults.require(false, fault, self.id(index) as usize) }
        }
    }
}

arguments! {
    pub struct Cells {
        /// Along axis a, a position x lies `to_cells[a] · (x - origin)` cells in.
        pub to_cells: [[f64; 3]; 3],
        pub origin: [f64; 3],
        /// The box's vectors; zero for an open axis.
        pub vectors: [[f64; 3]; 3],
        pub counts: [u64; 3],
        /// Ghost cells on either side, which is as far as a search looks.
        pub halo: [u64; 3],
        /// 1 where ghost cells are copies, 0 where they are empty. An open axis too long for its
        /// cells wraps too, with no shift: far particles then share a cell, and fail the distance test.
        pub wraps: [u64; 3],
    }
}

/// Where a particle is along one axis.
#[derive(Clone, Copy)]
pub(super) struct Along {
    pub cell: u32,
    pub fraction: f32,
    /// The box vectors that it lies beyond the box.
    pub turns: f64,
}

impl Cells {
    /// Cells along an axis, ghosts included.
    #[inline(always)]
    pub fn padded(&self, axis: usize) -> u32 {
        (self.counts[axis] + 2 * self.halo[axis]) as u32
    }

    #[inline(always)]
    fn along(&self, offset: [f64; 3], axis: usize) -> Along {
        let (place, count) = (
            dot(self.to_cells[axis], offset),
            self.counts[axis] as u32 as f64,
        );
        let mut turns = 0.0;
        if self.wraps[axis] != 0 && !(0.0..count).contains(&place) {
            turns = floor_f64((floor_f64(place) + 0.5) / count);
        }
        let place = place - turns * count;
        let cell = (place as u32).min(self.counts[axis] as u32 - 1);
        let periodic = dot(self.vectors[axis], self.vectors[axis]) != 0.0;
        Along {
            cell,
            fraction: (place - f64::from(cell)) as f32,
            turns: if periodic { turns } else { 0.0 },
        }
    }

    #[inline(always)]
    pub(super) fn locate(&self, [x, y, z]: [f64; 3]) -> [Along; 3] {
        let offset = [x - self.origin[0], y - self.origin[1], z - self.origin[2]];
        [
            self.along(offset, 0),
            self.along(offset, 1),
            self.along(offset, 2),
        ]
    }

    /// As [`locate`](Self::locate), and reports a particle that cannot be placed.
    ///
    /// # Safety
    /// As for [`Inputs::position`].
    #[inline(always)]
    unsafe fn locate_checked<T: Real>(
        &self,
        inputs: &Inputs<T>,
        index: usize,
    ) -> Option<[Along; 3]> {
        // SAFETY: the caller's promise.
        unsafe {
            let position = inputs.position(index);
            let [x, y, z] = self.locate(position);
            // So that an image's number, and the difference of two, fit in 32 bits.
            let near = x.turns.abs() + y.turns.abs() + z.turns.abs() < f64::from(1 << 29);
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

    /// `position` plus so many of each box vector.
    #[inline(always)]
    pub fn shifted(&self, position: [f64; 3], image: [i32; 3]) -> [f64; 3] {
        let (image, [a, b, c]) = (
            [image[0].into(), image[1].into(), image[2].into()],
            self.vectors,
        );
        let along = |axis: usize| position[axis] + dot(image, [a[axis], b[axis], c[axis]]);
        [along(0), along(1), along(2)]
    }
}

arguments! {
    /// Each particle's cell, numbered without the ghosts.
    pub struct Keys<T: Real> {
        pub inputs: Inputs<T>,
        pub cells: Cells,
        pub keys: Ptr<u32>,
    }
}

impl<T: Real> ForEach for Keys<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.keys.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let counts = self.cells.counts;
        let key = |[x, y, z]: [Along; 3]| {
            (z.cell * counts[1] as u32 + y.cell) * counts[0] as u32 + x.cell
        };
        // SAFETY: the inputs are only read, and each call has its own key.
        unsafe {
            self.keys.write(
                index,
                self.cells
                    .locate_checked(&self.inputs, index)
                    .map_or(0, key),
            )
        }
    }
}

arguments! {
    /// Moves each particle into the box, and adds to its image the box vectors taken off.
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
            let back = [-x.turns as i32, -y.turns as i32, -z.turns as i32];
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

arguments! {
    /// How far the particles reach along three directions, and their cutoffs.
    pub struct Extent {
        pub low: [f64; 3],
        pub high: [f64; 3],
        pub largest_cutoff: f64,

    }
}

arguments! {
    pub struct Bounds<T: Real> {
        pub inputs: Inputs<T>,
        pub directions: [[f64; 3]; 3],
        pub extent: Ptr<Extent>,
    }
}

impl<T: Real> Reduction for Bounds<T> {
    type Value = Extent;
    const IDENTITY: Extent = Extent {
        low: [f64::INFINITY; 3],
        high: [f64::NEG_INFINITY; 3],
        largest_cutoff: 0.0,
    };

    #[inline(always)]
    fn count(&self) -> usize {
        self.inputs.count()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) -> Extent {
        // SAFETY: the inputs are only read.
        unsafe {
            let (position, cutoff) = (self.inputs.position(index), self.inputs.cutoff(index));
            self.inputs
                .require(all_finite(position), Fault::Position, index);
            let sound = self.inputs.cutoffs.is_empty()
                || (cutoff >= 0.0 && T::from_f64(cutoff * cutoff).is_finite());
            self.inputs.require(sound, Fault::Cutoff, index);
            let [a, b, c] = self.directions;
            let place = [dot(a, position), dot(b, position), dot(c, position)];
            Extent {
                low: place,
                high: place,
                largest_cutoff: cutoff,
            }
        }
    }

    #[inline(always)]
    fn merge(mut a: Extent, b: Extent) -> Extent {
        for axis in 0..3 {
            (a.low[axis], a.high[axis]) =
                (a.low[axis].min(b.low[axis]), a.high[axis].max(b.high[axis]));
        }
        a.largest_cutoff = a.largest_cutoff.max(b.largest_cutoff);

        a
    }

    #[inline(always)]
    unsafe fn finish(&self, total: Extent) {
        // SAFETY: one thread gets here.
        unsafe { self.extent.write(0, total) }
    }
}
