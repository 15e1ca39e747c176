//! Which particles lie in each cell.

use corpuscle_kernels::mesh::CellKeys;
use corpuscle_kernels::primitives::sort::KeyStarts;

use super::{Mesh, points};
use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::error::require;
use crate::primitives::scan::require_indexable;
use crate::primitives::sort::SortPlan;
use crate::{Buffer, Device, Real, Result, View};

/// The particles sorted by cell. Within a cell they keep the caller's order.
///
/// Cell i extends from node i (inclusive) to node i + 1, and cells are numbered like nodes. The
/// particles of cell c are `order[starts[c]..starts[c + 1]]`. Particles outside an open mesh come
/// last, after the final start. The limits are 2^31 particles and 2^31 cells.
///
/// ```
/// use corpuscle::{Device, Mesh, mesh::CellIndex};
///
/// let device = Device::auto()?;
/// let positions = device.upload(&[[2.5f32], [0.5], [-0.5], [2.0]])?;
/// let mut index = CellIndex::new(&device, Mesh::new([3], [3.0]), positions.len())?;
/// index.update(positions.view())?;
/// assert_eq!(index.starts().to_vec()?, [0, 1, 1, 4]);
/// assert_eq!(index.order().to_vec()?, [1, 0, 2, 3]);
/// # Ok::<(), corpuscle::Error>(())
/// ```
#[derive(Debug)]
pub struct CellIndex<const D: usize> {
    mesh: Mesh<D>,
    count: usize,
    cells: Buffer<u32>,
    order: Buffer<u32>,
    starts: Buffer<u32>,
    sort: SortPlan<u32>,
}

impl<const D: usize> CellIndex<D> {
    /// The device memory that an index of `particles` particles needs.
    pub fn scratch_bytes(device: &Device, mesh: Mesh<D>, particles: usize) -> u64 {
        bytes_of::<[u32; 2]>(particles)
            .saturating_add(bytes_of::<u32>(mesh.node_count().saturating_add(1)))
            .saturating_add(SortPlan::<u32>::scratch_bytes(device, particles))
    }

    /// An empty index with room for `particles` particles. It grows if it is given more.
    pub fn new(device: &Device, mesh: Mesh<D>, particles: usize) -> Result<Self> {
        mesh.check()?;
        let cells = mesh.node_count();
        require(
            cells <= 1 << 31,
            "the number of cells",
            cells,
            "at most 2^31",
        )?;
        require_indexable(particles)?;
        device.check_memory(Self::scratch_bytes(device, mesh, particles))?;
        Ok(Self {
            mesh,
            count: 0,
            cells: Buffer::scratch(device, particles)?,
            order: Buffer::scratch(device, particles)?,
            starts: device.zeros(cells + 1)?,
            sort: SortPlan::new(device, particles)?,
        })
    }

    /// Enqueues rebuilding the index for these positions.
    pub fn update<T: Real>(&mut self, positions: View<'_, [T; D]>) -> Result<()> {
        let (device, count) = (&self.starts.device().clone(), positions.len());
        require_indexable(count)?;
        let points = points(self.mesh.cell_grid(), device, positions)?;
        self.count = 0;
        let keys = self.cells.reserve(count)?;
        self.order.reserve(count)?;
        // SAFETY: the positions are checked, and the keys are this index's and as many.
        device.stage("cells/keys", || unsafe {
            device.for_each(&BUILTIN, &CellKeys { points, keys })
        })?;
        self.sort.order(
            self.cells.view_mut().slice(..count)?,
            self.order.view_mut().slice(..count)?,
            0..self.mesh.node_count().ilog2() + 1,
        )?;
        let starts = self.starts.ptr();
        // SAFETY: both are this index's.
        device.stage("cells/starts", || unsafe {
            device.for_each(&BUILTIN, &KeyStarts { keys, starts })
        })?;
        self.count = count;
        Ok(())
    }

    /// The particles' indices, sorted by cell.
    pub fn order(&self) -> View<'_, u32> {
        self.order.first(self.count)
    }

    /// The cell of each entry of [`order`](Self::order). A particle outside the mesh has the number
    /// of cells.
    pub fn cells(&self) -> View<'_, u32> {
        self.cells.first(self.count)
    }

    /// Where each cell starts in [`order`](Self::order), followed by the end of the last cell.
    pub fn starts(&self) -> View<'_, u32> {
        self.starts.view()
    }
}
