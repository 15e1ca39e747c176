//! Any file's particles as atoms with named types: the input of `neighbors` and `md`.

use corpuscle_io::atoms::Atoms;

use super::{Columns, Contents, Selection, Source};
use crate::ranks::{sample, within};
use crate::space::{self, Boundaries, Purpose};
use crate::statistics::sample_stride;
use crate::{Context, Error, Result};

/// This rank's share of the particles, in the box that the file and `boundaries` give them, and whether they move in a
/// plane. `dimensions` overrules that. Only a file of atoms has more than the `columns`.
pub fn read_atoms(
    context: &Context,
    source: Source,
    columns: Columns,
    boundaries: &Boundaries,
    dimensions: Option<usize>,
    cutoff: f64,
) -> Result<(Atoms, bool)> {
    let (stated, ranks, mut positions) = (source.space(), &source.ranks.clone(), Vec::new());
    let mut atoms = match source.contents {
        Contents::Atoms(atoms) => *atoms,
        _ => {
            let selection = Selection::in_runs(&source, &[], ranks)?;
            let (particles, mut atoms) = (selection.read(context, columns)?, Atoms::default());
            let own = ranks.share(selection.count() as usize);
            (atoms.part.before, atoms.part.after) =
                (own.start, selection.count() as usize - own.end);
            for (index, (name, rows)) in (0..).zip(selection.ranges()) {
                atoms.type_names.push(name.to_string());
                atoms.types.resize(within(&rows, &own).end, index);
                let stride = sample_stride(rows.len());
                positions.extend(sample(
                    ranks,
                    (&particles.positions, own.start),
                    rows,
                    stride,
                )?);
            }
            (atoms.positions, atoms.velocities) = (particles.positions, particles.velocities);
            (atoms.masses, atoms.ids) = (particles.masses, particles.ids);
            atoms
        }
    };
    let space = space::decide(context, boundaries, &stated, Purpose::Pairs, || {
        Ok(positions)
    })?;
    if boundaries.cell.is_some() {
        // The counts were of another box's edges.
        atoms.images.clear();
    }
    atoms.cell = space.cell;
    let in_file = |error: Error| error.within(&stated.name);
    let is_planar = match dimensions.or(Some(stated.dimensions).filter(|&count| count < 3)) {
        Some(dimensions) => dimensions < 3,
        None => space::is_planar(context, ranks, &atoms, boundaries, cutoff).map_err(in_file)?,
    };
    if let Some(cell) = atoms.cell.as_mut().filter(|_| is_planar) {
        cell.periodic[2] = false;
    }
    if boundaries.periodic.is_none() && boundaries.cell.is_none() {
        space::refuse_shrink_wrapped(ranks, &atoms).map_err(in_file)?;
    }
    Ok((atoms, is_planar))
}

/// The number that users know a type by: its name if that is one, else its place from 1.
pub fn type_number(atoms: &Atoms, index: usize) -> usize {
    atoms.type_names[index].parse().unwrap_or(index + 1)
}

/// The index of the type with this name or number.
pub fn find_type(atoms: &Atoms, name: &str) -> Result<usize> {
    let names = &atoms.type_names;
    let by_number =
        || (0..names.len()).find(|&index| name.parse() == Ok(type_number(atoms, index)));
    match names
        .iter()
        .position(|known| known == name)
        .or_else(by_number)
    {
        Some(index) => Ok(index),
        None => refuse!(
            "there is no type `{name}`; the types are {}",
            names.join(", ")
        ),
    }
}
