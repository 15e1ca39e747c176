//! Splits rows into cells.
//!
//! `csv-core` parses the cells in quotes. It cannot take whole rows, as CSV has no runs of blanks
//! as a separator, no blanks before a quote, and no comments after a row.

use std::cmp::Reverse;

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};

use crate::text::number;

/// The separator that stands for any run of spaces and tabs.
pub(super) const BLANKS: u8 = b' ';
pub(super) const TAB: u8 = b'\t';
pub(super) const SEPARATORS: [u8; 5] = [b';', b'|', b',', TAB, BLANKS];

#[derive(Default)]
pub(super) struct Splitter {
    /// A parser for each separator and kind of quote that has come up.
    parsers: Vec<([u8; 2], csv_core::Reader)>,
    /// The quoted cells of the latest row, without their quotes.
    unquoted: Vec<u8>,
}

impl Splitter {
    /// The cells of a row, without the blanks and quotes around them.
    pub(super) fn split<'a>(&'a mut self, row: &'a str, separator: u8) -> Vec<&'a str> {
        let mut rest = match separator {
            // Markdown and astropy also draw a bar before the first column.
            b'|' => row.trim_start().strip_prefix('|').unwrap_or(row),
            _ => row,
        };
        let is_ascii = row.is_ascii();
        self.unquoted.resize(row.len(), 0);
        let (mut room, mut cells) = (&mut self.unquoted[..], Vec::with_capacity(8));
        loop {
            rest = rest
                .trim_start_matches(|c: char| c.is_whitespace() && (c != '\t' || separator != TAB));
            let (cell, after) = match rest.as_bytes() {
                [] if separator == BLANKS => return cells,
                // A lone apostrophe, as in 't Hooft, does not start a quoted cell.
                [quote @ (b'"' | b'\''), inside @ ..] if inside.contains(quote) => {
                    let parser = parser_for(&mut self.parsers, separator, *quote);
                    let (result, read, written) = parser.read_field(rest.as_bytes(), room);
                    let cell;
                    (cell, room) = room.split_at_mut(written);
                    let goes_on = matches!(result, ReadFieldResult::Field { .. });
                    (
                        str::from_utf8(cell).unwrap_or_default().trim(),
                        goes_on.then(|| &rest[read..]),
                    )
                }
                bytes => {
                    let end = match separator {
                        BLANKS if !is_ascii => rest.find(char::is_whitespace),
                        BLANKS => memchr::memchr2(b' ', TAB, bytes),
                        mark => memchr::memchr(mark, bytes),
                    };
                    let skipped = usize::from(separator != BLANKS);
                    (
                        rest[..end.unwrap_or(rest.len())].trim_end(),
                        end.map(|end| &rest[end + skipped..]),
                    )
                }
            };
            cells.push(cell);
            let Some(after) = after else { return cells };
            rest = after;
        }
    }

    /// The separators other than tabs, ordered by how many numbers each finds in `row`, most first.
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

/// A parser at the start of a cell. Parsers are slow to build, so they are cached.
fn parser_for(
    parsers: &mut Vec<([u8; 2], csv_core::Reader)>,
    separator: u8,
    quote: u8,
) -> &mut csv_core::Reader {
    let known = parsers.iter().position(|(of, _)| *of == [separator, quote]);
    let index = known.unwrap_or_else(|| {
        // The input is a single row, so the row terminator can serve as a second separator, the
        // tab.
        let end = Terminator::Any(if separator == BLANKS { TAB } else { 0 });
        let mut builder = ReaderBuilder::new();
        builder.delimiter(separator).quote(quote).terminator(end);
        parsers.push(([separator, quote], builder.build()));
        parsers.len() - 1
    });
    parsers[index].1.reset();
    &mut parsers[index].1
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
    let is_separator = |character: char| character.is_whitespace() || ",;|\"".contains(character);
    let (mut is_quoted, mut closed_at) = (false, None);
    for at in memchr::memchr3_iter(b'"', b'#', b'!', row.as_bytes()) {
        let (before, rest) = row.split_at(at);
        match rest.as_bytes()[0] {
            b'"' if is_quoted => {
                // A quote that was left open by mistake meets the opening quote of a later cell.
                if before.contains('\n') && !rest[1..].chars().next().is_none_or(is_separator) {
                    return None;
                }
                (is_quoted, closed_at) = (false, Some(at));
            }
            // A doubled quote stands for one. Any other opens only at the start of a cell.
            b'"' if before.ends_with('"') => is_quoted = closed_at == Some(at - 1),
            b'"' => is_quoted = before.chars().next_back().is_none_or(is_separator),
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
