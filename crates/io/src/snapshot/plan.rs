//! Chooses the datasets of a part that a request needs.

use std::f64::consts::PI;
use std::ops::Range;

use rayon::prelude::*;

use super::column::{Column, Scalars};
use super::part::{Entry, Group, Part};
use super::{Request, Snapshot, VALUES_PER_TASK, names};
use crate::{Error, Result};

/// As in the MARTINI code. About 16 cells then overlap at any point, which hides the mesh.
pub const SUPPORT_PER_CELL_RADIUS: f64 = 2.5;

/// The columns to read from one part.
pub struct Plan {
    pub count: u64,
    pub positions: Column,
    pub masses: Option<Scalars>,
    pub velocities: Option<Column>,
    pub ids: Option<Column>,
    pub support: Option<Support>,
    pub fields: Vec<Scalars>,
}

impl Plan {
    pub fn new(snapshot: &Snapshot, part: &Part, group: &Group, request: &Request) -> Result<Self> {
        let column = |names, width| Column::whole(part, group, require(part, group, names)?, width);
        let support = || Support::new(snapshot, part, group, request);
        Ok(Self {
            count: group.count,
            positions: column(names::POSITIONS, 3)?,
            masses: request.masses.then(|| masses(part, group)).transpose()?,
            velocities: (request.velocities.then(|| column(names::VELOCITIES, 3))).transpose()?,
            ids: request.ids.then(|| column(names::IDS, 1)).transpose()?,
            support: request.smoothing_lengths.then(support).transpose()?,
            fields: (request.fields.iter())
                .map(|name| field(part, group, name))
                .collect::<Result<_>>()?,
        })
    }
}

/// The stored masses, times the weights of SWIFT's neutrinos.
pub fn masses(part: &Part, group: &Group) -> Result<Scalars> {
    let stored = stored_masses(part, group)?;
    Ok(match group.weights() {
        Some(entry) => Scalars::Weighted(Box::new(stored), Column::whole(part, group, entry, 1)?),
        None => stored,
    })
}

fn stored_masses(part: &Part, group: &Group) -> Result<Scalars> {
    match (group.find(names::MASSES), group.table_mass) {
        (Some(entry), _) => Column::whole(part, group, entry, 1).map(Scalars::Stored),
        (None, Some(mass)) => Ok(Scalars::Constant(mass)),
        (None, None) => Err(missing(part, group, "Masses and no mass in the MassTable")),
    }
}

fn require<'a>(part: &Part, group: &'a Group, names: &[&str]) -> Result<&'a Entry> {
    (group.find(names)).ok_or_else(|| missing(part, group, names[0]))
}

fn missing(part: &Part, group: &Group, what: &str) -> Error {
    let (index, known) = (group.particle_type, group.names().join(", "));
    Error::snapshot(
        &part.path,
        format!("type {index} has no {what}; it has {known}"),
    )
}

fn field(part: &Part, group: &Group, request: &str) -> Result<Scalars> {
    let indexed = (request.rsplit_once(':'))
        .filter(|_| group.find(&[request]).is_none())
        .and_then(|(name, digits)| Some((name, Some(digits.parse::<usize>().ok()?))));
    let (name, index) = indexed.unwrap_or((request, None));
    let synonyms = names::synonyms(name);
    let Some(entry) = group.find(&[name]).or_else(|| group.find(synonyms)) else {
        if synonyms == names::MASSES && index.is_none() {
            return stored_masses(part, group);
        }
        return Err(missing(part, group, &format!("field `{name}`")));
    };
    match index.or((entry.width == 1).then_some(0)) {
        Some(index) if index < entry.width => Ok(Scalars::Stored(Column::new(
            part,
            group,
            entry,
            index..index + 1,
        ))),
        _ => {
            let (label, width) = (group.label(entry), entry.width);
            let last = width.saturating_sub(1);
            let problem =
                format!("{label} has {width} columns; ask for one of {name}:0 to {name}:{last}");
            Err(Error::snapshot(&part.path, problem))
        }
    }
}

/// The entry that support radii are computed from.
pub enum Size<'a> {
    Length(&'a Entry),
    Volume(&'a Entry),
    Density(&'a Entry),
}

impl<'a> Size<'a> {
    pub fn of(group: &'a Group) -> Option<Self> {
        // The density of any other type is that of the gas around it.
        let of_gas = |names| group.find(names).filter(|_| group.particle_type == 0);
        let density = || of_gas(names::DENSITIES).filter(|_| group.has_masses());
        (group.find(names::SMOOTHING_LENGTHS).map(Self::Length))
            .or_else(|| of_gas(names::VOLUMES).map(Self::Volume))
            .or_else(|| density().map(Self::Density))
    }
}

enum Stored {
    Length,
    Volume,
    /// With the masses, which turn a density into a volume.
    Density(Box<Scalars>),
}

/// A column, and how to turn it into support radii.
pub struct Support {
    column: Column,
    stored: Stored,
    factor: f64,
    dimensions: usize,
}

impl Support {
    fn new(snapshot: &Snapshot, part: &Part, group: &Group, request: &Request) -> Result<Self> {
        let cell_factor = Some(SUPPORT_PER_CELL_RADIUS);
        let (entry, stored, factor) = match Size::of(group) {
            Some(Size::Length(entry)) => (entry, Stored::Length, snapshot.kernel_gamma),
            Some(Size::Volume(entry)) => (entry, Stored::Volume, cell_factor),
            Some(Size::Density(entry)) => (
                entry,
                Stored::Density(masses(part, group)?.into()),
                cell_factor,
            ),
            None if group.particle_type == 0 => {
                let what =
                    "SmoothingLength, nor a Volume, or a Density and masses, to derive one from";
                return Err(missing(part, group, what));
            }
            None => return Err(missing(part, group, "SmoothingLength")),
        };
        let factor = request.kernel_gamma.or(factor).ok_or_else(|| {
            let problem = format!(
                "{} holds SWIFT's smoothing lengths, but no HydroScheme gives the kernel gamma \
                 that turns them into support radii; give it (1.825742 for the cubic spline, \
                 2.018932 for the quartic, 1.936492 for Wendland C2)",
                group.label(entry)
            );
            Error::snapshot(&part.path, problem)
        })?;
        Ok(Self {
            column: Column::whole(part, group, entry, 1)?,
            stored,
            factor,
            dimensions: snapshot.header.dimensions.unwrap_or(3),
        })
    }

    pub fn read(&mut self, rows: Range<u64>) -> Result<Vec<f64>> {
        let mut values = self.column.read(rows.clone())?;
        let masses = match &mut self.stored {
            Stored::Density(masses) => masses.read(rows.clone())?,
            _ => Vec::new(),
        };
        let (stored, factor, dimensions) = (&self.stored, self.factor, self.dimensions);
        let is_length = matches!(stored, Stored::Length);
        // A value that gives no radius stays, for the message.
        let convert = |(index, value): (usize, &mut f64)| {
            let volume = masses.get(index).map_or(*value, |mass| mass / *value);
            let support = factor
                * if is_length {
                    *value
                } else {
                    ball(volume, dimensions)
                };
            if !(support.is_finite() && support >= 0.0) {
                return Some(index);
            }
            *value = support;
            None
        };
        let all = values
            .par_iter_mut()
            .enumerate()
            .with_min_len(VALUES_PER_TASK);
        if let Some(index) = all.filter_map(convert).min() {
            let problem = format!("is {}, which gives no smoothing length,", values[index]);
            return Err(self.column.error_at(rows.start + index as u64, &problem));
        }
        Ok(values)
    }
}

/// The radius of a ball of this volume.
fn ball(volume: f64, dimensions: usize) -> f64 {
    match dimensions {
        1 => volume / 2.0,
        2 => (volume / PI).sqrt(),
        _ => (volume * (3.0 / (4.0 * PI))).cbrt(),
    }
}
