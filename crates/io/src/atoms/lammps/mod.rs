//! LAMMPS data files.

mod body;
mod header;
mod style;

use self::body::Body;
use self::header::Header;
use super::Atoms;
use super::text::{Parsed, Text, words};
use crate::table::{excerpt, resembles_value};
use crate::{Error, Result};

/// Whether only LAMMPS data would have this line.
pub(super) fn is_telltale(line: &str) -> bool {
    matches!(
        words(split_comment(line).0)[..],
        [_, "atom", "types"] | [_, _, "xlo", "xhi"] | [_, _, _, "avec"]
    )
}

fn split_comment(line: &str) -> (&str, &str) {
    line.split_once('#').unwrap_or((line, ""))
}

/// Each type's label, or else its number.
struct Types(Vec<String>);

impl Types {
    fn index(&self, word: &str) -> Parsed<u32> {
        let count = self.0.len();
        let index = match word.parse::<usize>() {
            Ok(number) => (1..=count).contains(&number).then(|| number - 1),
            Err(_) => self.0.iter().position(|label| label == word),
        };
        index.map(|index| index as u32).ok_or_else(|| {
            let word = excerpt(word);
            format!("{word} is none of the header's {count} atom types")
        })
    }
}

/// Moves to the next line with more than a comment, and tells whether it names a section.
fn advance(text: &mut Text) -> Result<Option<bool>> {
    while text.advance()? {
        let content = split_comment(&text.line).0.trim();
        if !content.is_empty() {
            // A row may start with a type's label, but has numbers after it.
            let is_name = content.starts_with(char::is_alphabetic)
                && !content.split_whitespace().any(resembles_value);
            return Ok(Some(is_name));
        }
    }
    Ok(None)
}

pub(super) fn read(mut text: Text, atom_style: Option<&str>) -> Result<Atoms> {
    let path = text.path;
    let mut header = Header::default();
    text.advance()?;
    let title = text.line.clone();
    let mut next = advance(&mut text)?;
    while next == Some(false) {
        text.locate(header.take(&words(split_comment(&text.line).0)))?;
        next = advance(&mut text)?;
    }
    let cell = header
        .cell()
        .map_err(|problem| Error::atoms(path, problem))?;

    let mut body = Body::new(&header, atom_style, &title);
    while next.is_some() {
        let (name, comment) = split_comment(&text.line);
        let (name, start) = (words(name).join(" "), text.number);
        let (section, expected) = text.locate(body.open(&name, comment))?;
        let mut rows = 0;
        next = advance(&mut text)?;
        while next == Some(false) {
            let row = words(split_comment(&text.line).0);
            text.locate(body.push(section, &row, text.number))?;
            rows += 1;
            next = advance(&mut text)?;
        }
        if let Some(expected) = expected.filter(|&expected| expected != rows) {
            let problem = match next {
                None if rows < expected => {
                    format!("the file is cut short after {rows} of the {expected} rows of {name}")
                }
                None => format!("{name} has {rows} rows, but the header calls for {expected}"),
                Some(_) => format!(
                    "{name} has {rows} rows up to line {}, but the header calls for {expected}",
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
    Ok(atoms)
}
