//! The force field: a potential for each pair of atom types, how it is truncated, and what acts besides.

use std::any::Any;
use std::collections::BTreeMap;

use corpuscle_kernels::loops::Pair;

use super::atom_set::{AtomSet, PairLoop};
use super::loops::FormulaLoop;
use super::{Atoms, Coulomb, Embedded, Interaction, LennardJones, Potential, Topology};
use crate::device::BUILTIN;
use crate::error::require;
use crate::{Error, Module, Real, Result};

/// How a potential ends at its cutoff c.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "kebab-case")
)]
pub enum Truncation {
    /// U(r). Energy and force jump to zero.
    #[default]
    Plain,
    /// U(r) − U(c). The forces are the same.
    Shifted,
    /// U(r) − U(c) − (r − c) U′(c). Both fall to zero, which conserves energy best.
    ForceShifted,
}

/// The Lennard-Jones σ of two unlike atoms. Their ε is the geometric mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "kebab-case")
)]
pub enum Mixing {
    /// The arithmetic mean: the rule of Lorentz and Berthelot.
    Arithmetic,
    /// The geometric mean.
    Geometric,
}

impl Mixing {
    /// The mean of two coefficients.
    pub fn mean(self, a: f64, b: f64) -> f64 {
        match self {
            _ if a == b => a,
            Self::Arithmetic => a.midpoint(b),
            Self::Geometric => (a * b).sqrt(),
        }
    }
}

/// What a [`ForceField`] has for a pair of types: any [`Potential`], or a [`Tabulated`](super::Tabulated) one.
pub trait PairPotential<T: Real>: Sealed<T> {}

pub trait Sealed<T: Real>: Clone + 'static {
    fn evaluate(&self, distance: f64) -> Interaction<f64>;

    fn vanishes(&self) -> bool;

    fn pair_loop(
        on_device: &mut AtomSet<T>,
        pairs: &Pairs<T, Self>,
        atoms: &Atoms<T>,
    ) -> Result<Box<dyn PairLoop<T>>>;
}

impl<T: Real, P: Potential<Real = T>> PairPotential<T> for P {}

impl<T: Real, P: Potential<Real = T>> Sealed<T> for P {
    fn evaluate(&self, distance: f64) -> Interaction<f64> {
        let found = self.at(Pair::new([distance, 0.0, 0.0].map(Real::from_f64)));
        Interaction::new(found.energy.to_f64(), found.slope.to_f64())
    }

    fn vanishes(&self) -> bool {
        self.is_zero()
    }

    fn pair_loop(
        on_device: &mut AtomSet<T>,
        pairs: &Pairs<T, Self>,
        atoms: &Atoms<T>,
    ) -> Result<Box<dyn PairLoop<T>>> {
        Ok(Box::new(FormulaLoop::new(on_device, pairs, atoms)?))
    }
}

/// A potential and a cutoff for each pair of types, and any bonds and charges.
#[derive(Clone, Debug)]
#[must_use]
pub struct ForceField<P> {
    /// For the pairs that have no entry.
    common: Option<(P, f64)>,
    /// The lower type first.
    pairs: BTreeMap<[u32; 2], (P, f64)>,
    pub(super) truncation: Truncation,
    pub(super) tail_corrections: bool,
    pub(super) module: Module,
    pub(super) embedded: Option<Embedded>,
    pub(super) topology: Topology,
    pub(super) charges: Option<(Vec<f64>, Coulomb)>,
}

/// A force field's potentials for some number of types. Those of a and b are at a × types + b.
pub struct Pairs<'a, T, P> {
    pub field: &'a ForceField<P>,
    pub potentials: Vec<P>,
    pub cutoffs: Vec<f64>,
    /// The cutoff squared, a and b of the a + b r that is added to U, and the jump of U that is left.
    pub ends: Vec<[T; 4]>,
}

/// A Lennard-Jones potential and its end for each pair of types.
pub(super) type LennardJonesPairs<'a, T> = (&'a [LennardJones<T>], &'a [[T; 4]]);

impl<T: Real, P: 'static> Pairs<'_, T, P> {
    /// The loops of charges and of scaled pairs have this potential built in.
    pub(super) fn as_lennard_jones(&self) -> Option<LennardJonesPairs<'_, T>> {
        let potentials = (&self.potentials as &dyn Any).downcast_ref::<Vec<LennardJones<T>>>()?;
        Some((potentials, &self.ends))
    }
}

impl<T: Real> ForceField<LennardJones<T>> {
    /// From each type's `[ε, σ]`.
    pub fn lennard_jones(types: &[[f64; 2]], mixing: Mixing, cutoff: f64) -> Result<Self> {
        let mut field = Self::by_pairs();
        for (a, &[epsilon, sigma]) in (0..).zip(types) {
            let usable = [epsilon, sigma]
                .iter()
                .all(|value| (0.0..f64::INFINITY).contains(value));
            require(
                usable,
                "ε and σ",
                [epsilon, sigma],
                "finite and not negative",
            )?;
            for (b, other) in (0..=a).zip(types) {
                let epsilon = Mixing::Geometric.mean(epsilon, other[0]);
                let potential = LennardJones::new(epsilon, mixing.mean(sigma, other[1]));
                field = field.pair([a, b], potential, cutoff);
            }
        }
        Ok(field)
    }
}

impl<P> ForceField<P> {
    /// The same potential between all types.
    pub fn new(potential: P, cutoff: f64) -> Self {
        Self {
            common: Some((potential, cutoff)),
            ..Self::by_pairs()
        }
    }

    /// An empty force field, in which each [`pair`](Self::pair) of types must then be set.
    pub fn by_pairs() -> Self {
        Self {
            common: None,
            pairs: BTreeMap::new(),
            truncation: Truncation::Plain,
            tail_corrections: false,
            module: BUILTIN,
            embedded: None,
            topology: Topology::default(),
            charges: None,
        }
    }

    /// Sets what acts between two types, given in either order.
    pub fn pair(mut self, [a, b]: [u32; 2], potential: P, cutoff: f64) -> Self {
        self.pairs.insert([a.min(b), a.max(b)], (potential, cutoff));
        self
    }

    /// By default [`Truncation::Plain`].
    pub fn truncation(self, truncation: Truncation) -> Self {
        Self { truncation, ..self }
    }

    /// Adds to the energy and the pressure what lies beyond the cutoffs in a uniform fluid. It takes
    /// plain truncation, and a box that is periodic in three dimensions.
    pub fn tail_corrections(self, tail_corrections: bool) -> Self {
        Self {
            tail_corrections,
            ..self
        }
    }

    /// For a potential of your own: the module of the `POTENTIALS` that `export_potentials!` defines.
    pub fn module(self, module: &Module) -> Self {
        Self {
            module: *module,
            ..self
        }
    }

    /// Adds bonds, angles and torsions.
    pub fn topology(self, topology: Topology) -> Self {
        Self { topology, ..self }
    }

    /// Gives each atom a charge.
    pub fn charges(self, charges: Vec<f64>, law: Coulomb) -> Self {
        Self {
            charges: Some((charges, law)),
            ..self
        }
    }

    /// The longest of the cutoffs, that of the charges included.
    pub fn cutoff(&self) -> f64 {
        let all = self.common.iter().chain(self.pairs.values());
        let of_charges = self.charges.as_ref().map_or(0.0, |(_, law)| law.cutoff);
        all.fold(of_charges, |longest, &(_, cutoff)| cutoff.max(longest))
    }

    pub(super) fn for_types<T: Real>(&self, types: u32) -> Result<Pairs<'_, T, P>>
    where
        P: PairPotential<T>,
    {
        for pair in self.pairs.keys() {
            let range = format_args!("less than the number of masses, {types}");
            require(pair[1] < types, "the types of a pair", pair, range)?;
        }
        let mut all = Pairs {
            field: self,
            potentials: Vec::new(),
            cutoffs: Vec::new(),
            ends: Vec::new(),
        };
        for index in 0..types * types {
            let (a, b) = (index / types, index % types);
            let pair = [a.min(b), a.max(b)];
            let given = self.pairs.get(&pair).or(self.common.as_ref());
            let (potential, cutoff) = given.cloned().ok_or_else(|| Error::InvalidArgument {
                name: "the potential",
                value: format!("missing for {pair:?}"),
                requirement: "given for every pair of types".to_owned(),
            })?;
            require(
                cutoff > 0.0 && cutoff.is_finite(),
                "the cutoff",
                cutoff,
                "positive and finite",
            )?;
            let end = potential.evaluate(cutoff);
            require(
                end.energy.is_finite() && end.slope.is_finite(),
                "the potential at the cutoff",
                format_args!(
                    "{} with slope {} for the types {pair:?}",
                    end.energy, end.slope
                ),
                format_args!("finite in {}", T::NAME),
            )?;
            let end = if potential.vanishes() {
                [0.0; 4]
            } else {
                self.truncation.end(end, cutoff)
            };
            all.ends.push(end.map(T::from_f64));
            all.potentials.push(potential);
            all.cutoffs.push(cutoff);
        }
        Ok(all)
    }
}

impl Truncation {
    /// One of [`Pairs::ends`], from the interaction at the cutoff.
    fn end(self, Interaction { energy, slope, .. }: Interaction<f64>, cutoff: f64) -> [f64; 4] {
        let (offset, tilt) = match self {
            Self::Plain => (0.0, 0.0),
            Self::Shifted => (-energy, 0.0),
            Self::ForceShifted => (slope * cutoff * cutoff - energy, -slope * cutoff),
        };
        let jump = if self == Self::Plain { energy } else { 0.0 };
        [cutoff * cutoff, offset, tilt, jump]
    }
}
