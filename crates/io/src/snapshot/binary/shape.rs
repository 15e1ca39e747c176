//! Which particle types a block covers, and how many values it has for each particle.

use std::array::from_fn;

use super::TYPES;
use super::header::BinaryHeader;

const ALL: &[usize] = &[0, 1, 2, 3, 4, 5];
const GAS: &[usize] = &[0];
const STARS: &[usize] = &[4];
const BLACK_HOLES: &[usize] = &[5];
const GAS_AND_STARS: &[usize] = &[0, 4];
const STARS_AND_BLACK_HOLES: &[usize] = &[4, 5];

/// The rows that a block has for each type, and the values in a row.
#[derive(Clone, Copy)]
pub struct Shape {
    pub counts: [u64; TYPES],
    pub width: u64,
}

impl Shape {
    fn new(header: &BinaryHeader, types: &[usize], width: u64) -> Self {
        let counts = from_fn(|index| header.counts[index] * u64::from(types.contains(&index)));
        Self { counts, width }
    }

    /// A block with `width` values for every particle.
    pub fn of_all(header: &BinaryHeader, width: u64) -> Self {
        Self::new(header, ALL, width)
    }

    /// The mass block for the types that have no mass in the header.
    pub fn of_masses(header: &BinaryHeader) -> Self {
        let counts = header.counts_with_masses();
        Self { counts, width: 1 }
    }

    /// The shapes that a block with this label may have, the likeliest first.
    pub fn candidates(header: &BinaryHeader, label: &str) -> Vec<Self> {
        let any = [GAS, ALL, GAS_AND_STARS, STARS, BLACK_HOLES];
        let (owners, widths) = known(label).unwrap_or((&any, &[1, 3]));
        let with_width = |&width| owners.iter().map(move |&of| Self::new(header, of, width));
        let mut shapes: Vec<_> = widths.iter().flat_map(with_width).collect();
        if label == "MASS" {
            shapes.insert(0, Self::of_masses(header));
        }
        shapes
    }

    pub fn values(&self) -> u64 {
        self.counts.iter().sum::<u64>().saturating_mul(self.width)
    }

    /// The bytes in a value, if a block of `len` bytes has this shape.
    pub fn value_len(&self, len: u64) -> Option<u64> {
        let fits = |value_len: &u64| value_len.checked_mul(self.values()) == Some(len);
        [4, 8].into_iter().find(fits)
    }

    /// If this shape covers only gas, stars or black holes: the shape for each of those three types
    /// that has the same count. Otherwise just this shape.
    pub fn same_size_types(self, header: &BinaryHeader) -> Vec<Self> {
        let single = [GAS, STARS, BLACK_HOLES].map(|of| Self::new(header, of, self.width));
        if !single.iter().any(|shape| shape.counts == self.counts) {
            return vec![self];
        }
        let alike = |shape: &Self| shape.values() == self.values();
        single.into_iter().filter(alike).collect()
    }
}

/// Whether the label tells which types its block covers.
pub fn is_known(label: &str) -> bool {
    known(label).is_some()
}

/// The sets of types that a block may cover, and the widths that its rows may have.
fn known(label: &str) -> Option<(&'static [&'static [usize]], &'static [u64])> {
    Some(match label {
        "POS" | "VEL" | "ACCE" => (&[ALL], &[3]),
        "ID" | "MASS" | "POT" | "TSTP" => (&[ALL], &[1]),
        "U" | "RHO" | "HSML" | "NE" | "NH" | "SFR" | "TEMP" | "ENDT" | "VOL" => (&[GAS], &[1]),
        "BFLD" => (&[GAS], &[3]),
        "AGE" | "GAGE" | "HSMS" | "iM" | "ACRS" => (&[STARS, STARS_AND_BLACK_HOLES], &[1]),
        "BHMA" | "BHMD" | "ACRB" => (&[BLACK_HOLES], &[1]),
        "Z" => (&[GAS_AND_STARS], &[1]),
        _ => return None,
    })
}
