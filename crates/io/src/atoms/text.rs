//! What the text formats share: lines, numbers and the numbering of types.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use super::Atoms;
use crate::text::{Block, Lines, excerpt, number, parse_blocks};
use crate::{Error, Result};

/// What is wrong with a line, before the file's name and the line's number are added.
pub(super) type Parsed<T> = Result<T, String>;

/// So many rows that end in equally many decimals show that the writer always prints that many.
const ROWS_THAT_AGREE: u64 = 16;

/// The lines of a file, one at a time.
pub(super) struct Text<'a> {
    pub path: &'a Path,
    pub line: String,
    pub number: u64,
    lines: Lines<'a>,
    /// The number of decimals that the latest line ends in, and how many lines in a row had it.
    decimals: (usize, u64),
}

impl<'a> Text<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        Ok(Self {
            path,
            line: String::new(),
            number: 0,
            lines: Lines::open(path)?,
            decimals: (0, 0),
        })
    }

    /// Moves to the next line, or returns false at the end of the file.
    pub fn advance(&mut self) -> Result<bool> {
        let exists = self.fetch()?;
        if exists {
            self.check_last_number()?;
        }
        Ok(exists)
    }

    fn fetch(&mut self) -> Result<bool> {
        let next = self.lines.next().map_err(|error| match error {
            Error::NotATable { problem, .. } => Error::atoms(self.path, format!("this {problem}")),
            other => other,
        });
        let Some((number, line)) = next? else {
            return Ok(false);
        };
        self.number = number;
        line.as_ref().clone_into(&mut self.line);
        Ok(true)
    }

    /// Moves to the next line that is not blank, or returns false at the end of the file.
    pub fn advance_to_content(&mut self) -> Result<bool> {
        while self.advance()? {
            if !self.line.trim().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Moves to the next row, when `done` of `count` rows have been read.
    pub fn advance_to_row(&mut self, done: u64, count: u64) -> Result<()> {
        if self.advance()? {
            return Ok(());
        }
        Err(self.error(format!(
            "the file is truncated after {done} of {count} atoms"
        )))
    }

    /// Parses the last `rows` of a frame, which come next, on many threads. `parse` adds a row to a
    /// part of the frame, and `merge` gets the parts in order.
    pub fn parse_rows<P: Send>(
        &mut self,
        rows: Range<u64>,
        new_part: impl Fn() -> P + Sync,
        parse: impl Fn(&mut P, Row) -> Parsed<()> + Sync,
        merge: impl FnMut(P) + Send,
    ) -> Result<()> {
        let (path, first_line, mut left) = (self.path, self.number + 1, rows.clone());
        let read = |block: &mut Block| {
            let Some(done) = left.next() else {
                return Ok(false);
            };
            // Only the last rows can show whether the file is cut inside a number.
            if rows.end - done <= 2 * ROWS_THAT_AGREE || !self.fetch()? {
                self.advance_to_row(done, rows.end)?;
            }
            block.push(self.number, &self.line);
            Ok(true)
        };
        let parse_block = |block: &Block| {
            let (mut part, mut words) = (new_part(), Vec::new());
            for (number, line) in block.lines() {
                words.clear();
                words.extend(line.split_whitespace());
                let (index, words) = (rows.start + number - first_line, &words[..]);
                let row = Row {
                    index,
                    number,
                    line,
                    words,
                };
                parse(&mut part, row).map_err(|problem| Error::line(path, number, problem))?;
            }
            Ok(part)
        };
        parse_blocks(read, parse_block, merge)
    }

    /// Detects a file that is truncated inside its last number, which still parses. The formats
    /// allow a last line without a line break, so the only sign is that this number has fewer
    /// decimals than those above it.
    fn check_last_number(&mut self) -> Result<()> {
        let word = self.line.split_whitespace().next_back().unwrap_or_default();
        let decimals = word.rsplit_once('.').map_or(0, |(_, rest)| rest.len());
        let (usual, rows) = self.decimals;
        // With over 14 decimals the writer may be printing the shortest exact form, whose length
        // varies, so more rows must agree.
        let is_fixed =
            rows >= 2 && (6..=16).contains(&usual) && (usual <= 14 || rows >= ROWS_THAT_AGREE);
        if !self.lines.is_terminated() && is_fixed && decimals < usual && !word.is_empty() {
            return Err(self.error(format!(
                "the file seems truncated in {}; if it is complete, end it with a line break",
                excerpt(word)
            )));
        }
        self.decimals = (decimals, if decimals == usual { rows + 1 } else { 1 });
        Ok(())
    }

    pub fn error(&self, problem: impl Into<String>) -> Error {
        Error::line(self.path, self.number, problem)
    }

    /// Adds the file and the line to a problem.
    pub fn locate<T>(&self, parsed: Parsed<T>) -> Result<T> {
        parsed.map_err(|problem| self.error(problem))
    }
}

/// An atom's row.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    /// Within the frame, from 0.
    pub index: u64,
    /// That of the line.
    pub number: u64,
    pub line: &'a str,
    pub words: &'a [&'a str],
}

pub(super) fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

pub(super) fn real(word: &str) -> Parsed<f64> {
    if let Ok(value @ f64::MIN..=f64::MAX) = word.parse() {
        return Ok(value);
    }
    let advice = match number::parse(word) {
        _ if word.contains(',') => "; use decimal points, and blanks between the columns",
        Some(value) if value.is_finite() => return Ok(value),
        _ => "",
    };
    Err(format!("{} is not a finite number{advice}", excerpt(word)))
}

pub(super) fn reals<const N: usize>(words: &[&str]) -> Parsed<[f64; N]> {
    let words: &[&str; N] = (words.try_into())
        .map_err(|_| format!("expected {N} numbers, but found {}", words.len()))?;
    let mut values = [0.0; N];
    for (value, word) in values.iter_mut().zip(words) {
        *value = real(word)?;
    }
    Ok(values)
}

pub(super) fn mass(word: &str) -> Parsed<f64> {
    match real(word)? {
        mass if mass > 0.0 => Ok(mass),
        mass => Err(format!("the mass {mass:?} is not positive")),
    }
}

/// A diameter, from a size that `factor` turns into one.
pub(super) fn diameter(word: &str, factor: f64) -> Parsed<f64> {
    match real(word)? * factor {
        diameter @ 0.0..=f64::MAX => Ok(diameter),
        _ => Err(format!(
            "the size {} is negative or too large",
            excerpt(word)
        )),
    }
}

pub(super) fn integer<T: std::str::FromStr>(word: &str, what: &str) -> Parsed<T> {
    (word.parse()).map_err(|_| format!("{} is not a valid {what}", excerpt(word)))
}

pub(super) fn flag(word: &str) -> Option<bool> {
    let is_any = |spellings: [&str; 3]| spellings.iter().any(|of| of.eq_ignore_ascii_case(word));
    let is_true = is_any(["t", "true", "1"]);
    (is_true || is_any(["f", "false", "0"])).then_some(is_true)
}

pub(super) fn image(words: [&str; 3]) -> Parsed<[i32; 3]> {
    let [x, y, z] = words.map(|word| integer(word, "image flag"));
    Ok([x?, y?, z?])
}

/// Numbers types by their names.
#[derive(Default)]
pub(super) struct Species {
    indices: HashMap<String, u32>,
    types: Vec<u32>,
}

impl Species {
    /// Makes a name known, without an atom.
    pub fn index(&mut self, name: &str) -> u32 {
        let next = self.indices.len() as u32;
        let known = self.indices.get(name).copied();
        known.unwrap_or_else(|| *self.indices.entry(name.to_owned()).or_insert(next))
    }

    pub fn push(&mut self, name: &str) {
        let index = self.index(name);
        self.types.push(index);
    }

    /// Adds the atoms that follow these in the file.
    pub fn append(&mut self, later: Self) {
        let mut names = Vec::from_iter(later.indices);
        names.sort_by_key(|(_, index)| *index);
        let indices = Vec::from_iter(names.iter().map(|(name, _)| self.index(name)));
        (self.types).extend(later.types.iter().map(|&of| indices[of as usize]));
    }

    /// Names that are numbers come in ascending order, after the others in order of appearance.
    pub fn assign(self, atoms: &mut Atoms) {
        let mut names: Vec<_> = self.indices.into_iter().collect();
        names.sort_by_key(|(name, index)| (name.parse::<u64>().ok(), *index));
        let mut ranks = vec![0; names.len()];
        for (rank, (_, index)) in (0..).zip(&names) {
            ranks[*index as usize] = rank;
        }
        atoms.types = self.types.iter().map(|&of| ranks[of as usize]).collect();
        atoms.type_names = names.into_iter().map(|(name, _)| name).collect();
    }
}
