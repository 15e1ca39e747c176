//! Converts a mesh and its particles to the kernels' form, which always has three axes. A mesh with
//! fewer gets leading axes of one node.

use std::array;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::mesh::{Axis, Grid, Points, fraction_bits};

use super::{Mesh, Scheme};
use crate::error::require;
use crate::{Device, Real, Result, View};

impl<const D: usize> Mesh<D> {
    /// The grid for `scheme`, shifted so that all particles in a cell touch the same nodes.
    pub(crate) fn grid<T>(&self, scheme: Scheme) -> Grid {
        let order = scheme.order();
        let mut grid = self.shifted_grid(order, order as f64 / 2.0);
        if scheme == Scheme::Ngp && size_of::<T>() == 4 {
            // Makes the fraction round down, so that rounding never changes the node.
            for (index, axis) in grid.axes.iter_mut().enumerate() {
                axis.shift -= 0.5f64.powi(fraction_bits::<T>(index) as i32 + 1);
            }
        }
        grid
    }

    /// The cells that run from each node to the next.
    pub(super) fn cell_grid(&self) -> Grid {
        self.shifted_grid(1, 0.0)
    }

    fn shifted_grid(&self, reach: usize, shift: f64) -> Grid {
        let flat = Axis {
            cells: 1,
            limit: 1,
            nodes: 1,
            reach: 1,
            ..bytemuck::Zeroable::zeroed()
        };
        let axes = array::from_fn(|index| {
            let Some(axis) = (index + D).checked_sub(3) else {
                return flat;
            };
            let (nodes, size, reach) = (self.nodes[axis] as u64, self.size()[axis], reach as u64);
            let open = Axis {
                origin: self.origin()[axis],
                scale: nodes as f64 / size,
                shift,
                cells: nodes + reach - 1,
                limit: nodes + reach - 1,
                nodes,
                reach,
                ..flat
            };
            if !self.is_periodic() || self.is_slab && axis == 0 {
                return open;
            }
            Axis {
                shift: shift % nodes as f64,
                period: size,
                inverse_period: 1.0 / size,
                cells: nodes,
                limit: 2 * nodes,
                ..open
            }
        });
        Grid { axes }
    }
}

/// Checks that the positions are on `device`, and pairs them with `grid`.
pub(crate) fn points<T: Real, const D: usize>(
    grid: Grid,
    device: &Device,
    positions: View<'_, [T; D]>,
) -> Result<Points<T>> {
    let all = positions.checked("positions", device, positions.len())?;
    require(
        all.stride() < 1 << 32,
        "the positions' stride",
        all.stride(),
        "under 2^32 bytes",
    )?;
    let coordinates = array::from_fn(|index| {
        let offset = (index + D).saturating_sub(3) * size_of::<T>();
        Ptr::new(all.address() + offset as u64, all.len(), all.stride())
    });
    Ok(Points {
        grid,
        coordinates,
        first: 0,
        faults: device.faults(),
    })
}

/// What corrects a wave for a deposit and a gather of this order along one axis: Hockney and Eastwood's
/// W²/(Σ W²)², where the sum is over its aliases.
pub(crate) fn gain(order: usize, number: usize, nodes: usize) -> f64 {
    let squared_window = |alias: i32| match std::f64::consts::PI
        * (number as f64 / nodes as f64 + f64::from(alias))
    {
        0.0 => 1.0,
        angle => (angle.sin() / angle).powi(2 * order as i32),
    };
    squared_window(0) / (-20..=20).map(squared_window).sum::<f64>().powi(2)
}
