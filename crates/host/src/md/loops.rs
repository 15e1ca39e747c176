//! The pair loop of a potential that has a formula.

use bytemuck::bytes_of;
use corpuscle_kernels::md::{Measure, Mixed, Motion, Pure, Step};

use super::atom_set::{AtomSet, PairLoop, Vectors};
use super::field::Pairs;
use super::{Atoms, Potential, Truncation};
use crate::particles::Lookup;
use crate::{Module, Real, Result};

pub(super) struct FormulaLoop<P: Potential> {
    module: Module,
    /// If a step can do without the tables.
    pure: Option<Pure<P>>,
    mixed: Mixed<P>,
    potentials: Lookup<P>,
    ends: Lookup<[P::Real; 4]>,
}

impl<T: Real, P: Potential<Real = T>> FormulaLoop<P> {
    pub fn new(on_device: &mut AtomSet<T>, pairs: &Pairs<T, P>, atoms: &Atoms<T>) -> Result<Self> {
        let (potential, mass) = (pairs.potentials[0], atoms.masses[0]);
        // Without the tables, the search alone applies the cutoff.
        let alike = pairs
            .potentials
            .iter()
            .all(|other| bytes_of(other) == bytes_of(&potential))
            && pairs
                .cutoffs
                .iter()
                .all(|&cutoff| cutoff == pairs.field.cutoff())
            && atoms.masses.iter().all(|&other| other == mass);
        let is_plain = pairs.field.truncation != Truncation::ForceShifted
            && !potential.is_zero()
            && !atoms.frozen.as_flattened().contains(&true);
        Ok(Self {
            module: pairs.field.module,
            pure: (alike && is_plain).then_some(Pure { mass, potential }),
            mixed: Mixed::new(atoms.masses.len() as u32),
            potentials: on_device.set.add_table("potentials", &pairs.potentials)?,
            ends: on_device.set.add_table("ends", &pairs.ends)?,
        })
    }
}

impl<T: Real, P: Potential<Real = T>> PairLoop<T> for FormulaLoop<P> {
    fn step(
        &self,
        atoms: &mut AtomSet<T>,
        column: Vectors<T>,
        motion: Motion<T>,
        short_steps: bool,
    ) -> Result<()> {
        let (module, positions, ids) = (&self.module, atoms.set.positions(), atoms.set.ids());
        if let Some(species) = self.pure.filter(|_| !short_steps) {
            let own = (positions, column, ids, (), ());
            return (atoms.set).pair_loop(module, atoms.search, Step { motion, species }, own, ());
        }
        let (species, tables) = (
            self.mixed,
            (atoms.types, atoms.inertias, self.potentials, self.ends),
        );
        let own = (positions, column, ids, tables, atoms.residuals()?);
        (atoms.set).pair_loop(
            module,
            atoms.search,
            Step { motion, species },
            own,
            atoms.types,
        )
    }

    fn measure(&self, atoms: &mut AtomSet<T>) -> Result<()> {
        let tables = (atoms.types, atoms.inertias, self.potentials, self.ends);
        let own = (atoms.velocities, atoms.pair_sums, tables);
        (atoms.set).pair_loop(
            &self.module,
            atoms.search,
            Measure(self.mixed),
            own,
            atoms.types,
        )
    }
}
