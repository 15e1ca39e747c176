//! The energy and the virial of a field.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::dynamics::forces::{AccelerationSum, AddAccelerations, FieldTotals};

use super::Field;
use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::dynamics::Forces;
use crate::primitives::reduce::Reducer;
use crate::{Body, Buffer, Device, Real, Result, View};

/// Holds a field of gravity for a [`Force`](crate::Force). In each method, `solve` fills the field
/// for the bodies, and checks that they are on this device.
pub(super) struct Totals<T: Real> {
    /// Accelerations or potentials, once either has been needed.
    values: Buffer<T>,
    reducer: Reducer<FieldTotals<T>>,
    totals: Buffer<[f64; 7]>,
}

impl<T: Real> Totals<T> {
    pub fn bytes_needed(device: &Device, bodies: usize) -> u64 {
        bytes_of::<T>(bodies) + Reducer::<FieldTotals<T>>::bytes(device) + bytes_of::<[f64; 7]>(1)
    }

    pub fn new(device: &Device, bodies: usize) -> Result<Self> {
        Ok(Self {
            values: Buffer::scratch(device, bodies)?,
            reducer: Reducer::new(device)?,
            totals: Buffer::scratch(device, 1)?,
        })
    }

    fn accelerations(
        &mut self,
        count: usize,
        solve: impl FnOnce(Field<'_, T>) -> Result<()>,
    ) -> Result<Ptr<[T; 3]>> {
        let address = self.values.reserve(3 * count)?.address();
        // SAFETY: the buffer has three numbers for each, and is borrowed exclusively.
        let view =
            unsafe { crate::ViewMut::<[T; 3]>::from_raw(self.values.device(), address, count) };
        solve(view.into()).map(|()| Ptr::new(address, count, size_of::<[T; 3]>()))
    }

    /// Enqueues adding the field at the bodies `targets`, or if that is empty at all, to `sum`.
    ///
    /// # Safety
    /// `sum` is checked, and the `count` targets are distinct bodies of it.
    pub unsafe fn add(
        &mut self,
        (targets, count): (Ptr<u32>, usize),
        sum: AccelerationSum<T>,
        solve: impl FnOnce(Field<'_, T>) -> Result<()>,
    ) -> Result<()> {
        let add = AddAccelerations {
            terms: self.accelerations(count, solve)?,
            bodies: targets,
            sum,
        };
        let device = self.values.device();
        // SAFETY: the caller's promise.
        device.stage("forces/add", || unsafe { device.for_each(&BUILTIN, &add) })
    }

    /// Enqueues adding a field that costs as much for a few bodies as for all.
    pub fn accelerate(
        &mut self,
        mut forces: Forces<'_, T>,
        solve: impl FnOnce(Field<'_, T>) -> Result<()>,
    ) -> Result<()> {
        let sum = forces.sum()?;
        if forces.is_first && forces.active.is_none() {
            return solve(forces.accelerations.into());
        }
        // SAFETY: the sum is checked, and has all bodies.
        unsafe { self.add((Ptr::EMPTY, forces.bodies.len()), sum, solve) }
    }

    /// Waits.
    pub fn energy(
        &mut self,
        bodies: View<'_, Body<T>>,
        solve: impl FnOnce(Field<'_, T>) -> Result<()>,
    ) -> Result<f64> {
        let potentials = self.values.reserve(bodies.len())?;
        solve(self.values.first_mut(bodies.len()).into())?;
        // SAFETY: there is a potential for each body.
        let [twice_the_energy, ..] = unsafe { self.sum(bodies, potentials, Ptr::EMPTY)? };
        // Each pair is in the potentials of both its bodies.
        Ok(0.5 * twice_the_energy)
    }

    /// Σ m x a, which is the virial in open space. Waits.
    pub fn virial(
        &mut self,
        bodies: View<'_, Body<T>>,
        solve: impl FnOnce(Field<'_, T>) -> Result<()>,
    ) -> Result<[f64; 6]> {
        let accelerations = self.accelerations(bodies.len(), solve)?;
        // SAFETY: there is an acceleration for each body.
        let [_, virial @ ..] = unsafe { self.sum(bodies, Ptr::EMPTY, accelerations)? };
        Ok(virial)
    }

    /// # Safety
    /// The bodies are on this device, and each pointer is empty or has a value for each.
    unsafe fn sum(
        &mut self,
        bodies: View<'_, Body<T>>,
        potentials: Ptr<T>,
        accelerations: Ptr<[T; 3]>,
    ) -> Result<[f64; 7]> {
        let sum = FieldTotals {
            bodies: bodies.ptr(),
            potentials,
            accelerations,
            totals: self.totals.ptr(),
        };
        // SAFETY: the caller's promise.
        (bodies.device()).stage("gravity/totals", || unsafe { self.reducer.run(sum) })?;
        Ok(self.totals.to_vec()?[0])
    }
}
