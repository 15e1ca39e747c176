//! Named columns of numbers as CSV.

use std::io::{self, Write};
use std::path::Path;

use crate::output::{GrowingFile, write_file};
use crate::{Error, Result};

/// Writes a line of names and then the rows, with no comments, which many readers would take for
/// data. Every value reads back bit for bit, and whole numbers have no decimal point.
///
/// Fails unless the columns are equally long and their names need no quotes.
pub fn write(path: impl AsRef<Path>, columns: &[(&str, &[f64])]) -> Result<()> {
    let path = path.as_ref();
    let names = heading(path, columns.iter().map(|&(name, _)| name))?;
    let rows = columns.first().map_or(0, |(_, values)| values.len());
    if let Some((name, values)) = columns.iter().find(|(_, values)| values.len() != rows) {
        let problem = format!("the column {name} has {} values, not {rows}", values.len());
        return Err(Error::unsuitable(path, problem));
    }
    write_file(path, |file| {
        writeln!(file, "{names}")?;
        (0..rows).try_for_each(|row| write_row(file, columns.iter().map(|(_, values)| values[row])))
    })
}

/// A table like those of [`write()`] that grows by rows, each of which is in the file at once.
pub struct Log<const N: usize>(GrowingFile);

impl<const N: usize> Log<N> {
    /// Starts the file anew, with the line of names.
    pub fn create(path: impl AsRef<Path>, names: [&str; N]) -> Result<Self> {
        let names = heading(path.as_ref(), names)?;
        let mut file = GrowingFile::open(path.as_ref(), 0)?;
        file.append(|file| writeln!(file, "{names}"))?;
        Ok(Self(file))
    }

    /// Adds a row. If that fails, the file keeps the earlier ones.
    pub fn push(&mut self, row: [f64; N]) -> Result<()> {
        self.0.append(|file| write_row(file, row))
    }

    /// Waits until the rows are on the disk.
    pub fn sync(&self) -> Result<()> {
        self.0.sync()
    }
}

fn heading<'a>(path: &Path, names: impl IntoIterator<Item = &'a str>) -> Result<String> {
    let names = Vec::from_iter(names);
    if let Some(name) = (names.iter()).find(|name| name.contains([',', '"', '\n', '\r'])) {
        let problem = format!("the column name {name:?} has a comma, a quote or a line break");
        return Err(Error::unsuitable(path, problem));
    }
    Ok(names.join(","))
}

fn write_row(file: &mut impl Write, values: impl IntoIterator<Item = f64>) -> io::Result<()> {
    // Debug prints the fewest digits that round-trip and, unlike Display, uses exponents.
    let cell = |value| format!("{value:?}").trim_end_matches(".0").to_owned();
    let cells = Vec::from_iter(values.into_iter().map(cell));
    writeln!(file, "{}", cells.join(","))
}
