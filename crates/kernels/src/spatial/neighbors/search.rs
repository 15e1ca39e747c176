//! The walk over the cells around a particle.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{CellPosition, Cells, CutoffSphere, Exclusions, Row, Span};
use crate::arch::backend::rough_sqrt;
use crate::arch::keep_loop_rolled;
use crate::arch::kernel::{Words, arguments};
use crate::geometry::Entry;
use crate::{Ptr, Real};

/// Padding after the last entry's sphere. It lets a search load four at a time, and pads the lists.
pub const SPARE_SPHERES: usize = 4;

/// The tolerance for rounding in cell fractions and the arithmetic on them, in cells.
const SLACK: f32 = 1e-4;

arguments! {
    /// A padded grid, as a walk needs it.
    pub struct Grid {
        /// Where each cell starts among the entries, and where the last ends.
        pub starts: Ptr<u32>,
        /// Where each row is in this grid.
        pub cell_positions: Ptr<CellPosition>,
        pub stencil: Stencil,
    }
}

/// Which cells lie around a cell, and their shape.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Stencil {
    pub halo: [u32; 3],
    /// The cell index strides along y and z.
    pub steps: [u32; 2],
    /// A cell's edges a, b and c in units of the reach, rotated so that a lies along x and b in
    /// the xy plane: 1/a_x, b_x, b_y, c_x, c_y, c_z.
    pub shape: [f32; 6],
    /// The half-width of a line of cells about its center line, along each rotated axis.
    half_widths: [f32; 3],
}

// SAFETY: seven words.
unsafe impl Words for Stencil {}

impl Stencil {
    pub fn new(cells: &Cells, shape: [f32; 6]) -> Self {
        let ([_, bx, by, cx, cy, cz], half) = (shape.map(f32::abs), 0.5 + SLACK);
        Self {
            halo: cells.halo.map(|halo| halo as u32),
            steps: [cells.padded(0), cells.padded(0) * cells.padded(1)],
            shape,
            half_widths: [half * (bx + cx), half * (by + cy), half * cz],
        }
    }
}

arguments! {
    pub struct Search<T: Real> {
        pub grid: Grid,
        /// The cells of that grid, with the present box's vectors.
        pub cells: Cells,
        /// That of the large particles, which have the last `large_rows` rows; empty without any.
        pub large_grid: Grid,
        pub large_rows: u64,
        /// For each large particle, the cells of `grid` that it reaches along each axis.
        pub spans: Ptr<[Span; 3]>,
        pub entries: Ptr<Entry>,
        /// The entries' current positions, with their cutoffs.
        pub spheres: Ptr<CutoffSphere<T>>,
        /// Their positions at the last build, with the cutoffs plus the skin.
        pub reference_spheres: Ptr<CutoffSphere<T>>,
        /// One for each particle, in cell order.
        pub rows: Ptr<Row>,
        pub exclusions: Exclusions,
        /// 1 if a particle is its own neighbor.
        pub with_self: u64,
    }
}

/// The minimum of x² over `middle` ± `half`.
#[inline(always)]
fn min_square(middle: f32, half: f32) -> f32 {
    let gap = middle.abs() - half;
    if gap > 0.0 { gap * gap } else { 0.0 }
}

/// The floor of `value`, clamped to 0..=`most`.
#[inline(always)]
fn floor_within(value: f32, most: f32) -> u32 {
    // SAFETY: this is a number from 0 to `most`, even for NaN.
    unsafe { value.max(0.0).min(most).to_int_unchecked() }
}

impl Grid {
    /// Calls `visit` with the entries of each line of cells that the search sphere around a row
    /// intersects, trimmed to the sphere's chord.
    ///
    /// # Safety
    /// The grid is live, and has this row.
    #[inline(always)]
    unsafe fn walk(&self, index: usize, visit: &mut impl FnMut(Range<u32>)) {
        // SAFETY: guaranteed by the caller.
        let cell_position = unsafe { self.cell_positions.dense().read(index) };
        let Stencil {
            halo,
            steps,
            shape,
            half_widths,
        } = self.stencil;
        let [inverse_ax, bx, by, cx, cy, cz] = shape;
        let [far_x, far_y, far_z] = halo.map(|cells| cells as i32);
        let (starts, [x, y, z]) = (
            self.starts.window(0, self.starts.len()),
            cell_position.fraction,
        );
        let [half_x, half_y, half_z] = half_widths;
        // Along x cells are counted from the first in reach.
        let (own_cell, last_cell) = (x + far_x as f32, 2.0 * far_x as f32);
        for plane in -far_z..far_z + 1 {
            keep_loop_rolled();
            let rise = plane as f32 + (0.5 - z);
            let left = 1.0 - min_square(rise * cz, half_z);
            for row in -far_y..far_y + 1 {
                keep_loop_rolled();
                let aside = row as f32 + (0.5 - y);
                let left = left - min_square(aside * by + rise * cy, half_y);
                if left <= 0.0 {
                    continue;
                }
                let middle = own_cell - (aside * bx + rise * cx) * inverse_ax;
                let half = (rough_sqrt(left + SLACK) + half_x) * inverse_ax + SLACK;
                let (first, last) = (
                    floor_within(middle - half, last_cell),
                    floor_within(middle + half, last_cell),
                );
                let start = cell_position
                    .cell
                    .wrapping_add_signed(plane * steps[1] as i32 + row * steps[0] as i32 - far_x);
                // SAFETY: the halo keeps these cells within the padded grid.
                (*visit)(unsafe {
                    starts.read((start + first) as usize)..starts.read((start + last + 1) as usize)
                });
            }
        }
    }
}

impl<T: Real> Search<T> {
    /// Calls `visit` with ranges of entries that hold all neighbors of the row at `index`. For a
    /// large particle they hold only the large ones; [`walk_far`](Self::walk_far) has the rest.
    ///
    /// # Safety
    /// The search is live, and the row is its own.
    #[inline(always)]
    pub unsafe fn walk(&self, index: usize, row: Row, mut visit: impl FnMut(Range<u32>)) {
        // A loop, so that `visit` is inlined once.
        for level in row.large.min(1)..1 + u32::from(!self.large_grid.starts.is_empty()) {
            keep_loop_rolled();
            let mut grid = self.grid;
            if level == 1 {
                // This also keeps the compiler from choosing between two addresses, for which it
                // would copy the arguments to local memory.
                keep_loop_rolled();
                grid = self.large_grid;
            }
            // SAFETY: guaranteed by the caller.
            unsafe { grid.walk(index, &mut visit) };
        }
    }

    /// The entry that a row skips: its own, or `u32::MAX` if a particle is its own neighbor.
    #[inline(always)]
    pub fn skipped(&self, row: Row) -> u32 {
        if self.with_self == 0 {
            row.entry
        } else {
            u32::MAX
        }
    }

    /// Clears the entries that a row must not pair with from `bits`, a mask of those from `first` on.
    ///
    /// # Safety
    /// The search is live, the row is its own, and each bit that is set stands for one of its entries.
    #[inline(always)]
    pub unsafe fn without(&self, row: Row, first: u32, bits: u32) -> u32 {
        let others = bits & !1u32.unbounded_shl(self.skipped(row).wrapping_sub(first));
        // SAFETY: guaranteed by the caller.
        unsafe { self.exclusions.remove(row.source, first, others) }
    }
}
