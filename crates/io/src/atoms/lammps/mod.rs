//! LAMMPS data files and dumps.
//!
//! A data file is a title line, a *header* with counts and the box, and a *body* of named
//! *sections*, such as `Atoms` and `Masses`. Its *atom style* decides the columns of `Atoms`.

mod body;
pub(super) mod dump;
mod header;
mod pair_style;
mod share;
mod style;
mod terms;
mod writer;

use std::path::Path;

use self::body::Body;
use self::header::Header;
use self::share::Keep;
pub(super) use self::share::read_share;
pub use self::writer::{check_lammps_data, write_lammps_data};
use super::Atoms;
use super::text::{Parsed, Text, words};
use crate::text::{Block, parse_blocks};
use crate::text::{excerpt, number::resembles_value};
use crate::{Error, Result};

const UNIT_STYLES: [&str; 8] = [
    "lj", "real", "metal", "si", "cgs", "electron", "micro", "nano",
];

/// Whether this line shows that the file is LAMMPS data.
pub(super) fn identifies_format(line: &str) -> bool {
    matches!(
        words(split_comment(line).0)[..],
        [_, "atom", "types"] | [_, _, "xlo", "xhi"] | [_, _, _, "avec"]
    )
}

fn split_comment(line: &str) -> (&str, &str) {
    line.split_once('#').unwrap_or((line, ""))
}

/// Each type's label, or else its number; and what they are types of.
#[derive(Clone)]
struct Types(Vec<String>, &'static str);

impl Types {
    fn numbered(header: &Header, of: &'static str) -> Self {
        let count = header.count(&format!("{of} types"));
        Self((1..=count).map(|number| number.to_string()).collect(), of)
    }

    fn index(&self, word: &str) -> Parsed<u32> {
        let (count, of) = (self.0.len(), self.1);
        let index = match word.parse::<usize>() {
            Ok(number) => (1..=count).contains(&number).then(|| number - 1),
            Err(_) => self.0.iter().position(|label| label == word),
        };
        index.map(|index| index as u32).ok_or_else(|| {
            let word = excerpt(word);
            format!("{word} is not one of the header's {count} {of} types")
        })
    }

    fn push_label(&mut self, row: &[&str]) -> Parsed<()> {
        let &[of, label] = row else {
            return Err("expected `type label`".into());
        };
        let index = self.index(of)? as usize;
        if label.starts_with(char::is_numeric) || self.index(label).is_ok() {
            return Err(format!(
                "the label {} is a number or already in use",
                excerpt(label)
            ));
        }
        self.0[index] = label.to_owned();
        Ok(())
    }
}

/// The unit style that a title or a comment states. `write_data` and mBuild write `units = real`,
/// and GMSO heads its coefficients with `epsilon (kcal/mol)`.
fn units_in(comment: &str) -> Option<&'static str> {
    let words =
        comment.split(|character: char| character.is_whitespace() || "=:,;()".contains(character));
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    words.windows(2).find_map(|pair| match *pair {
        ["units", style] => UNIT_STYLES.into_iter().find(|known| *known == style),
        ["epsilon", "kcal/mol"] => Some("real"),
        ["epsilon", "eV"] => Some("metal"),
        _ => None,
    })
}

/// Moves to the next line that is not blank or a comment, and returns whether it names a section.
/// Sets `units` from the comments on the way, if it is not yet set.
fn advance(text: &mut Text, units: &mut Option<&str>) -> Result<Option<bool>> {
    while text.advance()? {
        let (content, comment) = split_comment(&text.line);
        let content = content.trim();
        *units = units.or_else(|| units_in(comment));
        if !content.is_empty() {
            // A row may start with a type's label, but has numbers after it.
            let is_name = content.starts_with(char::is_alphabetic)
                && !content.split_whitespace().any(resembles_value);
            return Ok(Some(is_name));
        }
    }
    Ok(None)
}

pub(super) fn read(mut text: Text, atom_style: Option<&str>, keep: &Keep) -> Result<Atoms> {
    let path = text.path;
    let mut header = Header::default();
    text.advance()?;
    let title = text.line.clone();
    let mut units = units_in(&title);
    let mut next = advance(&mut text, &mut units)?;
    while next == Some(false) {
        text.locate(header.take(&words(split_comment(&text.line).0)))?;
        next = advance(&mut text, &mut units)?;
    }
    let cell = header
        .cell()
        .map_err(|problem| Error::atoms(path, problem))?;

    let mut body = Body::new(&header, atom_style, &title, keep);
    while next.is_some() {
        let (name, comment) = split_comment(&text.line);
        let (name, start) = (words(name).join(" "), text.number);
        let (section, expected) = text.locate(body.open(&name, comment))?;
        let mut rows = 0;
        next = advance(&mut text, &mut units)?;
        while next == Some(false) {
            let row = words(split_comment(&text.line).0);
            text.locate(body.push(section, &row, text.number))?;
            rows += 1;
            let Some(empty) = body.for_later_rows(section) else {
                next = advance(&mut text, &mut units)?;
                continue;
            };
            let read = |block: &mut Block| {
                next = advance(&mut text, &mut units)?;
                if next == Some(false) {
                    block.push(text.number, split_comment(&text.line).0);
                    rows += 1;
                }
                Ok(next == Some(false))
            };
            let parse = |block: &Block| {
                let mut part = (empty.for_later_rows(section)).expect("it has one atom style");
                for (line, row) in block.lines() {
                    (part.push(section, &words(row), line))
                        .map_err(|problem| Error::line(path, line, problem))?;
                }
                Ok(part)
            };
            parse_blocks(read, parse, |part| body.append(part))?;
        }
        if let Some(expected) = expected.filter(|&expected| expected != rows) {
            let problem = match next {
                None if rows < expected => {
                    format!("the file is truncated after {rows} of the {expected} rows of {name}")
                }
                None => format!("{name} has {rows} rows, but the header requires {expected}"),
                Some(_) => format!(
                    "{name} has {rows} rows up to line {}, but the header requires {expected}",
                    text.number
                ),
            };
            return Err(Error::line(path, start, problem));
        }
    }
    let mut atoms = body.finish(path)?;
    if !header.has_third_axis() && atoms.positions.iter().any(|at| at[2].abs() > 0.5) {
        return Err(Error::atoms(path, "the header lacks `zlo zhi` or `cvec`"));
    }
    atoms.cell = Some(cell);
    atoms.units = units.map(str::to_owned);
    Ok(atoms)
}

/// Puts the atoms in the order of their ids. `lines` holds each atom's line.
fn sort_by_id(atoms: &mut Atoms, lines: &[u64], keep: &Keep, path: &Path) -> Result<()> {
    fn arrange<T: Copy>(column: &mut Vec<T>, order: &[usize]) {
        *column = order
            .iter()
            .filter_map(|&at| column.get(at).copied())
            .collect();
    }
    // LAMMPS lets all ids be zero.
    if matches!(keep, Keep::All) && atoms.ids.iter().all(|&id| id == 0) {
        atoms.ids = (1..=atoms.len() as u64).collect();
    }
    let mut order: Vec<usize> = (0..atoms.len()).collect();
    order.sort_by_key(|&at| atoms.ids[at]);
    if let Some(&[first, second]) =
        (order.windows(2)).find(|two| atoms.ids[two[0]] == atoms.ids[two[1]])
    {
        let problem = format!("line {} has the id {} too", lines[first], atoms.ids[first]);
        return Err(Error::line(path, lines[second], problem));
    }
    arrange(&mut atoms.ids, &order);
    arrange(&mut atoms.types, &order);
    arrange(&mut atoms.positions, &order);
    arrange(&mut atoms.images, &order);
    arrange(&mut atoms.charges, &order);
    arrange(&mut atoms.molecules, &order);
    arrange(&mut atoms.masses, &order);
    arrange(&mut atoms.velocities, &order);
    arrange(&mut atoms.diameters, &order);
    Ok(())
}
