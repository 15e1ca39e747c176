//! Reads a table from a NumPy `.npy` file.

use std::collections::btree_map::{BTreeMap, Entry};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};

use super::Table;
use super::columns::{COLUMNS_HINT, ColumnSpec, Columns};
use crate::share::Share;
use crate::text::column_names::without_brackets;
use crate::{Error, Result};

const MAGIC: [u8; 6] = *b"\x93NUMPY";

/// An array with more columns is probably transposed, and is refused.
const MAX_COLUMNS: u64 = 4096;

/// So many rows are read at a time.
const BLOCK_ROWS: usize = 1 << 14;

/// Where the values of a column lie among the array's bytes.
struct Column {
    name: String,
    /// `None` for a field that has a structure of its own.
    number_type: Option<TypeStr>,
    /// That of the rows which hold it, and its place in each.
    start: usize,
    offset: usize,
    stride: usize,
}

/// False for a pipe, from which nothing is read.
pub(super) fn is_array(path: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    path.is_file()
        && (File::open(path).and_then(|mut file| file.read_exact(&mut start))).is_ok()
        && start == MAGIC
}

/// Returns the number of all rows too.
pub(super) fn read(path: &Path, spec: &ColumnSpec, share: Share) -> Result<(Table, usize)> {
    let (unreadable, invalid) = (
        |source| Error::read(path, source),
        |problem| Error::invalid(format!("{}: {problem}", path.display())),
    );
    let mut file = File::open(path).map_err(unreadable)?;
    let header = NpyHeader::from_reader(&mut file).map_err(unreadable)?;
    let start = file.stream_position().map_err(unreadable)?;
    let len = file
        .metadata()
        .map_err(unreadable)?
        .len()
        .saturating_sub(start);
    let (count, stored) = stored_columns(&header, len as usize).map_err(invalid)?;
    let columns = meanings(&header, &stored, spec).map_err(invalid)?;
    let (mut table, own) = (Table::with_columns(&columns), share.of(count));
    for first in own.clone().step_by(BLOCK_ROWS) {
        let (rows, mut blocks) = (first..own.end.min(first + BLOCK_ROWS), BTreeMap::new());
        for column in &stored {
            if let Entry::Vacant(block) = blocks.entry(column.start) {
                let bytes = block.insert(vec![0; rows.len() * column.stride]);
                let place = SeekFrom::Start(start + (column.start + first * column.stride) as u64);
                (file.seek(place).and_then(|_| file.read_exact(bytes))).map_err(unreadable)?;
            }
        }
        let blocks = Vec::from_iter(stored.iter().map(|column| &blocks[&column.start]));
        for row in rows {
            let number = |column: usize| stored[column].number(blocks[column], row - first);
            let text = |column: usize| match (number(column), &stored[column].number_type) {
                (Some(value), _) => value.to_string(),
                (None, Some(other)) => format!("of type {other}"),
                (None, None) => "a record".to_owned(),
            };
            let body = columns.body(number, text);
            table.push(
                body.map_err(|problem| {
                    invalid(format!("in row {row}, counted from 0, {problem}"))
                })?,
            );
        }
    }
    Ok((table, count))
}

fn meanings(header: &NpyHeader, stored: &[Column], spec: &ColumnSpec) -> Result<Columns, String> {
    let names = Vec::from_iter(stored.iter().map(|column| column.name.as_str()));
    let columns = match (spec, header.dtype()) {
        (ColumnSpec::FromFile, DType::Plain(_)) => Columns::default_order(stored.len()),
        (_, DType::Plain(_)) => spec.under(&names),
        _ => (spec.under(&names)).map_err(|problem| {
            format!(
                "with the fields {} {problem}; {COLUMNS_HINT}",
                names.join(", ")
            )
        }),
    };
    let columns = columns.map_err(|problem| format!("the array {problem}"))?;
    if columns.width != stored.len() {
        let (found, listed) = (stored.len(), columns.width);
        return Err(format!(
            "the array has {found} columns, but --columns lists {listed}"
        ));
    }
    Ok(columns)
}

/// The number of rows, and the columns, of an array whose values take `len` bytes.
fn stored_columns(header: &NpyHeader, len: usize) -> Result<(usize, Vec<Column>), String> {
    let (dtype, shape) = (header.dtype(), header.shape());
    let item_len = (dtype.num_bytes().filter(|_| !dtype.uses_pickled_array()))
        .ok_or("the array holds Python objects; save it as numbers")?;
    let needed = (shape.iter()).fold(item_len as u64, |len, &extent| len.saturating_mul(extent));
    if needed > len as u64 {
        return Err(format!(
            "the file is truncated after {len} of the array's {needed} bytes"
        ));
    }
    let column = |name, dtype: &DType, offset, stride| Column {
        name,
        number_type: match dtype {
            DType::Plain(plain) => Some(plain.clone()),
            _ => None,
        },
        start: 0,
        offset,
        stride,
    };
    let mut columns = Vec::new();
    match (&dtype, shape) {
        (DType::Plain(_), &[count, width @ ..=MAX_COLUMNS]) => {
            let nth = |index: usize| match header.order() {
                Order::C => column(
                    String::new(),
                    &dtype,
                    index * item_len,
                    item_len.saturating_mul(width as usize),
                ),
                Order::Fortran => Column {
                    start: index * item_len * count as usize,
                    ..column(String::new(), &dtype, 0, item_len)
                },
            };
            columns.extend((0..width as usize).map(nth));
        }
        (DType::Record(fields), [_]) => {
            let mut offset = 0;
            for field in fields {
                let name = without_brackets(&field.name);
                let field_len = field.dtype.num_bytes().unwrap_or(0);
                match &field.dtype {
                    DType::Array(3, element) => columns.extend((0..3).map(|axis| {
                        let offset = offset + axis * (field_len / 3);
                        column(format!("{name}{axis}"), element, offset, item_len)
                    })),
                    // NumPy pads aligned records with fields that have no name.
                    _ if field.name.is_empty() => {}
                    other => columns.push(column(name, other, offset, item_len)),
                }
                offset += field_len;
            }
        }
        _ => {
            return Err(format!(
                "the array has the shape {shape:?}; give a row for each body"
            ));
        }
    }
    Ok((shape[0] as usize, columns))
}

impl Column {
    fn number(&self, bytes: &[u8], row: usize) -> Option<f64> {
        let number_type = self.number_type.as_ref()?;
        let len = number_type
            .num_bytes()
            .filter(|len| (1..=8).contains(len))?;
        let stored = &bytes[self.offset + row * self.stride..][..len];
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = match number_type.endianness() {
            Endianness::Big => stored.iter().fold(0, append),
            _ => stored.iter().rfold(0, append),
        };
        let unused_bits = 64 - 8 * len;
        match (number_type.type_char(), len) {
            (TypeChar::Float, 4) => Some(f32::from_bits(bits as u32).into()),
            (TypeChar::Float, 8) => Some(f64::from_bits(bits)),
            (TypeChar::Uint, _) => Some(bits as f64),
            (TypeChar::Int, _) => Some(((bits << unused_bits).cast_signed() >> unused_bits) as f64),
            _ => None,
        }
    }
}
