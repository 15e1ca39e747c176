//! The columns that `Properties` declares.

use crate::atoms::text::{Parsed, Species, image, integer, mass, real, reals};
use crate::atoms::{Atoms, elements};
use crate::table::excerpt;

const PLAIN: &str = "species:S:1:pos:R:3";

/// Where each quantity starts in a row.
pub(super) struct Columns {
    width: usize,
    /// Plain XYZ may have further columns, of unknown meaning.
    is_plain: bool,
    position: usize,
    species: Option<usize>,
    atomic_number: Option<usize>,
    kind: Option<usize>,
    id: Option<usize>,
    image: Option<usize>,
    velocity: Option<usize>,
    momentum: Option<usize>,
    mass: Option<usize>,
    charges: [Option<usize>; 2],
}

impl Columns {
    pub fn new(properties: Option<&str>) -> Parsed<Self> {
        let fields: Vec<_> = properties.unwrap_or(PLAIN).split(':').collect();
        let malformed = || {
            let found = excerpt(properties.unwrap_or_default());
            format!("Properties is {found}; expected triplets such as {PLAIN}")
        };
        let (triplets, []) = fields.as_chunks() else {
            return Err(malformed());
        };
        let (mut declared, mut width) = (Vec::new(), 0);
        for [name, kind, count] in triplets {
            let count = count.parse::<u16>().ok().filter(|&count| count > 0);
            let count = count.filter(|_| matches!(*kind, "S" | "I" | "R" | "L"));
            let count = usize::from(count.ok_or_else(malformed)?);
            declared.push((name.to_lowercase(), width, count));
            width += count;
        }
        let find = |names: &[&str], wanted: usize| {
            let mut found =
                (names.iter()).flat_map(|name| declared.iter().find(|of| of.0 == *name));
            match found.next() {
                Some((name, _, count)) if *count != wanted => Err(format!(
                    "Properties gives `{name}` {count} columns, but it has {wanted}"
                )),
                found => Ok(found.map(|&(_, start, _)| start)),
            }
        };
        Ok(Self {
            width,
            is_plain: properties.is_none(),
            position: find(&["pos", "positions", "position"], 3)?
                .ok_or("Properties lacks the positions, pos:R:3")?,
            species: find(&["species", "element", "symbols"], 1)?,
            atomic_number: find(&["z", "numbers"], 1)?,
            kind: find(&["type"], 1)?,
            id: find(&["id"], 1)?,
            image: find(&["image"], 3)?,
            velocity: find(&["velo", "vel", "velocities", "velocity"], 3)?,
            momentum: find(&["momenta", "momentum"], 3)?,
            mass: find(&["masses", "mass"], 1)?,
            charges: [
                find(&["charges", "charge"], 1)?,
                find(&["initial_charges"], 1)?,
            ],
        })
    }

    pub fn push(&self, row: &[&str], atoms: &mut Atoms, species: &mut Species) -> Parsed<()> {
        let (found, width) = (row.len(), self.width);
        if self.is_plain && found < width {
            return Err(format!(
                "expected `species x y z`, but found {found} columns"
            ));
        }
        if !self.is_plain && found != width {
            return Err(format!(
                "the row has {found} columns, but Properties declares {width}"
            ));
        }
        let vector = |start: usize| reals::<3>(&row[start..start + 3]);
        atoms.positions.push(vector(self.position)?);
        species.push(self.type_name(row)?);
        atoms.ids.push(match self.id {
            Some(at) => integer(row[at], "id")?,
            None => atoms.positions.len() as u64,
        });
        if let Some(at) = self.image {
            atoms.images.push(image([0, 1, 2].map(|k| row[at + k]))?);
        }
        let mass = self.mass.map(|at| mass(row[at])).transpose()?;
        atoms.masses.extend(mass);
        match (self.velocity, self.momentum, mass) {
            (Some(at), ..) => atoms.velocities.push(vector(at)?),
            (None, Some(at), Some(mass)) => atoms.velocities.push(vector(at)?.map(|p| p / mass)),
            (None, Some(at), None) => atoms.momenta.push(vector(at)?),
            (None, None, _) => {}
        }
        // ASE keeps computed and assigned charges apart; one that is not zero wins.
        let mut charge = None;
        for at in self.charges.into_iter().flatten() {
            charge = charge
                .filter(|&first| first != 0.0)
                .or(Some(real(row[at])?));
        }
        atoms.charges.extend(charge);
        Ok(())
    }

    fn type_name<'a>(&self, row: &[&'a str]) -> Parsed<&'a str> {
        let symbol = match (self.species, self.atomic_number) {
            (Some(at), _) => Some(row[at].trim_matches('"')),
            (None, Some(at)) => {
                let symbol = elements::symbol(integer(row[at], "atomic number")?);
                Some(symbol.ok_or_else(|| format!("no element has the number {}", row[at]))?)
            }
            (None, None) => None,
        };
        Ok(match (symbol, self.kind) {
            (None | Some(elements::NO_ELEMENT), Some(at)) => row[at],
            (symbol, _) => symbol.unwrap_or(elements::NO_ELEMENT),
        })
    }
}
