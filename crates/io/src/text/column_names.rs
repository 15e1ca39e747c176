//! The parts of column names that tables and XYZ files have in common.

pub(crate) const POSITION_WORDS: [&str; 9] = [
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
pub(crate) const VELOCITY_WORDS: [&str; 5] = ["v", "vel", "velocity", "velocities", "dot"];

/// Drops units in brackets, whose spaces and commas would otherwise make columns. The index in
/// `pos[0]` stays.
pub(crate) fn without_brackets(text: &str) -> String {
    let (mut bare, mut inside, mut depth) = (String::new(), String::new(), 0_usize);
    for character in text.chars() {
        match character {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => {
                depth = depth.saturating_sub(1);
                if ["0", "1", "2"].contains(&inside.as_str()) && is_vector(&bare) {
                    bare.push_str(&inside);
                }
                inside.clear();
            }
            _ if depth == 0 => bare.push(character),
            _ => inside.push(character),
        }
    }
    bare
}

/// Whether `text` ends in the name of a whole vector, so that a number after it is an index and
/// not the number of a column, as in `x(1)`.
fn is_vector(text: &str) -> bool {
    let end = text[text.floor_char_boundary(text.len().saturating_sub(16))..].to_lowercase();
    let mut words = POSITION_WORDS.iter().chain(&VELOCITY_WORDS);
    words.any(|word| word.len() > 1 && end.ends_with(word))
}
