//! The tables of a force field. A checkpoint holds them, so a run resumes without their files.

use std::collections::BTreeMap;

use corpuscle::md::{Curve, Embedded, Tabulated};
use corpuscle_io::atoms::force_field::{Metal, MetalFormat};
use serde::{Deserialize, Serialize};

use crate::Result;

/// r U over Z Z′ in funcfl, in eV Å: a hartree times a bohr, rounded as in LAMMPS.
const PER_SQUARED_CHARGE: f64 = 27.2 * 0.529;

/// An element of a metal. Its tables are as in the file, but for the unit of energy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Element {
    /// Those of density and of distance.
    steps: [f64; 2],
    cutoff: f64,
    energies: Vec<f64>,
    densities: Vec<Vec<f64>>,
    pairs: Vec<Vec<f64>>,
    /// Whether `pairs` holds a charge, whose product with another's is r U.
    has_charge: bool,
}

impl Element {
    /// `factor` converts the file's energies.
    pub fn all_of(metal: &Metal, format: MetalFormat, factor: f64) -> impl Iterator<Item = Self> {
        let has_charge = format == MetalFormat::Funcfl;
        let of_pairs = if has_charge {
            (factor * PER_SQUARED_CHARGE).sqrt()
        } else {
            factor
        };
        let scaled =
            |values: &[f64], factor: f64| Vec::from_iter(values.iter().map(|value| value * factor));
        metal.elements.iter().map(move |element| Self {
            steps: [metal.density_step, metal.distance_step],
            cutoff: metal.cutoff,
            energies: scaled(&element.energies, factor),
            densities: element.densities.clone(),
            pairs: element
                .pairs
                .iter()
                .map(|table| scaled(table, of_pairs))
                .collect(),
            has_charge,
        })
    }

    /// Elements of several files may end at different distances. Past its end a table keeps its last value.
    fn over_distance(&self, values: &[f64], cutoff: f64) -> Result<Curve> {
        let (mut values, needed) = (values.to_vec(), (cutoff / self.steps[1]) as usize);
        if self.cutoff < cutoff && values.len() < needed {
            values.resize(needed + 1, values[values.len() - 1]);
        }
        Ok(Curve::evenly_spaced(self.steps[1], &values)?)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tables {
    /// Rows of the distance, the energy and the force.
    pub pairs: Vec<Vec<[f64; 3]>>,
    /// All of one file in its order, or one of each funcfl file.
    pub elements: Vec<Element>,
    /// The element of each type, by the type's name.
    pub of_types: BTreeMap<String, usize>,
}

impl Tables {
    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty() && self.elements.is_empty()
    }

    pub fn cutoff(&self) -> f64 {
        self.elements
            .iter()
            .fold(0.0, |longest, element| element.cutoff.max(longest))
    }

    pub fn pair_potentials(&self) -> Result<Vec<Tabulated>> {
        let potential = |rows: &Vec<[f64; 3]>| {
            let column =
                |index: usize, sign: f64| Vec::from_iter(rows.iter().map(|row| sign * row[index]));
            Ok(Tabulated::new(Curve::with_slopes(
                &column(0, 1.0),
                &column(1, 1.0),
                &column(2, -1.0),
            )?))
        };
        self.pairs.iter().map(potential).collect()
    }

    /// The metal of atoms whose types have these names.
    pub fn metal<'a>(&self, names: impl Iterator<Item = &'a String>) -> Result<Embedded> {
        let index = |name: &String| match self.of_types.get(name) {
            Some(&index) => Ok(index),
            None => refuse!("the force field has no element for the type {name}"),
        };
        let (indices, cutoff): (Vec<_>, _) =
            (names.map(index).collect::<Result<_>>()?, self.cutoff());
        let mut metal = Embedded {
            energies: Vec::new(),
            densities: Vec::new(),
            pair_products: Vec::new(),
            cutoff,
        };
        for &a in &indices {
            metal.energies.push(Curve::evenly_spaced(
                self.elements[a].steps[0],
                &self.elements[a].energies,
            )?);
            for &b in &indices {
                let (source, low, high) = (
                    &self.elements[b],
                    &self.elements[a.min(b)],
                    &self.elements[a.max(b)],
                );
                metal.densities.push(source.over_distance(
                    source.densities.get(a).unwrap_or(&source.densities[0]),
                    cutoff,
                )?);
                metal.pair_products.push(if high.has_charge {
                    let (first, second) = (
                        low.over_distance(&low.pairs[0], cutoff)?,
                        high.over_distance(&high.pairs[0], cutoff)?,
                    );
                    let places = (0..=(first.range()[1] / low.steps[1]).round() as usize)
                        .map(|step| step as f64 * low.steps[1]);
                    Curve::evenly_spaced(
                        low.steps[1],
                        &Vec::from_iter(places.map(|r| first.at(r).0 * second.at(r).0)),
                    )?
                } else {
                    high.over_distance(&high.pairs[a.min(b)], cutoff)?
                });
            }
        }
        Ok(metal)
    }
}
