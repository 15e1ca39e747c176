//! Finds a line's comment and separator, and splits it into cells.
//!
//! CSV parsers do not fit here: they take neither runs of blanks nor trailing comments.

/// What spreadsheets put in place of a number. Taken for a comment, one would hide its row.
const SPREADSHEET_ERRORS: [&str; 8] = [
    "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#SPILL!",
];

/// The narrowest table has four columns, so fewer marks than this are only punctuation.
const FEWEST_SEPARATORS: usize = 3;

/// Splits a line into what precedes its comment, and the comment with its marker.
pub(super) fn split_comment(line: &str) -> (&str, &str) {
    let start = line.trim_start();
    // A spreadsheet that saves a comment again may put it in quotes.
    let unquoted = start.strip_prefix('"').unwrap_or(start);
    if start.starts_with(['%', '!'])
        || start.starts_with("//")
        || (unquoted.starts_with('#') && !is_spreadsheet_error(unquoted))
    {
        return ("", unquoted);
    }
    let mut quoted = false;
    for at in memchr::memchr3_iter(b'"', b'#', b'!', line.as_bytes()) {
        let (before, rest) = line.split_at(at);
        let starts_comment = match rest.as_bytes()[0] {
            b'"' => {
                quoted = !quoted;
                false
            }
            // Microsoft's C library prints infinity as 1.#INF.
            b'#' => !before.ends_with("1.") && !is_spreadsheet_error(rest),
            _ => before.ends_with(char::is_whitespace),
        };
        if starts_comment && !quoted {
            return (before, rest);
        }
    }
    (line, "")
}

pub(super) fn is_spreadsheet_error(text: &str) -> bool {
    SPREADSHEET_ERRORS
        .iter()
        .any(|error| text.starts_with(error))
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

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Separator {
    /// Any run of spaces and tabs.
    Blanks,
    /// Each occurrence of this character, so that cells can be empty or hold spaces.
    Mark(char),
}

impl Separator {
    pub(super) const TAB: Self = Self::Mark('\t');

    pub(super) fn of(line: &str) -> Self {
        let outside_quotes: Vec<&str> = line.split('"').step_by(2).collect();
        let bare = outside_quotes.join("_");
        let words: Vec<&str> = bare.split_whitespace().collect();
        let is_frequent = |mark| bare.matches(mark).count() >= FEWEST_SEPARATORS;
        // As in `1,5 2,5 3,5 4,5`.
        let commas_are_decimal = words.len() > FEWEST_SEPARATORS
            && words
                .iter()
                .all(|word| word.matches(',').count() <= 1 && word.trim_matches(',') == *word);
        let marks: &[char] = if commas_are_decimal {
            &[';', '|']
        } else {
            &[';', '|', ',']
        };
        let frequent = marks.iter().find(|&&mark| is_frequent(mark));
        let only = || {
            marks
                .iter()
                .find(|&&mark| words.len() == 1 && bare.contains(mark))
        };
        frequent
            .or_else(only)
            .map_or(Self::Blanks, |&mark| Self::Mark(mark))
    }

    /// The cells, without the blanks and quotes around them.
    pub(super) fn split(self, line: &str) -> Vec<&str> {
        let mut rest = match self {
            // Markdown and astropy also draw a bar before the first column.
            Self::Mark('|') => line.trim_start().strip_prefix('|').unwrap_or(line),
            _ => line,
        };
        let mut cells = Vec::with_capacity(8);
        loop {
            rest = rest.trim_start_matches(|c: char| c.is_whitespace() && self != Self::Mark(c));
            let quoted = quoted_length(rest);
            let found = match self {
                Self::Blanks if rest.is_empty() => return cells,
                Self::Blanks => rest[quoted..].split_once(char::is_whitespace),
                Self::Mark(mark) => rest[quoted..].split_once(mark),
            };
            let length = found.map_or(rest.len(), |(tail, _)| quoted + tail.len());
            let cell = rest[..length].trim_end();
            let is_quoted = quoted > 0 && quoted == cell.len();
            cells.push(if is_quoted {
                cell[1..quoted - 1].trim()
            } else {
                cell
            });
            match found {
                Some((_, after)) => rest = after,
                None => return cells,
            }
        }
    }
}

/// The bytes from an opening quote to the closing one, both included; zero if there is no pair.
fn quoted_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let Some(&quote @ (b'"' | b'\'')) = bytes.first() else {
        return 0;
    };
    let mut length = 0;
    // A doubled quote stands for one, and reads here as the start of a further quoted run.
    while bytes.get(length) == Some(&quote) {
        match memchr::memchr(quote, &bytes[length + 1..]) {
            Some(inside) => length += inside + 2,
            None => break,
        }
    }
    length
}
