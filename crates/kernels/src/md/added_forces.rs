//! Lets forces that are written for bodies act on atoms, which a set stores in spatial order.

use super::Inertia;
use crate::arch::kernel::arguments;
use crate::geometry::Body;
use crate::{ForEach, Ptr, Real};

arguments! {
    /// The columns that say which atom a row holds.
    pub struct AtomRows<T: Real> {
        /// Each of 0..N once.
        pub ids: Ptr<u64>,
        pub types: Ptr<u32>,
        /// By type.
        pub inertias: Ptr<Inertia<T>>,
    }
}

impl<T: Real> AtomRows<T> {
    /// # Safety
    /// The arrays are live and only read, and each type is in the table.
    #[inline(always)]
    unsafe fn read(&self, row: usize) -> (usize, Inertia<T>) {
        // SAFETY: the caller's promise.
        unsafe {
            let kind = self.types.read(row) as usize;
            (self.ids.read(row) as usize, self.inertias.read(kind))
        }
    }
}

arguments! {
    /// Copies the atoms to bodies, in the order of their ids.
    pub struct AtomsToBodies<T: Real> {
        pub atoms: AtomRows<T>,
        pub positions: Ptr<[T; 3]>,
        pub velocities: Ptr<[T; 3]>,
        pub bodies: Ptr<Body<T>>,
        pub body_velocities: Ptr<[T; 3]>,
    }
}

impl<T: Real> ForEach for AtomsToBodies<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.positions.len()
    }

    #[inline(always)]
    unsafe fn element(&self, row: usize) {
        // SAFETY: the columns are only read, and each call has its own id.
        unsafe {
            let (id, Inertia { mass, .. }) = self.atoms.read(row);
            self.bodies
                .write(id, Body::new(self.positions.read(row), mass));
            self.body_velocities.write(id, self.velocities.read(row));
        }
    }
}

arguments! {
    /// v += a·time along the axes that each atom may move along.
    pub struct KickAtoms<T: Real> {
        pub atoms: AtomRows<T>,
        pub velocities: Ptr<[T; 3]>,
        /// In the order of the ids.
        pub accelerations: Ptr<[T; 3]>,
        pub time: f64,
    }
}

impl<T: Real> ForEach for KickAtoms<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.velocities.len()
    }

    #[inline(always)]
    unsafe fn element(&self, row: usize) {
        // SAFETY: each call has its own velocity, and the rest is only read.
        unsafe {
            let (id, Inertia { mobility, .. }) = self.atoms.read(row);
            let (mut velocity, acceleration) =
                (self.velocities.read(row), self.accelerations.read(id));
            for axis in 0..3 {
                let time = T::from_f64(self.time) * mobility[axis];
                velocity[axis] = acceleration[axis].mul_add(time, velocity[axis]);
            }
            self.velocities.write(row, velocity);
        }
    }
}
