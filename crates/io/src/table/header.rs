//! Distinguishes a header from the titles and comments above the rows.

use std::cmp::Reverse;

use super::cells::{BLANKS, SEPARATORS, Splitter, TAB, filled_width};
use super::columns::{COLUMNS_HINT, ColumnSpec, Columns};
use super::names;
use crate::text::column_names::without_brackets;
use crate::text::{excerpt, number};

/// Words that mark a line as a sentence, even if it has as many words as the rows have columns.
const SENTENCE_WORDS: &str = "in and the of is are with at";

/// Words that are usual in a title, and unusual as the name of a column.
const TITLE_WORDS: &str = "by for from to on my this bodies particles stars galaxies data table \
    catalog catalogue model run simulation snapshot initial conditions test sphere system";

/// A line of words above the rows, which may be their header.
pub(super) struct HeaderCandidate {
    pub(super) line: u64,
    pub(super) excerpt: String,
    pub(super) is_comment: bool,
    pub(super) separator: u8,
    /// The columns that it names, or why it cannot be the header.
    pub(super) columns: Result<Columns, String>,
    /// Whether rows may start with an index that has no name here, as pandas and R write them.
    pub(super) may_omit_index: bool,
    names: Vec<String>,
    quantities: Vec<Option<usize>>,
}

impl HeaderCandidate {
    pub(super) fn parse(
        line: u64,
        text: &str,
        is_comment: bool,
        spec: &ColumnSpec,
        splitter: &mut Splitter,
    ) -> Self {
        let bare = without_brackets(without_label(text));
        let occurs = |&separator: &u8| separator == BLANKS || bare.contains(char::from(separator));
        let readings = SEPARATORS.into_iter().filter(occurs).map(|separator| {
            let mut names = splitter.split(&bare, separator);
            // Several tabs in a row only align the names.
            names.retain(|name| separator != TAB || !name.is_empty());
            names.truncate(filled_width(&names));
            Self {
                line,
                excerpt: excerpt(text),
                is_comment,
                separator,
                columns: spec.under(&names),
                may_omit_index: !is_comment && text.starts_with([' ', '\t', '"']),
                quantities: names::quantities(&names),
                names: names.into_iter().map(str::to_owned).collect(),
            }
        });
        let best = readings.min_by_key(|reading| {
            let is_chosen = matches!(spec, ColumnSpec::ByName(_)) && reading.columns.is_ok();
            Reverse((is_chosen, reading.named().len(), reading.names.len() >= 3))
        });
        let mut candidate = best.expect("blanks are always tried");
        if candidate.has_any(SENTENCE_WORDS) && matches!(spec, ColumnSpec::FromFile) {
            let problem = "reads as a sentence, which may give the order of the columns";
            candidate.columns = Err(problem.into());
        }
        candidate
    }

    /// An error message if this line seems to name the columns or to be a damaged row, so that rows
    /// of `width` cells must not be read in the default order. `is_last` says that it is the last
    /// line of text above the rows.
    pub(super) fn conflict_with_default_order(
        &self,
        width: usize,
        is_last: bool,
    ) -> Option<String> {
        let names = Vec::from_iter(self.names.iter().map(String::as_str));
        let is_word = |name: &str| {
            let word = name.trim_end_matches([',', '.', ';', ':']);
            word.len() > 1 && word.chars().skip(1).all(char::is_lowercase)
        };
        let unknown = (names.iter().zip(&self.quantities)).filter(|(_, of)| of.is_none());
        let is_sentence =
            self.separator == BLANKS && unknown.filter(|(name, _)| is_word(name)).count() >= 2;
        let is_title = self.has_any(SENTENCE_WORDS)
            || self.has_any(TITLE_WORDS)
            || (is_sentence && self.is_comment && !is_last);
        let is_as_wide = names.len() == width || (self.may_omit_index && names.len() + 1 == width);
        let has_numbers = number::count(&names).0 > 0;
        let (named, excerpt) = (self.named(), &self.excerpt);
        if is_as_wide && !is_title && has_numbers && !self.is_comment {
            return Some(format!(
                "{excerpt} looks like a row with cells that are not numbers; \
                 fix it, or start it with # if it is a title"
            ));
        }
        let may_be_header = match named.len() {
            _ if is_as_wide && !is_title && !has_numbers => true,
            0 => false,
            1 => self.moves_a_column(width),
            2 => !is_sentence,
            _ => !(is_sentence && named.is_sorted()),
        };
        may_be_header.then(|| match &self.columns {
            Ok(columns) => format!(
                "the header {excerpt} has {} columns, but the first row has {width}; \
                 give each column one name and one value",
                columns.width
            ),
            Err(problem) => format!("the header {excerpt} {problem}; {COLUMNS_HINT}"),
        })
    }

    /// Whether this is a line such as `Column 4: mass`, and that contradicts the default order.
    fn moves_a_column(&self, width: usize) -> bool {
        let skipped = usize::from(self.names[0].to_lowercase().starts_with("col"));
        let number = self
            .names
            .get(skipped)
            .and_then(|number| number.trim_matches([':', '.', '#']).parse::<usize>().ok());
        let described = self.quantities.get(skipped + 1).copied().flatten();
        let usual = Columns::default_order(width).map(|usual| usual.names());
        match (number, described, usual) {
            (Some(number @ 1..), Some(quantity), Ok(usual)) => {
                (usual.get(number - 1)).is_some_and(|name| name != super::QUANTITIES[quantity])
            }
            _ => false,
        }
    }

    /// The quantities that the line names, each once, in its order.
    fn named(&self) -> Vec<usize> {
        let mut named = Vec::new();
        for &quantity in self.quantities.iter().flatten() {
            if !named.contains(&quantity) {
                named.push(quantity);
            }
        }
        named
    }

    fn has_any(&self, words: &str) -> bool {
        let is_listed = |name: &String| {
            // A name in capitals, such as `AT`, is a column name.
            let name = name.trim_end_matches([',', '.', ':']);
            let is_lower = name.chars().skip(1).all(char::is_lowercase);
            is_lower && words.split(' ').any(|word| word.eq_ignore_ascii_case(name))
        };
        self.separator == BLANKS && self.names.iter().any(is_listed)
    }
}

/// Drops a start such as `columns:`, but not the number in `1:m 2:x`.
fn without_label(text: &str) -> &str {
    let is_label = |label: &str| {
        let words = Vec::from_iter(label.split(' '));
        words.concat().chars().all(char::is_alphabetic)
            && names::quantities(&words).iter().all(Option::is_none)
    };
    let labeled = text.split_once([':', '=']);
    (labeled.filter(|(label, _)| is_label(label))).map_or(text, |(_, rest)| rest)
}
