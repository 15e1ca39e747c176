//! Works out what each block holds, and for which types, from its label or place and its length.

use std::array::from_fn;
use std::path::Path;

use super::header::BinaryHeader;
use super::records::Record;
use super::shape::{self, Shape};
use super::{Block, Dialect, TYPES};
use crate::snapshot::part::{Entry, Group, Storage};

/// The blocks that format 1 starts with.
pub const FIRST_BLOCKS: [&str; 3] = ["POS", "VEL", "ID"];

/// What is needed to interpret a file's blocks.
pub struct Layout<'a> {
    pub path: &'a Path,
    pub header: &'a BinaryHeader,
    pub dialect: Dialect,
}

impl Layout<'_> {
    /// The lengths in bytes that a block may have, the likeliest first.
    pub fn possible_lengths(&self, name: &str, earlier: &[Record], file_len: u64) -> Vec<u64> {
        // Positions and velocities in double precision take 48 bytes, and an ID at least 4.
        let has_room_for_doubles = file_len >= Shape::of_all(self.header, 52).values();
        let is_double = match self.real_len(earlier) {
            Some(real_len) => real_len == 8 && name != "ID",
            None => has_room_for_doubles,
        };
        let mut shapes = Shape::candidates(self.header, name);
        if !shape::is_known(name) {
            // In format 1 the mass block has no name yet.
            shapes.insert(0, Shape::of_masses(self.header));
        }
        let value_lens = if is_double { [8, 4] } else { [4, 8] };
        let lengths = |value_len| shapes.iter().map(move |shape| shape.values() * value_len);
        value_lens.into_iter().flat_map(lengths).collect()
    }

    pub fn groups(
        &self,
        mut records: Vec<Record>,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Group>, String> {
        let header = self.header;
        let table_mass = |index: usize| Some(header.masses[index]).filter(|&mass| mass != 0.0);
        let mut groups: [Group; TYPES] =
            from_fn(|index| Group::new(index, header.counts[index], table_mass(index), Vec::new()));
        if !self.dialect.labeled {
            self.name_blocks(&mut records);
            name_smoothing_lengths(header, &mut records, notes);
        }
        if !records.iter().any(|record| record.name == "POS") && header.counts != [0; TYPES] {
            return Err("it is truncated, or has no block POS".into());
        }
        let real_len = self.real_len(&records).unwrap_or(4);
        for record in records.iter().filter(|record| record.name != "INFO") {
            let name = record.name.as_str();
            for (shape, value_len) in self.shapes(record, real_len, notes)? {
                for (index, block) in self.split(record, shape, value_len) {
                    // As in Gadget, a mass in the header overrules the block.
                    if name != "MASS" || table_mass(index).is_none() {
                        groups[index].entries.push(Entry {
                            name: name.to_owned(),
                            width: shape.width as usize,
                            storage: Storage::Binary(block),
                        });
                    }
                }
            }
        }
        Ok(groups.into_iter().filter(|group| group.count > 0).collect())
    }

    /// The bytes in a coordinate.
    fn real_len(&self, records: &[Record]) -> Option<u64> {
        let positions = records.iter().find(|record| record.name == "POS")?;
        Shape::of_all(self.header, 3).value_len(positions.len)
    }

    /// The ways to read a block, each with the bytes in a value. There are several only if neither
    /// its label nor its length tells which type it belongs to.
    fn shapes(
        &self,
        record: &Record,
        real_len: u64,
        notes: &mut Vec<String>,
    ) -> Result<Vec<(Shape, u64)>, String> {
        let (name, len) = (record.name.as_str(), record.len);
        let is_required = FIRST_BLOCKS.contains(&name);
        if len == 0 && !is_required {
            return Ok(Vec::new());
        }
        let candidates = Shape::candidates(self.header, name);
        let mut fitting: Vec<_> = (candidates.iter())
            .filter_map(|&shape| Some((shape, shape.value_len(len)?)))
            .collect();
        if name != "MASS" {
            fitting.sort_by_key(|&(_, value_len)| value_len != real_len);
        } else if self.repeats_header_masses(record) {
            // All masses in single precision can be as long as some in double precision.
            fitting.reverse();
        }
        let Some(&(shape, value_len)) = fitting.first() else {
            if is_required || name == "MASS" {
                let values = candidates[0].values();
                return Err(format!(
                    "block {name} has {len} bytes, but the header's counts require {values} values"
                ));
            }
            notes.push(format!(
                "block {name} fits no set of particle types and is left out"
            ));
            return Ok(Vec::new());
        };
        if shape::is_known(name) {
            return Ok(vec![(shape, value_len)]);
        }
        let shapes = shape.same_size_types(self.header);
        if shapes.len() > 1 {
            notes.push(format!(
                "block {name} is as long as any of several types, and is a field of each of them"
            ));
        }
        Ok(shapes.into_iter().map(|shape| (shape, value_len)).collect())
    }

    /// The part of a block that belongs to each type.
    fn split(&self, record: &Record, shape: Shape, value_len: u64) -> Vec<(usize, Block)> {
        let (mut offset, mut blocks) = (record.offset, Vec::new());
        for (index, count) in shape.counts.into_iter().enumerate() {
            if count > 0 {
                let block = Block {
                    offset,
                    value_len,
                    dialect: self.dialect,
                    holds_integers: record.name == "ID",
                };
                blocks.push((index, block));
            }
            offset += count * shape.width * value_len;
        }
        blocks
    }

    /// Whether a block has a value for every particle, and the first and the last of each type
    /// are the mass that the header gives that type, if any.
    fn repeats_header_masses(&self, record: &Record) -> bool {
        let all = Shape::of_all(self.header, 1);
        all.value_len(record.len).is_some_and(|value_len| {
            let mut blocks = self.split(record, all, value_len).into_iter();
            blocks.all(|(index, block)| {
                let mass = self.header.masses[index];
                let is_mass = |row: u64| {
                    let stored = block.numbers(self.path, row..row + 1, 1, 0..1);
                    stored.is_ok_and(|stored| (stored[0] / mass - 1.0).abs() < 1e-5)
                };
                mass == 0.0 || (is_mass(0) && is_mass(all.counts[index] - 1))
            })
        })
    }

    /// Names the blocks of format 1 that follow the IDs.
    fn name_blocks(&self, records: &mut [Record]) {
        let later = records.get_mut(FIRST_BLOCKS.len()..).unwrap_or_default();
        let mut names = Vec::new();
        if self.starts_with_masses(later) {
            names.push("MASS");
        }
        if self.header.counts[0] > 0 {
            names.extend(["U", "RHO"]);
        }
        for (record, name) in later.iter_mut().zip(names) {
            record.name = name.into();
        }
    }

    /// Some writers add a mass block, full or empty, although all masses are in the header.
    fn starts_with_masses(&self, records: &[Record]) -> bool {
        let Some(first) = records.first() else {
            return false;
        };
        if first.len == 0 || self.header.counts_with_masses() != [0; TYPES] {
            return true;
        }
        let fits = |shape: Shape| shape.value_len(first.len).is_some();
        if fits(Shape::candidates(self.header, "U")[0]) {
            // Gas always has the block U, so a lone block is that, whatever its values.
            return records.len() > 1 && self.repeats_header_masses(first);
        }
        // Without gas, the first block may also hold potentials.
        fits(Shape::of_all(self.header, 1))
            && (self.header.counts[0] > 0 || self.repeats_header_masses(first))
    }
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
        notes.push(format!("{note}, so none is read as HSML"));
    } else if alike > 0 {
        later[0].name = "HSML".into();
        notes.push("format 1 has no labels; the block after RHO is assumed to be HSML".into());
    }
}
