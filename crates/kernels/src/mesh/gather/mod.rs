//! Interpolates a mesh to particles, with exactly the shares that the deposit uses.
//!
//! [`Gather`] takes the particles as they come. If they are in no spatial order and the mesh does
//! not fit the cache, nearly every node that they touch comes from main memory; [`slabs`] is for
//! that case.

pub mod slabs;

use bytemuck::{Pod, Zeroable};

use super::{Axis, GridPosition, Points};
use crate::arch::fault::Fault;
use crate::arch::kernel::arguments;
use crate::arch::thread;
use crate::{Kernel, Ptr, Real};

use self::slabs::Votes;

const BLOCK: u32 = 256;

arguments! {
    pub struct Sample<T: Real> {
        pub points: Points<T>,
        /// The first component at each node. The others follow it in memory.
        pub field: Ptr<T>,
        /// Likewise at each particle.
        pub values: Ptr<T>,
        pub components: u64,
        /// Whether the particles go by slabs.
        pub votes: Votes,
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Gather<S, const ORDER: usize>(pub S);

#[inline(always)]
fn component<T: Real>(of: Ptr<T>, index: usize) -> Ptr<T> {
    Ptr::new(
        of.address() + (index * size_of::<T>()) as u64,
        of.len(),
        of.stride(),
    )
}

impl<T: Real> Sample<T> {
    /// One component of the field at a position.
    ///
    /// # Safety
    /// The field is live, and only read.
    #[inline(always)]
    unsafe fn interpolate<const ORDER: usize>(&self, located: GridPosition, which: usize) -> T {
        let (points, field) = (&self.points, component(self.field, which));
        let [x, y, z] = &points.grid.axes;
        let first = |axis: usize| located.cell[axis].wrapping_sub(ORDER as u32 - 1);
        let is_inside = |axis: usize| {
            let Axis { nodes, reach, .. } = points.grid.axes[axis];
            (reach as usize == ORDER) & (first(axis).max(located.cell[axis]) < nodes as u32)
        };
        let shares =
            |axis: usize| points.grid.axes[axis].shares::<T, ORDER>(located.fraction[axis], axis);
        let (x_shares, y_shares, z_shares) = (shares(0), shares(1), shares(2));
        let mut sum = T::ZERO;
        // SAFETY: guaranteed by the caller, and only nodes that exist are read.
        unsafe {
            // Away from the faces all nodes exist, and none wraps.
            if is_inside(0) & is_inside(1) & is_inside(2) {
                let (row, plane) = (z.nodes, y.nodes * z.nodes);
                let corner =
                    u64::from(first(0)) * plane + u64::from(first(1)) * row + u64::from(first(2));
                for (a, x_share) in x_shares.into_iter().enumerate() {
                    for (b, y_share) in y_shares.into_iter().enumerate() {
                        let (start, mut row_sum) =
                            (corner + a as u64 * plane + b as u64 * row, T::ZERO);
                        for (c, z_share) in z_shares.into_iter().enumerate() {
                            row_sum = field.read(start as usize + c).mul_add(z_share, row_sum);
                        }
                        sum = row_sum.mul_add(x_share * y_share, sum);
                    }
                }
                return sum;
            }
            let along = |axis: usize| {
                let grid = &points.grid.axes[axis];
                let mut nodes = [u32::MAX; ORDER];
                for (step, node) in nodes.iter_mut().enumerate() {
                    if (step as u64) < grid.reach {
                        *node = grid.node(located.cell[axis], step as u32);
                    }
                }
                nodes
            };
            let (x_nodes, y_nodes, z_nodes) = (along(0), along(1), along(2));
            for a in 0..ORDER {
                for b in 0..ORDER {
                    let exists = (x_nodes[a] < x.nodes as u32) & (y_nodes[b] < y.nodes as u32);
                    let row = (u64::from(x_nodes[a]) * y.nodes + u64::from(y_nodes[b]))
                        .wrapping_mul(z.nodes);
                    let mut row_sum = T::ZERO;
                    for c in 0..ORDER {
                        let value = match exists & (z_nodes[c] < z.nodes as u32) {
                            true => field.read((row + u64::from(z_nodes[c])) as usize),
                            false => T::ZERO,
                        };
                        row_sum = value.mul_add(z_shares[c], row_sum);
                    }
                    sum = row_sum.mul_add(x_shares[a] * y_shares[b], sum);
                }
            }
            sum
        }
    }

    /// # Safety
    /// The values are live, and nothing else touches this one.
    #[inline(always)]
    unsafe fn store(&self, index: usize, which: usize, value: T) {
        // SAFETY: guaranteed by the caller.
        unsafe {
            let name = self.points.first as usize + index;
            (self.points.faults).require(value.is_finite(), Fault::Sample, name);
            component(self.values, which).write(index, value);
        }
    }
}

impl<T: Real, const ORDER: usize> Gather<Sample<T>, ORDER> {
    /// The number of values.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.0.points.count() * self.0.components as usize
    }

    /// Computes one of them.
    ///
    /// # Safety
    /// As for [`ForEach::element`](crate::ForEach::element).
    #[inline(always)]
    pub unsafe fn element(&self, element: usize) {
        let (sample, points) = (&self.0, &self.0.points);
        let (index, which) = match sample.components as usize {
            0 | 1 => (element, 0),
            components => (element / components, element % components),
        };
        // SAFETY: the positions and the field are only read, and each call has its own value.
        unsafe {
            let value = match points.locate::<T>(points.position(index), index) {
                Some(located) => sample.interpolate::<ORDER>(located, which),
                None => T::ZERO,
            };
            sample.store(index, which, value);
        }
    }
}

impl<T: Real, const ORDER: usize> Kernel for Gather<Sample<T>, ORDER> {
    const BLOCK: u32 = BLOCK;

    #[inline(always)]
    unsafe fn run(&self) {
        // SAFETY: the grid's strides visit each value once.
        unsafe {
            if !self.0.votes.are_for_slabs() {
                for element in thread::grid_stride(self.count()) {
                    self.element(element);
                }
            }
        }
    }
}
