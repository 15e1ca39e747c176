//! The pairs of a large particle with the others.
//!
//! A small particle finds them in the large ones' grid. A large particle reaches far beyond the halo
//! of the small ones' grid, so it takes only that grid's interior, once for each periodic image that
//! its sphere touches.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::cells::floor_ratio;
use super::{CellPosition, Cells, CutoffSphere, Row, Search};
use crate::arch::keep_loop_rolled;
use crate::arch::kernel::arguments;
use crate::geometry::{Entry, Inputs, dot};
use crate::{ForEach, Ptr, Real};

/// The cells that a sphere covers along one axis, image by image. In each they run on round the
/// grid, from cell 0 except in the first image, and through all cells except in the first and last.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    first_image: i32,
    images: u32,
    first_cell: u32,
    first_len: u32,
    last_len: u32,
}

impl Span {
    /// One of its images, that image's first cell, and the number of cells.
    #[inline(always)]
    fn part(self, which: u32, count: u32) -> (i32, u32, u32) {
        let (first, len) = match which {
            0 => (self.first_cell, self.first_len),
            _ if which + 1 == self.images => (0, self.last_len),
            _ => (0, count),
        };
        (self.first_image + which as i32, first, len)
    }
}

impl Cells {
    #[inline(always)]
    fn span<T: Real>(&self, axis: usize, sphere: CutoffSphere<T>) -> Span {
        let ([x, y, z], origin, row) = (sphere.center(), self.origin, self.to_cells[axis]);
        let place = dot(row, [x - origin[0], y - origin[1], z - origin[2]]);
        let half = Real::sqrt(dot(row, row)) * Real::sqrt(sphere.range_squared.to_f64());
        // These count on through all folds and images.
        let (mut first, mut last) = (Real::floor(place - half), Real::floor(place + half));
        let count = f64::from(self.counts[axis] as u32);
        if self.wraps[axis] == 0 {
            (first, last) = (
                first.max(0.0).min(count - 1.0),
                last.max(0.0).min(count - 1.0),
            );
        }
        let period = count * self.folds[axis];
        let (first_image, last_image) = match self.is_periodic(axis) {
            true => (floor_ratio(first, period), floor_ratio(last, period)),
            false => (0.0, 0.0),
        };
        let first_end = if first_image == last_image {
            last + 1.0
        } else {
            (first_image + 1.0) * period
        };
        Span {
            first_image: first_image as i32,
            images: (last_image - first_image) as u32 + 1,
            first_cell: (first - floor_ratio(first, count) * count).min(count - 1.0) as u32,
            first_len: (first_end - first).min(count) as u32,
            last_len: (last + 1.0 - last_image * period).min(count) as u32,
        }
    }
}

arguments! {
    /// Numbers the large particles' rows, and finds their spans.
    pub struct FindSpans<T: Real> {
        pub search: Search<T>,
    }
}

impl<T: Real> ForEach for FindSpans<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.search.spans.len()
    }

    #[inline(always)]
    unsafe fn element(&self, large: usize) {
        let Search {
            rows, cells, spans, ..
        } = &self.search;
        let index = rows.len() - spans.len() + large;
        // SAFETY: each call has its own row and spans, and the spheres are only read.
        unsafe {
            let row = rows.read(index);
            let sphere = self.search.reference_spheres.read(row.entry as usize);
            spans.write(
                large,
                [
                    cells.span(0, sphere),
                    cells.span(1, sphere),
                    cells.span(2, sphere),
                ],
            );
            rows.write(
                index,
                Row {
                    large: large as u32 + 1,
                    ..row
                },
            );
        }
    }
}

impl<T: Real> Search<T> {
    /// Calls `visit` with ranges of entries that hold all small neighbors of a large row, each with
    /// the box vectors to add to its entries. This takes every `parts`-th line, from `part` on.
    ///
    /// # Safety
    /// The search is live, and the row is its own.
    #[inline(always)]
    pub unsafe fn walk_far(
        &self,
        row: Row,
        (part, parts): (u32, u32),
        mut visit: impl FnMut(Range<u32>, [i32; 3]),
    ) {
        let (cells, starts) = (&self.cells, self.grid.starts.dense());
        let [wide, deep, high] = cells.counts.map(|count| count as u32);
        let [row_step, plane_step] = self.grid.stencil.steps;
        let [left, front, bottom] = cells.halo.map(|halo| halo as u32);
        let mut which = 0;
        loop {
            keep_loop_rolled();
            // Loaded anew for each image, so that the spans take no registers meanwhile.
            // SAFETY: guaranteed by the caller.
            let [x, y, z] = unsafe { self.spans.dense().read(row.large as usize - 1) };
            let (across, up) = (which / x.images.max(1), y.images.max(1));
            if across / up >= z.images {
                return;
            }
            let (x, y, z) = (
                x.part(which - across * x.images, wide),
                y.part(across % up, deep),
                z.part(across / up, high),
            );
            // A line that wraps round a folded grid has two pieces.
            let pieces = 1 + u32::from(x.1 + x.2 > wide);
            let mut piece = part;
            while piece < pieces * y.2 * z.2 {
                keep_loop_rolled();
                let (line, is_second) = (piece >> (pieces - 1), piece & (pieces - 1) == 1);
                let wrapped = |cell: u32, count: u32| cell.min(cell.wrapping_sub(count));
                let plane = line / y.2.max(1);
                let start = (bottom + wrapped(z.1 + plane, high)) * plane_step
                    + (front + wrapped(y.1 + line - plane * y.2, deep)) * row_step
                    + left;
                let (first, end) = match is_second {
                    true => (0, x.1 + x.2 - wide),
                    false => (x.1, wide.min(x.1 + x.2)),
                };
                // SAFETY: these are interior cells of the padded grid.
                let entries = unsafe {
                    starts.read((start + first) as usize)..starts.read((start + end) as usize)
                };
                visit(entries, [x.0, y.0, z.0]);
                piece += parts;
            }
            which += 1;
        }
    }

    /// The sphere from which entries look as their `image` does from `sphere`.
    #[inline(always)]
    pub fn facing(&self, sphere: CutoffSphere<T>, [a, b, c]: [i32; 3]) -> CutoffSphere<T> {
        let [x, y, z] = self.cells.shifted(sphere.center(), [-a, -b, -c]);
        CutoffSphere {
            position: [T::from_f64(x), T::from_f64(y), T::from_f64(z)],
            ..sphere
        }
    }
}

arguments! {
    /// Finds where the small particles' rows lie in the large ones' grid.
    pub struct LocateAmongLarge<T: Real> {
        pub inputs: Inputs<T>,
        pub large_cells: Cells,
        pub entries: Ptr<Entry>,
        /// Only the small ones.
        pub rows: Ptr<Row>,
        pub cell_positions: Ptr<CellPosition>,
    }
}

impl<T: Real> ForEach for LocateAmongLarge<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let cells = &self.large_cells;
        // SAFETY: each call has its own cell position, and the rest is only read.
        unsafe {
            let entry = self.entries.read(self.rows.read(index).entry as usize);
            let place = cells
                .locate(cells.shifted(self.inputs.position(entry.source as usize), entry.image));
            let (mut cell, mut fraction) = (0, [0.0; 3]);
            for axis in [2, 1, 0] {
                // The entry is in the box by its own grid's rounding, so here it is on the face.
                let along = match place[axis].periods {
                    0.0 => (place[axis].cell, place[axis].fraction),
                    ..0.0 => (0, 0.0),
                    _ => (cells.counts[axis] as u32 - 1, 1.0),
                };
                cell = cell * cells.padded(axis) + cells.halo[axis] as u32 + along.0;
                fraction[axis] = along.1;
            }
            self.cell_positions
                .write(index, CellPosition { cell, fraction });
        }
    }
}
