//! The sections of bonds, angles, dihedrals and impropers.

use std::ops::Range;
use std::path::Path;

use super::header::Header;
use super::{Keep, Types};
use crate::atoms::text::{Parsed, integer};
use crate::atoms::{Arity, Terms};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Members,
    Coefficients,
    Labels,
}

/// Collects the terms of one kind. Until the end their members are ids.
pub(super) struct TermsParser {
    arity: Arity,
    types: Types,
    are_counted: bool,
    /// The rows that are kept.
    own: Range<usize>,
    terms: Terms,
    /// Each term's line.
    lines: Vec<u64>,
}

impl TermsParser {
    pub fn new(header: &Header, arity: Arity, keep: &Keep) -> Self {
        let types = Types::numbered(header, arity.name);
        let terms = Terms {
            coefficients: vec![String::new(); types.0.len()],
            ..Terms::default()
        };
        Self {
            arity,
            are_counted: !types.0.is_empty(),
            types,
            own: keep.terms(header.count(&format!("{}s", arity.name)) as usize),
            terms,
            lines: Vec::new(),
        }
    }

    /// What the section of this name in lower case holds, if it is one of this kind's.
    pub fn open(&mut self, key: &str, comment: &str) -> Option<Part> {
        match key.strip_prefix(self.arity.name)? {
            "s" => Some(Part::Members),
            " type labels" => Some(Part::Labels),
            " coeffs" => {
                comment.trim().clone_into(&mut self.terms.style);
                Some(Part::Coefficients)
            }
            _ => None,
        }
    }

    /// A file whose header does not count these types may number them as it likes.
    fn index(&mut self, word: &str) -> Parsed<u32> {
        if let (false, Ok(number)) = (self.are_counted, word.parse::<u16>()) {
            let known = self.types.0.len();
            self.types
                .0
                .extend((known + 1..=number.into()).map(|number| number.to_string()));
            self.terms
                .coefficients
                .resize(self.types.0.len(), String::new());
        }
        self.types.index(word)
    }

    pub fn push(&mut self, part: Part, row: &[&str], line: u64) -> Parsed<()> {
        let Arity { name, members, .. } = self.arity;
        match part {
            Part::Labels => self.types.push_label(row)?,
            Part::Coefficients => {
                let index = self.index(row[0])? as usize;
                self.terms.coefficients[index] = row[1..].join(" ");
            }
            Part::Members if row.len() == 2 + members => {
                let of = self.index(row[1])?;
                if !self.own.contains(&self.terms.total()) {
                    self.terms.elsewhere += 1;
                    return Ok(());
                }
                self.terms.types.push(of);
                for word in &row[2..] {
                    self.terms.members.push(integer(word, "atom id")?);
                }
                self.lines.push(line);
            }
            Part::Members => {
                return Err(format!(
                    "expected the {name}'s id, its type and {members} atoms"
                ));
            }
        }
        Ok(())
    }

    pub fn finish(mut self, index_of: impl Fn(u64) -> Option<u64>, path: &Path) -> Result<Terms> {
        for (place, member) in self.terms.members.iter_mut().enumerate() {
            let missing = || {
                Error::line(
                    path,
                    self.lines[place / self.arity.members],
                    format!("no atom has the id {member}"),
                )
            };
            *member = index_of(*member).ok_or_else(missing)?;
        }
        Ok(Terms {
            type_names: self.types.0,
            ..self.terms
        })
    }
}
