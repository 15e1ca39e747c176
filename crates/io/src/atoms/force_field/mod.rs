//! LAMMPS's files of a force field: *commands* such as `pair_style`, and the tables that they name.
//!
//! This module only reads them. What a command means is up to its caller.

mod commands;
mod metals;
mod tables;

pub use commands::{Command, read_commands};
pub use metals::{Element, Metal, MetalFormat, read_metal};
pub use tables::{PairTable, read_pair_table};

use super::text::words;

/// The words before any comment.
fn content(line: &str) -> Vec<&str> {
    words(line.split('#').next().unwrap_or_default())
}

/// The unit style after `UNITS:`, which the first line of a potential may have.
fn tagged_units(line: &str) -> Option<String> {
    Some(
        line.split_once("UNITS:")?
            .1
            .split_whitespace()
            .next()?
            .to_lowercase(),
    )
}
