//! Recognizes column names.

use super::cells::{Separator, excerpt, filled_width};
use super::{AT_REST, QUANTITIES};

const MASS_NAMES: [&str; 5] = ["m", "mass", "masses", "particlemass", "mstar"];
const POSITION_WORDS: [&str; 9] = [
    "",
    "r",
    "pos",
    "position",
    "positions",
    "coord",
    "coords",
    "coordinate",
    "coordinates",
];
const VELOCITY_WORDS: [&str; 5] = ["v", "vel", "velocity", "velocities", "dot"];

/// Units that are joined to a name without brackets, as in `x_kpc`.
const UNITS: [&str; 17] = [
    "msun", "msol", "kg", "g", "mpc", "kpc", "pc", "au", "km", "cm", "m", "kms", "kmps", "cms",
    "ms", "mps", "code",
];

/// Names that may stand for velocities, but also for momenta, offsets or energies.
const UNCERTAIN_VELOCITIES: [&str; 8] = ["u", "w", "px", "py", "pz", "dx", "dy", "dz"];

/// Words that give a sentence away, even if it has as many words as the rows have columns.
const LINKING_WORDS: [&str; 8] = ["in", "and", "the", "of", "is", "are", "with", "at"];

/// A line above the rows that names at least one quantity. It may yet be a title or a remark.
pub(super) struct Header {
    pub(super) line: u64,
    pub(super) excerpt: String,
    pub(super) is_comment: bool,
    pub(super) separator: Separator,
    /// The number of columns, named or not.
    pub(super) width: usize,
    /// Whether rows may start with an index that has no cell here, as pandas and R write them.
    pub(super) may_omit_index: bool,
    /// Each name's column, and its index into [`QUANTITIES`].
    named: Vec<(usize, usize)>,
    ordinary_words: usize,
    has_linking_word: bool,
    uncertain_velocities: usize,
}

impl Header {
    pub(super) fn parse(line: u64, text: &str, is_comment: bool) -> Option<Self> {
        let bare = without_brackets(without_label(text));
        let mut separator = Separator::of(&bare);
        let mut cells = separator.split(&bare);
        if separator == Separator::Blanks && bare.contains('\t') {
            // Names may hold spaces if tabs part them, but tabs may also just align groups of names.
            let mut tabbed = Separator::TAB.split(bare.trim());
            tabbed.retain(|cell| !cell.is_empty());
            if count_quantities(&tabbed) >= count_quantities(&cells) {
                (separator, cells) = (Separator::TAB, tabbed);
            }
        }
        let mut header = Self {
            line,
            excerpt: excerpt(text),
            is_comment,
            separator,
            width: filled_width(&cells),
            may_omit_index: !is_comment && text.starts_with([' ', '\t', '"']),
            named: Vec::new(),
            ordinary_words: 0,
            has_linking_word: cells.iter().any(|cell| LINKING_WORDS.contains(cell)),
            uncertain_velocities: 0,
        };
        for (column, cell) in cells.iter().enumerate() {
            if let Some(quantity) = quantity(cell) {
                header.named.push((column, quantity));
                continue;
            }
            let word = cell.trim_end_matches([',', '.', ';', ':']);
            let name = simplify(cell);
            header.ordinary_words +=
                usize::from(word.len() > 1 && word.chars().all(char::is_alphabetic));
            header.uncertain_velocities += usize::from(
                name.starts_with('v')
                    || name.contains("vel")
                    || name.contains("speed")
                    || UNCERTAIN_VELOCITIES.contains(&name.as_str()),
            );
        }
        (!header.named.is_empty()).then_some(header)
    }

    /// The column of each of the first four or all seven [`QUANTITIES`], or what is wrong.
    pub(super) fn columns(&self) -> Result<Vec<usize>, String> {
        if self.has_linking_word && self.separator == Separator::Blanks {
            return Err(format!(
                "{} reads as a sentence that may give the order of the columns; \
                 add a header line of names only, such as m x y z vx vy vz",
                self.excerpt
            ));
        }
        // Starting bodies at rest because their velocities have odd names would be a silent misread.
        let moving = self.named.iter().any(|&(_, quantity)| quantity >= AT_REST)
            || self.uncertain_velocities >= 3;
        let needed = if moving {
            &QUANTITIES[..]
        } else {
            &QUANTITIES[..AT_REST]
        };
        let (mut columns, mut missing) = (Vec::new(), Vec::new());
        for (quantity, &name) in needed.iter().enumerate() {
            let mut found = self.named.iter().filter(|&&(_, named)| named == quantity);
            match (found.next(), found.next()) {
                (Some(&(column, _)), None) => columns.push(column),
                (None, _) => missing.push(name),
                _ => {
                    return Err(format!(
                        "the header {} names {name} twice; rename one",
                        self.excerpt
                    ));
                }
            }
        }
        if missing.is_empty() {
            return Ok(columns);
        }
        Err(format!(
            "the header {} has no column for {}; name the columns m x y z vx vy vz, in any order",
            self.excerpt,
            missing.join(", ")
        ))
    }

    /// Whether the line can be passed over as a sentence that happens to mention a quantity, above
    /// rows of `row_width` cells that will be read in the usual order.
    pub(super) fn is_remark(&self, row_width: usize) -> bool {
        let mut quantities: Vec<usize> = self.named.iter().map(|&(_, quantity)| quantity).collect();
        quantities.dedup();
        let is_sentence = self.separator == Separator::Blanks && self.ordinary_words >= 2;
        let is_as_wide = self.width == row_width && !self.has_linking_word;
        match quantities.len() {
            1 => is_sentence || !is_as_wide,
            2 => is_sentence,
            _ => is_sentence && !is_as_wide && quantities.is_sorted(),
        }
    }
}

/// Drops a start such as `columns:`, but not the number in `1:m 2:x`.
fn without_label(text: &str) -> &str {
    match text.split_once([':', '=']) {
        Some((label, rest))
            if label
                .chars()
                .all(|character| character.is_alphabetic() || character == ' ')
                && label.split(' ').all(|word| quantity(word).is_none()) =>
        {
            rest
        }
        _ => text,
    }
}

/// Drops units in brackets, whose spaces and commas would otherwise make columns. The index in
/// `pos[0]` leaves a mark, so that the name does not pass for an ordinary word.
fn without_brackets(text: &str) -> String {
    let mut bare = String::new();
    let mut depth = 0_usize;
    for character in text.chars() {
        match character {
            '(' | '[' | '{' => {
                if depth == 0 && bare.ends_with(char::is_alphabetic) {
                    bare.push('_');
                }
                depth += 1;
            }
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ if depth == 0 => bare.push(character),
            _ => {}
        }
    }
    bare
}

fn count_quantities(cells: &[&str]) -> usize {
    cells.iter().filter_map(|cell| quantity(cell)).count()
}

/// The index into [`QUANTITIES`] that a column name stands for.
fn quantity(cell: &str) -> Option<usize> {
    let without_unit = || {
        let mut cuts = cell
            .match_indices(['_', ' '])
            .rev()
            .take(3)
            .map(|(at, _)| cell.split_at(at));
        cuts.find_map(|(name, unit)| {
            let is_unit = UNITS.contains(&simplify(unit).as_str());
            is_unit.then(|| look_up(&simplify(name))).flatten()
        })
    };
    look_up(&simplify(cell)).or_else(without_unit)
}

/// Lower-case letters and digits, without a column number before or `/unit` after.
fn simplify(cell: &str) -> String {
    let name = cell.split('/').next().unwrap_or(cell);
    let name = match name.split_once([':', '.', '_']) {
        Some((number, rest)) if number.parse::<u32>().is_ok() => rest,
        _ => name,
    };
    name.chars()
        .filter(|character| character.is_alphanumeric())
        .collect::<String>()
        .to_lowercase()
}

fn look_up(name: &str) -> Option<usize> {
    if MASS_NAMES.contains(&name) {
        return Some(0);
    }
    ['x', 'y', 'z']
        .into_iter()
        .enumerate()
        .find_map(|(axis, letter)| {
            [name.strip_suffix(letter), name.strip_prefix(letter)]
                .into_iter()
                .flatten()
                .find_map(|word| {
                    let position = POSITION_WORDS.contains(&word).then_some(1 + axis);
                    position.or(VELOCITY_WORDS.contains(&word).then_some(AT_REST + axis))
                })
        })
}
