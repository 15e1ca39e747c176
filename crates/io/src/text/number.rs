//! Numbers as C, Fortran and spreadsheets spell them.

pub(crate) const MINUS_SIGN: char = '\u{2212}';

/// What spreadsheets put in place of a number. If these counted as comments, their rows would be
/// silently dropped.
const SPREADSHEET_ERRORS: [&str; 8] = [
    "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#SPILL!",
];

pub(crate) fn parse(cell: &str) -> Option<f64> {
    cell.parse().ok().or_else(|| respell(cell).parse().ok())
}

fn respell(cell: &str) -> String {
    let mut text: String = cell
        .chars()
        .map(|character| match character {
            'D' | 'd' | 'Q' | 'q' => 'e',
            ',' => '.',
            MINUS_SIGN => '-',
            other => other,
        })
        .collect();
    // Fortran drops the letter when the exponent has three digits: 1.0-100.
    if let Some(sign) = text.rfind(['+', '-']) {
        let mantissa = &text[..sign];
        if text.len() - sign == 4 && mantissa.contains('.') && !mantissa.ends_with(['e', 'E']) {
            text.insert(sign, 'e');
        }
    }
    text
}

/// Whether a number is an integer that could be an id.
pub(crate) fn is_id(value: f64) -> bool {
    value.fract() == 0.0 && value.abs() <= u64::MAX as f64
}

pub(crate) fn is_spreadsheet_error(text: &str) -> bool {
    (SPREADSHEET_ERRORS.iter()).any(|error| text.starts_with(error))
}

/// How many of the cells are numbers, and how many [resemble one](resembles_value).
pub(crate) fn count(cells: &[&str]) -> (usize, usize) {
    let count = |test: fn(&str) -> bool| cells.iter().filter(|cell| test(cell)).count();
    (count(|cell| parse(cell).is_some()), count(resembles_value))
}

/// Whether a cell was meant as a value, even a damaged or missing one, rather than as a word.
pub(crate) fn resembles_value(cell: &str) -> bool {
    let unsigned = cell.trim_start_matches(['+', '-', MINUS_SIGN, '(', '.', '"']);
    let is_date_or_time = unsigned.contains([':', '/'])
        || (unsigned.matches('-').count() == 2 && !cell.contains('.'));
    (unsigned.starts_with(char::is_numeric) && !is_date_or_time)
        || parse(cell).is_some()
        || is_spreadsheet_error(cell)
        || ["na", "n/a", "null", "none"]
            .iter()
            .any(|word| cell.eq_ignore_ascii_case(word))
}
