//! A force that acts on the atoms besides their force field.

use corpuscle_kernels::md::added_forces::{AtomRows, AtomsToBodies, KickAtoms};
use corpuscle_kernels::md::links::EnergyAndVirial;

use super::atom_set::{AtomSet, Term, Vectors};
use crate::device::BUILTIN;
use crate::dynamics::{ForceList, State};
use crate::{Body, Buffer, Force, ParticleSet, Real, Result};

/// Forces take bodies in a fixed order, while the set keeps its atoms in spatial order. This holds
/// the copy that the force sees. The set is not split, so its ids are 0..N.
pub(super) struct AddedForce<T: Real> {
    list: ForceList<T>,
    bodies: Buffer<Body<T>>,
    velocities: Buffer<[T; 3]>,
    accelerations: Buffer<[T; 3]>,
}

impl<T: Real> AddedForce<T> {
    pub fn new(set: &ParticleSet<T>, force: impl Force<T> + 'static) -> Result<Self> {
        let mut list = ForceList::new();
        list.push(force);
        Ok(Self {
            list,
            bodies: Buffer::scratch(set.device(), set.len())?,
            velocities: Buffer::scratch(set.device(), set.len())?,
            accelerations: Buffer::scratch(set.device(), set.len())?,
        })
    }

    /// Enqueues copying the atoms to the bodies. The result holds until the set's next loop.
    fn copy_atoms(&mut self, atoms: &mut AtomSet<T>) -> Result<AtomRows<T>> {
        let handles = (
            atoms.set.ids(),
            atoms.types,
            atoms.inertias,
            atoms.set.positions(),
            atoms.velocities,
        );
        let (ids, types, inertias, positions, velocities) = atoms.set.views(handles)?;
        let copy = AtomsToBodies {
            atoms: AtomRows {
                ids: ids.ptr(),
                types: types.ptr(),
                inertias: inertias.ptr(),
            },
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
        Ok(copy.atoms)
    }
}

impl<T: Real> Term<T> for AddedForce<T> {
    fn kick(&mut self, atoms: &mut AtomSet<T>, column: Vectors<T>, time: f64) -> Result<()> {
        let rows = self.copy_atoms(atoms)?;
        let state = State::new(
            atoms.time,
            atoms.set.domain(),
            self.bodies.view(),
            self.velocities.view(),
        );
        self.list
            .accelerations(state, None, &mut self.accelerations)?;
        let kick = KickAtoms {
            atoms: rows,
            velocities: atoms.set.view_mut(column)?.ptr(),
            accelerations: self.accelerations.ptr(),
            time,
        };
        let device = self.bodies.device();
        // SAFETY: no loop has run since the copy, so the rows are the same.
        device.stage("md/added forces", || unsafe {
            device.for_each(&BUILTIN, &kick)
        })
    }

    fn measure(&mut self, atoms: &mut AtomSet<T>) -> Result<EnergyAndVirial> {
        self.copy_atoms(atoms)?;
        let state = State::new(
            atoms.time,
            atoms.set.domain(),
            self.bodies.view(),
            self.velocities.view(),
        );
        let mut sums = [self.list.potential_energy(state)?; 7];
        sums[1..].copy_from_slice(&self.list.virial(state)?);
        Ok(sums)
    }
}
