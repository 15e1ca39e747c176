//! What the text formats share: lines, numbers, column names, quoting in messages, and the threads
//! that parse and print rows.

mod blocks;
pub(crate) mod column_names;
mod lines;
pub(crate) mod number;
mod print;

pub(crate) use blocks::{Block, parse_blocks};
pub(crate) use lines::Lines;
pub(crate) use print::print_rows;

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
