//! Boxes of cells whose nodes fit in shared memory.

use super::Record;
use super::sums::{Total, Units};
use crate::Real;
use crate::kernel::arguments;
use crate::mesh::{Grid, Spot, fraction_bits};

/// A tile has at most 2 to this power of cells.
pub const TILE_BITS: u32 = 11;

/// The nodes that a tile may touch: those of 8 × 16 × 16 cells.
pub const fn most_nodes(order: usize) -> usize {
    (7 + order) * (15 + order) * (15 + order)
}

arguments! {
    /// Tiles are numbered with z fastest, and so are the cells and nodes within one.
    pub struct Tiling {
        /// Along each axis a tile has 2 to this power of cells,
        pub bits: [u64; 3],
        /// which touch so many nodes.
        pub sides: [u64; 3],
        pub tiles: [u64; 3],
    }
}

/// Where the fraction along an axis starts in the one word of an `f32` record.
#[inline(always)]
const fn packed_at(axis: usize) -> u32 {
    (2 - axis as u32) * fraction_bits::<f32>(2)
}

impl Tiling {
    #[inline(always)]
    pub fn count(&self) -> usize {
        (self.tiles[0] * self.tiles[1] * self.tiles[2]) as usize
    }

    /// Nodes in a tile.
    #[inline(always)]
    pub fn nodes(&self) -> usize {
        (self.sides[0] * self.sides[1] * self.sides[2]) as usize
    }

    #[inline(always)]
    pub fn index(&self, [x, y, z]: [u32; 3]) -> u32 {
        (x * self.tiles[1] as u32 + y) * self.tiles[2] as u32 + z
    }

    /// Along each axis, how many of a tile's nodes are different nodes of the mesh.
    #[inline(always)]
    pub fn distinct(&self, grid: &Grid) -> [u32; 3] {
        let along = |axis: usize| match grid.axes[axis].period == 0.0 {
            true => self.sides[axis] as u32,
            false => self.sides[axis].min(grid.axes[axis].nodes) as u32,
        };
        [along(0), along(1), along(2)]
    }

    /// The spot's tile, and its place there: the cell in the top bits of the first word, and the
    /// fractions below it (`f32`) or in a word each.
    #[inline(always)]
    pub fn pack<T>(&self, Spot { cell, fraction }: Spot) -> (u32, Record) {
        let bits = [
            self.bits[0] as u32,
            self.bits[1] as u32,
            self.bits[2] as u32,
        ];
        let tile = [cell[0] >> bits[0], cell[1] >> bits[1], cell[2] >> bits[2]];
        let within = |axis: usize| cell[axis] & ((1 << bits[axis]) - 1);
        let within = (within(0) << bits[1] | within(1)) << bits[2] | within(2);
        let [x, y, z] = fraction;
        let mut record = match size_of::<T>() {
            4 => [x << packed_at(0) | y << packed_at(1) | z, 0, 0],
            _ => fraction,
        };
        record[0] |= u64::from(within) << (64 - TILE_BITS);
        (self.index(tile), record)
    }

    /// Calls `add(node in the tile, share)` for each node that a record touches.
    #[inline(always)]
    pub fn spread<T: Real, const ORDER: usize, const WIDE: bool>(
        &self,
        grid: &Grid,
        record: Record,
        weight: T,
        mut add: impl FnMut(u32, Total),
    ) {
        let shares = |axis: usize| {
            let fraction = match size_of::<T>() {
                4 => record[0] >> packed_at(axis),
                _ => record[axis],
            };
            grid.axes[axis].shares::<T, ORDER>(fraction % (1 << fraction_bits::<T>(axis)), axis)
        };
        let (x, y, z) = (shares(0), shares(1), shares(2));
        let (y_bits, z_bits) = (self.bits[1] as u32, self.bits[2] as u32);
        let (row, plane) = (
            self.sides[2] as u32,
            self.sides[1] as u32 * self.sides[2] as u32,
        );
        let cell = (record[0] >> (64 - TILE_BITS)) as u32;
        let first = (cell >> (y_bits + z_bits)) * plane
            + (cell >> z_bits & ((1 << y_bits) - 1)) * row
            + (cell & ((1 << z_bits) - 1));
        let reaches = |axis: usize, step: usize| step == 0 || grid.axes[axis].reach as u32 > 1;
        for (a, x) in x.into_iter().enumerate() {
            for (b, y) in y.into_iter().enumerate() {
                if reaches(0, a) & reaches(1, b) {
                    let (start, share) =
                        (first + a as u32 * plane + b as u32 * row, weight * x * y);
                    for (c, z) in z.into_iter().enumerate() {
                        add(start + c as u32, Units::<WIDE>::product(share, z));
                    }
                }
            }
        }
    }
}
