//! Pair potentials from tables, and the embedded-atom method.

use corpuscle_kernels::md::splines::{Cubic, Embed, Intervals, Splines};
use corpuscle_kernels::md::{Measure, Motion, Step, Typed};

use super::atom_set::{AtomSet, PairLoop, Vectors};
use super::curve::{common_intervals, cubic};
use super::field::{Pairs, Sealed};
use super::{Atoms, Curve, ForceField, Interaction, PairPotential, Truncation};
use crate::device::{BUILTIN, host_memory};
use crate::error::{require, require_len};
use crate::particles::{Column, Lookup};
use crate::primitives::scan::require_indexable;
use crate::{Real, Result};

/// A pair potential from a table. It must reach to its cutoff. Below its first distance it goes on smoothly.
///
/// ```
/// use corpuscle::md::{Curve, ForceField, Tabulated};
///
/// let distances = Vec::from_iter((50..=300).map(|step| f64::from(step) / 100.0));
/// let energies = Vec::from_iter(distances.iter().map(|r| (-r).exp() / r));
/// let screened = ForceField::new(Tabulated::new(Curve::new(&distances, &energies)?), 3.0);
/// # Ok::<(), corpuscle::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Tabulated {
    curve: Curve,
    /// Whether the curve is r U(r), which is what the device interpolates.
    is_product: bool,
}

impl Tabulated {
    /// From the energy U(r).
    pub fn new(energy: Curve) -> Self {
        Self {
            curve: energy,
            is_product: false,
        }
    }

    /// r U and its slope.
    fn product(&self, r: f64) -> (f64, f64) {
        let (value, slope) = self.curve.at(r);
        if self.is_product {
            (value, slope)
        } else {
            (r * value, value + r * slope)
        }
    }
}

/// The embedded-atom method for metals: an atom of type a has the energy Fₐ(Σ ρₐᵦ(r)) + ½ Σ Uₐᵦ(r).
#[derive(Clone, Debug, PartialEq)]
pub struct Embedded {
    /// F for each type.
    pub energies: Vec<Curve>,
    /// At a × types + b, the density that an atom of type b gives at one of type a.
    pub densities: Vec<Curve>,
    /// Likewise r U(r), which is the same for b and a.
    pub pair_products: Vec<Curve>,
    /// Where the densities and U end.
    pub cutoff: f64,
}

impl ForceField<Tabulated> {
    /// A metal or an alloy.
    pub fn embedded(metal: Embedded) -> Result<Self> {
        let (types, mut field) = (metal.energies.len(), Self::by_pairs());
        require_len("densities", metal.densities.len(), types * types)?;
        require_len("pair potentials", metal.pair_products.len(), types * types)?;
        for (index, curve) in metal.pair_products.iter().enumerate() {
            let (a, b) = (index / types, index % types);
            let is_mutual = *curve == metal.pair_products[b * types + a];
            require(
                is_mutual,
                "the potential of two types",
                format_args!("not for {a} and {b}"),
                "the same in either order",
            )?;
            let potential = Tabulated {
                curve: curve.clone(),
                is_product: true,
            };
            field = field.pair([a as u32, b as u32], potential, metal.cutoff);
        }
        field.embedded = Some(metal);
        Ok(field)
    }
}

impl<T: Real> PairPotential<T> for Tabulated {}

impl<T: Real> Sealed<T> for Tabulated {
    fn evaluate(&self, r: f64) -> Interaction<f64> {
        let (product, slope) = self.product(r);
        Interaction::new(product / r, (slope - product / r) / (r * r))
    }

    fn vanishes(&self) -> bool {
        false
    }

    fn pair_loop(
        on_device: &mut AtomSet<T>,
        pairs: &Pairs<T, Self>,
        atoms: &Atoms<T>,
    ) -> Result<Box<dyn PairLoop<T>>> {
        Ok(Box::new(SplineLoop::new(on_device, pairs, atoms)?))
    }
}

/// Puts the functions on the same intervals, one after another.
fn add_splines<T: Real>(
    on_device: &mut AtomSet<T>,
    name: &str,
    functions: &[Tabulated],
) -> Result<(Intervals<T>, Lookup<Cubic<T>>)> {
    let (start, width, count) = common_intervals(functions.iter().map(|function| &function.curve));
    require_indexable(functions.len() * count)?;
    let interval = |index: usize| {
        let [from, to] = [0, 1].map(|step| {
            functions[index / count].product(start + (index % count + step) as f64 * width)
        });
        Cubic {
            coefficients: cubic(from, to, width).map(T::from_f64),
        }
    };
    let cubics = host_memory::collect((0..functions.len() * count).map(interval))?;
    let intervals = Intervals {
        start: T::from_f64(start),
        inverse_width: T::from_f64(width.recip()),
        count: count as u64,
    };
    Ok((intervals, on_device.set.add_table(name, &cubics)?))
}

/// Curves that the device interpolates as they are.
fn unchanged(curves: &[Curve]) -> impl Iterator<Item = Tabulated> {
    curves.iter().map(|curve| Tabulated {
        curve: curve.clone(),
        is_product: true,
    })
}

struct SplineLoop<T: Real> {
    species: Splines<T>,
    splines: Lookup<Cubic<T>>,
    ends: Lookup<[T; 4]>,
    /// F, for embedded atoms.
    embedding: Option<(Intervals<T>, Lookup<Cubic<T>>)>,
    /// Each atom's F′ and F.
    slopes: Column<Typed<T>>,
    energies: Column<T>,
}

impl<T: Real> SplineLoop<T> {
    #[inline(never)]
    fn new(
        on_device: &mut AtomSet<T>,
        pairs: &Pairs<T, Tabulated>,
        atoms: &Atoms<T>,
    ) -> Result<Self> {
        let (field, types) = (pairs.field, atoms.masses.len());
        let (mut functions, mut embedding) = (pairs.potentials.clone(), None);
        if let Some(metal) = &field.embedded {
            require_len("embedding energies", metal.energies.len(), types)?;
            let is_own = field.truncation == Truncation::Plain && field.cutoff() == metal.cutoff;
            let found = format_args!("{:?} at {}", field.truncation, field.cutoff());
            require(
                is_own,
                "the truncation for embedded atoms",
                found,
                format_args!("plain, at {}", metal.cutoff),
            )?;
            functions.extend(unchanged(&metal.densities));
            embedding = Some(add_splines(
                on_device,
                "embedding",
                &Vec::from_iter(unchanged(&metal.energies)),
            )?);
        }
        for (Tabulated { curve, is_product }, &cutoff) in
            pairs.potentials.iter().zip(&pairs.cutoffs)
        {
            // The files of metals often end one point short of their cutoff.
            let [_, end] = curve.range();
            require(
                *is_product || cutoff <= end * (1.0 + 1e-6),
                "the cutoff",
                cutoff,
                format_args!("within its table, which ends at {end}"),
            )?;
        }
        let (intervals, splines) = add_splines(on_device, "splines", &functions)?;
        Ok(Self {
            species: Splines {
                intervals,
                types: types as u32,
                are_embedded: embedding.is_some().into(),
            },
            splines,
            ends: on_device.set.add_table("ends", &pairs.ends)?,
            embedding,
            slopes: on_device.add_typed("embedding slope", atoms, |_| 0.0)?,
            energies: on_device.set.add_column("embedding energy")?,
        })
    }

    fn embed(&self, atoms: &mut AtomSet<T>) -> Result<()> {
        let Some((densities, table)) = self.embedding else {
            return Ok(());
        };
        let (kernel, own) = (
            Embed {
                splines: self.species,
                densities,
            },
            (self.slopes, self.energies, self.splines, table),
        );
        (atoms.set).pair_loop(&BUILTIN, atoms.search, kernel, own, atoms.types)
    }
}

impl<T: Real> PairLoop<T> for SplineLoop<T> {
    fn step(
        &self,
        atoms: &mut AtomSet<T>,
        column: Vectors<T>,
        motion: Motion<T>,
        _: bool,
    ) -> Result<()> {
        self.embed(atoms)?;
        let (species, tables) = (
            self.species,
            (
                self.slopes,
                self.energies,
                atoms.inertias,
                self.splines,
                self.ends,
            ),
        );
        let own = (
            atoms.set.positions(),
            column,
            atoms.set.ids(),
            tables,
            atoms.residuals()?,
        );
        (atoms.set).pair_loop(
            &BUILTIN,
            atoms.search,
            Step { motion, species },
            own,
            self.slopes,
        )
    }

    fn measure(&self, atoms: &mut AtomSet<T>) -> Result<()> {
        self.embed(atoms)?;
        let tables = (
            self.slopes,
            self.energies,
            atoms.inertias,
            self.splines,
            self.ends,
        );
        let own = (atoms.velocities, atoms.pair_sums, tables);
        (atoms.set).pair_loop(
            &BUILTIN,
            atoms.search,
            Measure(self.species),
            own,
            self.slopes,
        )
    }
}
