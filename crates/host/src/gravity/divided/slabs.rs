//! The field of a mesh that is cut into slabs.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::gravity::Outputs;

use crate::gravity::{Field, PointMasses};
use crate::mesh::Slabs;
use crate::{Real, Result, ViewMut};

/// Has `solve` find the field at the bodies that touch this rank's slab, from its nodes alone. Each body then gets
/// the sum over the slabs. Without slabs, `solve` has the caller's own bodies and field. Collective.
pub fn on_slabs<T: Real>(
    slabs: Option<&mut Slabs>,
    bodies: PointMasses<'_, T>,
    field: Field<'_, T>,
    solve: impl FnOnce(PointMasses<'_, T>, Field<'_, T>) -> Result<()>,
) -> Result<()> {
    let Some(slabs) = slabs else {
        return solve(bodies, field);
    };
    let (device, (positions, masses)) = (&slabs.messenger.device.clone(), bodies.views());
    let (accelerations, potentials) = field.checked(device, positions.len())?;
    let delivery = slabs.deliver(positions, Some(masses))?;
    let (results, own) = (
        device.zeros::<[T; 4]>(delivery.bodies.len())?,
        slabs.touching(&delivery),
    );
    let rows = results.first(own.len());
    // SAFETY: two separate fields of this call's buffer.
    let (first, last) = unsafe {
        (
            ViewMut::from_ptr(device, rows.known_field(0).ptr()),
            ViewMut::from_ptr(device, rows.known_field(size_of::<[T; 3]>()).ptr()),
        )
    };
    solve(own.into(), field.like(first, last))?;
    let outputs = Outputs {
        accelerations,
        potentials,
        gravity_constant: 1.0,
        adds: 0,
        active: Ptr::EMPTY,
        first_target: 0,
        faults: device.faults(),
    };
    // SAFETY: the field is checked and exclusive.
    unsafe { delivery.answer(&mut slabs.messenger, results, outputs, Ptr::EMPTY) }
}
