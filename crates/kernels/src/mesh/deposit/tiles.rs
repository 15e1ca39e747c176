//! Tiles: blocks of cells whose nodes fit in shared memory.

use super::Record;
use super::sums::{Total, Units};
use crate::Real;
use crate::arch::kernel::arguments;
use crate::mesh::{Grid, GridPosition, fraction_bits};

/// A tile has at most 2 to this power of cells.
pub const TILE_BITS: u32 = 11;

/// The nodes that a tile may touch: those of 8 × 16 × 16 cells.
pub const fn max_nodes(order: usize) -> usize {
    (7 + order) * (15 + order) * (15 + order)
}

arguments! {
    /// Tiles are numbered with z fastest, and so are the cells and nodes within one.
    pub struct Tiling {
        /// log₂ of a tile's cells along each axis.
        pub bits: [u64; 3],
        /// The number of nodes that those cells touch.
        pub sides: [u64; 3],
        /// How many of them are distinct nodes of the mesh. It is fewer if the tile wraps onto
        /// itself.
        pub distinct: [u64; 3],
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

    /// Whether a tile wraps round the box onto itself.
    #[inline(always)]
    pub fn overlaps_itself(&self) -> bool {
        let along = |axis: usize| self.distinct[axis] as u32 != self.sides[axis] as u32;
        along(0) | along(1) | along(2)
    }

    /// The first of a tile's nodes that maps to the same mesh node as `node`.
    #[inline(always)]
    pub fn first_duplicate(&self, node: u32) -> u32 {
        let [_, y, z] = self.sides.map(|side| (side as u32).max(1));
        let [a, b, c] = self.distinct.map(|side| (side as u32).max(1));
        (node / z / y % a * y + node / z % y % b) * z + node % z % c
    }

    /// Nodes in a tile.
    #[inline(always)]
    pub fn nodes(&self) -> usize {
        (self.sides[0] * self.sides[1] * self.sides[2]) as usize
    }

    #[inline(always)]
    pub fn index(&self, [x, y, z]: [u32; 3]) -> u32 {
        // A particle outside the box comes here with a meaningless tile, which is then dropped.
        let row = x.wrapping_mul(self.tiles[1] as u32).wrapping_add(y);
        row.wrapping_mul(self.tiles[2] as u32).wrapping_add(z)
    }

    /// The tile of a grid position, and its record: the cell within the tile in the top bits of the
    /// first word, and the fractions below it (`f32`) or in one word each.
    #[inline(always)]
    pub fn pack<T>(&self, GridPosition { cell, fraction }: GridPosition) -> (u32, Record) {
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

    /// Calls `visit` for each plane of nodes that a record touches.
    #[inline(always)]
    pub fn spread<T: Real, const ORDER: usize>(
        &self,
        grid: &Grid,
        record: Record,
        weight: T,
        mut visit: impl FnMut(Patch<T, ORDER>),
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
        let flat = |axis: usize| grid.axes[axis].reach as u32 == 1;
        for (a, x) in x.into_iter().enumerate() {
            if a == 0 || !flat(0) {
                visit(Patch {
                    first: first + a as u32 * plane,
                    row,
                    one_row: flat(1),
                    weight: weight * x,
                    y,
                    z,
                });
            }
        }
    }
}

/// A particle's shares in one plane of a tile.
#[derive(Clone, Copy)]
pub struct Patch<T, const ORDER: usize> {
    first: u32,
    /// Nodes from one row to the next.
    row: u32,
    one_row: bool,
    weight: T,
    y: [T; ORDER],
    z: [T; ORDER],
}

impl<T: Real, const ORDER: usize> Patch<T, ORDER> {
    /// Calls `add(first node, narrow shares)` for each row, padded with zeros to the four values
    /// that the CPU adds at once.
    #[inline(always)]
    pub fn each_row(self, mut add: impl FnMut(usize, [u32; 4])) {
        let mut z = [T::ZERO; 4];
        z[..ORDER].copy_from_slice(&self.z);
        for b in 0..if self.one_row { 1 } else { ORDER } {
            let mut shares = [0; 4];
            for c in 0..4 {
                shares[c] = Units::<false>::product(self.weight * self.y[b], z[c]).low;
            }
            add((self.first + b as u32 * self.row) as usize, shares);
        }
    }

    /// Calls `add(row and column in the patch, node in the tile, share)` for each node.
    #[inline(always)]
    pub fn each<const WIDE: bool>(self, mut add: impl FnMut([usize; 2], usize, Total)) {
        for (b, y) in self.y.into_iter().enumerate() {
            if b == 0 || !self.one_row {
                let start = (self.first + b as u32 * self.row) as usize;
                for (c, z) in self.z.into_iter().enumerate() {
                    add(
                        [b, c],
                        start + c,
                        Units::<WIDE>::product(self.weight * y, z),
                    );
                }
            }
        }
    }
}
