//! Named columns of numbers as CSV.

use std::io::{self, Write};
use std::path::Path;

use crate::output::{GrowingFile, write_file};
use crate::text::print_rows;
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
        write_rows(file, rows, columns.len(), |row, column| {
            columns[column].1[row]
        })
    })
}

/// A table like those of [`write()`] that grows by rows, each of which is in the file at once.
pub struct Log(GrowingFile);

impl Log {
    /// Starts the file anew, with the line of names.
    pub fn create(path: impl AsRef<Path>, names: &[&str]) -> Result<Self> {
        let names = heading(path.as_ref(), names.iter().copied())?;
        let mut file = GrowingFile::open(path.as_ref(), 0)?;
        file.append(|file| writeln!(file, "{names}"))?;
        Ok(Self(file))
    }

    /// Adds a row, with a value for each name. If that fails, the file keeps the earlier ones.
    pub fn push(&mut self, row: &[f64]) -> Result<()> {
        self.0
            .append(|file| write_rows(file, 1, row.len(), |_, column| row[column]))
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

fn write_rows(
    file: &mut impl Write,
    rows: usize,
    columns: usize,
    value: impl Fn(usize, usize) -> f64 + Sync,
) -> io::Result<()> {
    print_rows(file, rows, |row, line| {
        for column in 0..columns {
            line.text(if column == 0 { "" } else { "," })
                .number(value(row, column));
        }
    })
}
