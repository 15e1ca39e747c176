//! The state of a molecular-dynamics run, as HDF5.

use std::path::Path;
use std::{io, slice};

use hdf5::types::VarLenUnicode;
use hdf5::{File, H5Type};

use super::part::{Numbering, each_checked};
use super::{Arity, Atoms, Cell, Format, PairCoefficients, Part, Pieces, RunSettings, Terms};
use crate::hdf::attributes::{Attributes, write_list, write_scalar};
use crate::hdf::{self, write_dataset, write_rows};
use crate::share::Share;
use crate::{Error, Result};

const VERSION_ATTRIBUTE: &str = "CorpuscleAtomsVersion";
const FORMAT_VERSION: u32 = 2;

/// Writes an HDF5 file that [`Reader`](super::Reader) reads back bit for bit. It is on the disk
/// before it replaces an older one.
///
/// Fails if the columns differ in length, a value is not finite or a mass is not positive.
pub fn write_checkpoint(path: impl AsRef<Path>, pieces: &dyn Pieces) -> Result<()> {
    let (path, atoms) = (path.as_ref(), pieces.head());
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
        let mut terms_written = [0; 4];
        let write = |piece: &Atoms| {
            write_piece(file, atoms, piece, &mut terms_written).map_err(io::Error::other)
        };
        each_checked(pieces, write).map_err(|error| error.to_string())?;
        write_texts(file, "TypeNames", &atoms.type_names)?;
        write_force_field(file, atoms)?;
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

/// Some rows of a dataset of this `shape`. The first rows create it, and an empty one is created at once.
fn write_some<T: H5Type>(
    file: &File,
    name: &str,
    (shape, first): (&[usize], usize),
    values: &[T],
) -> hdf5::Result<()> {
    if !values.is_empty() || shape[0] == 0 && !file.link_exists(name) {
        write_rows(file, name, (shape, first), values, false)?;
    }
    Ok(())
}

/// A column that the `head` lacks is an empty dataset, or is left out if only molecules have it.
fn write_piece(
    file: &File,
    head: &Atoms,
    piece: &Atoms,
    terms_written: &mut [usize; 4],
) -> hdf5::Result<()> {
    let (rows, first) = (
        |in_head: usize| if in_head > 0 { head.total() } else { 0 },
        piece.part.before,
    );
    let frozen = Vec::from_iter(
        piece
            .frozen
            .as_flattened()
            .iter()
            .map(|&is_frozen| u8::from(is_frozen)),
    );
    write_some(
        file,
        "Positions",
        (&[head.total(), 3], first),
        piece.positions.as_flattened(),
    )?;
    write_some(
        file,
        "Images",
        (&[rows(head.images.len()), 3], first),
        piece.images.as_flattened(),
    )?;
    write_some(
        file,
        "Velocities",
        (&[rows(head.velocities.len()), 3], first),
        piece.velocities.as_flattened(),
    )?;
    write_some(
        file,
        "Masses",
        (&[rows(head.masses.len())], first),
        &piece.masses,
    )?;
    write_some(file, "Types", (&[head.total()], first), &piece.types)?;
    write_some(file, "IDs", (&[head.total()], first), &piece.ids)?;
    write_some(
        file,
        "Frozen",
        (&[rows(head.frozen.len()), 3], first),
        &frozen,
    )?;
    if !piece.charges.is_empty() {
        write_some(file, "Charges", (&[head.total()], first), &piece.charges)?;
    }
    if !piece.molecules.is_empty() {
        write_some(
            file,
            "Molecules",
            (&[head.total()], first),
            &piece.molecules,
        )?;
    }
    for ((terms, Arity { title, members, .. }), first) in
        piece.terms.iter().zip(Arity::ALL).zip(terms_written)
    {
        if !terms.type_names.is_empty() {
            write_some(
                file,
                &format!("{title}s"),
                (&[terms.total(), members], *first),
                &terms.members,
            )?;
            write_some(
                file,
                &format!("{title}Types"),
                (&[terms.total()], *first),
                &terms.types,
            )?;
            *first += terms.types.len();
        }
    }
    Ok(())
}

/// The names, coefficients and styles that the run's first file gave.
fn write_force_field(file: &File, atoms: &Atoms) -> hdf5::Result<()> {
    for (terms, Arity { title, .. }) in atoms.terms.iter().zip(Arity::ALL) {
        if !terms.type_names.is_empty() {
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

fn read_molecules(file: &File, share: Share) -> hdf5::Result<Atoms> {
    let mut atoms = Atoms::default();
    if file.link_exists("Charges") {
        atoms.charges = values(file, "Charges", &[], share)?;
    }
    if file.link_exists("Molecules") {
        atoms.molecules = values(file, "Molecules", &[], share)?;
    }
    for (terms, Arity { title, members, .. }) in atoms.terms.iter_mut().zip(Arity::ALL) {
        if file.link_exists(&format!("{title}s")) {
            let Part { before, after, .. } = share.part(row_count(file, &format!("{title}s"))?);
            *terms = Terms {
                elsewhere: before + after,
                members: values(file, &format!("{title}s"), &[members], share)?,
                types: values(file, &format!("{title}Types"), &[], share)?,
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

fn write_texts(file: &File, name: &str, texts: &[String]) -> hdf5::Result<()> {
    let texts: Result<Vec<VarLenUnicode>, _> = texts.iter().map(|text| text.parse()).collect();
    let texts = texts.map_err(|error| format!("{name}: {error}"))?;
    write_dataset(file, name, &[texts.len()], &texts).map(drop)
}

/// Whether `path` is a file that [`write_checkpoint`] wrote.
pub fn is_checkpoint(path: &Path) -> bool {
    path.is_file() && hdf::open(path).is_ok_and(|file| Attributes::of(&file).has(VERSION_ATTRIBUTE))
}

pub(super) fn read(path: &Path, share: Share) -> Result<Atoms> {
    let atoms = hdf::open(path).and_then(|file| read_file(&file, share));
    atoms.map_err(|error| Error::atoms(path, error.to_string()))
}

fn read_file(file: &File, share: Share) -> hdf5::Result<Atoms> {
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
    let frozen = (version > 1.0).then(|| vectors::<u8>(file, "Frozen", share));
    let frozen = frozen.transpose()?.unwrap_or_default();
    let settings = if file.link_exists("SettingsJson") {
        Some(RunSettings::Json(texts(file, "SettingsJson")?.concat()))
    } else if file.link_exists("Settings") {
        Some(RunSettings::Options(texts(file, "Settings")?))
    } else {
        None
    };
    let mut atoms = Atoms {
        format: Format::Checkpoint,
        part: share.part(row_count(file, "Positions")?),
        cell: cell.transpose()?,
        positions: vectors(file, "Positions", share)?,
        images: vectors(file, "Images", share)?,
        velocities: vectors(file, "Velocities", share)?,
        masses: values(file, "Masses", &[], share)?,
        types: values(file, "Types", &[], share)?,
        ids: values(file, "IDs", &[], share)?,
        type_names: texts(file, "TypeNames")?,
        frozen: Vec::from_iter(frozen.iter().map(|axes| axes.map(|flag| flag != 0))),
        settings,
        run: run.transpose().map_err(|_| missing("Run"))?,
        step: step.transpose().map_err(|_| missing("Step"))?,
        time: attributes.number("Time"),
        ..read_molecules(file, share)?
    };
    if share.parts > 1 && atoms.bonded_terms() > 0 {
        let (mut numbering, parts) = (Numbering::default(), atoms.total().div_ceil(1 << 20));
        for index in 0..parts {
            (values(file, "IDs", &[], Share { index, parts })?.into_iter())
                .for_each(|id| numbering.push(id));
        }
        atoms.part.numbering = numbering.into();
    }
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

fn row_count(file: &File, name: &str) -> hdf5::Result<usize> {
    let rows = file
        .dataset(name)
        .ok()
        .and_then(|dataset| dataset.shape().first().copied());
    // Each row takes at least a byte of the file. Checking that keeps a damaged shape from
    // exhausting memory.
    rows.filter(|&rows| rows as u64 <= file.size())
        .ok_or_else(|| missing(name))
}

/// A share of a dataset whose rows have the shape `row`.
fn values<T: H5Type>(file: &File, name: &str, row: &[usize], share: Share) -> hdf5::Result<Vec<T>> {
    let (own, dataset) = (share.of(row_count(file, name)?), file.dataset(name)?);
    let values = match row {
        _ if dataset.shape()[1..] != *row => None,
        _ if own.is_empty() => Some(Vec::new()),
        [] => dataset
            .read_slice_1d(own)
            .ok()
            .map(|array| array.into_raw_vec_and_offset().0),
        _ => dataset
            .read_slice_2d((own, ..))
            .ok()
            .map(|array| array.into_raw_vec_and_offset().0),
    };
    values.ok_or_else(|| missing(name))
}

fn vectors<T: H5Type + Copy>(file: &File, name: &str, share: Share) -> hdf5::Result<Vec<[T; 3]>> {
    Ok(values(file, name, &[3], share)?.as_chunks().0.to_vec())
}

fn texts(file: &File, name: &str) -> hdf5::Result<Vec<String>> {
    let texts = values::<VarLenUnicode>(file, name, &[], Share::WHOLE)?;
    let owned = |text: &VarLenUnicode| String::from_utf8_lossy(text.as_bytes()).into_owned();
    Ok(texts.iter().map(owned).collect())
}
