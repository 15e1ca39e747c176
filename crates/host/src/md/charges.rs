//! Coulomb's law: its settings, and the loop over near atoms.

use corpuscle_kernels::md::charges::{Charged, KickByCharges, Truncated};
use corpuscle_kernels::md::links::EnergyAndVirial;
use corpuscle_kernels::md::{Measure, Motion, Typed};

use super::Atoms;
use super::atom_set::{AtomSet, PairLoop, Term, Vectors};
use super::ewald::Accuracy;
use super::field::LennardJonesPairs;
use crate::device::BUILTIN;
use crate::error::require;
use crate::particles::{Column, Lookup};
use crate::{Error, Ranks, Real, Result, Shares};

/// How charges interact: U = k q q′/r.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Coulomb {
    pub(super) cutoff: f64,
    constant: f64,
    /// That of Ewald's sum.
    tolerance: Option<f64>,
}

impl Coulomb {
    /// Between all atoms and all their images, by smooth particle-mesh Ewald. The box must be periodic in
    /// three dimensions. A net charge gets a uniform background that cancels it. Pairs are summed up to
    /// `cutoff`, which changes only the time.
    ///
    /// The `tolerance`, from 10⁻¹⁰ to 0.1, picks the splitting and the mesh. It is the rms error of the
    /// forces over the typical force, which is that between two rms charges a mean spacing apart.
    pub fn ewald(cutoff: f64, tolerance: f64) -> Self {
        Self {
            tolerance: Some(tolerance),
            ..Self::cut_off(cutoff)
        }
    }

    /// Only between atoms within `cutoff`. That is exact for a molecule in open space that is smaller.
    pub fn cut_off(cutoff: f64) -> Self {
        Self {
            cutoff,
            constant: 1.0,
            tolerance: None,
        }
    }

    /// k, which by default is 1.
    pub fn constant(self, constant: f64) -> Self {
        Self { constant, ..self }
    }

    /// The force that the tolerance is relative to, for k = 1. Atoms without a charge do not count.
    pub fn typical_force(charges: &[f64], volume: f64) -> f64 {
        ChargeTotals::of(charges).typical_force(volume)
    }

    /// The same for charges that are divided among ranks. Collective.
    pub fn typical_force_divided(ranks: &Ranks, charges: &[f64], volume: f64) -> Result<f64> {
        Ok(ChargeTotals::of(charges).over(ranks)?.typical_force(volume))
    }
}

#[derive(Clone, Copy)]
pub(super) struct ChargeTotals {
    /// How many atoms have a charge.
    pub count: f64,
    pub net: f64,
    pub sum_of_squares: f64,
    /// The largest magnitude.
    pub largest: f64,
}

impl ChargeTotals {
    fn of(charges: &[f64]) -> Self {
        Self {
            count: charges.iter().filter(|&&charge| charge != 0.0).count() as f64,
            net: charges.iter().sum(),
            sum_of_squares: charges.iter().map(|charge| charge * charge).sum(),
            largest: charges
                .iter()
                .fold(0.0, |largest, charge| charge.abs().max(largest)),
        }
    }

    /// Collective.
    fn over(self, ranks: &Ranks) -> Result<Self> {
        let (mut sums, mut largest) = ([self.count, self.net, self.sum_of_squares], [self.largest]);
        ranks.sum(&mut sums)?;
        ranks.max(&mut largest)?;
        let ([count, net, sum_of_squares], [largest]) = (sums, largest);
        Ok(Self {
            count,
            net,
            sum_of_squares,
            largest,
        })
    }

    pub fn typical_force(self, volume: f64) -> f64 {
        self.sum_of_squares / self.count * (self.count / volume).powf(2.0 / 3.0)
    }
}

/// Charges that have been checked.
pub(super) struct Charges {
    /// This rank's, times the root of Coulomb's constant.
    pub values: Vec<f64>,
    pub totals: ChargeTotals,
    pub law: Coulomb,
    /// The pairs' part is screened by erfc(αr). Without a mesh it is 0.
    pub alpha: f64,
    pub accuracy: Option<Accuracy>,
}

impl Charges {
    /// `None` if all are zero. Collective.
    pub fn new<T: Real>(
        charges: &[f64],
        law: Coulomb,
        atoms: &Atoms<T>,
        shares: &Shares,
    ) -> Result<Option<Self>> {
        for (name, value) in [
            ("the cutoff of the charges", law.cutoff),
            ("Coulomb's constant", law.constant),
        ] {
            require(
                value > 0.0 && value.is_finite(),
                name,
                value,
                "positive and finite",
            )?;
        }
        let values = Vec::from_iter(charges.iter().map(|charge| charge * law.constant.sqrt()));
        if let Some(index) = values
            .iter()
            .position(|charge| !T::from_f64(charge * charge).is_finite())
        {
            return Err(Error::NonFinite {
                quantity: "charge",
                index: shares.own().start as usize + index,
            });
        }
        let totals = ChargeTotals::of(&values).over(shares.ranks())?;
        if totals.count == 0.0 {
            return Ok(None);
        }
        let mut accuracy = None;
        if let Some(tolerance) = law.tolerance {
            require(
                (1e-10..=0.1).contains(&tolerance),
                "the tolerance of Ewald's sum",
                tolerance,
                "from 1e-10 to 0.1",
            )?;
            let is_periodic = atoms.domain.periodic() == [true; 3];
            require(
                is_periodic,
                "for Ewald's sum, the box",
                atoms.domain,
                "periodic in three dimensions",
            )?;
            accuracy = Some(Accuracy::new(
                totals,
                atoms.domain.volume(),
                law.cutoff,
                tolerance,
            ));
        }
        Ok(Some(Self {
            values,
            totals,
            law,
            alpha: accuracy.map_or(0.0, |accuracy| accuracy.alpha),
            accuracy,
        }))
    }
}

/// Whether a pair of charges may be computed once. In `f64` the last bits would vary from run to run.
pub(super) const fn is_computed_once<T>() -> bool {
    size_of::<T>() == 4
}

/// The near charges, with any Lennard-Jones potential in the same loop. Its forces are a [`Term`]. With that
/// potential it is the [`PairLoop`] too, whose step then only moves the atoms.
#[derive(Clone, Copy)]
pub(super) struct ChargeLoop<T: Real> {
    pub charges: Column<Typed<T>>,
    species: Charged<T>,
    typical_force: T,
    has_potential: bool,
    potentials: Lookup<Truncated<T>>,
    ends: Lookup<[T; 4]>,
}

impl<T: Real> ChargeLoop<T> {
    #[inline(never)]
    pub fn new(
        on_device: &mut AtomSet<T>,
        atoms: &Atoms<T>,
        charges: &Charges,
        lennard_jones: Option<LennardJonesPairs<T>>,
    ) -> Result<Self> {
        // A pair that is not in the tables has no potential.
        let (potentials, ends) = lennard_jones.unwrap_or_default();
        let truncated = |(&potential, end): (_, &[T; 4])| Truncated {
            potential,
            cutoff_squared: end[0],
            tilt: end[2],
        };
        let (cutoff, potentials) = (
            charges.law.cutoff,
            Vec::from_iter(potentials.iter().zip(ends).map(truncated)),
        );
        Ok(Self {
            charges: on_device.add_typed("charge", atoms, |atom| charges.values[atom])?,
            species: Charged {
                alpha: T::from_f64(charges.alpha),
                cutoff_squared: T::from_f64(cutoff * cutoff),
                at_cutoff: T::from_f64(Real::erfc(charges.alpha * cutoff) / cutoff),
                types: atoms.masses.len() as u32,
            },
            typical_force: T::from_f64((4.0 * charges.totals.largest / cutoff).powi(2)),
            has_potential: lennard_jones.is_some(),
            potentials: on_device
                .set
                .add_table("potentials of charges", &potentials)?,
            ends: on_device.set.add_table("ends of charges", ends)?,
        })
    }
}

impl<T: Real> PairLoop<T> for ChargeLoop<T> {
    fn step(
        &self,
        atoms: &mut AtomSet<T>,
        column: Vectors<T>,
        motion: Motion<T>,
        _: bool,
    ) -> Result<()> {
        if { motion.drift } == T::ZERO {
            return Ok(());
        }
        let own = (
            atoms.set.positions(),
            column,
            atoms.set.ids(),
            (atoms.types, atoms.inertias),
            atoms.residuals()?,
        );
        atoms.set.particle_loop(&BUILTIN, motion, own)
    }

    fn measure(&self, atoms: &mut AtomSet<T>) -> Result<()> {
        let own = (
            atoms.velocities,
            atoms.pair_sums,
            (self.charges, atoms.inertias, self.potentials, self.ends),
        );
        (atoms.set).pair_loop(
            &BUILTIN,
            atoms.search,
            Measure(self.species),
            own,
            self.charges,
        )
    }
}

impl<T: Real> Term<T> for ChargeLoop<T> {
    fn kick(&mut self, atoms: &mut AtomSet<T>, column: Vectors<T>, time: f64) -> Result<()> {
        let kick = KickByCharges {
            species: self.species,
            time: T::from_f64(time),
            typical_force: self.typical_force,
        };
        let own = (
            column,
            (self.charges, atoms.inertias, self.potentials, self.ends),
        );
        match const { is_computed_once::<T>() } {
            true => (atoms.set).central_loop(&BUILTIN, atoms.search, kick, own, self.charges),
            false => (atoms.set).pair_loop(&BUILTIN, atoms.search, kick, own, self.charges),
        }
    }

    fn measure(&mut self, atoms: &mut AtomSet<T>) -> Result<EnergyAndVirial> {
        if self.has_potential {
            // It is measured as the pair loop.
            return Ok(EnergyAndVirial::default());
        }
        PairLoop::measure(self, atoms)?;
        let sums = atoms.set.get(atoms.pair_sums)?;
        Ok(std::array::from_fn(|part| sums[part]))
    }
}
