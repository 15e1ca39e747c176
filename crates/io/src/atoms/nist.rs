//! The two layouts of NIST's Lennard-Jones sample configurations. Their boxes are centered on zero.

use super::text::{Species, Text, integer, reals, words};
use super::{Atoms, Cell, Format};
use crate::Result;

/// The three sides, the count, then `id x y z`.
pub(super) fn read_cuboid(mut text: Text) -> Result<Atoms> {
    text.advance_to_content()?;
    let cell = centered(&text, text.locate(reals(&words(&text.line)))?, [0.0; 3])?;
    let count = read_count(&mut text)?;
    read_rows(text, count, cell)
}

/// FEASST's XYZ: the count, `id lx ly lz xy xz yz`, then `id x y z` or `type x y z`.
pub(super) fn read_tilted(mut text: Text) -> Result<Atoms> {
    let count = read_count(&mut text)?;
    text.advance_to_content()?;
    let [_, x, y, z, xy, xz, yz] = text.locate(reals(&words(&text.line)))?;
    let cell = centered(&text, [x, y, z], [xy, xz, yz])?;
    read_rows(text, count, cell)
}

fn read_count(text: &mut Text) -> Result<u64> {
    text.advance_to_content()?;
    text.locate(integer(text.line.trim(), "number of atoms"))
}

fn centered(text: &Text, sides: [f64; 3], tilts: [f64; 3]) -> Result<Cell> {
    if sides.iter().any(|&side| side <= 0.0) {
        return Err(text.error(format!("the box's sides {sides:?} must be positive")));
    }
    let mut cell = Cell::tilted(sides, tilts);
    cell.origin = [0, 1, 2].map(|axis| -0.5 * cell.vectors.iter().map(|v| v[axis]).sum::<f64>());
    Ok(cell)
}

fn read_rows(mut text: Text, count: u64, cell: Cell) -> Result<Atoms> {
    let mut atoms = Atoms {
        format: Format::Nist,
        cell: Some(cell),
        ..Atoms::default()
    };
    let mut labels = Species::default();
    while (atoms.len() as u64) < count {
        text.advance_to_row(atoms.len() as u64, count)?;
        match words(&text.line)[..] {
            [] => {}
            [label, x, y, z] => {
                atoms.positions.push(text.locate(reals(&[x, y, z]))?);
                labels.push(label);
            }
            ref row => {
                let found = row.len();
                return Err(text.error(format!("expected `id x y z`, but found {found} columns")));
            }
        }
    }
    if text.advance_to_content()? {
        return Err(text.error(format!("the file has more lines after its {count} atoms")));
    }
    labels.assign(&mut atoms);
    atoms.ids = (1..=count).collect();
    // Numbers that never repeat are ids, and not types.
    let numbers: Option<Vec<u64>> = (atoms.type_names.iter())
        .map(|name| name.parse().ok())
        .collect();
    if let Some(ids) = numbers.filter(|ids| ids.len() == atoms.len()) {
        atoms.ids = atoms.types.iter().map(|&at| ids[at as usize]).collect();
        atoms.types.fill(0);
        atoms.type_names = vec!["1".to_owned()];
    }
    Ok(atoms)
}
