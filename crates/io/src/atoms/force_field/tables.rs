//! The files of `pair_style table`.

use std::path::Path;

use super::{content, tagged_units};
use crate::atoms::text::{Parsed, Text, integer, real, reals};
use crate::{Error, Result};

/// One section of a file of tables.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct PairTable {
    /// The unit style that the file names.
    pub units: Option<String>,
    /// In ascending order: the distance, the energy U and the force −dU/dr.
    pub rows: Vec<[f64; 3]>,
}

/// The power of the distance that is evenly spaced, and the first and last distance.
type Spacing = (f64, [f64; 2]);

/// The number of rows, and their spacing if it is given.
fn parameters(words: &[&str]) -> Parsed<(usize, Option<Spacing>)> {
    let (mut count, mut spacing, mut words) = (0, None, words);
    while let [key, rest @ ..] = words {
        let (values, later) =
            rest.split_at(
                rest.len()
                    .min(if key.eq_ignore_ascii_case("N") { 1 } else { 2 }),
            );
        match (&*key.to_uppercase(), values) {
            ("N", [value]) => count = integer(value, "count")?,
            ("R", _) => spacing = Some((1.0, reals(values)?)),
            ("RSQ", _) => spacing = Some((2.0, reals(values)?)),
            ("FPRIME", [_, _]) => drop(real(values[0])?),
            _ => {
                return Err(format!(
                    "expected N, and perhaps R, RSQ or FPRIME, but found {key}"
                ));
            }
        }
        words = later;
    }
    (count >= 2)
        .then_some((count, spacing))
        .ok_or("a table needs N, with at least 2 rows".into())
}

/// Reads the section `keyword`. One whose forces are not the slope of its energies is refused.
pub fn read_pair_table(path: impl AsRef<Path>, keyword: &str) -> Result<PairTable> {
    let (path, mut table) = (path.as_ref(), PairTable::default());
    let mut text = Text::open(path)?;
    while content(&text.line).first() != Some(&keyword) {
        if !text.advance()? {
            return Err(Error::atoms(path, format!("it has no section {keyword}")));
        }
        table.units = table
            .units
            .or(tagged_units(&text.line).filter(|_| text.number == 1));
    }
    let (start, mut layout) = (text.number, None);
    while layout.is_none_or(|(count, _)| table.rows.len() < count) {
        if !text.advance()? {
            return Err(text.error(format!(
                "the file is cut short after {} rows of {keyword}",
                table.rows.len()
            )));
        }
        let (words, done) = (content(&text.line), table.rows.len());
        let (count, spacing) = match layout {
            _ if words.is_empty() => continue,
            Some(layout) => layout,
            None => {
                layout = Some(text.locate(parameters(&words))?);
                continue;
            }
        };
        let [_, mut distance, energy, force] = text.locate(reals(&words))?;
        if let Some((power, ends)) = spacing {
            let [low, high] = ends.map(|end| end.powf(power));
            distance = (low + (high - low) * done as f64 / (count - 1) as f64).powf(power.recip());
        }
        if table.rows.last().is_some_and(|last| last[0] >= distance) {
            return Err(text.error("the distances must ascend"));
        }
        table.rows.push([distance, energy, force]);
    }
    let agreements = table.rows.windows(2).filter_map(|two| {
        let (work, drop) = (
            (two[0][2] + two[1][2]) / 2.0 * (two[1][0] - two[0][0]),
            two[0][1] - two[1][1],
        );
        (drop != 0.0).then_some(if (work / drop - 1.0).abs() < 0.2 {
            1
        } else {
            -1
        })
    });
    match agreements.sum::<i64>() >= 0 {
        true => Ok(table),
        false => Err(Error::line(
            path,
            start,
            format!("the forces of {keyword} are not −dU/dr of its energies"),
        )),
    }
}
