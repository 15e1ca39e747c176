//! What the ranks tell each other before every collective operation, and what follows from it.

use bytemuck::{Pod, Zeroable};

use crate::Error;

/// How many maxima travel with a roll call.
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
    ("a gather", Some("bytes an element")),
    ("an exchange of counts", None),
    ("an exchange of particles", None),
];

/// One rank's status, or all ranks' combined by the maximum of each word. A minimum is the maximum
/// of the complement.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Status {
    /// `!rank`.
    failed: i64,
    /// `!rank`.
    left: i64,
    /// The operation in the top bits and its size below them, and the complement of that.
    call: [i64; 2],
    payload: [i64; PAYLOAD],
}

/// Loses to any status.
const NONE: i64 = i64::MIN;
const SIZE_BITS: u32 = 56;
const SIZE_MASK: i64 = (1 << SIZE_BITS) - 1;

/// Why the ranks cannot go on together.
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

    /// Of the combined status. A failure's message is still to be sent.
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

/// An integer that orders as `value` does, with NaN above all. MPI's maximum of floats leaves open
/// what becomes of a NaN.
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
