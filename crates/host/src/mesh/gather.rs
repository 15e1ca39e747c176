//! Mesh to particles.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::mesh::{self as kernels, Sample};

use super::{Mesh, Scheme, points, with_order};
use crate::device::BUILTIN;
use crate::{Buffer, Device, Real, Result, View, ViewMut};

/// Reads a field on a mesh at particles. It is the adjoint of the [`Deposit`](crate::Deposit) with
/// the same mesh and scheme, and needs no plan. It is fastest on particles in spatial order.
///
/// ```
/// use corpuscle::{Device, Gather, Mesh, Scheme};
///
/// let gather = Gather::new(Mesh::new([4], [8.0]), Scheme::Cic);
/// let values = gather.values(&Device::auto()?, &[0.0, 10.0, 20.0, 30.0], &[[1.0], [7.0]])?;
/// assert_eq!(values, [5.0, 15.0]); // the second lies between the last node and the first
/// # Ok::<(), corpuscle::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Gather<const D: usize> {
    mesh: Mesh<D>,
    scheme: Scheme,
}

impl<const D: usize> Gather<D> {
    /// Reads from `mesh` with the shares of `scheme`.
    pub fn new(mesh: Mesh<D>, scheme: Scheme) -> Self {
        Self { mesh, scheme }
    }

    /// Enqueues storing the field's value at each position, on the field's device.
    pub fn run<T: Real>(
        &self,
        field: View<'_, T>,
        positions: View<'_, [T; D]>,
        values: ViewMut<'_, T>,
    ) -> Result<()> {
        self.run_vector::<T, 1>(field.field(0)?, positions, values.field(0)?)
    }

    /// As [`run`](Self::run), for a field of `C` components.
    pub fn run_vector<T: Real, const C: usize>(
        &self,
        field: View<'_, [T; C]>,
        positions: View<'_, [T; D]>,
        values: ViewMut<'_, [T; C]>,
    ) -> Result<()> {
        self.mesh.check()?;
        let device = field.device();
        let first = |all: Ptr<[T; C]>| Ptr::new(all.address(), all.len(), all.stride());
        let sample = Sample {
            points: points(self.mesh.grid::<T>(self.scheme), device, positions)?,
            field: first(field.checked("nodes in the field", device, self.mesh.node_count())?),
            values: first(values.view().checked("values", device, positions.len())?),
            components: C as u64,
        };
        // SAFETY: the views are checked, and the values exclusive.
        device.stage("mesh/gather", || unsafe {
            with_order!(self.scheme, ORDER => device.for_each(&BUILTIN, &kernels::Gather::<_, ORDER>(sample)))
        })
    }

    /// Uploads, runs and returns the values. Waits.
    pub fn values<T: Real>(
        &self,
        device: &Device,
        field: &[T],
        positions: &[[T; D]],
    ) -> Result<Vec<T>> {
        let (field, positions) = (device.upload(field)?, device.upload(positions)?);
        let mut values = Buffer::scratch(device, positions.len())?;
        self.run(field.view(), positions.view(), values.view_mut())?;
        values.to_vec()
    }
}
