//! The state of a molecular-dynamics run, as HDF5.

use std::path::Path;
use std::slice;

use hdf5::types::VarLenUnicode;
use hdf5::{File, H5Type};

use super::{Arity, Atoms, Cell, Format, PairCoefficients, RunSettings, Terms};
use crate::hdf::attributes::{Attributes, write_list, write_scalar};
use crate::hdf::{self, write_dataset};
use crate::{Error, Result};

const VERSION_ATTRIBUTE: &str = "CorpuscleAtomsVersion";
const FORMAT_VERSION: u32 = 2;

/// Writes an HDF5 file that [`Reader`](super::Reader) reads back bit for bit. It is on the disk
/// before it replaces an older one.
///
/// Fails if the columns differ in length, a value is not finite or a mass is not positive.
pub fn write_checkpoint(path: impl AsRef<Path>, atoms: &Atoms) -> Result<()> {
    let path = path.as_ref();
    (atoms.check()).map_err(|problem| Error::unsuitable(path, problem))?;
    hdf::write(path, |file| {
        write_scalar(file, VERSION_ATTRIBUTE, FORMAT_VERSION)?;
        if let Some(step) = atoms.step {
            write_scalar(file, "Step", step)?;
        }
        if let Some(time) = atoms.time {
            write_scalar(file, "Time", time)?;
        }
        if let Some(cell) = atoms.cell {
            write_list(file, "Lattice", cell.vectors.as_flattened())?;
            write_list(file, "Origin", &cell.origin)?;
            write_list(file, "Periodic", &cell.periodic.map(i32::from))?;
        }
        write_vectors(file, "Positions", &atoms.positions)?;
        write_vectors(file, "Images", &atoms.images)?;
        write_vectors(file, "Velocities", &atoms.velocities)?;
        write_column(file, "Masses", &atoms.masses)?;
        write_column(file, "Types", &atoms.types)?;
        write_column(file, "IDs", &atoms.ids)?;
        write_texts(file, "TypeNames", &atoms.type_names)?;
        let frozen = Vec::from_iter(atoms.frozen.iter().map(|axes| axes.map(u8::from)));
        write_vectors(file, "Frozen", &frozen)?;
        write_molecules(file, atoms)?;
        if let Some(run) = atoms.run {
            write_scalar(file, "Run", run)?;
        }
        match &atoms.settings {
            Some(RunSettings::Json(text)) => {
                write_texts(file, "SettingsJson", slice::from_ref(text))
            }
            Some(RunSettings::Options(words)) => write_texts(file, "Settings", words),
            None => Ok(()),
        }
    })
}

/// What only molecules have. A dataset that would be empty is left out.
fn write_molecules(file: &File, atoms: &Atoms) -> hdf5::Result<()> {
    if !atoms.charges.is_empty() {
        write_column(file, "Charges", &atoms.charges)?;
    }
    if !atoms.molecules.is_empty() {
        write_column(file, "Molecules", &atoms.molecules)?;
    }
    for (terms, Arity { title, members, .. }) in atoms.terms.iter().zip(Arity::ALL) {
        if !terms.type_names.is_empty() {
            write_dataset(
                file,
                &format!("{title}s"),
                &[terms.types.len(), members],
                &terms.members,
            )?;
            write_column(file, &format!("{title}Types"), &terms.types)?;
            write_texts(file, &format!("{title}TypeNames"), &terms.type_names)?;
            write_texts(file, &format!("{title}Coefficients"), &terms.coefficients)?;
            write_texts(
                file,
                &format!("{title}Style"),
                slice::from_ref(&terms.style),
            )?;
        }
    }
    let row = |row: &PairCoefficients| {
        let values = Vec::from_iter(row.values.iter().map(|value| format!(" {value:?}")));
        format!(
            "{} {} {}{}",
            row.types[0],
            row.types[1],
            row.style.as_deref().unwrap_or("-"),
            values.concat()
        )
    };
    match &atoms.pair_coefficients[..] {
        [] => Ok(()),
        rows => write_texts(
            file,
            "PairCoefficients",
            &Vec::from_iter(rows.iter().map(row)),
        ),
    }
}

fn read_molecules(file: &File) -> hdf5::Result<Atoms> {
    let mut atoms = Atoms::default();
    if file.link_exists("Charges") {
        atoms.charges = values(file, "Charges", &[])?;
    }
    if file.link_exists("Molecules") {
        atoms.molecules = values(file, "Molecules", &[])?;
    }
    for (terms, Arity { title, members, .. }) in atoms.terms.iter_mut().zip(Arity::ALL) {
        if file.link_exists(&format!("{title}s")) {
            *terms = Terms {
                members: values(file, &format!("{title}s"), &[members])?,
                types: values(file, &format!("{title}Types"), &[])?,
                type_names: texts(file, &format!("{title}TypeNames"))?,
                coefficients: texts(file, &format!("{title}Coefficients"))?,
                style: texts(file, &format!("{title}Style"))?.concat(),
            };
        }
    }
    let row = |text: &String| {
        let mut words = text.split(' ');
        Some(PairCoefficients {
            types: [words.next()?.parse().ok()?, words.next()?.parse().ok()?],
            style: Some(words.next()?)
                .filter(|&style| style != "-")
                .map(str::to_owned),
            values: words.map(|word| word.parse().ok()).collect::<Option<_>>()?,
        })
    };
    if file.link_exists("PairCoefficients") {
        let rows: Option<_> = texts(file, "PairCoefficients")?.iter().map(row).collect();
        atoms.pair_coefficients = rows.ok_or_else(|| missing("PairCoefficients"))?;
    }
    Ok(atoms)
}

fn write_column<T: H5Type>(file: &File, name: &str, values: &[T]) -> hdf5::Result<()> {
    write_dataset(file, name, &[values.len()], values).map(drop)
}

fn write_vectors<T: H5Type>(file: &File, name: &str, vectors: &[[T; 3]]) -> hdf5::Result<()> {
    write_dataset(file, name, &[vectors.len(), 3], vectors.as_flattened()).map(drop)
}

fn write_texts(file: &File, name: &str, texts: &[String]) -> hdf5::Result<()> {
    let texts: Result<Vec<VarLenUnicode>, _> = texts.iter().map(|text| text.parse()).collect();
    let texts = texts.map_err(|error| format!("{name}: {error}"))?;
    write_column(file, name, &texts)
}

/// Whether `path` is a file that [`write_checkpoint`] wrote.
pub fn is_checkpoint(path: &Path) -> bool {
    path.is_file() && hdf::open(path).is_ok_and(|file| Attributes::of(&file).has(VERSION_ATTRIBUTE))
}

pub(super) fn read(path: &Path) -> Result<Atoms> {
    let atoms = hdf::open(path).and_then(|file| read_file(&file));
    atoms.map_err(|error| Error::atoms(path, error.to_string()))
}

fn read_file(file: &File) -> hdf5::Result<Atoms> {
    let attributes = Attributes::of(file);
    let version = attributes.number(VERSION_ATTRIBUTE).unwrap_or(f64::NAN);
    if !(1.0..=f64::from(FORMAT_VERSION)).contains(&version) {
        return Err(format!("this is a checkpoint of format {version}; upgrade Corpuscle").into());
    }
    let has_cell = attributes.has("Lattice");
    let cell = has_cell.then(|| -> hdf5::Result<Cell> {
        let [a, b, c, d, e, f, g, h, i] = list(&attributes, "Lattice")?;
        Ok(Cell {
            vectors: [[a, b, c], [d, e, f], [g, h, i]],
            origin: list(&attributes, "Origin")?,
            periodic: list(&attributes, "Periodic")?.map(|flag| flag != 0.0),
        })
    });
    let step = file.attr("Step").ok().map(|step| step.read_scalar());
    let run = file.attr("Run").ok().map(|run| run.read_scalar());
    let frozen = (version > 1.0).then(|| vectors::<u8>(file, "Frozen"));
    let frozen = frozen.transpose()?.unwrap_or_default();
    let settings = if file.link_exists("SettingsJson") {
        Some(RunSettings::Json(texts(file, "SettingsJson")?.concat()))
    } else if file.link_exists("Settings") {
        Some(RunSettings::Options(texts(file, "Settings")?))
    } else {
        None
    };
    let atoms = Atoms {
        format: Format::Checkpoint,
        cell: cell.transpose()?,
        positions: vectors(file, "Positions")?,
        images: vectors(file, "Images")?,
        velocities: vectors(file, "Velocities")?,
        masses: values(file, "Masses", &[])?,
        types: values(file, "Types", &[])?,
        ids: values(file, "IDs", &[])?,
        type_names: texts(file, "TypeNames")?,
        frozen: Vec::from_iter(frozen.iter().map(|axes| axes.map(|flag| flag != 0))),
        settings,
        run: run.transpose().map_err(|_| missing("Run"))?,
        step: step.transpose().map_err(|_| missing("Step"))?,
        time: attributes.number("Time"),
        ..read_molecules(file)?
    };
    atoms.check()?;
    Ok(atoms)
}

fn missing(name: &str) -> hdf5::Error {
    format!("{name} is missing or damaged").into()
}

fn list<const N: usize>(attributes: &Attributes, name: &str) -> hdf5::Result<[f64; N]> {
    let numbers = attributes.numbers(name);
    (numbers.and_then(|numbers| numbers.try_into().ok())).ok_or_else(|| missing(name))
}

/// A dataset whose rows have the shape `row`.
fn values<T: H5Type>(file: &File, name: &str, row: &[usize]) -> hdf5::Result<Vec<T>> {
    let dataset = file.dataset(name).ok();
    // Each row takes at least a byte of the file. Checking that keeps a damaged shape from
    // exhausting memory.
    let dataset = dataset
        .filter(|dataset| dataset.shape().get(1..) == Some(row))
        .filter(|dataset| dataset.shape()[0] as u64 <= file.size());
    (dataset.and_then(|dataset| dataset.read_raw().ok())).ok_or_else(|| missing(name))
}

fn vectors<T: H5Type + Copy>(file: &File, name: &str) -> hdf5::Result<Vec<[T; 3]>> {
    Ok(values(file, name, &[3])?.as_chunks().0.to_vec())
}

fn texts(file: &File, name: &str) -> hdf5::Result<Vec<String>> {
    let texts = values::<VarLenUnicode>(file, name, &[])?;
    let owned = |text: &VarLenUnicode| String::from_utf8_lossy(text.as_bytes()).into_owned();
    Ok(texts.iter().map(owned).collect())
}
