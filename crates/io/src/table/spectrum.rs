//! Reads a table of a power spectrum.

use std::path::Path;

use super::cells::{self, Splitter, filled_width, is_blank};
use super::columns::column_count;
use super::decimal_marks::DecimalMarks;
use crate::text::{Lines, excerpt, number};
use crate::{Error, Result};

/// Reads the columns k and P(k) of a text table, such as CAMB and CLASS write.
///
/// They are the only two, in that order, unless a header names one column `k…` and one `P…`. Titles,
/// comments, separators and numbers are understood as in a table of bodies.
pub fn read_spectrum(path: impl AsRef<Path>) -> Result<[Vec<f64>; 2]> {
    let path = path.as_ref();
    let (mut lines, mut splitter, mut marks) = (
        Lines::open(path)?,
        Splitter::default(),
        DecimalMarks::default(),
    );
    let (mut header, mut layout, mut columns) = (String::new(), None, [Vec::new(), Vec::new()]);
    while let Some((line, text)) = lines.next()? {
        let row = cells::before_comment(&text).unwrap_or(&text);
        let refuse =
            |problem: String| Error::line(path, line, format!("{} {problem}", excerpt(row)));
        if is_blank(row) || cells::is_comment(&text) {
            if text.contains(char::is_alphabetic) {
                header = text.trim_start_matches(['#', '%', '!', '/', ' ']).into();
            }
            continue;
        }
        // With so few columns, decimal commas can outnumber the separators.
        let ranked = splitter.rank(row);
        let only_numbers = ranked.iter().copied().find(|&separator| {
            let cells = splitter.split(row, separator);
            cells.len() > 1 && cells.iter().all(|cell| number::parse(cell).is_some())
        });
        let separator = only_numbers.unwrap_or(ranked[0]);
        let cells = Vec::from_iter(
            splitter
                .split(row, separator)
                .into_iter()
                .map(str::to_owned),
        );
        let cells = Vec::from_iter(cells.iter().map(String::as_str));
        let cells = &cells[..filled_width(&cells)];
        let is_title = cells.len() < 2
            || !cells
                .iter()
                .take(2)
                .all(|cell| number::resembles_value(cell));
        let (width, chosen) = match layout {
            Some(layout) => layout,
            None if is_title => {
                header = row.into();
                continue;
            }
            None => {
                let named = named_columns(&splitter.split(&header, separator), cells.len());
                let chosen = named
                    .or((cells.len() == 2).then_some([0, 1]))
                    .ok_or_else(|| {
                        refuse(format!(
                            "has {}: keep only k and the linear P(k) at z = 0",
                            column_count(cells.len())
                        ))
                    })?;
                *layout.insert((cells.len(), chosen))
            }
        };
        if cells.len() != width {
            return Err(refuse(format!(
                "has {}, but the first row has {width}",
                column_count(cells.len())
            )));
        }
        for (values, cell) in columns.iter_mut().zip(chosen.map(|column| cells[column])) {
            let value = number::parse(cell).filter(|value| value.is_finite());
            values
                .push(value.ok_or_else(|| {
                    refuse(format!("has {} in place of a number", excerpt(cell)))
                })?);
            marks.note(line, cell);
        }
    }
    match (marks.ambiguity(), layout) {
        (Some((line, problem)), _) => Err(Error::line(path, line, problem)),
        (None, None) => Err(Error::invalid(format!(
            "{} has no rows of k and P(k)",
            path.display()
        ))),
        (None, Some(_)) => Ok(columns),
    }
}

/// Where a header of `width` names has k and P(k). Units that stand apart are no names.
fn named_columns(header: &[&str], width: usize) -> Option<[usize; 2]> {
    let names = Vec::from_iter(header.iter().filter(|name| !name.starts_with(['[', '('])));
    let only = |letters: [char; 2]| {
        let mut found = (0..names.len()).filter(|&column| names[column].starts_with(letters));
        found
            .next()
            .filter(|&column| column < width && found.next().is_none())
    };
    let count = names.iter().rposition(|name| !name.is_empty())? + 1;
    (count == width).then_some([only(['k', 'K'])?, only(['p', 'P'])?])
}
