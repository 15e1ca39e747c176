//! Reads a table.

use std::path::Path;

use super::Table;
use super::cells::{is_blank, split_comment};
use super::number::DecimalMarks;
use super::preamble::Preamble;
use crate::lines::Lines;
use crate::{Error, Result};

/// Reads a text table of bodies, gzip-compressed or not, whatever its name.
///
/// A row is `m x y z vx vy vz`, the same after an integer id, or `m x y z` for a body at rest. A
/// header line that names the columns may put them in any order and add others. Titles, comments,
/// blank lines, the usual separators and Fortran's exponents are understood.
///
/// No row is skipped or guessed at: one that is short, long, ambiguous or not made of finite
/// numbers, or that has a negative mass, is an [`Error::Line`]. A file without rows is an error
/// unless [`write`](super::write) made it.
pub fn read(path: impl AsRef<Path>) -> Result<Table> {
    Reader::new().read(path)
}

/// Reads tables, with options.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Reader<'a> {
    columns: Option<&'a str>,
}

impl<'a> Reader<'a> {
    /// A reader that takes the order of the columns from the file.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the file's columns in their order, as in `id,x,y,z,-,m`. A `-` or an unknown name
    /// ignores a column.
    pub fn columns(mut self, columns: &'a str) -> Self {
        self.columns = Some(columns);
        self
    }

    /// Reads the file.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Table> {
        read_text(path.as_ref(), self.columns)
    }
}

fn read_text(path: &Path, columns: Option<&str>) -> Result<Table> {
    let mut lines = Lines::open(path)?;
    let mut preamble = Preamble::new(path, columns);
    let mut layout = None;
    let mut marks = DecimalMarks::default();
    let mut table = Table::default();

    while let Some((line, text)) = lines.next()? {
        if layout.is_none() {
            layout = preamble.take(line, &text)?;
        }
        let (row, _) = split_comment(&text);
        if let Some(layout) = &layout
            && !is_blank(row)
        {
            let body = layout.body(line, row, &mut marks);
            table.push(body.map_err(|problem| Error::line(path, line, problem))?);
        }
    }

    if table.is_empty() && !preamble.is_stamped {
        return Err(Error::not_a_table(path, "has no rows of numbers"));
    }
    if let Some((line, problem)) = marks.ambiguity() {
        return Err(Error::line(path, line, problem));
    }
    if let Some((line, count)) = preamble.body_count
        && count != table.len() as u64
    {
        let problem = format!(
            "the body count is {count}, but the table has {}; \
             correct or remove this line if the file is whole",
            table.len()
        );
        return Err(Error::line(path, line, problem));
    }
    if let Some(layout) = layout {
        table.columns = layout.names();
        table.has_velocities = table.columns.iter().any(|name| name == "vx");
    }
    table.populations = preamble.populations;
    Ok(table)
}
