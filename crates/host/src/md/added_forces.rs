//! The forces that act on the atoms besides their force field.

use corpuscle_kernels::md::added_forces::{AtomRows, AtomsToBodies, KickAtoms};

use crate::device::BUILTIN;
use crate::dynamics::{ForceList, State};
use crate::particles::{Column, Lookup};
use crate::{Body, Buffer, ParticleSet, Real, Result};

/// Forces take bodies in a fixed order, while the set keeps its atoms in spatial order. This holds
/// the copy that the forces see. The set is not split, so its ids are 0..N.
pub(super) struct AddedForces<T: Real> {
    pub list: ForceList<T>,
    velocity: Column<[T; 3]>,
    types: Column<u32>,
    masses: Lookup<[T; 4]>,
    bodies: Buffer<Body<T>>,
    velocities: Buffer<[T; 3]>,
    accelerations: Buffer<[T; 3]>,
}

impl<T: Real> AddedForces<T> {
    pub fn new(
        set: &ParticleSet<T>,
        velocity: Column<[T; 3]>,
        types: Column<u32>,
        masses: Lookup<[T; 4]>,
    ) -> Result<Self> {
        Ok(Self {
            list: ForceList::new(),
            velocity,
            types,
            masses,
            bodies: Buffer::scratch(set.device(), set.len())?,
            velocities: Buffer::scratch(set.device(), set.len())?,
            accelerations: Buffer::scratch(set.device(), set.len())?,
        })
    }

    /// Enqueues copying the atoms to the bodies. The result holds until the set's next loop.
    fn copy_atoms(&mut self, set: &mut ParticleSet<T>) -> Result<AtomRows<T>> {
        let handles = (
            set.ids(),
            self.types,
            self.masses,
            set.positions(),
            self.velocity,
        );
        let (ids, types, masses, positions, velocities) = set.views(handles)?;
        let atoms = AtomRows {
            ids: ids.ptr(),
            types: types.ptr(),
            masses: masses.ptr(),
        };
        let copy = AtomsToBodies {
            atoms,
            positions: positions.ptr(),
            velocities: velocities.ptr(),
            bodies: self.bodies.ptr(),
            body_velocities: self.velocities.ptr(),
        };
        let device = self.bodies.device();
        // SAFETY: there is a body for each id, and a mass for each type.
        device.stage("md/added forces", || unsafe {
            device.for_each(&BUILTIN, &copy)
        })?;
        Ok(atoms)
    }

    /// Enqueues adding the forces' acceleration at `time`, times `duration`, to `column`.
    pub fn kick(
        &mut self,
        set: &mut ParticleSet<T>,
        time: f64,
        column: Column<[T; 3]>,
        duration: f64,
    ) -> Result<()> {
        let atoms = self.copy_atoms(set)?;
        let state = State::new(
            time,
            set.domain(),
            self.bodies.view(),
            self.velocities.view(),
        );
        self.list
            .accelerations(state, None, &mut self.accelerations)?;
        let kick = KickAtoms {
            atoms,
            velocities: set.view_mut(column)?.ptr(),
            accelerations: self.accelerations.ptr(),
            time: duration,
        };
        let device = self.bodies.device();
        // SAFETY: no loop has run since the copy, so the rows are the same.
        device.stage("md/added forces", || unsafe {
            device.for_each(&BUILTIN, &kick)
        })
    }

    /// The forces' potential energy and virial. Waits.
    pub fn measure(&mut self, set: &mut ParticleSet<T>, time: f64) -> Result<(f64, [f64; 6])> {
        self.copy_atoms(set)?;
        let state = State::new(
            time,
            set.domain(),
            self.bodies.view(),
            self.velocities.view(),
        );
        Ok((self.list.potential_energy(state)?, self.list.virial(state)?))
    }
}
