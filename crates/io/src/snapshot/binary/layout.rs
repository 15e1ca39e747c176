//! Works out what each block holds, and for which types, from its label or place and its length.

use std::array::from_fn;

use super::header::BinaryHeader;
use super::records::Record;
use super::{Block, Dialect, TYPES};
use crate::snapshot::part::{Entry, Group, Storage};

const ALL: &[usize] = &[0, 1, 2, 3, 4, 5];
const GAS: &[usize] = &[0];
const STARS: &[usize] = &[4];
const GAS_AND_STARS: &[usize] = &[0, 4];
const BLACK_HOLES: &[usize] = &[5];

/// The blocks that format 1 starts with.
pub fn usual_order(header: &BinaryHeader) -> Vec<&'static str> {
    let mut names = vec!["POS", "VEL", "ID"];
    if header.counts_with_masses() != [0; TYPES] {
        names.push("MASS");
    }
    if header.counts[0] > 0 {
        names.extend(["U", "RHO"]);
    }
    names
}

/// The rows that a block has for each type, and the values in a row.
#[derive(Clone, Copy)]
struct Shape {
    counts: [u64; TYPES],
    width: u64,
}

impl Shape {
    fn new(header: &BinaryHeader, types: &[usize], width: u64) -> Self {
        let counts = from_fn(|index| header.counts[index] * u64::from(types.contains(&index)));
        Self { counts, width }
    }

    fn values(&self) -> u64 {
        self.counts.iter().sum::<u64>() * self.width
    }

    /// The bytes in a value, if the block has this shape.
    fn value_len(&self, record: &Record) -> Option<u64> {
        [4, 8]
            .into_iter()
            .find(|len| len * self.values() == record.len)
    }

    /// The shape of a block that every version of Gadget writes alike.
    fn required(header: &BinaryHeader, name: &str) -> Option<Self> {
        match name {
            "POS" | "VEL" => Some(Self::new(header, ALL, 3)),
            "ID" => Some(Self::new(header, ALL, 1)),
            "MASS" => Some(Self {
                counts: header.counts_with_masses(),
                width: 1,
            }),
            _ => None,
        }
    }

    /// The likeliest shape of another block. `real_len` is the length of a coordinate.
    fn guess(header: &BinaryHeader, record: &Record, real_len: u64) -> Option<Self> {
        let (owners, widths): (&[&[usize]], &[u64]) = match record.name.as_str() {
            "U" | "RHO" | "HSML" => (&[GAS], &[1]),
            "POT" | "TSTP" => (&[ALL], &[1]),
            "ACCE" => (&[ALL], &[3]),
            "AGE" => (&[STARS, &[4, 5]], &[1]),
            "Z" => (&[GAS_AND_STARS], &[1]),
            _ => (&[GAS, ALL, GAS_AND_STARS, STARS, BLACK_HOLES], &[1, 3]),
        };
        let shapes = || {
            let with_width = |&width| owners.iter().map(move |&of| Self::new(header, of, width));
            widths.iter().flat_map(with_width)
        };
        (shapes().find(|shape| shape.value_len(record) == Some(real_len)))
            .or_else(|| shapes().find(|shape| shape.value_len(record).is_some()))
    }
}

pub fn groups(
    header: &BinaryHeader,
    mut records: Vec<Record>,
    dialect: Dialect,
    notes: &mut Vec<String>,
) -> Result<Vec<Group>, String> {
    let mut groups: [Group; TYPES] = from_fn(|index| Group {
        particle_type: index,
        count: header.counts[index],
        table_mass: Some(header.masses[index]).filter(|&mass| mass != 0.0),
        entries: Vec::new(),
    });
    if !dialect.labeled {
        name_smoothing_lengths(header, &mut records, notes);
    }
    let positions = records.iter().find(|record| record.name == "POS");
    if positions.is_none() && header.counts != [0; TYPES] {
        return Err("it is cut short, or has no block POS".into());
    }
    let real_len = positions.and_then(|record| Shape::new(header, ALL, 3).value_len(record));
    for record in records.iter().filter(|record| record.name != "INFO") {
        let name = &record.name;
        let Some(shape) = Shape::required(header, name)
            .or_else(|| Shape::guess(header, record, real_len.unwrap_or(4)))
        else {
            notes.push(format!(
                "block {name} fits no set of particle types and is left out"
            ));
            continue;
        };
        let Some(value_len) = shape.value_len(record) else {
            let (len, values) = (record.len, shape.values());
            return Err(format!(
                "block {name} has {len} bytes, but the header's counts call for {values} values"
            ));
        };
        let mut offset = record.offset;
        for (group, count) in groups.iter_mut().zip(shape.counts) {
            if count > 0 {
                let block = Block {
                    offset,
                    value_len,
                    dialect,
                    holds_integers: name == "ID",
                };
                group.entries.push(Entry {
                    name: name.clone(),
                    width: shape.width as usize,
                    storage: Storage::Binary(block),
                });
            }
            offset += count * shape.width * value_len;
        }
    }
    Ok(groups.into_iter().filter(|group| group.count > 0).collect())
}

/// In format 1, HSML follows RHO unless blocks of chemistry, which look the same, lie between.
fn name_smoothing_lengths(header: &BinaryHeader, records: &mut [Record], notes: &mut Vec<String>) {
    let Some(density) = records.iter().position(|record| record.name == "RHO") else {
        return;
    };
    let (len, later) = (records[density].len, &mut records[density + 1..]);
    let alike = later.iter().take_while(|record| record.len == len).count();
    if alike > 1 && header.has_chemistry {
        let note = "format 1 has no labels, and any of the blocks after RHO could be HSML";
        notes.push(format!("{note}, so none is taken for it"));
    } else if alike > 0 {
        later[0].name = "HSML".into();
        notes.push("format 1 has no labels; the block after RHO is taken for HSML".into());
    }
}
