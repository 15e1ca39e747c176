//! Interpolates a mesh to particles, with exactly the shares that the deposit uses.

use bytemuck::{Pod, Zeroable};

use super::Points;
use crate::arch::fault::Fault;
use crate::arch::kernel::arguments;
use crate::{ForEach, Ptr, Real};

arguments! {
    pub struct Sample<T: Real> {
        pub points: Points<T>,
        /// The first component at each node. The others follow it in memory.
        pub field: Ptr<T>,
        /// Likewise at each particle.
        pub values: Ptr<T>,
        pub components: u64,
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

impl<T: Real, const ORDER: usize> ForEach for Gather<Sample<T>, ORDER> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.0.points.count() * self.0.components as usize
    }

    #[inline(always)]
    unsafe fn element(&self, element: usize) {
        let Sample {
            points,
            field,
            values,
            components,
        } = &self.0;
        let [x, y, z] = &points.grid.axes;
        let (index, which) = match *components as usize {
            0 | 1 => (element, 0),
            components => (element / components, element % components),
        };
        let (field, values) = (component(*field, which), component(*values, which));
        // SAFETY: the positions and the field are only read, at nodes that exist, and each call
        // has its own value.
        unsafe {
            let Some(located) = points.locate::<T>(points.position(index), index) else {
                return values.write(index, T::ZERO);
            };
            let along = |axis: usize| {
                let grid = &points.grid.axes[axis];
                let mut nodes = [u32::MAX; ORDER];
                for (step, node) in nodes.iter_mut().enumerate() {
                    if (step as u64) < grid.reach {
                        *node = grid.node(located.cell[axis], step as u32);
                    }
                }
                (nodes, grid.shares::<T, ORDER>(located.fraction[axis], axis))
            };
            let ((x_nodes, x_shares), (y_nodes, y_shares), (z_nodes, z_shares)) =
                (along(0), along(1), along(2));
            let mut sum = T::ZERO;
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
            points.faults.require(sum.is_finite(), Fault::Sample, index);
            values.write(index, sum);
        }
    }
}
