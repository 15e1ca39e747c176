//! Detects a file's format from its content, and reads it.

use std::path::Path;

use super::text::{Text, words};
use super::{Atoms, checkpoint, lammps, nist, xyz};
use crate::share::Share;
use crate::text::number::{self, resembles_value};
use crate::{Error, Result};

/// Number of lines examined to detect the format. A LAMMPS header may follow many comments.
const LINES_SEARCHED: usize = 1000;

enum Layout {
    Checkpoint,
    Xyz,
    LammpsData,
    LammpsDump,
    NistCuboid,
    NistTilted,
}

/// Whether `path` is a file of atoms rather than a table or a snapshot.
///
/// Only the first lines are examined, so this is also true of a damaged file; [`Reader::read`] then
/// says what is wrong. For a pipe it is false, and nothing is read.
pub fn is_atoms(path: impl AsRef<Path>) -> bool {
    path.as_ref().is_file() && matches!(layout(path.as_ref()), Ok(Some(_)))
}

/// Reads one configuration from a file in any of the [formats](super::Format), whatever its name.
/// Text may be compressed with gzip.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Reader<'a> {
    frame: Frame,
    atom_style: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Frame {
    #[default]
    First,
    At(usize),
    Last,
}

impl Frame {
    pub(super) fn may_be(self, index: usize) -> bool {
        self == Self::Last || self == Self::At(index) || (self, index) == (Self::First, 0)
    }

    pub(super) fn is_missing(self, path: &Path, frames: usize) -> Error {
        let index = if let Self::At(index) = self { index } else { 0 };
        let problem = format!("there is no frame {index}; the file has {frames}, counted from 0");
        Error::atoms(path, problem)
    }
}

impl<'a> Reader<'a> {
    /// A reader of the first frame.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads the frame with this index, from 0.
    pub fn frame(mut self, index: usize) -> Self {
        self.frame = Frame::At(index);
        self
    }

    /// Reads the last frame.
    pub fn last_frame(mut self) -> Self {
        self.frame = Frame::Last;
        self
    }

    /// Sets the atom style of LAMMPS data, such as `full` or `hybrid charge sphere`. By default it
    /// is the one that the file names, or else the only common one that fits every row.
    pub fn atom_style(mut self, style: &'a str) -> Self {
        self.atom_style = Some(style);
        self
    }

    /// Reads the file. LAMMPS's atoms come in the order of their ids, others in that of the file.
    ///
    /// Fails if a row is short, long or not made of finite numbers, or if any frame or section has
    /// a different number of rows than its header states.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Atoms> {
        self.read_part(path, 0, 1)
    }

    /// Reads part `index` of `parts`. Of n atoms, or of n terms, it starts at ⌊n · `index` / `parts`⌋. The rows of
    /// the other parts are not checked, nor kept, but LAMMPS's text is gone through twice, with all ids at hand.
    pub fn read_part(&self, path: impl AsRef<Path>, index: usize, parts: usize) -> Result<Atoms> {
        let (path, share) = (path.as_ref(), Share::new(index, parts)?);
        let metadata = path.metadata().map_err(|cause| Error::read(path, cause))?;
        if !metadata.is_file() {
            return Err(Error::atoms(path, "this is not an ordinary file"));
        }
        let single = |atoms: Result<Atoms>| match atoms? {
            _ if !self.frame.may_be(0) => Err(self.frame.is_missing(path, 1)),
            atoms => Ok(Atoms { frames: 1, ..atoms }),
        };
        let atoms = match layout(path)? {
            Some(Layout::Xyz) => xyz::read(Text::open(path)?, self.frame, share)?,
            Some(Layout::LammpsDump) => lammps::read_share(share, |keep| {
                lammps::dump::read(Text::open(path)?, self.frame, keep)
            })?,
            Some(Layout::Checkpoint) => single(checkpoint::read(path, share))?,
            Some(Layout::LammpsData) => single(lammps::read_share(share, |keep| {
                lammps::read(Text::open(path)?, self.atom_style, keep)
            }))?,
            Some(Layout::NistCuboid) => share.cut(single(nist::read_cuboid(Text::open(path)?))?),
            Some(Layout::NistTilted) => share.cut(single(nist::read_tilted(Text::open(path)?))?),
            None => {
                let problem = "this is neither XYZ, which starts with the number of atoms, nor \
                               LAMMPS data, a LAMMPS dump, a NIST configuration or a checkpoint";
                return Err(Error::atoms(path, problem));
            }
        };
        // A position or velocity computed from finite numbers can still overflow.
        atoms
            .check()
            .map_err(|problem| Error::atoms(path, problem))?;
        Ok(atoms)
    }
}

fn layout(path: &Path) -> Result<Option<Layout>> {
    if checkpoint::is_checkpoint(path) {
        return Ok(Some(Layout::Checkpoint));
    }
    let (mut text, mut lines) = (Text::open(path)?, Vec::new());
    let mut failure = None;
    while lines.len() < LINES_SEARCHED && failure.is_none() {
        match text.advance() {
            Ok(true) => lines.push(text.line.clone()),
            Ok(false) => break,
            Err(error) => failure = Some(error),
        }
    }
    match (layout_of(&lines), failure) {
        (None, Some(error)) => Err(error),
        (layout, _) => Ok(layout),
    }
}

fn layout_of(lines: &[String]) -> Option<Layout> {
    if lines.iter().any(|line| lammps::identifies_format(line)) {
        return Some(Layout::LammpsData);
    }
    let start = lines.iter().position(|line| !line.trim().is_empty())?;
    let line = |index: usize| lines.get(start + index).map_or("", String::as_str);
    let [first, second, third] = [0, 1, 2].map(|index| words(line(index)));
    let is_count = |words: &[&str]| matches!(words, [count] if count.parse::<u64>().is_ok());
    let are_numbers = |words: &[&str], count: usize| {
        words.len() == count && words.iter().all(|word| number::parse(word).is_some())
    };
    if first.first() == Some(&"ITEM:") {
        return Some(Layout::LammpsDump);
    }
    if are_numbers(&first, 3) && is_count(&second) {
        return Some(Layout::NistCuboid);
    }
    // Accept a title or comment above the count here, so that the XYZ reader reports it.
    if lines
        .iter()
        .take(start + 8)
        .any(|line| xyz::identifies_format(line))
    {
        return Some(Layout::Xyz);
    }
    if !is_count(&first) {
        return None;
    }
    if are_numbers(&second, 7) && third.len() == 4 {
        return Some(Layout::NistTilted);
    }
    // A table may start with a count too, but then a row or the columns' names follow.
    let names_mass = line(1)
        .to_lowercase()
        .split(|character: char| !character.is_alphabetic())
        .any(|word| ["m", "mass", "masses", "mstar"].contains(&word));
    let is_atom = match third[..] {
        [name, x, ..] if name.starts_with(char::is_alphabetic) => {
            resembles_value(x) && (third.len() <= 4 || !names_mass)
        }
        [name, _, _, _] => name.parse::<u32>().is_ok() && !names_mass && !are_numbers(&second, 4),
        [] => first == ["0"],
        _ => false,
    };
    is_atom.then_some(Layout::Xyz)
}
