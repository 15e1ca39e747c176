//! Chooses the shape of the tiles, and colors them so that concurrent tiles share no node.

use std::array;

use corpuscle_kernels::mesh::Grid;
use corpuscle_kernels::mesh::deposit::{TILE_BITS, TileSet, Tiling, max_nodes};

/// The largest tiles that fit in shared memory, as close to cubes as the grid allows. Along an axis
/// with several tiles each has at least four cells, so it shares nodes only with adjacent tiles.
pub(super) fn tiling(grid: &Grid, order: usize) -> Tiling {
    let with = |bits: [u64; 3]| {
        let sides = array::from_fn(|axis| (1 << bits[axis]) + grid.axes[axis].reach - 1);
        Tiling {
            bits,
            sides,
            distinct: array::from_fn(|axis| match grid.axes[axis].period == 0.0 {
                true => sides[axis],
                false => sides[axis].min(grid.axes[axis].nodes),
            }),
            tiles: array::from_fn(|axis| grid.axes[axis].cells.div_ceil(1 << bits[axis])),
        }
    };
    let mut tiling = with([0; 3]);
    for axis in [2, 1, 0].repeat(TILE_BITS as usize) {
        let mut bits = tiling.bits;
        bits[axis] += 1;
        let fits =
            bits.iter().sum::<u64>() <= TILE_BITS.into() && with(bits).nodes() <= max_nodes(order);
        if fits && tiling.tiles[axis] > 1 {
            tiling = with(bits);
        }
    }
    tiling
}

pub(super) fn single_set(tiling: &Tiling) -> Vec<TileSet> {
    vec![TileSet {
        first: [0; 3],
        counts: tiling.tiles,
        step: 1,
    }]
}

/// Partitions the tiles into sets within which no two tiles share a node.
pub(super) fn disjoint_sets(grid: &Grid, tiling: &Tiling) -> Vec<TileSet> {
    // Each is a first tile and a count, in steps of two.
    let [x, y, z] = array::from_fn(|index| {
        let (axis, tiles) = (&grid.axes[index], tiling.tiles[index]);
        let (evens, last_even) = (tiles.div_ceil(2), (tiles - 1) / 2 * 2);
        // The first tile wraps around the box, and may overlap the last even one.
        let gap = axis
            .cells
            .saturating_sub((last_even + 1) << tiling.bits[index]);
        let alone = u64::from(axis.period != 0.0 && gap + 1 < axis.reach);
        let mut rows = vec![(0, evens - alone), (1, tiles / 2), (last_even, alone)];
        rows.retain(|&(_, count)| count > 0);
        rows
    });
    let mut sets = Vec::new();
    for x in &x {
        for y in &y {
            sets.extend(z.iter().map(|z| TileSet {
                first: [x.0, y.0, z.0],
                counts: [x.1, y.1, z.1],
                step: 2,
            }));
        }
    }
    sets
}
