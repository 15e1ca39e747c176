//! Fills the entries.

use bytemuck::{Pod, Zeroable};

use super::{Cells, Row, SPARE_SPHERES};
use crate::arch::keep_loop_rolled;
use crate::arch::kernel::arguments;
use crate::geometry::{Entry, Inputs};
use crate::{ForEach, Ptr, Real};

/// Ends a chain of [`FillEntries::links`].
pub const NO_LINK: u32 = u32::MAX;

/// An entry's position and squared range, packed so that a distance test needs one load.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct CutoffSphere<T> {
    pub position: [T; 3],
    pub range_squared: T,
}

// SAFETY: four numbers.
unsafe impl<T: Real> Zeroable for CutoffSphere<T> {}
// SAFETY: four `f32` or `f64` fill 16 or 32 bytes, with no padding.
unsafe impl<T: Real> Pod for CutoffSphere<T> {}

impl<T: Real> CutoffSphere<T> {
    #[inline(always)]
    pub(super) fn new([x, y, z]: [f64; 3], range: f64) -> Self {
        Self {
            position: [T::from_f64(x), T::from_f64(y), T::from_f64(z)],
            range_squared: T::from_f64(range * range),
        }
    }

    /// The center, in `f64`.
    #[inline(always)]
    pub(super) fn center(self) -> [f64; 3] {
        let [x, y, z] = self.position;
        [x.to_f64(), y.to_f64(), z.to_f64()]
    }

    /// The separation from here to `other`, and its square.
    #[inline(always)]
    pub fn toward(self, other: Self) -> ([T; 3], T) {
        let along = |axis: usize| other.position[axis] - self.position[axis];
        let (x, y, z) = (along(0), along(1), along(2));
        ([x, y, z], z.mul_add(z, y.mul_add(y, x * x)))
    }

    /// The squared distance to `other` less the larger squared range. Its sign tells what
    /// [`reaches`](Self::reaches) does, up to rounding, in fewer operations.
    #[inline(always)]
    pub(super) fn excess(self, other: Self) -> f32 {
        let ([x, y, z], _) = self.toward(other);
        let range_squared = self.range_squared.max(other.range_squared);
        z.mul_add(z, y.mul_add(y, x.mul_add(x, -range_squared)))
            .to_f64() as f32
    }

    /// Whether `other` lies within the larger of the two ranges.
    #[inline(always)]
    pub fn reaches(self, other: Self) -> bool {
        let distance_squared = self.toward(other).1;
        (distance_squared < self.range_squared) | (distance_squared < other.range_squared)
    }
}

/// A particle's cell, and its fractional position in that cell, at the last build.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct CellPosition {
    /// The index in the padded grid.
    pub cell: u32,
    pub fraction: [f32; 3],
}

impl Cells {
    /// Where an interior cell and its ghosts are along an axis of the padded grid, each with the
    /// number of grids that it lies from the cell.
    #[inline(always)]
    fn copies(&self, axis: usize, cell: u32) -> impl Iterator<Item = (i32, u32)> + use<> {
        let (count, own) = (self.counts[axis] as u32, cell + self.halo[axis] as u32);
        let (mut repeats, mut place, mut end) = (0, own, own + 1);
        if self.wraps[axis] != 0 {
            end = self.padded(axis);
            while place >= count {
                keep_loop_rolled();
                (repeats, place) = (repeats - 1, place - count);
            }
        }
        core::iter::from_fn(
            #[inline(always)]
            move || {
                let copy = (place < end).then_some((repeats, place));
                (repeats, place) = (repeats + 1, place + count);
                copy
            },
        )
    }

    /// The interior cell that a cell of the padded grid is a copy of, if any.
    #[inline(always)]
    fn original(&self, padded: u32) -> Option<u32> {
        let along = |axis: usize, place: u32| {
            let (count, halo) = ((self.counts[axis] as u32).max(1), self.halo[axis] as u32);
            match place.checked_sub(halo) {
                Some(cell) if cell < count => (cell, 0),
                Some(cell) => (cell % count, (cell / count) as i32),
                None => (
                    count - 1 - (halo - 1 - place) % count,
                    -1 - ((halo - 1 - place) / count) as i32,
                ),
            }
        };
        let (wide, deep) = (self.padded(0).max(1), self.padded(1).max(1));
        let (x, y, z) = (
            along(0, padded % wide),
            along(1, padded / wide % deep),
            along(2, padded / wide / deep),
        );
        let filled = |axis: usize, periods: i32| (periods == 0) | (self.wraps[axis] != 0);
        let cell = (z.0 * self.counts[1] as u32 + y.0) * self.counts[0] as u32 + x.0;
        (filled(0, x.1) & filled(1, y.1) & filled(2, z.1)).then_some(cell)
    }
}

arguments! {
    /// The number of entries in each cell of the padded grid.
    pub struct CountEntries {
        pub cells: Cells,
        /// Where each interior cell starts among the sorted particles, and where the last ends.
        pub inner_starts: Ptr<u32>,
        pub counts: Ptr<u32>,
    }
}

impl ForEach for CountEntries {
    #[inline(always)]
    fn count(&self) -> usize {
        self.counts.len()
    }

    #[inline(always)]
    unsafe fn element(&self, padded: usize) {
        // SAFETY: the starts are only read, and each call has its own count.
        unsafe {
            let count = |cell: u32| {
                self.inner_starts.read(cell as usize + 1) - self.inner_starts.read(cell as usize)
            };
            self.counts
                .write(padded, self.cells.original(padded as u32).map_or(0, count));
        }
    }
}

arguments! {
    /// Fills the entries of one grid. Each of its particles writes its own and those of its ghosts.
    pub struct FillEntries<T: Real> {
        /// The start and the end of its rows.
        pub range: [u64; 2],
        pub inputs: Inputs<T>,
        pub cells: Cells,
        /// The particles' indices sorted by cell, or empty if they are stored in that order.
        pub order: Ptr<u32>,
        pub inner_starts: Ptr<u32>,
        /// Where each cell of the padded grid starts among the entries, and where the last ends.
        pub starts: Ptr<u32>,
        /// The skin, plus an allowance for rounding.
        pub margin: f64,
        pub entries: Ptr<Entry>,
        /// Both have [`SPARE_SPHERES`](super::SPARE_SPHERES) extra elements, which are never within range.
        pub spheres: Ptr<CutoffSphere<T>>,
        pub reference_spheres: Ptr<CutoffSphere<T>>,
        /// Only its spare spheres are written. It and the links may be empty.
        pub next_spheres: Ptr<CutoffSphere<T>>,
        /// From a particle's own entry, these lead through its ghosts.
        pub links: Ptr<u32>,
        pub rows: Ptr<Row>,
        pub cell_positions: Ptr<CellPosition>,
    }
}

impl<T: Real> ForEach for FillEntries<T> {
    const RESIDENT_BLOCKS: u32 = 2;

    #[inline(always)]
    fn count(&self) -> usize {
        (self.range[1] - self.range[0]) as usize
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let (row, cells) = (self.range[0] as usize + index, &self.cells);
        // SAFETY: each call writes the entries and the row of its own particle, and the last row's
        // writes the spare spheres. The particle is in the cell that it was sorted into.
        unsafe {
            if row + 1 == self.rows.len() {
                let spare = CutoffSphere::new([f64::NAN; 3], 0.0);
                for entry in self.entries.len()..self.entries.len() + SPARE_SPHERES {
                    keep_loop_rolled();
                    self.write_spheres(entry, spare, spare);
                    if !self.next_spheres.is_empty() {
                        self.next_spheres.dense().write(entry, spare);
                    }
                }
            }
            let source = match self.order.is_empty() {
                true => row as u32,
                false => self.order.dense().read(row),
            };
            let (position, cutoff) = (
                self.inputs.position(source as usize),
                self.inputs.cutoff(source as usize),
            );
            let [x, y, z] = cells.locate(position);
            let cell = cells.number([x, y, z]);
            let rank = row as u32 - self.inner_starts.dense().read(cell as usize);
            let locate_entry = |[column, line, plane]: [u32; 3]| {
                let cell = (plane * cells.padded(1) + line) * cells.padded(0) + column;
                (cell, self.starts.dense().read(cell as usize) + rank)
            };
            let [left, front, bottom] = cells.halo.map(|halo| halo as u32);
            let (cell, entry) = locate_entry([left + x.cell, front + y.cell, bottom + z.cell]);
            let (quads, large, fraction) = (u32::MAX, 0, [x.fraction, y.fraction, z.fraction]);
            (self.rows.dense()).write(
                row,
                Row {
                    entry,
                    source,
                    quads,
                    large,
                },
            );
            (self.cell_positions.dense()).write(row, CellPosition { cell, fraction });

            let (own, mut last_ghost) = (entry, NO_LINK);
            let link = |from: u32, to: u32| {
                if !self.links.is_empty() {
                    self.links.dense().write(from as usize, to);
                }
            };
            for (c, plane) in cells.copies(2, z.cell) {
                for (b, line) in cells.copies(1, y.cell) {
                    for (a, column) in cells.copies(0, x.cell) {
                        keep_loop_rolled();
                        let (_, entry) = locate_entry([column, line, plane]);
                        if entry != own {
                            link(entry, core::mem::replace(&mut last_ghost, entry));
                        }
                        let image = [
                            cells.image(0, x, a),
                            cells.image(1, y, b),
                            cells.image(2, z, c),
                        ];
                        let position = cells.shifted(position, image);
                        (self.entries.dense()).write(entry as usize, Entry { source, image });
                        self.write_spheres(
                            entry as usize,
                            CutoffSphere::new(position, cutoff),
                            CutoffSphere::new(position, cutoff + self.margin),
                        );
                    }
                }
            }
            link(own, last_ghost);
        }
    }
}

impl<T: Real> FillEntries<T> {
    /// # Safety
    /// The spheres are live, and nothing else touches this entry's.
    #[inline(always)]
    unsafe fn write_spheres(&self, entry: usize, now: CutoffSphere<T>, reference: CutoffSphere<T>) {
        // SAFETY: guaranteed by the caller.
        unsafe {
            self.spheres.dense().write(entry, now);
            self.reference_spheres.dense().write(entry, reference);
        }
    }
}
