//! The forms in which gravity takes its input and its output.

use std::mem::offset_of;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::gravity::Sources;

use crate::{Body, Device, Real, Result, View, ViewMut};

/// Bodies on a device. Made with `into()` from a view of [`Body`], or from a pair of views,
/// `(positions, masses)`, which may be fields of your own structs.
#[derive(Clone, Copy, Debug)]
pub struct PointMasses<'a, T> {
    positions: View<'a, [T; 3]>,
    masses: View<'a, T>,
}

impl<'a, T: Real> View<'a, Body<T>> {
    /// The bodies' positions.
    pub fn positions(self) -> View<'a, [T; 3]> {
        self.known_field(offset_of!(Body<T>, position))
    }

    /// The bodies' masses.
    pub fn masses(self) -> View<'a, T> {
        self.known_field(offset_of!(Body<T>, mass))
    }
}

impl<'a, T: Real> From<View<'a, Body<T>>> for PointMasses<'a, T> {
    fn from(bodies: View<'a, Body<T>>) -> Self {
        (bodies.positions(), bodies.masses()).into()
    }
}

impl<'a, T: Real> From<(View<'a, [T; 3]>, View<'a, T>)> for PointMasses<'a, T> {
    fn from((positions, masses): (View<'a, [T; 3]>, View<'a, T>)) -> Self {
        Self { positions, masses }
    }
}

impl<'a, T: Real> PointMasses<'a, T> {
    pub(crate) fn views(self) -> (View<'a, [T; 3]>, View<'a, T>) {
        (self.positions, self.masses)
    }

    pub(crate) fn checked(&self, device: &Device) -> Result<Sources<T>> {
        let count = self.positions.len();
        Ok(Sources {
            positions: self.positions.checked("positions", device, count)?,
            masses: self.masses.checked("masses", device, count)?,
        })
    }
}

/// Where gravity's results go, overwriting what was there. Made with `into()` from a view of
/// accelerations, a view of potentials, or the pair `(accelerations, potentials)`.
#[derive(Debug)]
pub struct Field<'a, T> {
    accelerations: Option<ViewMut<'a, [T; 3]>>,
    potentials: Option<ViewMut<'a, T>>,
}

impl<'a, T: Real> From<ViewMut<'a, [T; 3]>> for Field<'a, T> {
    fn from(accelerations: ViewMut<'a, [T; 3]>) -> Self {
        Self {
            accelerations: Some(accelerations),
            potentials: None,
        }
    }
}

impl<'a, T: Real> From<ViewMut<'a, T>> for Field<'a, T> {
    fn from(potentials: ViewMut<'a, T>) -> Self {
        Self {
            accelerations: None,
            potentials: Some(potentials),
        }
    }
}

impl<'a, T: Real> From<(ViewMut<'a, [T; 3]>, ViewMut<'a, T>)> for Field<'a, T> {
    fn from((accelerations, potentials): (ViewMut<'a, [T; 3]>, ViewMut<'a, T>)) -> Self {
        Self {
            accelerations: Some(accelerations),
            potentials: Some(potentials),
        }
    }
}

impl<'a, T: Real> Field<'a, T> {
    pub(crate) fn reborrow(&mut self) -> Field<'_, T> {
        Field {
            accelerations: self.accelerations.as_mut().map(ViewMut::view_mut),
            potentials: self.potentials.as_mut().map(ViewMut::view_mut),
        }
    }

    pub(crate) fn has_potentials(&self) -> bool {
        self.potentials.is_some()
    }

    /// A field with those of the two that this one has.
    pub(crate) fn like<'b>(
        &self,
        accelerations: ViewMut<'b, [T; 3]>,
        potentials: ViewMut<'b, T>,
    ) -> Field<'b, T> {
        Field {
            accelerations: self.accelerations.as_ref().and(Some(accelerations)),
            potentials: self.potentials.as_ref().and(Some(potentials)),
        }
    }

    pub(crate) fn views(self) -> (Option<ViewMut<'a, [T; 3]>>, Option<ViewMut<'a, T>>) {
        (self.accelerations, self.potentials)
    }

    /// The accelerations and the potentials; what was not asked for is empty.
    pub(crate) fn checked(&self, device: &Device, targets: usize) -> Result<(Ptr<[T; 3]>, Ptr<T>)> {
        let (accelerations, potentials) = (self.accelerations.as_ref(), self.potentials.as_ref());
        Ok((
            accelerations.map_or(Ok(Ptr::EMPTY), |to| {
                to.view().checked("accelerations", device, targets)
            })?,
            potentials.map_or(Ok(Ptr::EMPTY), |to| {
                to.view().checked("potentials", device, targets)
            })?,
        ))
    }
}
