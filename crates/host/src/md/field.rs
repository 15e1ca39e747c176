//! The force field: a potential for each pair of atom types, and how it is truncated.

use std::collections::BTreeMap;

use corpuscle_kernels::loops::Pair;

use super::{Interaction, LennardJones, Potential};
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

/// A potential and a cutoff for each pair of types.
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

impl<P: Potential> ForceField<P> {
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

    /// The longest of the cutoffs.
    pub fn cutoff(&self) -> f64 {
        let all = self.common.iter().chain(self.pairs.values());
        all.fold(0.0, |longest, &(_, cutoff)| cutoff.max(longest))
    }

    /// The potential and the cutoff of types a and b, at a × `types` + b.
    pub(super) fn table(&self, types: u32) -> Result<Vec<(P, f64)>> {
        for pair in self.pairs.keys() {
            let range = format_args!("less than the number of masses, {types}");
            require(pair[1] < types, "the types of a pair", pair, range)?;
        }
        let entry = |index: u32| {
            let (a, b) = (index / types, index % types);
            let pair = [a.min(b), a.max(b)];
            let given = self.pairs.get(&pair).copied().or(self.common);
            let (potential, cutoff) = given.ok_or_else(|| Error::InvalidArgument {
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
            let end = evaluate(&potential, cutoff);
            require(
                end.energy.is_finite() && end.slope.is_finite(),
                "the potential at the cutoff",
                format_args!(
                    "{} with slope {} for the types {pair:?}",
                    end.energy, end.slope
                ),
                format_args!("finite in {}", P::Real::NAME),
            )?;
            Ok((potential, cutoff))
        };
        (0..types * types).map(entry).collect()
    }
}

impl Truncation {
    /// The cutoff squared, a and b of the a + b r that is added to U, and the jump of U that is left.
    pub(super) fn end<P: Potential>(self, potential: &P, cutoff: f64) -> [P::Real; 4] {
        if potential.is_zero() {
            return [Real::ZERO; 4];
        }
        let Interaction { energy, slope, .. } = evaluate(potential, cutoff);
        let (offset, tilt) = match self {
            Self::Plain => (0.0, 0.0),
            Self::Shifted => (-energy, 0.0),
            Self::ForceShifted => (slope * cutoff * cutoff - energy, -slope * cutoff),
        };
        let jump = if self == Self::Plain { energy } else { 0.0 };
        [cutoff * cutoff, offset, tilt, jump].map(Real::from_f64)
    }
}

pub(super) fn evaluate<P: Potential>(potential: &P, distance: f64) -> Interaction<f64> {
    let found = potential.at(Pair::new([distance, 0.0, 0.0].map(Real::from_f64)));
    Interaction::new(found.energy.to_f64(), found.slope.to_f64())
}
