//! Turns the rows of a text table into bodies.

use std::ops::Range;

use super::Table;
use super::cells::{self, BLANKS, Splitter, TAB, filled_width, has_width, is_blank};
use super::columns::{Columns, column_count};
use super::decimal_marks::DecimalMarks;
use crate::share::Share;
use crate::text::{excerpt, number};

/// How the rows of one table are laid out.
pub(super) struct Layout {
    columns: Columns,
    separator: u8,
    /// The line that set the number of columns.
    width_line: u64,
}

impl Layout {
    pub(super) fn new(columns: Columns, separator: u8, width_line: u64) -> Self {
        Self {
            columns,
            separator,
            width_line,
        }
    }

    /// Whether a line that looks like a comment is a complete row whose name starts with `#`.
    pub(super) fn is_named_row(&self, text: &str, splitter: &mut Splitter) -> bool {
        self.columns.starts_with_label() && self.body(&self.split(text, splitter)).is_ok()
    }

    fn split<'a>(&self, row: &'a str, splitter: &'a mut Splitter) -> Vec<&'a str> {
        // Under a header with tabs, some rows may have been typed with spaces or aligned.
        let is_typed = self.separator == TAB && {
            let most_cells = row.matches('\t').count() + 1;
            most_cells != self.columns.width
                && !has_width(&splitter.split(row, TAB), self.columns.width)
        };
        splitter.split(row, if is_typed { BLANKS } else { self.separator })
    }

    fn body(&self, cells: &[&str]) -> Result<[f64; 7], String> {
        if !has_width(cells, self.columns.width) {
            let separator = char::from(self.separator).to_string();
            return Err(format!(
                "{} has {}, but line {} has {}; fix the row, or start it with # to skip it",
                excerpt(&cells.join(&separator)),
                column_count(filled_width(cells)),
                self.width_line,
                self.columns.width
            ));
        }
        // A totals row may have its label in an ignored column, and would then be read as a body.
        let is_label = |label: &&str| cells[0].eq_ignore_ascii_case(label);
        if ["total", "totals", "sum"].iter().any(is_label) {
            let label = excerpt(cells[0]);
            return Err(format!(
                "{label} starts a row of totals, not a body; remove the row"
            ));
        }
        let number = |column: usize| number::parse(cells[column]);
        self.columns.body(number, |column| cells[column].to_owned())
    }
}

/// Whether a line that starts like a comment may start with a name, such as `#2` or `"#B"`.
pub(super) fn may_start_with_name(text: &str) -> bool {
    let text = text.trim_start();
    let is_numbered = |rest: &str| rest.starts_with(|digit: char| digit.is_ascii_digit());
    text.starts_with('"') || text.strip_prefix('#').is_some_and(is_numbered)
}

/// The bodies so far.
pub(super) struct Rows<'a> {
    layout: &'a Layout,
    marks: DecimalMarks,
    table: Table,
    /// The bodies that were dropped before those of the table, and after them.
    dropped: [usize; 2],
    /// The bodies whose rows start with `#` and a number.
    numbered: Vec<usize>,
    /// Whether the first column of any other row holds anything but a number.
    has_names: bool,
}

impl<'a> Rows<'a> {
    pub(super) fn new(layout: &'a Layout) -> Self {
        Self {
            table: Table::with_columns(&layout.columns),
            layout,
            marks: DecimalMarks::default(),
            dropped: [0; 2],
            numbered: Vec::new(),
            has_names: false,
        }
    }

    /// Processes a row, a comment or a blank line.
    pub(super) fn take(
        &mut self,
        line: u64,
        text: &str,
        splitter: &mut Splitter,
    ) -> Result<(), String> {
        if cells::is_comment(text) {
            let has_labels = self.layout.columns.starts_with_label();
            if has_labels && may_start_with_name(text) && self.push(line, text, splitter).is_ok() {
                let is_quoted = text.trim_start().starts_with('"');
                self.numbered
                    .extend((!is_quoted).then(|| self.table.len() - 1));
            }
            return Ok(());
        }
        // If the row parses as it is, any `#` in it is part of a name and does not start a comment.
        if is_blank(text) || self.push(line, text, splitter).is_ok() {
            return Ok(());
        }
        match cells::before_comment(text).unwrap_or(text) {
            content if is_blank(content) => Ok(()),
            content => self.push(line, content, splitter),
        }
    }

    fn push(&mut self, line: u64, row: &str, splitter: &mut Splitter) -> Result<(), String> {
        let cells = self.layout.split(row, splitter);
        self.table.push(self.layout.body(&cells)?);
        for column in self.layout.columns.used() {
            self.marks.note(line, cells[column]);
        }
        if !self.has_names && self.layout.columns.starts_with_label() {
            self.has_names = number::parse(cells[0].trim_start_matches('#')).is_none();
        }
        Ok(())
    }

    /// Adds the bodies that follow these in the file.
    pub(super) fn append(&mut self, mut later: Self) {
        let before = self.len();
        (self.numbered).extend(later.numbered.iter().map(|index| before + index));
        self.has_names |= later.has_names;
        self.marks.append(later.marks);
        self.table.masses.append(&mut later.table.masses);
        self.table.positions.append(&mut later.table.positions);
        self.table.velocities.append(&mut later.table.velocities);
    }

    fn len(&self) -> usize {
        self.dropped[0] + self.table.len() + self.dropped[1]
    }

    /// Drops bodies that cannot belong to the `part` of a table with at most `most` of them.
    pub(super) fn trim(&mut self, part: Share, most: usize) {
        let (held, first) = (self.table.len(), self.dropped[0]);
        let start = part.of(self.len() - self.numbered.len()).start - first;
        // Moving the rest up is worth it only now and then.
        let start = if start > held / 4 { start.min(held) } else { 0 };
        let end = (part.of(most).end.saturating_add(self.numbered.len()) - first).min(held);
        self.table.keep(start..end);
        self.dropped = [first + start, self.dropped[1] + held - end];
    }

    /// The part and the number of all bodies, or the line and the message for an ambiguous number such as `1,234`.
    pub(super) fn finish(mut self, part: Share) -> Result<(Table, usize), (u64, String)> {
        let (mut count, mut first) = (self.len(), self.dropped[0]);
        // Among rows that start with plain ids, `#2` is row 2 turned into a comment.
        if !self.has_names && self.numbered.len() < count {
            let held = Vec::from_iter(
                self.numbered
                    .iter()
                    .filter_map(|row| row.checked_sub(first)),
            );
            remove(&mut self.table.masses, &held);
            remove(&mut self.table.positions, &held);
            remove(&mut self.table.velocities, &held);
            (count, first) = (
                count - self.numbered.len(),
                first - (self.numbered.len() - held.len()),
            );
        }
        let own = part.of(count);
        self.table.keep(own.start - first..own.end - first);
        self.marks.ambiguity().map_or(Ok((self.table, count)), Err)
    }
}

/// Removes the values at `indices`, which ascend.
fn remove<T>(values: &mut Vec<T>, indices: &[usize]) {
    let mut index = 0..;
    values.retain(|_| {
        index
            .next()
            .is_some_and(|at| indices.binary_search(&at).is_err())
    });
}

impl Table {
    fn keep(&mut self, bodies: Range<usize>) {
        fn keep<V>(values: &mut Vec<V>, bodies: &Range<usize>) {
            values.truncate(bodies.end);
            values.drain(..bodies.start.min(values.len()));
        }
        keep(&mut self.masses, &bodies);
        keep(&mut self.positions, &bodies);
        keep(&mut self.velocities, &bodies);
    }
}
