//! Writes extended XYZ.

use std::io::{self, Write};
use std::path::Path;

use crate::atoms::part::each_checked;
use crate::atoms::{Atoms, Pieces, RunSettings, elements};
use crate::output::write_file;
use crate::text::print_rows;
use crate::{Error, Result};

/// The key of [`Atoms::run`].
pub(super) const RUN_KEY: &str = "corpuscle_run";
/// The key of [`Atoms::settings`].
pub(super) const SETTINGS_KEY: &str = "corpuscle_settings";

/// Writes one frame of extended XYZ, for ASE and OVITO. Velocities are written as momenta, with
/// masses of 1 if there are none.
///
/// ASE takes only chemical symbols as species, so a type of another name gets the species `X`,
/// and the column `type` holds the names.
///
/// Fails if the columns differ in length, a value is not finite, a mass is not positive, or a
/// type's name is not one word.
pub fn write_xyz(path: impl AsRef<Path>, atoms: &dyn Pieces) -> Result<()> {
    check(path.as_ref(), atoms.head())?;
    write_file(path.as_ref(), |file| write_frame(file, atoms))
}

pub(super) fn check(path: &Path, atoms: &Atoms) -> Result<()> {
    (atoms.check()).map_err(|problem| Error::unsuitable(path, problem))?;
    let is_separator = |character: char| character.is_whitespace() || character.is_control();
    let mut names = atoms.type_names.iter();
    match names.find(|name| name.is_empty() || name.contains(is_separator)) {
        Some(name) => {
            let problem = format!("the type name {name:?} is not one word");
            Err(Error::unsuitable(path, problem))
        }
        None => Ok(()),
    }
}

pub(super) fn write_frame(file: &mut impl Write, pieces: &dyn Pieces) -> io::Result<()> {
    let atoms = pieces.head();
    let names = &atoms.type_names;
    let is_element: Vec<_> = names.iter().map(|name| elements::is_symbol(name)).collect();
    let has_types = is_element.contains(&false);
    let are_numbers = names.iter().all(|name| name.parse::<i32>().is_ok());
    let has_masses = !(atoms.masses.is_empty() && atoms.velocities.is_empty());

    writeln!(file, "{}", atoms.total())?;
    write!(file, "Properties=species:S:1:pos:R:3:id:I:1")?;
    for (is_there, property) in [
        (has_types && are_numbers, ":type:I:1"),
        (has_types && !are_numbers, ":type:S:1"),
        (!atoms.images.is_empty(), ":image:I:3"),
        (has_masses, ":masses:R:1"),
        (!atoms.velocities.is_empty(), ":momenta:R:3"),
        (!atoms.frozen.is_empty(), ":move_mask:L:3"),
    ] {
        file.write_all(if is_there { property } else { "" }.as_bytes())?;
    }
    write_keys(file, atoms)?;

    each_checked(pieces, |atoms| {
        print_rows(file, atoms.len(), |at, row| {
            let of = atoms.types[at] as usize;
            row.text(if is_element[of] {
                &names[of]
            } else {
                elements::NO_ELEMENT
            });
            for coordinate in atoms.positions[at] {
                row.text(" ").real(coordinate);
            }
            row.text(" ").integer(atoms.ids[at]);
            if has_types {
                row.text(" ").text(&names[of]);
            }
            for &count in atoms.images.get(at).into_iter().flatten() {
                row.text(" ").integer(count);
            }
            let mass = atoms.masses.get(at).copied().unwrap_or(1.0);
            if has_masses {
                row.text(" ").real(mass);
            }
            for speed in atoms.velocities.get(at).into_iter().flatten() {
                row.text(" ").real(mass * speed);
            }
            for &is_frozen in atoms.frozen.get(at).into_iter().flatten() {
                row.text(if is_frozen { " F" } else { " T" });
            }
        })
    })
}

fn write_keys(file: &mut impl Write, atoms: &Atoms) -> io::Result<()> {
    let list = |values: &[f64]| {
        let values: Vec<_> = values.iter().map(|value| format!("{value:?}")).collect();
        values.join(" ")
    };
    if let Some(cell) = atoms.cell {
        write!(file, " Lattice=\"{}\"", list(cell.vectors.as_flattened()))?;
        if cell.origin != [0.0; 3] {
            write!(file, " Origin=\"{}\"", list(&cell.origin))?;
        }
    }
    let periodic = atoms.cell.map_or([false; 3], |cell| cell.periodic);
    let flags = periodic.map(|flag| if flag { "T" } else { "F" });
    write!(file, " pbc=\"{}\"", flags.join(" "))?;
    if let Some(step) = atoms.step {
        write!(file, " step={step}")?;
    }
    if let Some(time) = atoms.time {
        write!(file, " time={time:?}")?;
    }
    if let Some(run) = atoms.run {
        write!(file, " {RUN_KEY}={run}")?;
    }
    if let Some(RunSettings::Json(text)) = &atoms.settings {
        let text = text.replace('\\', "\\\\").replace('"', "\\\"");
        write!(
            file,
            " {SETTINGS_KEY}=\"{}\"",
            text.replace(['\n', '\r'], " ")
        )?;
    }
    writeln!(file)
}
