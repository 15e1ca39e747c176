//! A force field on the device, behind a trait that hides the type of its potential.

use bytemuck::bytes_of;
use corpuscle_kernels::md::{Measure, Mixed, Motion, Pure, Step, Sums};

use super::{Atoms, ForceField, Potential, Truncation};
use crate::particles::{Column, Global, Lookup, NeighborSearch};
use crate::{Module, ParticleSet, Real, Result};

pub(super) trait Loops<T: Real>: Send {
    /// Enqueues the force, a kick to `velocities`, and the rest of `motion`. With `short_steps`
    /// the positions must be summed with compensation.
    fn step(
        &mut self,
        set: &mut ParticleSet<T>,
        velocities: Column<[T; 3]>,
        motion: Motion<T>,
        short_steps: bool,
    ) -> Result<()>;

    /// Waits.
    fn sums(&self, set: &mut ParticleSet<T>, velocities: Column<[T; 3]>) -> Result<Sums>;

    /// By type: the mass, and the mobility along each axis.
    fn masses(&self) -> Lookup<[T; 4]>;
}

/// The handles for what [`Mixed`] declares.
type Tables<T, P> = (Column<u32>, Lookup<[T; 4]>, Lookup<P>, Lookup<[T; 4]>);

pub(super) struct FieldLoops<P: Potential> {
    module: Module,
    search: NeighborSearch,
    /// If a step can do without the tables.
    pure: Option<Pure<P>>,
    mixed: Mixed<P>,
    tables: Tables<P::Real, P>,
    /// Of the positions. Made when a step first uses the tables.
    residuals: Option<Column<[P::Real; 3]>>,
    sums: Global<Sums>,
}

impl<T: Real, P: Potential<Real = T>> FieldLoops<P> {
    /// `table` is the field's, for as many types as there are masses.
    pub fn new(
        set: &mut ParticleSet<T>,
        search: NeighborSearch,
        field: &ForceField<P>,
        table: &[(P, f64)],
        types: Column<u32>,
        atoms: &Atoms<T>,
    ) -> Result<Self> {
        let masses = &atoms.masses;
        let (potential, mass) = (table[0].0, masses[0]);
        // Without the tables, the search alone applies the cutoff.
        let longest = field.cutoff();
        let same = |(other, cutoff): &(P, f64)| {
            bytes_of(other) == bytes_of(&potential) && *cutoff == longest
        };
        let alike = table.iter().all(same) && masses.iter().all(|&other| other == mass);
        let is_plain = field.truncation != Truncation::ForceShifted
            && !potential.is_zero()
            && !atoms.frozen.as_flattened().contains(&true);
        let end = |(potential, cutoff): &(P, f64)| field.truncation.end(potential, *cutoff);
        let (potentials, ends): (Vec<_>, Vec<_>) =
            table.iter().map(|entry| (entry.0, end(entry))).unzip();
        let with_mobility = |(kind, &mass)| {
            let [x, y, z] = atoms.mobility(kind).to_array();
            [mass, x, y, z].map(T::from_f64)
        };
        let masses: Vec<_> = masses.iter().enumerate().map(with_mobility).collect();
        Ok(Self {
            module: field.module,
            search,
            pure: (alike && is_plain).then_some(Pure { mass, potential }),
            mixed: Mixed::new(masses.len() as u32),
            tables: (
                types,
                set.add_table("masses", &masses)?,
                set.add_table("potentials", &potentials)?,
                set.add_table("ends", &ends)?,
            ),
            residuals: None,
            sums: set.add_global("sums", Sums::default())?,
        })
    }
}

impl<T: Real, P: Potential<Real = T>> Loops<T> for FieldLoops<P> {
    fn step(
        &mut self,
        set: &mut ParticleSet<T>,
        velocities: Column<[T; 3]>,
        motion: Motion<T>,
        short_steps: bool,
    ) -> Result<()> {
        let (module, positions, ids) = (&self.module, set.positions(), set.ids());
        if let Some(species) = self.pure.filter(|_| !short_steps) {
            let own = (positions, velocities, ids, (), ());
            return set.pair_loop(module, self.search, Step { motion, species }, own, ());
        }
        let residuals = match self.residuals {
            Some(column) => column,
            None => *self.residuals.insert(set.add_column("position residual")?),
        };
        let species = self.mixed;
        let own = (positions, velocities, ids, self.tables, residuals);
        set.pair_loop(
            module,
            self.search,
            Step { motion, species },
            own,
            self.tables.0,
        )
    }

    fn sums(&self, set: &mut ParticleSet<T>, velocities: Column<[T; 3]>) -> Result<Sums> {
        let own = (velocities, self.sums, self.tables);
        set.pair_loop(
            &self.module,
            self.search,
            Measure(self.mixed),
            own,
            self.tables.0,
        )?;
        set.get(self.sums)
    }

    fn masses(&self) -> Lookup<[T; 4]> {
        self.tables.1
    }
}
