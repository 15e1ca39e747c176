//! The columns that `Properties` declares, or that the comment of a plain file names.

use crate::atoms::text::{Parsed, Row, Species, diameter, flag, image, integer, mass, real, reals};
use crate::atoms::{Atoms, elements};
use crate::text::{column_names::without_brackets, excerpt, number};

const PLAIN: &str = "species:S:1:pos:R:3";

const VELOCITIES: &[&str] = &["velo", "vel", "velocities", "velocity", "vels", "v"];
const MOMENTA: &[&str] = &["momenta", "momentum", "p"];

/// The column of each axis of a vector. A file of two dimensions may lack the third.
type Vector = [Option<usize>; 3];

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
    velocity: Option<Vector>,
    momentum: Option<Vector>,
    unread_velocities: Option<String>,
    mass: Option<usize>,
    charges: [Option<usize>; 2],
    /// The column of diameters or radii, and the factor that converts it to diameters.
    size: Option<(usize, f64)>,
    /// For each axis, the flag that lets an atom move along it.
    is_free: Option<[usize; 3]>,
}

/// A name in lower case, its first column, and its number of columns.
type Property = (String, usize, usize);

impl Columns {
    /// The columns of a frame without `Properties`, given its comment and its first row.
    pub fn plain(comment: &str, row: &[&str]) -> Parsed<Self> {
        let comment = without_brackets(comment).to_lowercase();
        let words = comment
            .split(|character: char| character.is_whitespace() || ",;:=#".contains(character));
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        let further = row.get(4..).unwrap_or_default();
        // The comment may end in the names of all columns, or of only the further ones.
        let (before, names) = words.split_at(words.len().saturating_sub(further.len()));
        let is_named = before.ends_with(&["x", "y", "z"]) || names.contains(&"vx");
        if is_named && names.len() == further.len() && !further.is_empty() {
            let properties: String = names.iter().map(|name| format!(":{name}:R:1")).collect();
            if let Ok(named) = Self::new(&format!("{PLAIN}{properties}")) {
                return Ok(named);
            }
        }
        let numbers = further
            .iter()
            .filter_map(|word| number::parse(word))
            .count();
        let warning = || {
            "its rows have further numbers after x y z; if they are velocities, name the columns \
             in the comment line, as in `species x y z vx vy vz`"
                .to_owned()
        };
        Ok(Self {
            is_plain: true,
            unread_velocities: (numbers >= 3).then(warning),
            ..Self::new(PLAIN)?
        })
    }

    pub fn new(properties: &str) -> Parsed<Self> {
        let fields: Vec<_> = properties.split(':').collect();
        let malformed = || {
            let found = excerpt(properties);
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
                    "Properties gives `{name}` {count} columns, but it must have {wanted}"
                )),
                found => Ok(found.map(|&(_, start, _)| start)),
            }
        };
        let vector = |names: &[&str]| -> Parsed<_> {
            // A single letter may also name a scalar, such as a volume or a pressure.
            let words = Vec::from_iter(names.iter().copied().filter(|name| name.len() > 1));
            let whole = find(&words, 3)?.or_else(|| find(names, 3).ok()?);
            let whole = whole.map(|start| [0, 1, 2].map(|axis| Some(start + axis)));
            Ok(whole.or_else(|| by_axis(&declared, names)))
        };
        let (velocity, momentum) = (vector(VELOCITIES)?, vector(MOMENTA)?);
        let masks = ["move_mask", "selective_dynamics"];
        let is_free = match find(&masks, 1) {
            Ok(start) => start.map(|start| [start; 3]),
            Err(_) => find(&masks, 3)?.map(|start| [start, start + 1, start + 2]),
        };
        // With more columns, these letters stand for a magnetic moment and a quaternion.
        let letter = |name| find(&[name], 1).ok().flatten();
        let size = |names, factor| Parsed::Ok(find(names, 1)?.map(|at| (at, factor)));
        Ok(Self {
            width,
            is_plain: false,
            position: find(&["pos", "positions", "position"], 3)?
                .ok_or("Properties lacks the positions, pos:R:3")?,
            species: find(&["species", "element", "symbols"], 1)?,
            atomic_number: find(&["z", "numbers"], 1)?,
            kind: find(&["type"], 1)?,
            id: find(&["id"], 1)?,
            image: find(&["image"], 3)?,
            velocity,
            momentum,
            unread_velocities: unread_velocities(&declared)
                .filter(|_| velocity.or(momentum).is_none()),
            mass: find(&["masses", "mass"], 1)?.or(letter("m")),
            charges: [
                find(&["charges", "charge"], 1)?.or(letter("q")),
                find(&["initial_charges"], 1)?,
            ],
            size: size(&["diameter", "diameters"], 1.0)?.or(size(&["radius", "radii"], 2.0)?),
            is_free,
        })
    }

    pub fn push(&self, row: Row, atoms: &mut Atoms, species: &mut Species) -> Parsed<()> {
        let (index, row) = (row.index, row.words);
        species.push(self.type_name(row)?);
        atoms.positions.push(reals(&row[self.position..][..3])?);
        atoms.ids.push(match self.id {
            Some(at) => integer(row[at], "id")?,
            None => index + 1,
        });
        if let Some(at) = self.image {
            atoms.images.push(image([0, 1, 2].map(|k| row[at + k]))?);
        }
        atoms
            .masses
            .extend(self.mass.map(|at| mass(row[at])).transpose()?);
        let vector = |at: Vector| reals(&at.map(|at| at.map_or("0", |at| row[at])));
        match (self.velocity, self.momentum) {
            (Some(at), _) => atoms.velocities.push(vector(at)?),
            (None, Some(at)) => atoms.momenta.push(vector(at)?),
            (None, None) => {}
        }
        let size = self.size.map(|(at, factor)| diameter(row[at], factor));
        atoms.diameters.extend(size.transpose()?);
        if let Some(columns) = self.is_free {
            let [x, y, z] = columns.map(|at| {
                flag(row[at]).ok_or_else(|| format!("{} is neither T nor F", excerpt(row[at])))
            });
            atoms.frozen.push([!x?, !y?, !z?]);
        }
        // ASE keeps computed and assigned charges apart; the first that is not zero is used.
        let mut charge = None;
        for at in self.charges.into_iter().flatten() {
            charge = charge
                .filter(|&first| first != 0.0)
                .or(Some(real(row[at])?));
        }
        atoms.charges.extend(charge);
        Ok(())
    }

    /// Turns momenta into velocities, once the atoms have their types.
    pub fn finish(self, atoms: &mut Atoms) {
        if self.momentum.is_some() && self.mass.is_none() {
            // ASE writes masses only if they are not those of the elements.
            let masses = atoms.type_names.iter().map(|name| elements::mass(name));
            if let Some(masses) = masses.collect::<Option<Vec<_>>>() {
                atoms.masses = atoms.types.iter().map(|&of| masses[of as usize]).collect();
            }
        }
        if !atoms.masses.is_empty() {
            let momenta = atoms.momenta.drain(..).zip(&atoms.masses);
            let velocities = momenta.map(|(momentum, mass)| momentum.map(|p| p / mass));
            atoms.velocities.extend(velocities);
        }
        atoms.unread_velocities = self.unread_velocities;
    }

    /// Checks the row's width too.
    pub fn type_name<'a>(&self, row: &[&'a str]) -> Parsed<&'a str> {
        let (found, width) = (row.len(), self.width);
        if self.is_plain && found < width {
            return Err(format!(
                "expected `species x y z`, but found {found} columns"
            ));
        }
        if !self.is_plain && found != width {
            return Err(format!(
                "the row has {found} columns, but the comment line declares {width}"
            ));
        }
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

/// A vector with a column for each axis, as in `vx`, `v_x` and `Velocity.X`.
fn by_axis(declared: &[Property], names: &[&str]) -> Option<Vector> {
    let columns = ['x', 'y', 'z'].map(|axis| {
        let is_axis = |(name, _, count): &&Property| {
            let stem = name
                .strip_suffix(axis)
                .map(|stem| stem.trim_end_matches(['_', '.']));
            *count == 1 && stem.is_some_and(|stem| names.contains(&stem))
        };
        declared.iter().find(is_axis).map(|&(_, start, _)| start)
    });
    (columns[0].is_some() && columns[1].is_some()).then_some(columns)
}

/// Names a property that may hold velocities under a name that is not read.
fn unread_velocities(declared: &[Property]) -> Option<String> {
    let may_be_velocity = |(name, _, count): &&Property| {
        let mut parts = name.split(|character: char| !character.is_alphabetic());
        let is_motion = |part: &str| {
            part.starts_with("vel")
                || part.starts_with("momentu")
                || ["momenta", "vx", "vy", "vz"].contains(&part)
        };
        let is_vector = *count > 1 || name.ends_with(['x', 'y', 'z', '1', '2', '3']);
        is_vector && !name.contains("ang") && parts.any(is_motion)
    };
    let name = excerpt(&declared.iter().find(may_be_velocity)?.0);
    Some(format!(
        "its column {name} is not read; if it holds velocities, name them `velocities:R:3`"
    ))
}
