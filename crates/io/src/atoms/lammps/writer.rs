//! Writes LAMMPS data.

use std::io::{self, Write};
use std::path::Path;

use glam::{DMat3, DVec3};

use crate::atoms::{Arity, Atoms, Cell, Terms};
use crate::output::write_file;
use crate::text::print_rows;
use crate::{Error, Result};

/// Writes a file for LAMMPS's `read_data`, with the atom style that the columns call for: `atomic`,
/// `charge`, `molecular` or `full`.
///
/// A box that is not in LAMMPS's orientation is turned into it, with its atoms. Along an open axis the box
/// is widened to hold them. Types that are not numbered get labels.
pub fn write_lammps_data(path: impl AsRef<Path>, atoms: &Atoms) -> Result<()> {
    check_lammps_data(path.as_ref(), atoms)?;
    write_file(path.as_ref(), |file| write(file, atoms))
}

/// Fails as [`write_lammps_data`] would for these atoms: if those of one type differ in mass, or the box is
/// left-handed, besides what any writer refuses.
pub fn check_lammps_data(path: &Path, atoms: &Atoms) -> Result<()> {
    let unsuitable = |problem| Error::unsuitable(path, problem);
    atoms.check().map_err(unsuitable)?;
    let masses = masses(atoms);
    if let Some((_, &of)) =
        (atoms.masses.iter().zip(&atoms.types)).find(|&(&mass, &of)| mass != masses[of as usize])
    {
        let name = &atoms.type_names[of as usize];
        return Err(unsuitable(format!(
            "LAMMPS data has one mass for each type, but the atoms of type {name} differ"
        )));
    }
    match edges(atoms).determinant() > 0.0 {
        true => Ok(()),
        false => Err(unsuitable(
            "LAMMPS data needs a box whose edges are right-handed".into(),
        )),
    }
}

/// By type, and 1 for a type without atoms.
fn masses(atoms: &Atoms) -> Vec<f64> {
    let mut masses = vec![1.0; atoms.type_names.len().max(1)];
    for (&mass, &of) in atoms.masses.iter().zip(&atoms.types) {
        masses[of as usize] = mass;
    }
    masses
}

/// As columns. An edge that is missing is a unit vector along its axis.
fn edges(atoms: &Atoms) -> DMat3 {
    let vectors = atoms
        .cell
        .map_or([[0.0; 3]; 3], |cell| cell.vectors)
        .map(DVec3::from);
    let [a, b, c] = [0, 1, 2].map(|axis| {
        if vectors[axis] == DVec3::ZERO {
            DVec3::AXES[axis]
        } else {
            vectors[axis]
        }
    });
    DMat3::from_cols(a, b, c)
}

/// The box's corner and edges, wide enough for the atoms along each open axis.
fn enclosing_box(atoms: &Atoms) -> (DVec3, DMat3) {
    let Cell {
        origin, periodic, ..
    } = atoms.cell.unwrap_or(Cell {
        periodic: [false; 3],
        ..Cell::orthogonal([1.0; 3])
    });
    let (mut origin, mut edges) = (DVec3::from(origin), edges(atoms));
    let rows = edges.inverse();
    let (mut low, mut high) = (DVec3::ZERO, DVec3::ONE);
    for &position in &atoms.positions {
        // LAMMPS drops an atom on the upper face.
        let fractions = rows * (DVec3::from(position) - origin);
        (low, high) = (low.min(fractions - 1e-3), high.max(fractions + 1e-3));
    }
    for axis in (0..3).filter(|&axis| !periodic[axis]) {
        origin += low[axis] * edges.col(axis);
        *edges.col_mut(axis) *= high[axis] - low[axis];
    }
    (origin, edges)
}

/// Each type's number in the file. Numbers keep their value, so that settings still apply.
fn numbers(names: &[String]) -> Vec<usize> {
    let own: Option<Vec<usize>> = names
        .iter()
        .map(|name| {
            name.parse()
                .ok()
                .filter(|number| (1..1 << 16).contains(number))
        })
        .collect();
    own.unwrap_or_else(|| (1..=names.len()).collect())
}

fn write_labels(file: &mut impl Write, title: &str, names: &[String]) -> io::Result<()> {
    let is_label = |name: &String| {
        name.starts_with(char::is_alphabetic)
            && !name.contains(|letter: char| letter.is_whitespace() || letter == '#')
    };
    if names.is_empty() || !names.iter().all(is_label) {
        return Ok(());
    }
    writeln!(file, "\n{title} Type Labels\n")?;
    (1..)
        .zip(names)
        .try_for_each(|(number, name)| writeln!(file, "{number} {name}"))
}

fn write(file: &mut impl Write, atoms: &Atoms) -> io::Result<()> {
    let units = atoms
        .units
        .as_ref()
        .map_or(String::new(), |units| format!(", units = {units}"));
    let numbers = numbers(&atoms.type_names);
    let types = numbers.iter().copied().fold(1, usize::max);
    writeln!(
        file,
        "LAMMPS data from Corpuscle{units}\n\n{} atoms\n{types} atom types",
        atoms.len()
    )?;
    let kinds =
        || (atoms.terms.iter().zip(Arity::ALL)).filter(|(terms, _)| !terms.type_names.is_empty());
    for (terms, Arity { name, .. }) in kinds() {
        writeln!(
            file,
            "{} {name}s\n{} {name} types",
            terms.types.len(),
            terms.type_names.len()
        )?;
    }

    // The first edge lies along x, and the second in the plane of x and y.
    let (origin, edges) = enclosing_box(atoms);
    let (x, z) = (
        edges.x_axis.normalize(),
        edges.x_axis.cross(edges.y_axis).normalize(),
    );
    let is_oriented =
        [edges.x_axis.y, edges.x_axis.z, edges.y_axis.z] == [0.0; 3] && x.x > 0.0 && z.z > 0.0;
    let turn = if is_oriented {
        DMat3::IDENTITY
    } else {
        DMat3::from_cols(x, z.cross(x), z).transpose()
    };
    let (origin, edges) = (turn * origin, turn * edges);
    writeln!(file)?;
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        writeln!(
            file,
            "{:?} {:?} {name}lo {name}hi",
            origin[axis],
            origin[axis] + edges.col(axis)[axis]
        )?;
    }
    if let tilts @ [xy, xz, yz] = [edges.y_axis.x, edges.z_axis.x, edges.z_axis.y]
        && tilts != [0.0; 3]
    {
        writeln!(file, "{xy:?} {xz:?} {yz:?} xy xz yz")?;
    }

    write_labels(file, "Atom", &atoms.type_names)?;
    kinds().try_for_each(|(terms, arity)| write_labels(file, arity.title, &terms.type_names))?;
    if !atoms.masses.is_empty() {
        let mut by_number = vec![1.0; types];
        numbers
            .iter()
            .zip(masses(atoms))
            .for_each(|(number, mass)| by_number[number - 1] = mass);
        writeln!(file, "\nMasses\n")?;
        (1..)
            .zip(by_number)
            .try_for_each(|(number, mass)| writeln!(file, "{number} {mass:?}"))?;
    }
    write_pair_coefficients(file, atoms)?;
    kinds().try_for_each(|(terms, arity)| write_coefficients(file, terms, arity))?;
    if atoms.is_empty() {
        return Ok(());
    }
    // LAMMPS has no id 0.
    let shift = u64::from(atoms.ids.contains(&0));
    let ids = Vec::from_iter(atoms.ids.iter().map(|id| id + shift));
    write_atoms(file, atoms, &ids, &numbers, turn)?;
    for (terms, Arity { title, members, .. }) in
        kinds().filter(|(terms, _)| !terms.types.is_empty())
    {
        writeln!(file, "\n{title}s\n")?;
        print_rows(file, terms.types.len(), |term, row| {
            row.integer(term + 1)
                .text(" ")
                .integer(terms.types[term] + 1);
            for &atom in &terms.members[term * members..][..members] {
                row.text(" ").integer(ids[atom as usize]);
            }
        })?;
    }
    Ok(())
}

fn write_atoms(
    file: &mut impl Write,
    atoms: &Atoms,
    ids: &[u64],
    numbers: &[usize],
    turn: DMat3,
) -> io::Result<()> {
    let has_molecules = !atoms.molecules.is_empty() || atoms.bonded_terms() > 0;
    let style = [["atomic", "charge"], ["molecular", "full"]][usize::from(has_molecules)]
        [usize::from(!atoms.charges.is_empty())];
    writeln!(file, "\nAtoms # {style}\n")?;
    print_rows(file, atoms.len(), |atom, row| {
        row.integer(ids[atom]);
        if has_molecules {
            row.text(" ")
                .integer(atoms.molecules.get(atom).copied().unwrap_or(0));
        }
        row.text(" ").integer(numbers[atoms.types[atom] as usize]);
        for value in atoms
            .charges
            .get(atom)
            .copied()
            .into_iter()
            .chain((turn * DVec3::from(atoms.positions[atom])).to_array())
        {
            row.text(" ").real(value);
        }
        for &count in atoms.images.get(atom).into_iter().flatten() {
            row.text(" ").integer(count);
        }
    })?;
    if !atoms.velocities.is_empty() {
        writeln!(file, "\nVelocities\n")?;
    }
    print_rows(file, atoms.velocities.len(), |atom, row| {
        row.integer(ids[atom]);
        for value in (turn * DVec3::from(atoms.velocities[atom])).to_array() {
            row.text(" ").real(value);
        }
    })
}

fn write_pair_coefficients(file: &mut impl Write, atoms: &Atoms) -> io::Result<()> {
    let rows = &atoms.pair_coefficients;
    let Some(first) = rows.first() else {
        return Ok(());
    };
    let by_pair = rows.iter().any(|row| row.types[0] != row.types[1]);
    let style = first
        .style
        .as_ref()
        .map_or(String::new(), |style| format!(" # {style}"));
    writeln!(
        file,
        "\n{} Coeffs{style}\n",
        if by_pair { "PairIJ" } else { "Pair" }
    )?;
    for row in rows {
        let types = row.types[..1 + usize::from(by_pair)]
            .iter()
            .map(|of| (of + 1).to_string());
        let words = types.chain(row.values.iter().map(|value| format!("{value:?}")));
        writeln!(file, "{}", Vec::from_iter(words).join(" "))?;
    }
    Ok(())
}

fn write_coefficients(file: &mut impl Write, terms: &Terms, arity: Arity) -> io::Result<()> {
    if terms.coefficients.iter().all(String::is_empty) {
        return Ok(());
    }
    let mark = if terms.style.is_empty() { "" } else { " # " };
    writeln!(file, "\n{} Coeffs{mark}{}\n", arity.title, terms.style)?;
    (1..)
        .zip(&terms.coefficients)
        .try_for_each(|(number, words)| writeln!(file, "{number} {words}"))
}
