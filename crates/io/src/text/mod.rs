//! What the readers of text files share: lines, numbers, column names and quoting in messages.

pub(crate) mod column_names;
mod lines;
pub(crate) mod number;

pub(crate) use lines::Lines;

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
