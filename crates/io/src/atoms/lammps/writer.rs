//! Writes LAMMPS data.

use std::io::{self, Write};
use std::path::Path;

use glam::{DMat3, DVec3};

use crate::atoms::part::each_checked;
use crate::atoms::{Arity, Atoms, Cell, Pieces, Terms};
use crate::output::write_file;
use crate::text::print_rows;
use crate::{Error, Result};

/// Writes a file for LAMMPS's `read_data`, with the atom style that the columns call for: `atomic`,
/// `charge`, `molecular` or `full`.
///
/// A box that is not in LAMMPS's orientation is turned into it, with its atoms. Along an open axis the box
/// is widened to hold them. Types that are not numbered get labels.
pub fn write_lammps_data(path: impl AsRef<Path>, atoms: &dyn Pieces) -> Result<()> {
    let survey = Survey::of(path.as_ref(), atoms)?;
    write_file(path.as_ref(), |file| write(file, atoms, &survey))
}

/// Fails as [`write_lammps_data`] would for these atoms: if those of one type differ in mass, or the box is
/// left-handed, besides what any writer refuses.
pub fn check_lammps_data(path: &Path, atoms: &dyn Pieces) -> Result<()> {
    Survey::of(path, atoms).map(drop)
}

/// What the header needs to know of all atoms.
struct Survey {
    /// By type, if it has atoms.
    masses: Vec<Option<f64>>,
    /// The fractions of the box's edges that hold it and the atoms.
    low: DVec3,
    high: DVec3,
    /// What is added to the ids, as LAMMPS has no id 0.
    shift: u64,
}

impl Survey {
    fn of(path: &Path, pieces: &dyn Pieces) -> Result<Self> {
        let (head, unsuitable) = (pieces.head(), |problem| Error::unsuitable(path, problem));
        head.check().map_err(unsuitable)?;
        let (origin, rows) = (
            head.cell.map_or(DVec3::ZERO, |cell| cell.origin.into()),
            edges(head).inverse(),
        );
        let mut survey = Self {
            masses: vec![None; head.type_names.len()],
            low: DVec3::ZERO,
            high: DVec3::ONE,
            shift: 0,
        };
        let take = |atoms: &Atoms| {
            for (&mass, &of) in atoms.masses.iter().zip(&atoms.types) {
                if *survey.masses[of as usize].get_or_insert(mass) != mass {
                    let name = &atoms.type_names[of as usize];
                    return Err(io::Error::other(format!(
                        "LAMMPS data has one mass for each type, but the atoms of type {name} differ"
                    )));
                }
            }
            for &position in &atoms.positions {
                // LAMMPS drops an atom on the upper face.
                let fractions = rows * (DVec3::from(position) - origin);
                (survey.low, survey.high) = (
                    survey.low.min(fractions - 1e-3),
                    survey.high.max(fractions + 1e-3),
                );
            }
            survey.shift |= u64::from(atoms.ids.contains(&0));
            Ok(())
        };
        each_checked(pieces, take).map_err(|error| unsuitable(error.to_string()))?;
        match edges(head).determinant() > 0.0 {
            true => Ok(survey),
            false => Err(unsuitable(
                "LAMMPS data needs a box whose edges are right-handed".into(),
            )),
        }
    }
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
fn enclosing_box(atoms: &Atoms, Survey { low, high, .. }: &Survey) -> (DVec3, DMat3) {
    let Cell {
        origin, periodic, ..
    } = atoms.cell.unwrap_or(Cell {
        periodic: [false; 3],
        ..Cell::orthogonal([1.0; 3])
    });
    let (mut origin, mut edges) = (DVec3::from(origin), edges(atoms));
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

fn write(file: &mut impl Write, pieces: &dyn Pieces, survey: &Survey) -> io::Result<()> {
    let atoms = pieces.head();
    let units = atoms
        .units
        .as_ref()
        .map_or(String::new(), |units| format!(", units = {units}"));
    let numbers = numbers(&atoms.type_names);
    let types = numbers.iter().copied().fold(1, usize::max);
    writeln!(
        file,
        "LAMMPS data from Corpuscle{units}\n\n{} atoms\n{types} atom types",
        atoms.total()
    )?;
    let kinds =
        || (atoms.terms.iter().zip(Arity::ALL)).filter(|(terms, _)| !terms.type_names.is_empty());
    for (terms, Arity { name, .. }) in kinds() {
        writeln!(
            file,
            "{} {name}s\n{} {name} types",
            terms.total(),
            terms.type_names.len()
        )?;
    }

    // The first edge lies along x, and the second in the plane of x and y.
    let (origin, edges) = enclosing_box(atoms, survey);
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
            .zip(&survey.masses)
            .for_each(|(number, mass)| by_number[number - 1] = mass.unwrap_or(1.0));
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
    write_atoms(file, pieces, survey.shift, &numbers, turn)?;
    (0..4)
        .filter(|&kind| atoms.terms[kind].total() > 0)
        .try_for_each(|kind| write_terms(file, pieces, survey.shift, kind))
}

fn write_terms(
    file: &mut impl Write,
    pieces: &dyn Pieces,
    shift: u64,
    kind: usize,
) -> io::Result<()> {
    let (Arity { title, members, .. }, mut written) = (Arity::ALL[kind], 0);
    writeln!(file, "\n{title}s\n")?;
    pieces.each(&mut |atoms| {
        let (terms, first) = (&atoms.terms[kind], written + 1);
        let ids: Option<Vec<_>> = terms
            .members
            .iter()
            .map(|&atom| atoms.id_of(atom))
            .collect();
        let ids =
            ids.ok_or_else(|| io::Error::other("a term names an atom whose id is not known"))?;
        written += terms.types.len();
        print_rows(file, terms.types.len(), |term, row| {
            row.integer(first + term)
                .text(" ")
                .integer(terms.types[term] + 1);
            for &id in &ids[term * members..][..members] {
                row.text(" ").integer(id + shift);
            }
        })
    })
}

fn write_atoms(
    file: &mut impl Write,
    pieces: &dyn Pieces,
    shift: u64,
    numbers: &[usize],
    turn: DMat3,
) -> io::Result<()> {
    let atoms = pieces.head();
    let has_molecules = !atoms.molecules.is_empty() || atoms.bonded_terms() > 0;
    let style = [["atomic", "charge"], ["molecular", "full"]][usize::from(has_molecules)]
        [usize::from(!atoms.charges.is_empty())];
    writeln!(file, "\nAtoms # {style}\n")?;
    pieces.each(&mut |atoms| {
        print_rows(file, atoms.len(), |atom, row| {
            row.integer(atoms.ids[atom] + shift);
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
        })
    })?;
    if atoms.velocities.is_empty() {
        return Ok(());
    }
    writeln!(file, "\nVelocities\n")?;
    pieces.each(&mut |atoms| {
        print_rows(file, atoms.velocities.len(), |atom, row| {
            row.integer(atoms.ids[atom] + shift);
            for value in (turn * DVec3::from(atoms.velocities[atom])).to_array() {
                row.text(" ").real(value);
            }
        })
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
