//! Gadget's binary formats 1 and 2.
//!
//! A file is a sequence of Fortran *records*: a header, then one *block* for each quantity. Format
//! 2 puts a four-letter *label* before each block. Neither format says which particle types a block
//! covers or how wide its values are, so this *shape* is inferred from the block's length. The
//! *dialect* is the format number and the byte order.

mod block;
mod header;
mod layout;
mod records;
mod shape;

use std::path::Path;

pub use block::Block;
pub use records::Dialect;

use super::part::Part;
use crate::{Error, Result};
use header::BinaryHeader;
use layout::Layout;
use records::Records;

/// The number of particle types.
const TYPES: usize = 6;

pub fn read_part(path: &Path, dialect: Dialect) -> Result<Part> {
    let mut records = Records::open(path, dialect)?;
    let stored = BinaryHeader::parse(&records.header()?, dialect)
        .map_err(|problem| Error::snapshot(path, problem))?;
    let mut notes = Vec::new();
    let header = stored.describe(dialect, &mut notes);
    let layout = Layout {
        path,
        header: &stored,
        dialect,
    };
    let groups = (layout.groups(records.blocks(&layout)?, &mut notes))
        .map_err(|problem| Error::snapshot(path, problem))?;
    Ok(Part {
        path: path.to_owned(),
        header,
        kernel_gamma: Some(1.0),
        part_count: stored.part_count,
        header_totals: stored.totals.to_vec(),
        groups,
        notes,
    })
}
