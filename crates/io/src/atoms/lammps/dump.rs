//! The text that `dump atom` and `dump custom` write: frames of items, each under `ITEM: NAME`.

use std::collections::{HashMap, HashSet};

use super::{Keep, sort_by_id};
use crate::Result;
use crate::atoms::reader::Frame;
use crate::atoms::text::{Parsed, Species, Text, diameter, integer, mass, real, reals, words};
use crate::atoms::{Atoms, Cell, Format};
use crate::text::excerpt;

/// Parses the wanted frame, and checks that the others are complete.
pub(in crate::atoms) fn read(mut text: Text, wanted: Frame, keep: &Keep) -> Result<Atoms> {
    // The units are stated once, before the first frame.
    let (mut found, mut frames, mut units) = (None, 0, None);
    while text.advance_to_content()? {
        let (mut atoms, count) = read_items(&mut text, &mut units)?;
        let columns = text.locate(Columns::new(&words(&text.line)[2..]))?;
        let is_wanted = wanted.may_be(frames);
        if is_wanted {
            keep.start_frame();
        }
        let (mut types, mut lines) = (Types::default(), Vec::new());
        let cell = atoms.cell;
        let new_part = || {
            (
                Atoms {
                    cell,
                    ..Atoms::default()
                },
                Types::default(),
                Vec::new(),
            )
        };
        text.parse_rows(
            0..count,
            new_part,
            |(atoms, types, lines), row| {
                if row.words.len() != columns.width || row.words[0] == "ITEM:" {
                    let (found, width, atom) = (excerpt(row.line), columns.width, row.index + 1);
                    return Err(format!(
                        "expected {width} columns for atom {atom} of {count}, but found {found}"
                    ));
                }
                if is_wanted {
                    let is_kept = keep.takes_atom(columns.id.map_or("0", |at| row.words[at]));
                    types.push(&columns, row.words, is_kept);
                    if is_kept {
                        columns.push(row.words, atoms)?;
                        lines.push(row.number);
                    }
                }
                Ok(())
            },
            |(more_atoms, more_types, more_lines)| {
                atoms.append(more_atoms);
                types.append(more_types);
                lines.extend(more_lines);
            },
        )?;
        if is_wanted {
            types.assign(&mut atoms);
            sort_by_id(&mut atoms, &lines, keep, text.path)?;
            atoms.unread_velocities = columns.unread_velocities;
            found = Some(atoms);
        }
        frames += 1;
    }
    let atoms = found.ok_or_else(|| wanted.is_missing(text.path, frames))?;
    Ok(Atoms {
        format: Format::LammpsDump,
        frames,
        units,
        ..atoms
    })
}

/// Reads a frame up to its line `ITEM: ATOMS`. Returns what it says, and the number of atoms.
fn read_items(text: &mut Text, units: &mut Option<String>) -> Result<(Atoms, u64)> {
    let (mut atoms, mut count) = (Atoms::default(), None);
    loop {
        let item = text.line.clone();
        match words(&item)[..] {
            ["ITEM:", "ATOMS", ..]
                if atoms.cell.is_some()
                    && let Some(count) = count =>
            {
                return Ok((atoms, count));
            }
            ["ITEM:", "ATOMS", ..] => {
                return Err(text.error("this frame lacks its NUMBER OF ATOMS or its BOX BOUNDS"));
            }
            ["ITEM:", "UNITS"] => *units = Some(value(text, |word| Ok(word.to_owned()))?),
            ["ITEM:", "TIME"] => atoms.time = Some(value(text, real)?),
            ["ITEM:", "TIMESTEP"] => atoms.step = Some(value(text, |word| integer(word, "step"))?),
            ["ITEM:", "NUMBER", "OF", "ATOMS"] => {
                count = Some(value(text, |word| integer(word, "number of atoms"))?);
            }
            ["ITEM:", "BOX", "BOUNDS", ref kind @ ..] => atoms.cell = Some(read_cell(text, kind)?),
            _ => {
                return Err(text.error(format!(
                    "expected an item of `dump atom` or `dump custom`, but found {}",
                    excerpt(&item)
                )));
            }
        }
        value(text, |_| Ok(()))?;
    }
}

/// Moves to the next line, which the frame needs, and parses it.
fn value<T>(text: &mut Text, parse: impl FnOnce(&str) -> Parsed<T>) -> Result<T> {
    if !text.advance_to_content()? {
        return Err(text.error("the file is truncated before the atoms of its last frame"));
    }
    text.locate(parse(text.line.trim()))
}

/// `kind` holds the words after `BOX BOUNDS`.
fn read_cell(text: &mut Text, kind: &[&str]) -> Result<Cell> {
    fn rows<const N: usize>(text: &mut Text) -> Result<[[f64; N]; 3]> {
        let mut row = || value(text, |line| reals(&words(line)));
        Ok([row()?, row()?, row()?])
    }
    let (shape, flags) = match kind {
        ["abc", "origin", flags @ ..] => (&kind[..2], flags),
        ["xy", "xz", "yz", flags @ ..] => (&kind[..3], flags),
        flags => (&kind[..0], flags),
    };
    let is_flag = |flag: &&str| flag.len() == 2 && flag.chars().all(|face| "pfsm".contains(face));
    let periodic = match flags {
        // Before 2011 LAMMPS wrote no flags.
        [] => [true; 3],
        &[x, y, z] if flags.iter().all(is_flag) => [x, y, z].map(|flag| flag == "pp"),
        _ => return Err(text.error("expected three boundary flags, such as `pp pp ff`")),
    };
    let cell = match shape {
        ["abc", ..] => {
            let rows = rows::<4>(text)?;
            let mut cell = Cell::new(rows.map(|[x, y, z, _]| [x, y, z]));
            cell.origin = rows.map(|[.., origin]| origin);
            Ok(cell)
        }
        ["xy", ..] => within_bounds(rows(text)?, periodic),
        _ => within_bounds(rows(text)?.map(|[low, high]| [low, high, 0.0]), periodic),
    };
    Ok(Cell {
        periodic,
        ..text.locate(cell)?
    })
}

/// A dump gives the bounding box of a tilted cell, and one tilt beside each pair of bounds.
fn within_bounds(rows: [[f64; 3]; 3], periodic: [bool; 3]) -> Parsed<Cell> {
    let tilts @ [xy, xz, yz] = rows.map(|[.., tilt]| tilt);
    let below = [xy.min(0.0) + xz.min(0.0), yz.min(0.0), 0.0];
    let widening = [xy.abs() + xz.abs(), yz.abs(), 0.0];
    let sides = [0, 1, 2].map(|axis| rows[axis][1] - rows[axis][0] - widening[axis]);
    if (0..3).any(|axis| sides[axis] < 0.0 || (sides[axis] == 0.0 && periodic[axis])) {
        return Err(format!("the box's sides {sides:?} must be positive"));
    }
    let mut cell = Cell::tilted(sides, tilts);
    cell.origin = [0, 1, 2].map(|axis| rows[axis][0] - below[axis]);
    Ok(cell)
}

/// The column of each axis of a vector. A dump of two dimensions may lack the third.
type Vector = [Option<usize>; 3];

/// Where each quantity is in a row.
struct Columns {
    width: usize,
    position: Vector,
    /// Whether positions are fractions of the cell's edges.
    is_scaled: bool,
    image: Vector,
    velocity: Vector,
    unread_velocities: Option<String>,
    id: Option<usize>,
    kind: Option<usize>,
    label: Option<usize>,
    mass: Option<usize>,
    charge: Option<usize>,
    /// The column of diameters or radii, and the factor that converts it to diameters.
    size: Option<(usize, f64)>,
}

impl Columns {
    fn new(names: &[&str]) -> Parsed<Self> {
        let find = |name: &str| names.iter().position(|of| *of == name);
        let vector =
            |before, after| ["x", "y", "z"].map(|axis| find(&format!("{before}{axis}{after}")));
        let mut spellings = ["", "u", "s", "su"].map(|suffix| (suffix, vector("", suffix)));
        // Use the spelling with the most axes; the sort is stable, so ties go to the first.
        spellings.sort_by_key(|(_, axes)| axes.iter().filter(|axis| axis.is_none()).count());
        let (suffix, position @ [Some(_), Some(_), z]) = spellings[0] else {
            return Err(
                "the columns lack the positions: x y z, xu yu zu, xs ys zs or xsu ysu zsu".into(),
            );
        };
        if z.is_none() && spellings.iter().any(|(_, axes)| axes[2].is_some()) {
            return Err("the positions mix wrapped, unwrapped and scaled axes".into());
        }
        let velocity = vector("v", "");
        let is_whole = (0..3).all(|axis| velocity[axis].is_some() || position[axis].is_none());
        let is_partial = !is_whole && velocity != [None; 3];
        Ok(Self {
            width: names.len(),
            position,
            is_scaled: suffix.starts_with('s'),
            // Unwrapped positions have their images in them already.
            image: if suffix.ends_with('u') {
                [None; 3]
            } else {
                vector("i", "")
            },
            velocity: if is_whole { velocity } else { [None; 3] },
            unread_velocities: is_partial.then(|| "the dump has only some of vx, vy and vz".into()),
            id: find("id"),
            kind: find("type"),
            label: find("typelabel").or_else(|| find("element")),
            mass: find("mass"),
            charge: find("q"),
            size: (find("diameter").map(|at| (at, 1.0))).or(find("radius").map(|at| (at, 2.0))),
        })
    }

    fn push(&self, row: &[&str], atoms: &mut Atoms) -> Parsed<()> {
        fn vector<T: Default>(at: Vector, parse: impl Fn(usize) -> Parsed<T>) -> Parsed<[T; 3]> {
            let [x, y, z] = at.map(|at| at.map_or_else(|| Ok(T::default()), &parse));
            Ok([x?, y?, z?])
        }
        let mut position = vector(self.position, |at| real(row[at]))?;
        if let Some(cell) = atoms.cell.filter(|_| self.is_scaled) {
            let fractions = position;
            let axes = self.position.iter().flatten().count();
            for (axis, coordinate) in position.iter_mut().enumerate().take(axes) {
                let steps = (0..3).map(|edge| fractions[edge] * cell.vectors[edge][axis]);
                *coordinate = cell.origin[axis] + steps.sum::<f64>();
            }
        }
        atoms.positions.push(position);
        if self.image != [None; 3] {
            (atoms.images).push(vector(self.image, |at| integer(row[at], "image flag"))?);
        }
        if self.velocity != [None; 3] {
            (atoms.velocities).push(vector(self.velocity, |at| real(row[at]))?);
        }
        atoms
            .ids
            .push(self.id.map_or(Ok(0), |at| integer(row[at], "id"))?);
        atoms
            .masses
            .extend(self.mass.map(|at| mass(row[at])).transpose()?);
        atoms
            .charges
            .extend(self.charge.map(|at| real(row[at])).transpose()?);
        let size = self.size.map(|(at, factor)| diameter(row[at], factor));
        atoms.diameters.extend(size.transpose()?);
        Ok(())
    }
}

/// The types of a frame, and the element or label that the first atom of each has.
#[derive(Default)]
struct Types {
    species: Species,
    labels: HashMap<String, String>,
}

impl Types {
    /// Of an atom that is not kept, only the names.
    fn push(&mut self, columns: &Columns, row: &[&str], is_kept: bool) {
        let (kind, label) = (
            columns.kind.or(columns.label).map_or("1", |at| row[at]),
            columns.label.map(|at| row[at]),
        );
        match is_kept {
            true => self.species.push(kind),
            false => _ = self.species.index(kind),
        }
        if let Some(label) = label.filter(|_| !self.labels.contains_key(kind)) {
            self.labels.insert(kind.to_owned(), label.to_owned());
        }
    }

    fn append(&mut self, later: Self) {
        self.species.append(later.species);
        for (kind, label) in later.labels {
            self.labels.entry(kind).or_insert(label);
        }
    }

    /// Labels name the types unless two types share one. LAMMPS calls every element `C` by default.
    fn assign(self, atoms: &mut Atoms) {
        self.species.assign(atoms);
        let labels = atoms
            .type_names
            .iter()
            .filter_map(|name| self.labels.get(name));
        let labels = Vec::from_iter(labels.cloned());
        let distinct: HashSet<_> = labels.iter().collect();
        if distinct.len() == atoms.type_names.len() {
            atoms.type_names = labels;
        }
    }
}
