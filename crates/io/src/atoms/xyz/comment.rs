//! A frame's second line: `key=value` pairs, or any text.

use std::iter::Peekable;
use std::str::Chars;

use crate::atoms::Cell;
use crate::atoms::text::{Parsed, flag, real, reals};
use crate::text::excerpt;

/// The keys that change how a frame is read, in lower case.
const LAYOUT_KEYS: [&str; 3] = ["lattice", "properties", "pbc"];

/// Whether this line shows that the file is extended XYZ.
pub(in crate::atoms) fn identifies_format(line: &str) -> bool {
    let line = line.to_lowercase();
    LAYOUT_KEYS.iter().any(|key| {
        let mut after_key = line.split(key).skip(1);
        !line.starts_with('#') && after_key.any(|rest| rest.trim_start().starts_with('='))
    })
}

pub(super) struct Comment(Vec<(String, String)>);

impl Comment {
    pub fn parse(line: &str) -> Parsed<Self> {
        let pairs = pairs(line);
        if !identifies_format(line.trim_start_matches('#')) {
            return Ok(Self(pairs.unwrap_or_default()));
        }
        if line.contains(['“', '”']) && !line.contains('"') {
            return Err("this line has curly quotes; use straight ones".into());
        }
        let pairs = pairs.ok_or("a quote or a bracket is not closed")?;
        for key in LAYOUT_KEYS {
            let uses = pairs.iter().filter(|pair| pair.0.eq_ignore_ascii_case(key));
            if uses.count() > 1 {
                return Err(format!("the key `{key}` is given twice"));
            }
        }
        Ok(Self(pairs))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        let pair = self.0.iter().find(|pair| pair.0.eq_ignore_ascii_case(key));
        pair.map(|(_, value)| value.as_str())
    }

    /// The elements of a vector or a matrix, whichever brackets and separators are used.
    fn elements(&self, key: &str) -> Option<Vec<&str>> {
        let is_separator =
            |character: char| character.is_whitespace() || "[]{},".contains(character);
        let elements = self.get(key)?.split(is_separator);
        Some(elements.filter(|element| !element.is_empty()).collect())
    }

    pub fn step(&self) -> Option<u64> {
        self.get("step")?.parse().ok()
    }

    pub fn run(&self) -> Option<u64> {
        self.get(super::writer::RUN_KEY)?.parse().ok()
    }

    pub fn time(&self) -> Option<f64> {
        real(self.get("time")?).ok()
    }

    pub fn cell(&self) -> Parsed<Option<Cell>> {
        let periodic = self.elements("pbc").map(|flags| self.flags(&flags));
        let periodic = periodic.transpose()?;
        let Some(lattice) = self.elements("Lattice") else {
            return match periodic {
                Some(flags) if flags.contains(&true) => {
                    Err("`pbc` makes an axis periodic, but there is no `Lattice`".into())
                }
                _ => Ok(None),
            };
        };
        let mut cell = if lattice.len() == 3 {
            Cell::orthogonal(reals(&lattice).map_err(|problem| format!("Lattice: {problem}"))?)
        } else {
            let [a, b, c, d, e, f, g, h, i] = reals(&lattice).map_err(|problem| {
                format!("Lattice: {problem}; write it as Lattice=\"ax ay az bx by bz cx cy cz\"")
            })?;
            Cell::new([[a, b, c], [d, e, f], [g, h, i]])
        };
        cell.periodic = periodic.unwrap_or(cell.periodic);
        if let Some(origin) = self.elements("Origin") {
            cell.origin = reals(&origin).map_err(|problem| format!("Origin: {problem}"))?;
        }
        Ok(Some(cell))
    }

    fn flags(&self, words: &[&str]) -> Parsed<[bool; 3]> {
        // Without its quotes, `pbc=T T F` would be one flag and two bare keys.
        let has_strays = (self.0.iter()).any(|(key, _)| flag(key).is_some());
        match words.iter().copied().map(flag).collect::<Vec<_>>()[..] {
            [Some(x), Some(y), Some(z)] => Ok([x, y, z]),
            [Some(all)] if !has_strays => Ok([all; 3]),
            _ => Err(format!(
                "pbc is {}; write three flags in quotes, as in pbc=\"T T F\"",
                excerpt(&words.join(" "))
            )),
        }
    }
}

/// `None` if a quote or a bracket stays open. A bare key has the value `T`.
fn pairs(line: &str) -> Option<Vec<(String, String)>> {
    let (mut rest, mut pairs) = (line.chars().peekable(), Vec::new());
    let skip_blanks = |rest: &mut Peekable<Chars>| {
        while rest
            .next_if(|character| character.is_whitespace())
            .is_some()
        {}
    };
    skip_blanks(&mut rest);
    while rest.peek().is_some() {
        let key = token(&mut rest, true)?;
        let mut value = "T".to_owned();
        skip_blanks(&mut rest);
        if rest.next_if_eq(&'=').is_some() {
            skip_blanks(&mut rest);
            value = token(&mut rest, false)?;
            skip_blanks(&mut rest);
        }
        pairs.push((key, value));
    }
    Some(pairs)
}

/// A key or a value, without its quotes and escapes.
fn token(rest: &mut Peekable<Chars>, is_key: bool) -> Option<String> {
    let mut token = String::new();
    let mut quote = rest.next_if(|&character| character == '\'');
    let mut depth = 0_usize;
    while let Some(character) = rest.next_if(|&character| {
        quote.is_some() || depth > 0 || !(character.is_whitespace() || (is_key && character == '='))
    }) {
        match character {
            '\\' => token.extend(rest.next()),
            _ if quote == Some(character) => quote = None,
            _ if quote.is_some() => token.push(character),
            '"' => quote = Some(character),
            _ => {
                depth += usize::from("[{".contains(character));
                depth = depth.saturating_sub("]}".contains(character).into());
                token.push(character);
            }
        }
    }
    (quote.is_none() && depth == 0).then_some(token)
}
