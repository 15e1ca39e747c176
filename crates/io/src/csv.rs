//! Named columns of numbers as CSV.

use std::io::Write;
use std::path::Path;

use crate::output::write_file;
use crate::{Error, Result};

/// Writes a line of names and then the rows, with no comments, which many readers would take for
/// data. Every value reads back bit for bit, and whole numbers have no decimal point.
///
/// Fails unless the columns are equally long and their names need no quotes.
pub fn write(path: impl AsRef<Path>, columns: &[(&str, &[f64])]) -> Result<()> {
    let path = path.as_ref();
    let rows = columns.first().map_or(0, |(_, values)| values.len());
    for (name, values) in columns {
        let problem = if name.contains([',', '"', '\n', '\r']) {
            format!("the column name {name:?} has a comma, a quote or a line break")
        } else if values.len() != rows {
            format!("the column {name} has {} values, not {rows}", values.len())
        } else {
            continue;
        };
        return Err(Error::unsuitable(path, problem));
    }
    write_file(path, |file| {
        let names: Vec<_> = columns.iter().map(|&(name, _)| name).collect();
        writeln!(file, "{}", names.join(","))?;
        for row in 0..rows {
            // Debug prints the fewest digits that round-trip and, unlike Display, uses exponents.
            let cells: Vec<_> = (columns.iter())
                .map(|(_, values)| {
                    format!("{:?}", values[row])
                        .trim_end_matches(".0")
                        .to_owned()
                })
                .collect();
            writeln!(file, "{}", cells.join(","))?;
        }
        Ok(())
    })
}
