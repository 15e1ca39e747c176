//! What commands that split their work ask of the ranks.

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use corpuscle::Ranks;

/// Equal for equal values, in every process of one build.
pub fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub fn total(ranks: &Ranks, own: f64) -> Result<f64> {
    let mut sum = [own];
    ranks.sum(&mut sum)?;
    Ok(sum[0])
}

pub fn greatest(ranks: &Ranks, own: f64) -> Result<f64> {
    let mut most = [own];
    ranks.max(&mut most)?;
    Ok(most[0])
}

pub fn on_any_rank(ranks: &Ranks, holds: bool) -> Result<bool> {
    Ok(greatest(ranks, holds.into())? > 0.0)
}

/// `len` numbers that the first rank alone computes.
pub fn from_first_rank(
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
