//! Numbers that each particle has: a snapshot's datasets, what follows from them, and cuts on either.

use std::str::FromStr;

use corpuscle_io::snapshot::{Header, Particles, Request};
use glam::DVec3;
use rayon::prelude::*;

use crate::input::Source;
use crate::units::{self, Stored, Unit};
use crate::{Context, Error, Result};

/// In g and erg/K (CODATA 2018).
const PROTON_MASS: f64 = 1.672_621_92e-24;
const BOLTZMANN: f64 = 1.380_649e-16;
/// Hydrogen's share of the mass of primordial gas.
const HYDROGEN: f64 = 0.76;
/// The free electrons for each hydrogen nucleus, when hydrogen and helium are fully ionized.
const ALL_ELECTRONS: f64 = 1.0 + (1.0 - HYDROGEN) / (2.0 * HYDROGEN);
/// Gas without an electron abundance is taken to be ionized above this temperature, in K.
const IONIZING: f64 = 1e4;

/// A condition that particles must meet. It parses from text such as `temperature < 3e4`, with `<`,
/// `<=`, `>` or `>=`. The number is in the field's own unit.
#[derive(Clone, Debug, PartialEq)]
pub struct Cut {
    field: String,
    limit: f64,
    is_upper: bool,
    is_inclusive: bool,
}

impl FromStr for Cut {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (field, rest) = text.split_once(['<', '>'])?;
            let limit: f64 = rest.strip_prefix('=').unwrap_or(rest).trim().parse().ok()?;
            (limit.is_finite() && !field.trim().is_empty()).then(|| Self {
                field: field.trim().to_owned(),
                limit,
                is_upper: text.contains('<'),
                is_inclusive: rest.starts_with('='),
            })
        };
        parse().ok_or(Error::Settings(
            "expected a field, one of < <= > >=, and a number, as in \"temperature < 3e4\"".into(),
        ))
    }
}

impl Cut {
    fn holds(&self, value: f64) -> bool {
        match value == self.limit {
            true => self.is_inclusive,
            false => (value < self.limit) == self.is_upper,
        }
    }
}

#[derive(Clone, Copy)]
enum Formula {
    /// The first dataset times this.
    Scaled(f64),
    /// From the internal energy, which this turns to erg/g, and any electron abundance.
    Temperature(f64),
    /// The velocity's product with this.
    Velocity(DVec3),
}

/// A number for each particle of one type.
#[derive(Clone)]
pub(crate) struct Field {
    /// For labels.
    pub name: String,
    /// `None` for a dataset whose meaning is not known.
    pub unit: Option<Unit>,
    datasets: Vec<String>,
    formula: Formula,
}

impl Field {
    /// Whether it is measured along a line of sight.
    pub fn is_velocity(&self) -> bool {
        matches!(self.formula, Formula::Velocity(_))
    }

    /// The field of this name. A velocity is positive away from the viewer, whom `normal` points at.
    pub fn new(
        context: &Context,
        source: &Source,
        particle_type: usize,
        name: &str,
        normal: Option<DVec3>,
    ) -> Result<Self> {
        let (header, snapshot) = (&source.header, source.snapshot());
        ensure!(
            snapshot.is_some()
                || name.eq_ignore_ascii_case("velocity") && source.types()[0].has_velocities,
            "{} is not a snapshot, and has no field {name}",
            source.name()
        );
        let has =
            |name| snapshot.is_some_and(|file| file.field_width(particle_type, name).is_some());
        let field = |name: &str, unit: Option<Unit>, datasets: &[&str], formula| Self {
            name: name.to_owned(),
            unit,
            datasets: datasets.iter().map(|&name| name.to_owned()).collect(),
            formula,
        };
        let stored = |name, unit| field(name, unit, &[name], Formula::Scaled(1.0));
        let density = Unit::of_density(header);
        Ok(match name.to_lowercase().replace('_', "-").as_str() {
            "temperature" if !has("Temperature") && has("InternalEnergy") => {
                let datasets = ["InternalEnergy", "ElectronAbundance"];
                if !has(datasets[1]) {
                    context.note(
                        "there is no electron abundance, so temperatures are those of primordial gas \
                         that is ionized above 10⁴ K",
                    );
                }
                let formula = Formula::Temperature(energy_in_cgs(header)?);
                let count = 1 + usize::from(has(datasets[1]));
                field(
                    "temperature",
                    Some("K".parse()?),
                    &datasets[..count],
                    formula,
                )
            }
            "temperature" | "temperatures" => stored(name, Some("K".parse()?)),
            "density" | "densities" => stored(name, density),
            "number-density" => {
                let in_cgs = units::require(density)?.in_terms_of(&"g/cm^3".parse()?, header)?;
                let formula = Formula::Scaled(in_cgs * HYDROGEN / PROTON_MASS);
                field(
                    "hydrogen number density",
                    Some("cm⁻³".parse()?),
                    &["Density"],
                    formula,
                )
            }
            "velocity" => {
                let Some(normal) = normal else {
                    refuse!("`velocity` needs a line of sight; Velocities:0 is the one along x");
                };
                let formula = Formula::Velocity(
                    -normal * Stored::Velocity.factor(header) * units::km_per_s(header.units),
                );
                let unit = header.units.map(|_| "km/s".parse()).transpose()?;
                field("line-of-sight velocity", unit, &[], formula)
            }
            _ => stored(name, None),
        })
    }

    fn add_to(&self, request: Request) -> Request {
        match self.formula {
            Formula::Velocity(_) => request.velocities(),
            _ => self.datasets.iter().fold(request, Request::field),
        }
    }

    /// Takes its datasets from the front of `datasets`.
    fn values(&self, chunk: &Particles, datasets: &mut impl Iterator<Item = Vec<f64>>) -> Vec<f64> {
        let mut own = datasets.take(self.datasets.len());
        let (mut values, electrons) = (own.next().unwrap_or_default(), own.next());
        let rows = values.par_iter_mut().enumerate().with_min_len(1 << 14);
        match self.formula {
            Formula::Scaled(1.0) => {}
            Formula::Scaled(factor) => rows.for_each(|(_, value)| *value *= factor),
            Formula::Temperature(to_cgs) => rows.for_each(|(row, value)| {
                *value = temperature(*value * to_cgs, electrons.as_ref().map(|all| all[row]));
            }),
            Formula::Velocity(along) => {
                let velocities = chunk.velocities.par_iter().with_min_len(1 << 14);
                return velocities
                    .map(|&velocity| along.dot(velocity.into()))
                    .collect();
            }
        }
        values
    }
}

/// A stored internal energy of 1, in erg/g.
fn energy_in_cgs(header: &Header) -> Result<f64> {
    Ok(units::require(header.units)?.velocity_cm_per_s.powi(2)
        * Stored::InternalEnergy.factor(header))
}

/// T = (γ − 1) u μ mₚ / k, with γ = 5/3 and the mean molecular weight μ = 4 / (1 + 3X + 4X nₑ).
fn temperature(energy: f64, electrons: Option<f64>) -> f64 {
    let with = |electrons: f64| {
        let weight = 4.0 / (1.0 + 3.0 * HYDROGEN + 4.0 * HYDROGEN * electrons);
        2.0 / 3.0 * energy * weight * PROTON_MASS / BOLTZMANN
    };
    // While the gas is ionizing, its temperature stands still.
    electrons.map_or_else(|| with(0.0).min(with(ALL_ELECTRONS).max(IONIZING)), with)
}

/// What a job reads of each particle of one type: a weight, and any values to average.
#[derive(Clone)]
pub(crate) struct Weighing {
    /// In place of the mass.
    pub weight: Option<Field>,
    pub values: Vec<Field>,
    /// Replaces each value by the square of its difference from this.
    pub squared_about: Option<f64>,
    cuts: Vec<(Field, Cut)>,
}

impl Weighing {
    pub fn new(
        weight: Option<&str>,
        values: &[String],
        cuts: &[Cut],
        field: impl Fn(&str) -> Result<Field>,
    ) -> Result<Self> {
        let cuts = cuts.iter().map(|cut| Ok((field(&cut.field)?, cut.clone())));
        Ok(Self {
            weight: weight.map(&field).transpose()?,
            values: values
                .iter()
                .map(|name| field(name))
                .collect::<Result<_>>()?,
            squared_about: None,
            cuts: cuts.collect::<Result<_>>()?,
        })
    }

    /// Whether it is the mass of every particle, and nothing else.
    pub fn is_plain(&self) -> bool {
        self.fields().next().is_none()
    }

    fn fields(&self) -> impl Iterator<Item = &Field> {
        (self.weight.iter().chain(&self.values)).chain(self.cuts.iter().map(|cut| &cut.0))
    }

    /// Asks for the datasets. The request must have no other fields.
    pub fn add_to(&self, request: Request) -> Request {
        (self.fields()).fold(request, |request, field| field.add_to(request))
    }

    /// Puts the weights in `masses`, and the values in `fields`. A particle without a mass weighs
    /// 1, and one that fails a cut 0.
    pub fn apply(&self, mut chunk: Particles) -> Particles {
        let mut datasets = std::mem::take(&mut chunk.fields).into_iter();
        if let Some(weight) = &self.weight {
            chunk.masses = weight.values(&chunk, &mut datasets);
        }
        chunk.masses.resize(chunk.len(), 1.0);
        for value in &self.values {
            let mut values = value.values(&chunk, &mut datasets);
            if let Some(mean) = self.squared_about {
                (values.iter_mut()).for_each(|value| *value = (*value - mean).powi(2));
            }
            chunk.fields.push(values);
        }
        for (field, cut) in &self.cuts {
            let values = field.values(&chunk, &mut datasets);
            let failing = (chunk.masses.iter_mut().zip(values)).filter(|row| !cut.holds(row.1));
            failing.for_each(|(weight, _)| *weight = 0.0);
        }
        chunk
    }
}
