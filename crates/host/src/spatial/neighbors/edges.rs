//! Lists as a row for each pair, which is how a graph network takes them.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::spatial::neighbors::{Lanes, WriteEdges};

use crate::device::BUILTIN;
use crate::error::require_len;
use crate::{Device, Real, Result, View, ViewMut};

/// Arrays with a row for each entry of some lists, in their order.
#[derive(Debug)]
pub struct Edges<'a, T> {
    /// The particle whose list it is.
    pub i: ViewMut<'a, u32>,
    /// Its neighbor.
    pub j: ViewMut<'a, u32>,
    /// The box vectors to add to the neighbor.
    pub shifts: ViewMut<'a, [i32; 3]>,
    /// The length of the vector.
    pub distances: ViewMut<'a, T>,
    /// From the particle to that image of the neighbor. It is computed in `f64`.
    pub vectors: ViewMut<'a, [T; 3]>,
}

/// Lists on a device.
pub(super) struct Lists<'a> {
    pub offsets: View<'a, u64>,
    pub indices: View<'a, u32>,
    pub shifts: View<'a, [i32; 3]>,
}

impl<T: Real> Edges<'_, T> {
    /// The kernel that fills these, as if space were open.
    pub(super) fn kernel(self, lists: Lists, positions: View<'_, [T; 3]>) -> Result<WriteEdges<T>> {
        let (device, len) = (lists.indices.device(), lists.indices.len());
        require_len("shifts in the lists", lists.shifts.len(), len)?;
        Ok(WriteEdges {
            positions: positions.checked(
                "positions",
                device,
                lists.offsets.len().saturating_sub(1),
            )?,
            systems: Ptr::EMPTY,
            boxes: Ptr::EMPTY,
            box_vectors: [[0.0; 3]; 3],
            lanes: lanes(device, len, positions.len()),
            offsets: lists.offsets.ptr(),
            indices: lists.indices.ptr(),
            list_shifts: lists.shifts.ptr(),
            i: self.i.view().checked("rows of i", device, len)?,
            j: self.j.view().checked("rows of j", device, len)?,
            shifts: self.shifts.view().checked("shifts", device, len)?,
            distances: self.distances.view().checked("distances", device, len)?,
            vectors: self.vectors.view().checked("vectors", device, len)?,
        })
    }
}

/// # Safety
/// The kernel is from [`Edges::kernel`], and any systems and boxes in it are live on `device`.
pub(super) unsafe fn write<T: Real>(device: &Device, kernel: &WriteEdges<T>) -> Result<()> {
    // SAFETY: guaranteed by the caller.
    device.stage("neighbors/edges", || unsafe {
        device.for_each(&BUILTIN, kernel)
    })
}

/// How to share lists with so many entries in all: on a GPU, about three entries to a lane.
pub(super) fn lanes(device: &Device, entries: usize, lists: usize) -> Lanes {
    let wanted = (entries / lists.max(1) / 3)
        .clamp(1, 256)
        .next_power_of_two();
    Lanes {
        bits: device.select(|| 0, || wanted.ilog2().into()),
    }
}
