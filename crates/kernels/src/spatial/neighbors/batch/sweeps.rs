//! The cells that are in reach of a particle.

use bytemuck::{Pod, Zeroable};

use super::super::cells::floor_ratio;
use super::grids::GridAxis;
use crate::Real;

/// The cells in reach along one axis, taken from the first on. The registers are full, so one word has the
/// shift, the cells left, whether the axis is periodic and the cell, in 13, 8, 1 and 10 bits.
#[derive(Clone, Copy)]
pub(super) struct Sweep(u32);

impl Sweep {
    #[inline(always)]
    pub fn cell(self) -> u32 {
        self.0 & 1023
    }

    #[inline(always)]
    pub fn left(self) -> u32 {
        self.0 >> 11 & 255
    }

    /// The box vectors to add to what is in the cell.
    #[inline(always)]
    pub fn shift(self) -> i32 {
        self.0 as i32 >> 19
    }

    /// Moves on by `steps` cells, up to the end of a grid of `cells` at most.
    #[inline(always)]
    pub fn advance(&mut self, steps: u32, cells: u32) {
        let word = match self.cell() + steps == cells {
            true => (self.0 & !1023).wrapping_add((self.0 & 1024) << 9),
            false => self.0 + steps,
        };
        self.0 = word - (steps << 11);
    }
}

/// A `Sweep` for each axis, and a word with the last cell of each.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Sweeps([u32; 4]);

impl Sweeps {
    /// `place` is in cells.
    #[inline(always)]
    pub(super) fn new(grid: [GridAxis; 3], place: [f64; 3], is_periodic: [bool; 3]) -> Self {
        let along = |axis: usize| {
            let (reach, cells) = (f64::from(grid[axis].reach), f64::from(grid[axis].cells));
            let (first, last) = (
                Real::floor(place[axis] - reach),
                Real::floor(place[axis] + reach),
            );
            let repeats = floor_ratio(first, cells);
            let (shift, left) = (
                if is_periodic[axis] { repeats as i32 } else { 0 },
                (last - first) as u32 + 1,
            );
            (shift as u32) << 19
                | left << 11
                | u32::from(is_periodic[axis]) << 10
                | (first - repeats * cells) as u32
        };
        let last = |axis: usize| (grid[axis].cells - 1) << (10 * axis);
        Self([along(0), along(1), along(2), last(0) | last(1) | last(2)])
    }

    #[inline(always)]
    pub(super) fn along(self, axis: usize) -> Sweep {
        Sweep(self.0[axis])
    }

    #[inline(always)]
    pub(super) fn cells(self, axis: usize) -> u32 {
        (self.0[3] >> (10 * axis) & 1023) + 1
    }
}
