//! The collective calls of the jobs that split their work.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use corpuscle::Ranks;

use crate::Result;

/// Each rank opens the file itself, and one path may name different files on different nodes.
/// `summary` holds whatever of it decides the collective calls to come.
pub fn require_same_input(ranks: &Ranks, summary: impl Hash) -> Result<()> {
    let mut hasher = DefaultHasher::new();
    summary.hash(&mut hasher);
    let all = ranks.all_gather(&[hasher.finish()])?;
    if let Some(rank) = all.iter().position(|&other| other != all[0]) {
        refuse!(
            "rank {rank} has other input than rank 0: all ranks need the same file and options"
        );
    }
    Ok(())
}

/// This rank's part of `count` particles.
pub fn share(ranks: &Ranks, count: u64) -> Range<u64> {
    let Range { start, end } = ranks.share(count as usize);
    start as u64..end as u64
}

pub fn total(ranks: &Ranks, own: f64) -> Result<f64> {
    let mut sum = [own];
    ranks.sum(&mut sum)?;
    Ok(sum[0])
}

pub fn on_any(ranks: &Ranks, holds: bool) -> Result<bool> {
    let mut greatest = [f64::from(holds)];
    ranks.max(&mut greatest)?;
    Ok(greatest[0] > 0.0)
}

/// `len` numbers that the first rank alone computes.
pub fn from_first(
    ranks: &Ranks,
    len: usize,
    compute: impl FnOnce() -> Result<Vec<f64>>,
) -> Result<Vec<f64>> {
    let mut numbers = match ranks.rank() {
        0 => compute()?,
        _ => vec![0.0; len],
    };
    ranks.sum(&mut numbers)?;
    Ok(numbers)
}
