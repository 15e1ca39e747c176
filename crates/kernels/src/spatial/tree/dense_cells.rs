//! Refines the keys of dense cells, relative to each cell's own bounds, so that the tree can
//! resolve any range of scales.

use super::heights::dense_cell_around;
use super::keys::key;
use super::{GROUP, Measure, Points};
use crate::arch::atomic;
use crate::arch::kernel::arguments;
use crate::primitives::reduce::Reduction;
use crate::{ForEach, Ptr, Real};

/// The bits of a key that remain below the 31 bits that hold its segment's first place.
pub const REFINED_KEY_BITS: u32 = 33;

/// Marks a point that is not in a dense cell.
const NO_DENSE_CELL: u32 = u32::MAX;

arguments! {
    pub struct FindDenseCells {
        pub keys: Ptr<u64>,
        pub key_bits: u64,
        /// For each place, the first place of its dense cell.
        pub dense_cells: Ptr<u32>,
    }
}

impl ForEach for FindDenseCells {
    #[inline(always)]
    fn count(&self) -> usize {
        self.keys.len()
    }

    #[inline(always)]
    unsafe fn element(&self, place: usize) {
        // SAFETY: the keys are only read, and this call alone writes this place.
        unsafe {
            let (dense_cell, divisible) = dense_cell_around(self.keys, place as u32, self.key_bits);
            self.dense_cells.write(
                place,
                if divisible {
                    dense_cell.start
                } else {
                    NO_DENSE_CELL
                },
            );
        }
    }
}

/// Maps a float to an integer with the same ordering, for atomic minima.
#[inline(always)]
fn rank_of(value: f64) -> u64 {
    let bits = value.to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

#[inline(always)]
fn value_of(rank: u64) -> f64 {
    f64::from_bits(rank ^ ((!rank as i64 >> 63) as u64 | 1 << 63))
}

arguments! {
    /// Gives the points of each dense cell keys relative to its bounds, prefixed with its first
    /// place. Every other point is a segment of its own, so sorting moves points only within their
    /// dense cell.
    pub struct Refine<T: Real> {
        pub points: Points<T>,
        pub order: Ptr<u32>,
        pub dense_cells: Ptr<u32>,
        /// For every `GROUP` places, the minima of x, y, z, −x, −y and −z (mapped by `rank_of`) of
        /// the dense cell that starts there. A dense cell has more than `GROUP` points, so at most
        /// one does.
        pub ranks: Ptr<u64>,
        pub keys: Ptr<u64>,
    }
}

impl<T: Real> Refine<T> {
    pub fn ranks_len(points: usize) -> usize {
        6 * points.div_ceil(GROUP as usize)
    }

    #[inline(always)]
    fn ranks_of(&self, dense_cell: u32) -> Ptr<u64> {
        self.ranks.window(6 * (dense_cell / GROUP) as usize, 6)
    }
}

impl<T: Real> ForEach for Refine<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.keys.len()
    }

    #[inline(always)]
    unsafe fn element(&self, place: usize) {
        // SAFETY: this call alone writes this key, and all else is only read.
        unsafe {
            let (segment, key) = match self.dense_cells.read(place) {
                NO_DENSE_CELL => (place as u32, 0),
                dense_cell => {
                    let least = |slot| value_of(self.ranks_of(dense_cell).read(slot));
                    let bounds = [
                        [least(0), least(1), least(2)],
                        [-least(3), -least(4), -least(5)],
                    ];
                    let point = self.points.get(self.order.read(place) as usize);
                    (dense_cell, key(point, bounds, REFINED_KEY_BITS))
                }
            };
            self.keys
                .write(place, u64::from(segment) << REFINED_KEY_BITS | key);
        }
    }
}

arguments! {
    /// Computes the bounds for [`Refine`]. They must be initialized to `u64::MAX`.
    pub struct BoundDenseCells<T: Real> {
        pub refine: Refine<T>,
    }
}

impl<T: Real> BoundDenseCells<T> {
    /// The places per element. Merging them locally reduces the atomics on a large dense cell.
    const RUN: usize = 64;
}

impl<T: Real> ForEach for BoundDenseCells<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.refine.dense_cells.len().div_ceil(Self::RUN)
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let Refine {
            points,
            order,
            dense_cells,
            ..
        } = self.refine;
        let end = dense_cells.len().min((index + 1) * Self::RUN);
        let mut bounds = Measure::<T>::IDENTITY;
        // SAFETY: only atomics touch the ranks, and all else is only read.
        unsafe {
            for place in index * Self::RUN..end {
                let dense_cell = dense_cells.read(place);
                if dense_cell == NO_DENSE_CELL {
                    continue;
                }
                bounds = Measure::<T>::merge(bounds, [points.get(order.read(place) as usize); 2]);
                if place + 1 == end || dense_cells.read(place + 1) != dense_cell {
                    let ranks = self.refine.ranks_of(dense_cell);
                    let [[x, y, z], high] = bounds;
                    for (slot, least) in [x, y, z, -high[0], -high[1], -high[2]].iter().enumerate()
                    {
                        atomic::min_u64(ranks, slot, rank_of(*least));
                    }
                    bounds = Measure::<T>::IDENTITY;
                }
            }
        }
    }
}
