//! The atoms on the device, and what the parts of a force field do with them.

use corpuscle_kernels::md::links::EnergyAndVirial;
use corpuscle_kernels::md::moves::{Drift, Kick};
use corpuscle_kernels::md::{Inertia, Motion, Sums, Typed};
use glam::DVec3;

use super::{Atoms, Dynamics};
use crate::device::{BUILTIN, host_memory};
use crate::particles::{Column, Global, Lookup, NeighborSearch};
use crate::{Device, Domain, Neighbors, ParticleSet, Real, Result, Shares};

pub type Vectors<T> = Column<[T; 3]>;

pub struct AtomSet<T: Real> {
    pub set: ParticleSet<T>,
    /// Which rank holds each atom on its host. Until the first loop, a rank's rows are those atoms in order.
    pub shares: Shares,
    pub search: NeighborSearch,
    pub velocities: Vectors<T>,
    pub types: Column<u32>,
    pub inertias: Lookup<Inertia<T>>,
    /// Where loops leave their totals.
    pub pair_sums: Global<Sums>,
    pub link_sums: Global<EnergyAndVirial>,
    /// The steps taken.
    pub step: u64,
    /// The time after them.
    pub time: f64,
}

impl<T: Real> AtomSet<T> {
    #[inline(never)]
    pub fn new(
        device: &Device,
        dynamics: &Dynamics,
        neighbors: Neighbors,
        atoms: &Atoms<T>,
        shares: Shares,
    ) -> Result<Self> {
        let mut set = ParticleSet::split(device, atoms.domain, &dynamics.ranks)?;
        let search = set.neighbors(neighbors)?;
        let (velocities, types) = (set.add_column("velocity")?, set.add_column("type")?);
        set.add_view(device.upload(&atoms.positions)?.view())?;
        let allowed_velocity = |atom: usize| {
            let mobility = atoms.mobility(atoms.types[atom] as usize);
            [0, 1, 2].map(|axis| atoms.velocities[atom][axis] * T::from_f64(mobility[axis]))
        };
        set.view_mut(velocities)?
            .write(&Vec::from_iter((0..atoms.len()).map(allowed_velocity)))?;
        set.view_mut(types)?.write(&atoms.types)?;
        set.view_mut(set.images())?.write(&atoms.images)?;
        set.wrap()?;
        let inertia = |(kind, &mass)| Inertia {
            mass: T::from_f64(mass),
            mobility: atoms.mobility(kind).to_array().map(T::from_f64),
        };
        Ok(Self {
            shares,
            search,
            velocities,
            types,
            inertias: set.add_table(
                "inertias",
                &Vec::from_iter(atoms.masses.iter().enumerate().map(inertia)),
            )?,
            pair_sums: set.add_global("pair sums", Sums::default())?,
            link_sums: set.add_global("link sums", EnergyAndVirial::default())?,
            step: dynamics.first_step,
            time: dynamics.first_step as f64 * dynamics.dt,
            set,
        })
    }

    /// The column of this name. It is made when first needed, as most runs need few.
    pub fn vectors(&mut self, name: &str) -> Result<Vectors<T>> {
        self.set.column(name).or_else(|_| self.set.add_column(name))
    }

    /// What rounding has left out of the positions.
    pub fn residuals(&mut self) -> Result<Vectors<T>> {
        self.vectors("position residual")
    }

    /// Waits.
    pub fn clear(&mut self, column: Vectors<T>) -> Result<()> {
        let device = self.set.device().clone();
        // SAFETY: the view is exclusive, and on this device.
        unsafe { device.clear(self.set.view_mut(column)?.ptr()) }
    }

    pub fn kick(
        &mut self,
        velocities: Vectors<T>,
        accelerations: Vectors<T>,
        kick: Kick<T>,
    ) -> Result<()> {
        let own = (
            velocities,
            accelerations,
            self.set.ids(),
            (self.types, self.inertias),
        );
        self.set.particle_loop(&BUILTIN, kick, own)
    }

    /// Moves the atoms for a `time`, and then strains them and the box along x, y and z. Waits if it does that.
    pub fn drift(&mut self, velocities: Vectors<T>, time: T, strain: [T; 3]) -> Result<()> {
        let domain = self.set.domain();
        let (origin, vectors) = (
            DVec3::from(domain.origin()),
            domain.vectors().map(DVec3::from),
        );
        let is_strained = strain != [T::ZERO; 3];
        let center = if is_strained {
            origin + vectors.iter().sum::<DVec3>() / 2.0
        } else {
            DVec3::ZERO
        };
        let (center, own) = (
            center.to_array().map(T::from_f64),
            (self.set.positions(), self.residuals()?, velocities),
        );
        self.set.particle_loop(
            &BUILTIN,
            Drift {
                time,
                strain,
                center,
            },
            own,
        )?;
        if !is_strained {
            return Ok(());
        }
        let [center, strain] = [center, strain].map(|vector| DVec3::from(vector.map(T::to_f64)));
        let strained = Domain::triclinic(vectors.map(|vector| (vector + vector * strain).into()));
        self.set
            .set_domain(strained.with_origin(origin + (origin - center) * strain))
    }

    /// A new column of a value for each of `atoms`, with its type. No loop has run yet. Waits.
    pub fn add_typed(
        &mut self,
        name: &str,
        atoms: &Atoms<T>,
        value: impl Fn(usize) -> f64,
    ) -> Result<Column<Typed<T>>> {
        let typed = |atom: usize| Typed {
            value: T::from_f64(value(atom)),
            kind: T::from_f64(atoms.types[atom].into()),
        };
        let column = self.set.add_column(name)?;
        self.set
            .view_mut(column)?
            .write(&host_memory::collect((0..atoms.len()).map(typed))?)?;
        Ok(column)
    }
}

/// The loop over pairs, which can also move the atoms. It hides the type of the potential.
pub trait PairLoop<T: Real>: Send {
    /// Enqueues the force, a kick to `column`, and the rest of `motion`. With `short_steps` the
    /// positions must be summed with compensation.
    fn step(
        &self,
        atoms: &mut AtomSet<T>,
        column: Vectors<T>,
        motion: Motion<T>,
        short_steps: bool,
    ) -> Result<()>;

    /// Enqueues the sums, into [`AtomSet::pair_sums`].
    fn measure(&self, atoms: &mut AtomSet<T>) -> Result<()>;
}

/// A part of the energy besides the pair loop's.
pub trait Term<T: Real>: Send {
    /// Enqueues adding its acceleration, times `time`, to `column`.
    fn kick(&mut self, atoms: &mut AtomSet<T>, column: Vectors<T>, time: f64) -> Result<()>;

    /// Waits.
    fn measure(&mut self, atoms: &mut AtomSet<T>) -> Result<EnergyAndVirial>;
}
