//! Splits rows into cells.
//!
//! `csv-core` parses the cells and their quotes. This module adds what CSV does not have: runs of
//! blanks as a separator, blanks around cells, and comments after a row.

use std::borrow::Cow;
use std::cmp::Reverse;

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};

use super::number;

/// The separator that stands for any run of spaces and tabs.
pub(super) const BLANKS: u8 = b' ';
pub(super) const TAB: u8 = b'\t';
pub(super) const SEPARATORS: [u8; 5] = [b';', b'|', b',', TAB, BLANKS];

/// Holds a parser for each of [`SEPARATORS`], and the cells of the latest row.
pub(super) struct Splitter {
    parsers: [csv_core::Reader; SEPARATORS.len()],
    bytes: Vec<u8>,
}

impl Splitter {
    pub(super) fn new() -> Self {
        // Rows arrive whole and never hold a zero byte, so nothing within one ends it.
        let end = Terminator::Any(0);
        let parser = |mark| ReaderBuilder::new().delimiter(mark).terminator(end).build();
        Self {
            parsers: SEPARATORS.map(parser),
            bytes: Vec::new(),
        }
    }

    /// The cells of a row, without the blanks and quotes around them.
    pub(super) fn split(&mut self, row: &str, separator: u8) -> Vec<&str> {
        let row = as_csv(row, separator);
        let index = SEPARATORS.iter().position(|&mark| mark == separator);
        let parser = &mut self.parsers[index.expect("a known separator")];
        parser.reset();
        self.bytes.resize(row.len(), 0);
        let (mut input, mut output) = (row.as_bytes(), &mut self.bytes[..]);
        let mut cells = Vec::with_capacity(8);
        loop {
            let is_padding = |&&byte: &&u8| byte == b' ' || (byte == TAB && separator != TAB);
            input = &input[input.iter().take_while(is_padding).count()..];
            if input.is_empty() {
                cells.extend((separator != BLANKS).then_some(""));
                return cells;
            }
            let (result, read, written) = parser.read_field(input, output);
            let (cell, rest) = output.split_at_mut(written);
            cells.push(str::from_utf8(cell).unwrap_or_default().trim());
            if !matches!(result, ReadFieldResult::Field { .. }) {
                return cells;
            }
            (input, output) = (&input[read..], rest);
        }
    }

    /// The separators other than tabs, first the one that finds the most numbers in `row`.
    pub(super) fn rank(&mut self, row: &str) -> Vec<u8> {
        let mut separators = SEPARATORS.to_vec();
        separators.retain(|&separator| separator != TAB);
        separators.sort_by_cached_key(|&separator| {
            let cells = self.split(row, separator);
            let (width, (numbers, values)) = (filled_width(&cells), number::count(&cells));
            (Reverse((numbers, values, cells.len() > 1)), width)
        });
        separators
    }
}

/// Spells blanks and quotes as the parser expects them.
fn as_csv(row: &str, separator: u8) -> Cow<'_, str> {
    let mut row = Cow::from(match separator {
        // Markdown and astropy also draw a bar before the first column.
        b'|' => row.trim_start().strip_prefix('|').unwrap_or(row),
        _ => row,
    });
    if separator == BLANKS && (row.contains('\t') || !row.is_ascii()) {
        row = row.replace(char::is_whitespace, " ").into();
    }
    if row.contains('\'') && !row.contains('"') && row.matches('\'').count() % 2 == 0 {
        row = row.replace('\'', "\"").into();
    }
    row
}

/// Whether a whole line is a comment.
pub(super) fn is_comment(line: &str) -> bool {
    let start = line.trim_start();
    // A spreadsheet that saves a comment again may put it in quotes.
    let unquoted = start.strip_prefix('"').unwrap_or(start);
    start.starts_with(['%', '!'])
        || start.starts_with("//")
        || (unquoted.starts_with('#') && !number::is_spreadsheet_error(unquoted))
}

/// What precedes the comment at the end of a row, or `None` if the row ends inside quotes.
pub(super) fn before_comment(row: &str) -> Option<&str> {
    let is_gap = |mark: char| mark.is_whitespace() || ",;|\"".contains(mark);
    let (mut is_quoted, mut closed_at) = (false, None);
    for at in memchr::memchr3_iter(b'"', b'#', b'!', row.as_bytes()) {
        let (before, rest) = row.split_at(at);
        match rest.as_bytes()[0] {
            b'"' if is_quoted => {
                // A quote that was left open by mistake meets the opening quote of a later cell.
                if before.contains('\n') && !rest[1..].chars().next().is_none_or(is_gap) {
                    return None;
                }
                (is_quoted, closed_at) = (false, Some(at));
            }
            // A doubled quote stands for one. Any other opens only at the start of a cell.
            b'"' if before.ends_with('"') => is_quoted = closed_at == Some(at - 1),
            b'"' => is_quoted = before.chars().next_back().is_none_or(is_gap),
            _ if is_quoted => {}
            // Microsoft's C library prints infinity as 1.#INF.
            b'#' if before.ends_with("1.") || number::is_spreadsheet_error(rest) => {}
            b'!' if !before.ends_with(char::is_whitespace) => {}
            _ => return Some(before),
        }
    }
    (!is_quoted).then_some(row)
}

/// Whether there is nothing but blanks, separators and empty quotes.
pub(super) fn is_blank(text: &str) -> bool {
    text.chars()
        .all(|character| character.is_whitespace() || ",;|\"".contains(character))
}

/// The number of cells up to the last that holds something.
pub(super) fn filled_width(cells: &[&str]) -> usize {
    cells
        .iter()
        .rposition(|cell| !cell.is_empty())
        .map_or(0, |last| last + 1)
}

/// Whether the cells make `width` columns. Empty cells at the end count as far as they are needed.
pub(super) fn has_width(cells: &[&str], width: usize) -> bool {
    (filled_width(cells)..=cells.len()).contains(&width)
}

/// Text from the file, made short and printable for a message.
pub(crate) fn excerpt(text: &str) -> String {
    let mut characters = text.trim().chars();
    let printable = |character: char| {
        if character.is_control() {
            ' '
        } else {
            character
        }
    };
    let start: String = characters.by_ref().take(60).map(printable).collect();
    let more = if characters.next().is_some() {
        "..."
    } else {
        ""
    };
    format!("`{start}{more}`")
}
