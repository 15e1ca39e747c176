//! Particles in a box, from any file that has them: the input of `neighbors` and `md`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use clap::Args;
use corpuscle_io::atoms::{self, Atoms, Cell, Reader};

use crate::input::Source;
use crate::values;

#[derive(Args)]
pub struct AtomOptions {
    /// The frame of an XYZ file: an index from 0, or `last` [default: 0]
    #[arg(long, value_name = "N", value_parser = frame, allow_hyphen_values = true)]
    frame: Option<Frame>,
    /// The atom style of LAMMPS data, such as full [default: the file's, or the one that fits]
    #[arg(long, value_name = "STYLE")]
    atom_style: Option<String>,
}

#[derive(Clone, Copy)]
enum Frame {
    At(usize),
    Last,
}

fn frame(text: &str) -> Result<Frame, &'static str> {
    match text.to_lowercase().as_str() {
        "last" | "-1" => Ok(Frame::Last),
        index => (index.parse().map(Frame::At)).or(Err("expected an index from 0, or `last`")),
    }
}

#[derive(Args)]
pub struct Configuration {
    /// Extended XYZ, LAMMPS data, a checkpoint, a snapshot or a table
    pub file: PathBuf,
    #[command(flatten)]
    options: AtomOptions,
    /// A periodic box in place of the file's: a side, three sides, or three vectors in a row
    #[arg(long = "box", value_name = "L", value_parser = cell, allow_hyphen_values = true)]
    cell: Option<Cell>,
    /// Repeat the box along all its edges, or only along some, as in --periodic=xy
    #[arg(long, value_name = "AXES", value_parser = axes, conflicts_with = "open")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "xyz")]
    periodic: Option<[bool; 3]>,
    /// Use no periodic images
    #[arg(long)]
    open: bool,
}

fn cell(text: &str) -> Result<Cell, String> {
    let numbers = text.split([',', 'x', 'X', '×']).map(values::finite);
    let sides = match numbers.collect::<Result<Vec<_>, _>>()?[..] {
        [side] => [side; 3],
        [x, y, z] => [x, y, z],
        [a, b, c, d, e, f, g, h, i] => return Ok(Cell::new([[a, b, c], [d, e, f], [g, h, i]])),
        _ => return Err("expected 1, 3 or 9 numbers with commas between them".into()),
    };
    if sides.iter().any(|&side| side < 0.0) {
        return Err("a side must not be negative".into());
    }
    Ok(Cell::orthogonal(sides))
}

fn axes(text: &str) -> Result<[bool; 3], &'static str> {
    let text = text.to_lowercase().replace(',', "");
    let chosen = ['x', 'y', 'z'].map(|axis| text.contains(axis));
    let count = chosen.iter().filter(|&&is_chosen| is_chosen).count();
    (count > 0 && count == text.len())
        .then_some(chosen)
        .ok_or("expected some of x, y and z, such as xy")
}

impl AtomOptions {
    /// `None` for a snapshot or a table.
    pub fn read(&self, file: &Path) -> Result<Option<Atoms>> {
        let is_asked_for = self.frame.is_some() || self.atom_style.is_some();
        if !is_asked_for && !atoms::is_atoms(file) {
            return Ok(None);
        }
        let mut reader = match self.frame {
            None => Reader::new(),
            Some(Frame::At(index)) => Reader::new().frame(index),
            Some(Frame::Last) => Reader::new().last_frame(),
        };
        if let Some(style) = &self.atom_style {
            reader = reader.atom_style(style);
        }
        let atoms = reader.read(file)?;
        if self.frame.is_none() && atoms.frames > 1 {
            let frames = atoms.frames;
            say!("note: this is the first of {frames} frames; --frame picks another");
        }
        Ok(Some(atoms))
    }
}

impl Configuration {
    /// The particles, in the box that the options leave them.
    pub fn read(&self) -> Result<Atoms> {
        let mut atoms = match self.options.read(&self.file)? {
            Some(atoms) => atoms,
            None => from_source(&self.open_source()?)?,
        };
        if let Some(cell) = self.cell {
            // The counts were of another box's edges.
            (atoms.cell, atoms.images) = (Some(cell), Vec::new());
        }
        match (&mut atoms.cell, self.periodic) {
            (Some(cell), _) if self.open => cell.periodic = [false; 3],
            (Some(cell), Some(periodic)) => cell.periodic = periodic,
            (None, Some(_)) => bail!("{} has no box to repeat: give --box", self.file.display()),
            (Some(cell), None) if cell.periodic.contains(&true) => {}
            (_, None) if !self.open => say!("note: space is open, with no periodic images"),
            (_, None) => {}
        }
        Ok(atoms)
    }

    fn open_source(&self) -> Result<Source> {
        let source = Source::open(&self.file);
        if self.file.is_file() && !corpuscle_io::snapshot::is_snapshot(&self.file) {
            return source.context("the file is neither XYZ nor LAMMPS data, and fails as a table");
        }
        source
    }
}

fn from_source(source: &Source) -> Result<Atoms> {
    let (input, header) = (source.read(NonZeroUsize::MIN)?, source.header());
    let mut atoms = Atoms::default();
    for (index, (name, bodies)) in (0..).zip(input.types) {
        atoms.type_names.push(name.to_string());
        atoms.types.resize(bodies.end, index);
    }
    atoms.cell = header.box_size.map(|sides| {
        let mut cell = Cell::orthogonal(sides);
        let is_periodic = header.periodic == Some(true);
        cell.periodic = [0, 1, 2].map(|axis| is_periodic && axis < header.dimensions.unwrap_or(3));
        cell
    });
    atoms.ids = input.ids;
    atoms.positions = input.table.positions;
    atoms.velocities = input.table.velocities;
    atoms.masses = input.table.masses;
    Ok(atoms)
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
    let found = names
        .iter()
        .position(|known| known == name)
        .or_else(by_number);
    found.with_context(|| {
        format!(
            "there is no type `{name}`; the types are {}",
            names.join(", ")
        )
    })
}
