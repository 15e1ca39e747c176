//! The status that ranks exchange before every collective call, to detect failures and mismatches.

use bytemuck::{Pod, Zeroable};

use crate::Error;

/// The number of values whose maxima are computed along with the status.
pub const PAYLOAD: usize = 8;

#[derive(Clone, Copy)]
pub enum Operation {
    Agree,
    SumF32,
    SumF64,
    SumU64,
    Max,
    AllGather,
    AllToAll,
    Exchange,
}

/// Each operation in words, and the unit of its size.
const DESCRIPTIONS: [(&str, Option<&str>); 8] = [
    ("`agree`", None),
    ("a sum", Some("f32")),
    ("a sum", Some("f64")),
    ("a sum", Some("u64")),
    ("a maximum", Some("f64")),
    ("a gather", Some("bytes per element")),
    ("an exchange of counts", None),
    ("an exchange of particles", None),
];

/// One rank's status, or the word-by-word maximum of all ranks'. Values whose minimum is wanted are
/// stored as their bitwise complement.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Status {
    /// `!rank` if this rank has failed.
    failed: i64,
    /// `!rank` if this rank has dropped the group.
    left: i64,
    /// The operation (top bits) with its size (low bits), and the complement of that word.
    call: [i64; 2],
    payload: [i64; PAYLOAD],
}

/// The identity of the maximum.
const NONE: i64 = i64::MIN;
const SIZE_BITS: u32 = 56;
const SIZE_MASK: i64 = (1 << SIZE_BITS) - 1;

/// Why the ranks cannot continue.
#[derive(Clone)]
pub enum Failure {
    Failed { rank: usize, message: String },
    Left { rank: usize },
    OutOfStep { calls: [i64; 2] },
}

impl Status {
    const EMPTY: Self = Self {
        failed: NONE,
        left: NONE,
        call: [NONE; 2],
        payload: [NONE; PAYLOAD],
    };

    /// `size` must be the same on all ranks.
    pub fn present(operation: Operation, size: usize, maxima: &[f64]) -> Self {
        let call = (operation as i64) << SIZE_BITS | size as i64 & SIZE_MASK;
        let mut status = Self::EMPTY;
        status.call = [call, !call];
        for (word, &value) in status.payload.iter_mut().zip(maxima) {
            *word = to_ordered(value);
        }
        status
    }

    pub fn failed(rank: usize) -> Self {
        let failed = !(rank as i64);
        Self {
            failed,
            ..Self::EMPTY
        }
    }

    pub fn left(rank: usize) -> Self {
        let left = !(rank as i64);
        Self {
            left,
            ..Self::EMPTY
        }
    }

    /// The failure that a combined status shows, if any. Its message has yet to be broadcast.
    pub fn failure(&self) -> Option<Failure> {
        let calls = [!self.call[1], self.call[0]];
        if self.failed != NONE {
            let (rank, message) = (!self.failed as usize, String::new());
            Some(Failure::Failed { rank, message })
        } else if self.left != NONE {
            let rank = !self.left as usize;
            Some(Failure::Left { rank })
        } else {
            (calls[0] != calls[1]).then_some(Failure::OutOfStep { calls })
        }
    }

    pub fn read_maxima(&self, maxima: &mut [f64]) {
        for (value, &word) in maxima.iter_mut().zip(&self.payload) {
            *value = from_ordered(word);
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let describe = |call: i64| match DESCRIPTIONS[(call >> SIZE_BITS) as usize] {
            (name, Some(unit)) => format!("{name} of {} {unit}", call & SIZE_MASK),
            (name, None) => name.to_owned(),
        };
        match failure {
            Failure::Failed { rank, message } => Self::OnRank { rank, message },
            Failure::Left { rank } => Self::RankStopped { rank },
            Failure::OutOfStep { calls } => Self::RanksOutOfStep {
                calls: calls.map(describe),
            },
        }
    }
}

/// Maps `value` to an integer with the same ordering, and NaN as the largest. MPI does not specify
/// how its floating-point maximum treats NaN.
pub fn to_ordered(value: f64) -> i64 {
    let value = if value.is_nan() { value.abs() } else { value };
    mirror_negatives(value.to_bits() as i64)
}

pub fn from_ordered(word: i64) -> f64 {
    f64::from_bits(mirror_negatives(word) as u64)
}

fn mirror_negatives(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
