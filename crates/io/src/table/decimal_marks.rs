//! Tells decimal commas from thousands separators.

use crate::text::excerpt;
use crate::text::number::MINUS_SIGN;

/// Watches for `1,234` and `1.234`, where the comma or point may be a decimal mark or a thousands
/// separator. Only the other numbers in the file can decide.
#[derive(Default)]
pub(super) struct DecimalMarks {
    /// Whether a comma was seen that cannot group thousands, as in `0,5`.
    has_decimal_comma: bool,
    ambiguous_comma: Option<(u64, String)>,
    ambiguous_point: Option<(u64, String)>,
}

impl DecimalMarks {
    pub(super) fn note(&mut self, line: u64, cell: &str) {
        if cell.bytes().any(|byte| byte == b',') {
            if may_group_thousands(cell, ',') {
                self.ambiguous_comma
                    .get_or_insert_with(|| (line, excerpt(cell)));
            } else {
                self.has_decimal_comma = true;
            }
        } else if self.ambiguous_point.is_none() && may_group_thousands(cell, '.') {
            self.ambiguous_point = Some((line, excerpt(cell)));
        }
    }

    /// Adds what was seen further down the file.
    pub(super) fn append(&mut self, later: Self) {
        self.has_decimal_comma |= later.has_decimal_comma;
        self.ambiguous_comma = self.ambiguous_comma.take().or(later.ambiguous_comma);
        self.ambiguous_point = self.ambiguous_point.take().or(later.ambiguous_point);
    }

    /// The line and the message for the first number that is still ambiguous at the end of the
    /// file.
    pub(super) fn ambiguity(self) -> Option<(u64, String)> {
        let (line, cell) = if self.has_decimal_comma {
            self.ambiguous_point
        } else {
            self.ambiguous_comma
        }?;
        let problem = format!(
            "{cell} is ambiguous, as it may contain a thousands separator; \
             save the table with decimal points and without thousands separators"
        );
        Some((line, problem))
    }
}

fn may_group_thousands(cell: &str, mark: char) -> bool {
    if cell.as_bytes().iter().nth_back(3) != Some(&(mark as u8)) {
        return false;
    }
    let unsigned = cell.trim_start_matches(['+', '-', MINUS_SIGN]);
    unsigned.len() <= "999,999".len()
        && unsigned.split_once(mark).is_some_and(|(whole, fraction)| {
            whole.starts_with(|digit| ('1'..='9').contains(&digit))
                && fraction.len() == 3
                && fraction.bytes().all(|byte| byte.is_ascii_digit())
        })
}
