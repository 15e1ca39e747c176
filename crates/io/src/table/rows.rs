//! The lines above a table's first row: stamp, titles, body count and header.

use std::path::Path;

use super::cells::{Separator, excerpt, filled_width, is_blank, split_comment};
use super::header::Header;
use super::layout::Layout;
use super::{FORMAT_VERSION, POPULATION, STAMP, number};
use crate::{Error, Result};

/// With more lines of words than this, the file is something else and is not read to its end.
const MOST_TITLES: usize = 100;

/// Comments are unlimited, so only this many that may be the header are remembered.
const MOST_HEADERS: usize = 100;

pub(super) struct Preamble<'a> {
    path: &'a Path,
    /// Whether [`write`](super::write) made the file.
    pub(super) is_stamped: bool,
    /// The number of a line that holds only a count of bodies, and the count.
    pub(super) body_count: Option<(u64, u64)>,
    pub(super) populations: Vec<String>,
    given: Option<&'a str>,
    headers: Vec<Header>,
    titles: usize,
    last_title: Option<(u64, String)>,
}

impl<'a> Preamble<'a> {
    pub(super) fn new(path: &'a Path, given: Option<&'a str>) -> Self {
        Self {
            path,
            is_stamped: false,
            body_count: None,
            populations: Vec::new(),
            given,
            headers: Vec::new(),
            titles: 0,
            last_title: None,
        }
    }

    /// Takes in the next line. Returns the table's layout if it is the first row.
    pub(super) fn take(&mut self, line: u64, text: &str) -> Result<Option<Layout>> {
        let (content, comment) = split_comment(text);
        if is_blank(content) {
            self.check_stamp(line, comment)?;
            if let Some(population) = comment.strip_prefix(POPULATION) {
                self.populations.push(population.to_owned());
                return Ok(None);
            }
            let words = comment.trim_start_matches(['#', '%', '!', '/']);
            self.remember(Header::parse(line, words, true));
            return Ok(None);
        }
        let mut cells = Separator::of(content).split(content);
        cells.truncate(filled_width(&cells));
        if let ([only], None) = (&cells[..], self.body_count)
            && let Ok(count) = only.parse()
        {
            self.body_count = Some((line, count));
            return Ok(None);
        }
        let header = Header::parse(line, content, false);
        let is_full_header = header
            .as_ref()
            .is_some_and(|header| header.columns().is_ok());
        if !is_full_header && self.is_row(&cells) {
            self.check_last_title(cells.len())?;
            return self.layout(line, content, cells.len()).map(Some);
        }
        self.remember(header);
        self.last_title = Some((line, content.to_owned()));
        self.titles += 1;
        if self.titles > MOST_TITLES {
            let problem = format!("has no row of numbers in its first {line} lines");
            return Err(Error::not_a_table(self.path, problem));
        }
        Ok(None)
    }

    fn check_stamp(&mut self, line: u64, comment: &str) -> Result<()> {
        let Some(rest) = comment.strip_prefix(STAMP) else {
            return Ok(());
        };
        let version = rest
            .split([' ', '\t', ',', ';', '"'])
            .next()
            .unwrap_or(rest);
        if !version
            .parse()
            .is_ok_and(|version: u32| version <= FORMAT_VERSION)
        {
            let problem = format!(
                "the table is in format {}, and this version of Corpuscle reads up to format \
                 {FORMAT_VERSION}; upgrade Corpuscle",
                excerpt(version)
            );
            return Err(Error::line(self.path, line, problem));
        }
        self.is_stamped = true;
        Ok(())
    }

    fn remember(&mut self, header: Option<Header>) {
        self.headers.extend(header);
        if self.headers.len() > MOST_HEADERS {
            let partial = self
                .headers
                .iter()
                .position(|header| header.columns().is_err());
            self.headers.remove(partial.unwrap_or(0));
        }
    }

    /// Whether a line was meant as a row. A damaged one counts, so that it is reported.
    fn is_row(&self, cells: &[&str]) -> bool {
        let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
        let values = cells
            .iter()
            .filter(|cell| number::resembles_value(cell))
            .count();
        let numbers = cells
            .iter()
            .filter(|cell| number::parse(cell).is_some())
            .count();
        // A row under a header may hold more words than numbers, in its extra columns.
        let is_under_header = self.headers.iter().any(|header| {
            header.columns().is_ok() && (!header.is_comment || header.width == cells.len())
        });
        let starts_with_numbers = cells
            .iter()
            .take(2)
            .filter_map(|cell| number::parse(cell))
            .count()
            == 2;
        2 * values > filled || starts_with_numbers || (numbers > 0 && is_under_header)
    }

    /// Refuses a last title that has the shape of the rows and, unlike `1024 bodies in a cold
    /// uniform sphere`, more numbers than a sentence would.
    fn check_last_title(&self, row_width: usize) -> Result<()> {
        let Some((line, title)) = &self.last_title else {
            return Ok(());
        };
        let separator = Separator::of(title);
        let cells = separator.split(title);
        let numbers = cells
            .iter()
            .filter(|cell| number::parse(cell).is_some())
            .count();
        let starts_like_row = cells.first().is_some_and(|first| {
            number::parse(first).is_some() && (numbers > 1 || !number::is_id(first))
        });
        let is_header = self.headers.iter().any(|header| header.line == *line);
        let is_suspect = starts_like_row || (numbers > 0 && separator != Separator::Blanks);
        if is_suspect && !is_header && filled_width(&cells) == row_width {
            let problem = format!(
                "{} looks like a row with cells that are not numbers; \
                 mend it, or start it with # if it is a title",
                excerpt(title)
            );
            return Err(Error::line(self.path, *line, problem));
        }
        Ok(())
    }

    /// The nearest header that fits decides. The usual order applies only if no line speaks against it.
    fn layout(&self, line: u64, row: &str, row_width: usize) -> Result<Layout> {
        if let Some(given) = self.given {
            let names =
                Header::parse(line, given, true).ok_or("--columns names no quantity".into());
            return (names.and_then(|names| Layout::named(&names, row)))
                .map_err(|problem| Error::line(self.path, line, problem));
        }
        let mut objection = None;
        for header in self.headers.iter().rev() {
            match Layout::named(header, row) {
                Ok(layout) if layout.fits(row) => return Ok(layout),
                _ if objection.is_some() || header.is_remark(row_width) => {}
                Ok(_) => {
                    let problem = format!(
                        "{} does not have the {} columns of the header {} on line {}; \
                         give each column one name and one value",
                        excerpt(row),
                        header.width,
                        header.excerpt,
                        header.line
                    );
                    objection = Some(Error::line(self.path, line, problem));
                }
                Err(problem) => objection = Some(Error::line(self.path, header.line, problem)),
            }
        }
        match objection {
            Some(error) => Err(error),
            None => {
                Layout::unnamed(line, row).map_err(|problem| Error::line(self.path, line, problem))
            }
        }
    }
}
