//! The lines above a table's first row, and the layout of the rows that follows from them.

use std::path::Path;

use super::cells::{self, BLANKS, Splitter, TAB, filled_width, has_width, is_blank};
use super::columns::{COLUMNS_HINT, ColumnSpec, Columns};
use super::header::HeaderCandidate;
use super::rows::{self, Layout};
use super::{FORMAT_LINE, FORMAT_VERSION, POPULATION};
use crate::text::{excerpt, number};
use crate::{Error, Result};

/// A file with more lines of text before its first row is not a table, and reading stops.
const MAX_TITLE_LINES: usize = 100;

/// There may be any number of comments, so only this many are kept. Valid headers are dropped last.
const MAX_HEADER_CANDIDATES: usize = 200;

pub(super) struct Preamble<'a> {
    path: &'a Path,
    spec: &'a ColumnSpec,
    pub(super) splitter: Splitter,
    /// Whether [`write`](super::write) made the file.
    pub(super) has_format_line: bool,
    /// The number of a line that holds only a count of bodies, and the count.
    pub(super) body_count: Option<(u64, u64)>,
    pub(super) populations: Vec<String>,
    candidates: Vec<HeaderCandidate>,
    titles: usize,
}

impl<'a> Preamble<'a> {
    pub(super) fn new(path: &'a Path, spec: &'a ColumnSpec) -> Self {
        Self {
            path,
            spec,
            splitter: Splitter::default(),
            has_format_line: false,
            body_count: None,
            populations: Vec::new(),
            candidates: Vec::new(),
            titles: 0,
        }
    }

    /// Processes the next line. Returns the table's layout if it is the first row.
    pub(super) fn take(&mut self, line: u64, text: &str) -> Result<Option<Layout>> {
        if cells::is_comment(text) {
            if rows::may_start_with_name(text)
                && let Some(layout) = self.named_layout(line, text)
                && layout.is_named_row(text, &mut self.splitter)
            {
                return Ok(Some(layout));
            }
            return self.take_comment(line, text).map(|()| None);
        }
        let content = cells::before_comment(text).unwrap_or(text);
        if is_blank(content) {
            return self
                .take_comment(line, &text[content.len()..])
                .map(|()| None);
        }
        let candidate = HeaderCandidate::parse(line, content, false, self.spec, &mut self.splitter);
        let separator = self.splitter.rank(content)[0];
        let mut cells = self.splitter.split(content, separator);
        cells.truncate(filled_width(&cells));
        if let ([only], None) = (&cells[..], self.body_count)
            && let Ok(count) = only.parse()
        {
            self.body_count = Some((line, count));
            return Ok(None);
        }
        let (numbers, values) = number::count(&cells);
        // A damaged row counts as a row, so that it is reported.
        let is_mostly_numbers = 2 * values > cells.iter().filter(|cell| !cell.is_empty()).count()
            || number::count(&cells[..cells.len().min(2)]).0 == 2;
        let (width, is_numbering) = (cells.len(), separator != BLANKS && is_numbering(&cells));
        let is_header = candidate.columns.is_ok() && !matches!(self.spec, ColumnSpec::InOrder(_));
        if numbers + values > 0 && !is_header {
            // A row under a header may hold more words than numbers, in its extra columns.
            let is_under_header = self.candidates.iter().any(|above| {
                above.columns.is_ok() && !above.is_comment && !self.is_given_in_order()
            });
            let layout =
                (self.named_layout(line, text)).or_else(|| self.named_layout(line, content));
            // A title with a number in it may have as many words as the caller lists columns.
            let least_numbers = if self.is_given_in_order() && separator == BLANKS {
                3
            } else {
                1
            };
            let is_row = is_mostly_numbers
                || (numbers > 0 && is_under_header)
                || (numbers >= least_numbers && layout.is_some());
            if is_row && is_numbering && self.candidates.iter().all(|of| of.columns.is_err()) {
                let problem = format!(
                    "{} is ambiguous, as it may be the column numbers that pandas writes; \
                     put a header line such as m x y z vx vy vz in its place or above it",
                    excerpt(content)
                );
                return Err(Error::line(self.path, line, problem));
            }
            if is_row {
                let usual = || self.default_layout(line, content, separator, width);
                return layout.map_or_else(usual, Ok).map(Some);
            }
        }
        self.remember(candidate, content);
        self.titles += 1;
        if self.titles > MAX_TITLE_LINES {
            let problem = format!("has no row of numbers in its first {line} lines");
            return Err(Error::not_a_table(self.path, problem));
        }
        Ok(None)
    }

    fn is_given_in_order(&self) -> bool {
        matches!(self.spec, ColumnSpec::InOrder(_))
    }

    fn take_comment(&mut self, line: u64, text: &str) -> Result<()> {
        let comment = text.trim_start_matches([' ', '\t', '"']);
        if let Some(population) = text.strip_prefix(POPULATION) {
            self.populations.push(population.to_owned());
        } else if let Some(rest) = comment.strip_prefix(FORMAT_LINE) {
            let version = rest
                .split([' ', '\t', ',', ';', '"'])
                .next()
                .unwrap_or(rest);
            if !version
                .parse()
                .is_ok_and(|found: u32| found <= FORMAT_VERSION)
            {
                let problem = format!(
                    "the table is in format {}, and this version of Corpuscle reads up to format \
                     {FORMAT_VERSION}; upgrade Corpuscle",
                    excerpt(version)
                );
                return Err(Error::line(self.path, line, problem));
            }
            self.has_format_line = true;
        } else {
            let words = comment.trim_start_matches(['#', '%', '!', '/']);
            if words.contains(char::is_alphabetic) {
                let candidate =
                    HeaderCandidate::parse(line, words, true, self.spec, &mut self.splitter);
                self.remember(candidate, words);
            }
        }
        Ok(())
    }

    fn remember(&mut self, candidate: HeaderCandidate, text: &str) {
        if text.contains(char::is_alphanumeric) {
            self.candidates.push(candidate);
        }
        if self.candidates.len() > MAX_HEADER_CANDIDATES {
            let partial = self.candidates.iter().position(|of| of.columns.is_err());
            self.candidates.remove(partial.unwrap_or(0));
        }
    }

    /// The layout from the caller's list of columns or else the nearest header, if `row` fits it.
    fn named_layout(&mut self, line: u64, row: &str) -> Option<Layout> {
        let mut options = Vec::new();
        if let ColumnSpec::InOrder(columns) = self.spec {
            options.push((columns.clone(), TAB, line));
        } else {
            for candidate in self.candidates.iter().rev() {
                let Ok(columns) = &candidate.columns else {
                    continue;
                };
                options.push((columns.clone(), candidate.separator, candidate.line));
                if candidate.may_omit_index {
                    options.push((columns.after_id(), candidate.separator, candidate.line));
                }
            }
        }
        let ranked = self.splitter.rank(row);
        options.into_iter().find_map(|(columns, own, width_line)| {
            let own = Some(own).filter(|&own| own != BLANKS);
            let separator = own.into_iter().chain([ranked[0]]).find(|&separator| {
                let cells = self.splitter.split(row, separator);
                let starts_with_id = || number::parse(cells[0]).is_some_and(number::is_id);
                has_width(&cells, columns.width) && (!columns.has_unnamed_id || starts_with_id())
            })?;
            Some(Layout::new(columns, separator, width_line))
        })
    }

    /// The layout of a table without a header. Fails if a line above the rows contradicts it.
    fn default_layout(&self, line: u64, row: &str, separator: u8, width: usize) -> Result<Layout> {
        if let ColumnSpec::InOrder(columns) = self.spec {
            let (row, listed) = (excerpt(row), columns.width);
            let problem = format!("{row} has {width} columns, but --columns lists {listed}");
            return Err(Error::line(self.path, line, problem));
        }
        for (index, candidate) in self.candidates.iter().rev().enumerate() {
            if let Some(problem) = candidate.conflict_with_default_order(width, index == 0) {
                return Err(match candidate.columns {
                    Ok(_) => Error::line(self.path, line, format!("{}: {problem}", excerpt(row))),
                    Err(_) => Error::line(self.path, candidate.line, problem),
                });
            }
        }
        let columns = match self.spec {
            ColumnSpec::ByName(_) => Err(format!(
                "has no header with those names above it; {COLUMNS_HINT}"
            )),
            _ => Columns::default_order(width),
        };
        let located = |problem| Error::line(self.path, line, format!("{} {problem}", excerpt(row)));
        Ok(Layout::new(columns.map_err(located)?, separator, line))
    }
}

/// Whether the cells are exactly 0, 1, 2, ... A row of eight is exempt, as its 0 may be an id.
fn is_numbering(cells: &[&str]) -> bool {
    let cells = cells.strip_prefix(&[""]).unwrap_or(cells);
    cells.len() < 8 && (cells.iter().enumerate()).all(|(index, cell)| *cell == index.to_string())
}
