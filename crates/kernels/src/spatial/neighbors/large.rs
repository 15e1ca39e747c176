//! The pairs of a large particle with the others.
//!
//! A small particle finds them in the large ones' grid. A large particle reaches far beyond the halo
//! of the small ones' grid, so it takes only that grid's interior, once for each periodic image that
//! its sphere touches.

use core::ops::Range;

use super::cells::floor_ratio;
use super::{CellPosition, Cells, CutoffSphere, Row, Search};
use crate::arch::keep_loop_rolled;
use crate::arch::kernel::arguments;
use crate::geometry::{Entry, Inputs, dot};
use crate::{ForEach, Ptr, Real};

/// The cells that a sphere covers along one axis, counted on through all folds and images.
#[derive(Clone, Copy)]
struct Span {
    first: f64,
    last: f64,
    first_image: f64,
    images: u32,
}

impl Cells {
    #[inline(always)]
    fn cells_per_period(&self, axis: usize) -> f64 {
        f64::from(self.counts[axis] as u32) * self.folds[axis]
    }

    #[inline(always)]
    fn span<T: Real>(&self, axis: usize, sphere: CutoffSphere<T>) -> Span {
        let ([x, y, z], origin, row) = (sphere.center(), self.origin, self.to_cells[axis]);
        let place = dot(row, [x - origin[0], y - origin[1], z - origin[2]]);
        let half = Real::sqrt(dot(row, row)) * Real::sqrt(sphere.range_squared.to_f64());
        let (mut first, mut last) = (Real::floor(place - half), Real::floor(place + half));
        if self.wraps[axis] == 0 {
            let end = f64::from(self.counts[axis] as u32 - 1);
            (first, last) = (first.max(0.0).min(end), last.max(0.0).min(end));
        }
        let image = |cell: f64| match self.is_periodic(axis) {
            true => floor_ratio(cell, self.cells_per_period(axis)),
            false => 0.0,
        };
        Span {
            first,
            last,
            first_image: image(first),
            images: (image(last) - image(first)) as u32 + 1,
        }
    }

    /// One of a span's images, and its cells: the first, and how many follow round the grid.
    #[inline(always)]
    fn part_of(&self, axis: usize, mut span: Span, which: u32) -> (i32, u32, u32) {
        let (image, count) = (
            span.first_image + f64::from(which),
            self.counts[axis] as u32,
        );
        if self.is_periodic(axis) {
            let period = self.cells_per_period(axis);
            span.first = span.first.max(image * period);
            span.last = span.last.min((image + 1.0) * period - 1.0);
        }
        let first = span.first - floor_ratio(span.first, count.into()) * f64::from(count);
        let len = (span.last - span.first + 1.0).min(count.into());
        (image as i32, (first as u32).min(count - 1), len as u32)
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
        let [row_step, plane_step] = self.grid.steps.map(|step| step as u32);
        let [left, front, bottom] = cells.halo.map(|halo| halo as u32);
        let mut which = 0;
        loop {
            keep_loop_rolled();
            // Made anew for each image, so that the spans take no registers meanwhile.
            // SAFETY: guaranteed by the caller.
            let sphere = unsafe { self.reference_spheres.read(row.entry as usize) };
            let (x, y, z) = (
                cells.span(0, sphere),
                cells.span(1, sphere),
                cells.span(2, sphere),
            );
            let (across, up) = (which / x.images.max(1), y.images.max(1));
            if across / up >= z.images {
                return;
            }
            let (x, y, z) = (
                cells.part_of(0, x, which - across * x.images),
                cells.part_of(1, y, across % up),
                cells.part_of(2, z, across / up),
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
