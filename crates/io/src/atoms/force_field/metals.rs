//! The tables of the embedded-atom method.

use std::path::Path;

use super::{content, tagged_units};
use crate::Result;
use crate::atoms::text::{Text, integer, mass, real};

/// How a file of the embedded-atom method is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetalFormat {
    /// One element, for `pair_style eam`.
    Funcfl,
    /// For `eam/alloy`.
    Setfl,
    /// For `eam/fs`, with a density for each pair of elements.
    FinnisSinclair,
}

/// One element's tables. Each starts at 0.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Element {
    /// Empty in funcfl.
    pub name: String,
    /// Its mass.
    pub mass: f64,
    /// F(ρ).
    pub energies: Vec<f64>,
    /// The density that it gives: at an atom of each element, or one table for all.
    pub densities: Vec<Vec<f64>>,
    /// r U(r) with each element up to itself. Funcfl has its effective charge Z(r) here.
    pub pairs: Vec<Vec<f64>>,
}

/// A file of the embedded-atom method.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Metal {
    /// The unit style that it names.
    pub units: Option<String>,
    /// From one density to the next.
    pub density_step: f64,
    /// From one distance to the next.
    pub distance_step: f64,
    /// Where the potential ends.
    pub cutoff: f64,
    /// In the file's order.
    pub elements: Vec<Element>,
}

/// The words of the next line that has any, which holds `what`.
fn next_row(text: &mut Text, what: &str) -> Result<Vec<String>> {
    while text.advance()? {
        if let words @ [_, ..] = &content(&text.line)[..] {
            return Ok(words.iter().map(|&word| word.to_owned()).collect());
        }
    }
    Err(text.error(format!("the file is cut short in {what}")))
}

/// Some files start each table on a line of its own, and others go on in the middle of one.
struct Numbers<'a> {
    text: Text<'a>,
    unread: std::vec::IntoIter<String>,
}

impl Numbers<'_> {
    fn table(&mut self, count: usize, what: &str) -> Result<Vec<f64>> {
        let mut values = Vec::new();
        while values.len() < count {
            match self.unread.next() {
                Some(word) => values.push(self.text.locate(real(&word))?),
                None => {
                    self.unread = next_row(
                        &mut self.text,
                        &format!("{what}, after {} of {count} values", values.len()),
                    )?
                    .into_iter()
                }
            }
        }
        Ok(values)
    }

    /// The mass on an element's first line.
    fn mass(&mut self) -> Result<f64> {
        self.unread = Vec::new().into_iter();
        let row = next_row(&mut self.text, "the line of an element")?;
        match &row[..] {
            [number, value, ..] if number.parse::<u32>().is_ok() => self.text.locate(mass(value)),
            _ => Err(self.text.error(
                "expected an element's atomic number and mass; is the file for another pair style?",
            )),
        }
    }
}

/// Reads a file of the embedded-atom method. One that is cut short, or has tables to spare, is refused.
pub fn read_metal(path: impl AsRef<Path>, format: MetalFormat) -> Result<Metal> {
    let mut text = Text::open(path.as_ref())?;
    text.advance()?;
    let (units, mut elements) = (tagged_units(&text.line), vec![Element::default()]);
    let mut numbers = Numbers {
        text,
        unread: Vec::new().into_iter(),
    };
    if format == MetalFormat::Funcfl {
        elements[0].mass = numbers.mass()?;
    } else {
        numbers.text.advance()?;
        numbers.text.advance()?;
        let row = next_row(&mut numbers.text, "its header")?;
        if row.len() < 2 || row[0].parse() != Ok(row.len() - 1) {
            return Err(numbers.text.error("expected the number of elements and their names; is the file for another pair style?"));
        }
        elements = Vec::from_iter(row[1..].iter().map(|name| Element {
            name: name.clone(),
            ..Element::default()
        }));
    }

    let row = next_row(&mut numbers.text, "its header")?;
    let sizes = || {
        let [
            densities,
            density_step,
            distances,
            distance_step,
            cutoff,
            ..,
        ] = &row[..]
        else {
            return Err("expected Nrho, drho, Nr, dr and the cutoff".to_owned());
        };
        let counts: [usize; 2] = [integer(densities, "count")?, integer(distances, "count")?];
        let lengths = [real(density_step)?, real(distance_step)?, real(cutoff)?];
        let are_usable =
            counts.iter().all(|&count| count >= 2) && lengths.iter().all(|&length| length > 0.0);
        are_usable
            .then_some((counts, lengths))
            .ok_or("a table needs two points, and its step and the cutoff must be positive".into())
    };
    let ([densities, distances], [density_step, distance_step, cutoff]) =
        numbers.text.locate(sizes())?;

    let tables = if format == MetalFormat::FinnisSinclair {
        elements.len()
    } else {
        1
    };
    for element in &mut elements {
        if format != MetalFormat::Funcfl {
            element.mass = numbers.mass()?;
        }
        element.energies = numbers.table(densities, "the embedding energy")?;
        if format == MetalFormat::Funcfl {
            element
                .pairs
                .push(numbers.table(distances, "the effective charge")?);
        }
        element.densities = (0..tables)
            .map(|_| numbers.table(distances, "a density"))
            .collect::<Result<_>>()?;
    }
    for (index, element) in elements
        .iter_mut()
        .enumerate()
        .filter(|_| format != MetalFormat::Funcfl)
    {
        element.pairs = (0..=index)
            .map(|_| numbers.table(distances, "a pair potential"))
            .collect::<Result<_>>()?;
    }
    let last = numbers.text.number;
    if numbers.table(distances, "").is_ok() {
        return Err(crate::Error::line(
            path.as_ref(),
            last,
            "more tables follow the last; is the file for another pair style?",
        ));
    }
    Ok(Metal {
        units,
        density_step,
        distance_step,
        cutoff,
        elements,
    })
}
