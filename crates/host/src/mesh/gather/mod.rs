//! Interpolation: from a mesh to particles.

mod slabs;

use corpuscle_kernels::mesh::slabs::Votes;
use corpuscle_kernels::mesh::{self as kernels, Sample};
use corpuscle_kernels::{Kernel, Ptr};
use rayon::prelude::*;

use self::slabs::Slabs;
use super::{Mesh, Scheme, points, with_order};
use crate::device::buffer::bytes_of;
use crate::device::{BUILTIN, cpu_tasks, natively};
use crate::{Buffer, Device, Real, Result, View, ViewMut};

/// Interpolates a field on a mesh to particles. It is the adjoint of the
/// [`Deposit`](crate::Deposit) with the same mesh and scheme, and is fastest when the particles are
/// sorted spatially.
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
    /// Interpolates from `mesh` with the assignment scheme `scheme`.
    pub fn new(mesh: Mesh<D>, scheme: Scheme) -> Self {
        Self { mesh, scheme }
    }

    /// The device memory that [`plan`](Self::plan) allocates. It is none unless the mesh is too
    /// large for a GPU's cache, and there are enough particles to be worth sorting.
    pub fn scratch_bytes<T: Real>(&self, device: &Device, particles: usize) -> u64 {
        Slabs::<T>::bytes_needed(device, self.mesh.node_count(), particles)
    }

    /// Prepares for about so many `particles`. The plan takes any number.
    pub fn plan<T: Real>(&self, device: &Device, particles: usize) -> Result<GatherPlan<T, D>> {
        self.mesh.check()?;
        Ok(GatherPlan {
            settings: *self,
            device: device.clone(),
            slabs: Slabs::new(device, self.mesh.node_count(), particles)?,
        })
    }

    /// Returns the field's value at each position, from host slices. Waits.
    pub fn values<T: Real>(
        &self,
        device: &Device,
        field: &[T],
        positions: &[impl Copy + Into<[T; D]>],
    ) -> Result<Vec<T>> {
        let mut plan = self.plan(device, positions.len())?;
        device.check_memory(bytes_of::<T>(field.len() + (D + 1) * positions.len()))?;
        let (field, positions) = (device.upload(field)?, device.upload_as(positions)?);
        let mut values = Buffer::scratch(device, positions.len())?;
        plan.run(field.view(), positions.view(), values.view_mut())?;
        values.to_vec()
    }
}

/// A [`Gather`] ready to run on a device.
#[derive(Debug)]
pub struct GatherPlan<T: Real, const D: usize> {
    settings: Gather<D>,
    device: Device,
    slabs: Option<Slabs<T>>,
}

impl<T: Real, const D: usize> GatherPlan<T, D> {
    /// Enqueues storing the field's value at each position.
    pub fn run(
        &mut self,
        field: View<'_, T>,
        positions: View<'_, [T; D]>,
        values: ViewMut<'_, T>,
    ) -> Result<()> {
        self.run_vector::<1>(field.field(0)?, positions, values.field(0)?)
    }

    /// Like [`run`](Self::run), for a field of `C` components.
    pub fn run_vector<const C: usize>(
        &mut self,
        field: View<'_, [T; C]>,
        positions: View<'_, [T; D]>,
        values: ViewMut<'_, [T; C]>,
    ) -> Result<()> {
        let (device, Gather { mesh, scheme }) = (&self.device, self.settings);
        let first = |all: Ptr<[T; C]>| Ptr::new(all.address(), all.len(), all.stride());
        let sample = Sample {
            points: points(mesh.grid::<T>(scheme), device, positions)?,
            field: first(field.checked("nodes in the field", device, mesh.node_count())?),
            values: first(values.view().checked("values", device, positions.len())?),
            components: C as u64,
            votes: Votes {
                for_slabs: Ptr::EMPTY,
            },
        };
        // SAFETY: the views are checked, and the values exclusive.
        unsafe {
            with_order!(scheme, ORDER => gather::<T, ORDER>(device, sample, self.slabs.as_mut()))
        }
    }
}

/// # Safety
/// The sample's arrays are live on `device`, and its values exclusive.
unsafe fn gather<T: Real, const ORDER: usize>(
    device: &Device,
    mut sample: Sample<T>,
    slabs: Option<&mut Slabs<T>>,
) -> Result<()> {
    if let Some(slabs) = slabs {
        // SAFETY: guaranteed by the caller.
        sample.votes = unsafe { slabs.gather::<ORDER>(sample)? };
    }
    let kernel = kernels::Gather::<_, ORDER>(sample);
    let on_cpu = || {
        cpu_tasks(kernel.count()).for_each(|elements| {
            natively(
                #[inline(always)]
                move || {
                    for element in elements {
                        // SAFETY: guaranteed by the caller; the tasks' elements are disjoint.
                        unsafe { kernel.element(element) };
                    }
                },
            );
        });
        Ok(())
    };
    let blocks = (kernel
        .count()
        .div_ceil(kernels::Gather::<Sample<T>, ORDER>::BLOCK as usize))
    .min(device.tuning().max_blocks);
    // SAFETY: guaranteed by the caller.
    device.stage("mesh/gather", || unsafe {
        device.launch_or_cpu(&BUILTIN, blocks, &kernel, on_cpu)
    })
}
