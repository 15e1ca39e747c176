//! Reads a table.

use std::path::Path;

use super::columns::ColumnSpec;
use super::preamble::Preamble;
use super::rows::{Layout, Rows};
use super::{Table, array, cells};
use crate::share::Share;
use crate::text::{Block, Lines, excerpt, parse_blocks};
use crate::{Error, Result};

/// A quote that stays open for more lines than this was left open by mistake.
const MAX_LINES_PER_ROW: usize = 100;

/// Reads a table of bodies with masses, as [`Reader`] does. A table without masses is an error.
pub fn read(path: impl AsRef<Path>) -> Result<Table> {
    let table = Reader::new().read(&path)?;
    if !table.has_masses {
        return Err(Error::not_a_table(path.as_ref(), "has no column for m"));
    }
    Ok(table)
}

/// Reads a text table, gzip-compressed or not, or a NumPy array, whatever its name.
///
/// A row is `m x y z vx vy vz`, the same after an integer id, `m x y z`, or `x y z`. A header line
/// that names the columns may put them in any order and add others. Titles, comments, blank lines,
/// the usual separators and Fortran's exponents are understood.
///
/// ```no_run
/// use corpuscle_io::table::Reader;
///
/// let halos = Reader::new().columns("id,x,y,z,-,m").read("halos.txt")?;
/// # Ok::<(), corpuscle_io::Error>(())
/// ```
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

    /// Sets what the columns hold, overriding the file's header.
    ///
    /// Either list all of them in the file's order, as in `id,x,y,z,-,m`, where `-` or an unknown
    /// name ignores a column. Or pick them by their names in the header, as in
    /// `x=PosX,y=PosY,z=PosZ,m=M200`, which ignores all others.
    pub fn columns(mut self, columns: &'a str) -> Self {
        self.columns = Some(columns);
        self
    }

    /// Reads the file.
    ///
    /// No row is skipped or guessed at: one that is short, long, ambiguous or not made of finite
    /// numbers, or that has a negative mass, is an error, and so is a header that is not
    /// understood. A text without rows is an error unless [`write`](super::write) made it.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Table> {
        Ok(self.read_some(path.as_ref(), Share::WHOLE)?.0)
    }

    /// Reads part `index` of `parts`, and returns the number n of all bodies too. The part starts at the body
    /// ⌊n · `index` / `parts`⌋. All rows of a text are checked, but little more than the part is ever in memory.
    pub fn read_part(
        &self,
        path: impl AsRef<Path>,
        index: usize,
        parts: usize,
    ) -> Result<(Table, usize)> {
        self.read_some(path.as_ref(), Share::new(index, parts)?)
    }

    fn read_some(&self, path: &Path, part: Share) -> Result<(Table, usize)> {
        let spec = self.columns.map_or(Ok(ColumnSpec::FromFile), |text| {
            let quoted = excerpt(text);
            ColumnSpec::parse(text)
                .map_err(|problem| Error::invalid(format!("--columns {quoted} {problem}")))
        })?;
        match array::is_array(path) {
            true => array::read(path, &spec, part),
            false => read_text(path, &spec, part),
        }
    }
}

fn read_text(path: &Path, spec: &ColumnSpec, part: Share) -> Result<(Table, usize)> {
    let mut lines = Lines::open(path)?;
    let mut preamble = Preamble::new(path, spec);
    let (mut first, mut text) = (None, String::new());
    while first.is_none()
        && let Some(line) = next_row(path, &mut lines, &mut text)?
    {
        first = preamble.take(line, &text)?.map(|layout| (line, layout));
    }
    let (mut table, found) = match first {
        Some((line, layout)) => read_rows(path, &mut lines, &layout, (line, text), part)?,
        None if preamble.has_format_line => (Table::default(), 0),
        None => return Err(Error::not_a_table(path, "has no rows of numbers")),
    };
    if let Some((line, count)) = preamble.body_count
        && count != found as u64
    {
        let problem = format!(
            "the body count is {count}, but the table has {found}; \
             correct or remove this line if the file is complete"
        );
        return Err(Error::line(path, line, problem));
    }
    table.populations = preamble.populations;
    Ok((table, found))
}

/// Reads the rest of the file, after the first row's line and text.
fn read_rows(
    path: &Path,
    lines: &mut Lines,
    layout: &Layout,
    (first_line, mut text): (u64, String),
    part: Share,
) -> Result<(Table, usize)> {
    // The number of lines tells where a part ends at the latest. A pipe can be read only once.
    let most = if part.index + 1 < part.parts && path.is_file() {
        count_lines(path)?
    } else {
        usize::MAX
    };
    let (mut rows, mut first) = (Rows::new(layout), Some(first_line));
    let read = |block: &mut Block| {
        let line = match first.take() {
            None => next_row(path, lines, &mut text)?,
            first => first,
        };
        Ok(line.map(|line| block.push(line, &text)).is_some())
    };
    let parse = |block: &Block| {
        let (mut rows, mut splitter) = (Rows::new(layout), cells::Splitter::default());
        for (line, text) in block.lines() {
            (rows.take(line, text, &mut splitter))
                .map_err(|problem| Error::line(path, line, problem))?;
        }
        Ok(rows)
    };
    parse_blocks(read, parse, |more| {
        rows.append(more);
        rows.trim(part, most)
    })?;
    (rows.finish(part)).map_err(|(line, problem)| Error::line(path, line, problem))
}

fn count_lines(path: &Path) -> Result<usize> {
    let (mut lines, mut count) = (Lines::open(path)?, 0);
    while lines.next()?.is_some() {
        count += 1;
    }
    Ok(count)
}

/// Reads the next row into `text`: one line, or more if a quoted cell has line breaks. Returns the
/// number of its first line.
fn next_row(path: &Path, lines: &mut Lines, text: &mut String) -> Result<Option<u64>> {
    let Some((line, first)) = lines.next()? else {
        return Ok(None);
    };
    first.as_ref().clone_into(text);
    if !text.contains('"') || text.trim_start().starts_with(['%', '!', '/']) {
        return Ok(Some(line));
    }
    for _ in 0..MAX_LINES_PER_ROW {
        if cells::before_comment(text).is_some() {
            return Ok(Some(line));
        }
        let Some((_, more)) = lines.next()? else {
            break;
        };
        text.extend(["\n", &more]);
    }
    let problem = format!("a quote in {} is not closed", excerpt(text));
    Err(Error::line(path, line, problem))
}
