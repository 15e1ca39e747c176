//! The classic 256-byte header.

use std::array::from_fn;

use super::{Dialect, TYPES};
use crate::snapshot::header::Epoch;
use crate::snapshot::{Format, Header};

pub const HEADER_LEN: usize = 256;

pub struct BinaryHeader {
    pub counts: [u64; TYPES],
    pub masses: [f64; TYPES],
    /// Without their high words, which may be garbage.
    pub totals: [u64; TYPES],
    pub part_count: usize,
    /// Whether the run had cooling or star formation, which add blocks.
    pub has_chemistry: bool,
    time: f64,
    box_size: f64,
    epoch: Epoch,
}

impl BinaryHeader {
    pub fn parse(bytes: &[u8; HEADER_LEN], dialect: Dialect) -> Result<Self, String> {
        let word = |offset: usize| dialect.word(from_fn(|index| bytes[offset + index]));
        let real = |offset: usize| {
            f64::from_bits(dialect.double_word(from_fn(|index| bytes[offset + index])))
        };
        let header = Self {
            counts: from_fn(|index| word(4 * index).into()),
            masses: from_fn(|index| real(24 + 8 * index)),
            totals: from_fn(|index| word(96 + 4 * index).into()),
            part_count: word(124).cast_signed().max(1) as usize,
            has_chemistry: word(88) != 0 || word(120) != 0,
            time: real(72),
            box_size: real(128),
            epoch: Epoch {
                comoving: None,
                is_isolated: real(128) == 0.0,
                scale_factor: Some(real(72)),
                redshift: Some(real(80)),
                omega_matter: Some(real(136)),
                omega_lambda: Some(real(144)),
                hubble_parameter: Some(real(152)),
            },
        };
        let (masses, time, side) = (header.masses, header.time, header.box_size);
        if side < 0.0 || !masses.iter().chain([&time, &side]).all(|x| x.is_finite()) {
            return Err(format!(
                "its header is damaged: the masses are {masses:?}, the time {time:?} and the box \
                 size {side:?}"
            ));
        }
        Ok(header)
    }

    pub fn describe(&self, dialect: Dialect, notes: &mut Vec<String>) -> Header {
        Header {
            format: if dialect.labeled {
                Format::GadgetBinary2
            } else {
                Format::GadgetBinary1
            },
            box_size: (self.box_size > 0.0).then_some([self.box_size; 3]),
            time: Some(self.time),
            cosmology: self.epoch.cosmology(notes),
            ..Header::default()
        }
    }

    /// The counts of the types that have their masses in a block.
    pub fn counts_with_masses(&self) -> [u64; TYPES] {
        from_fn(|index| {
            if self.masses[index] == 0.0 {
                self.counts[index]
            } else {
                0
            }
        })
    }
}
