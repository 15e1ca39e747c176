//! Summaries of many particles.

use glam::DVec3;

/// About this many particles are enough to tell where they are, and how far they spread.
pub const SAMPLE_SIZE: usize = 8192;

/// The distance between sampled rows. It is odd, so that it does not fall in step with a lattice.
pub fn sample_stride(count: usize) -> usize {
    (count / SAMPLE_SIZE) | 1
}

/// Evenly spaced rows.
pub fn sample<T: Copy>(rows: &[T]) -> impl Iterator<Item = T> + Clone {
    rows.iter().step_by(sample_stride(rows.len())).copied()
}

/// The value with `fraction` of the others below it; 0 if there are none.
pub fn quantile(values: impl Iterator<Item = f64>, fraction: f64) -> f64 {
    let mut values: Vec<f64> = values.collect();
    if values.is_empty() {
        return 0.0;
    }
    let rank = (fraction * values.len() as f64) as usize;
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

/// The median along each axis, of a sample. Unlike the mean, it ignores a few distant particles.
pub fn median_point(points: &[[f64; 3]]) -> DVec3 {
    DVec3::from([0, 1, 2].map(|axis| quantile(sample(points).map(|point| point[axis]), 0.5)))
}

/// A hash of numbers that is the same on every machine and in every release.
pub fn fingerprint(seed: u64, numbers: impl IntoIterator<Item = f64>) -> u64 {
    numbers.into_iter().fold(seed, |hash, number| {
        // The multiplier is 2⁶⁴ over the golden ratio.
        let mixed = (hash ^ number.to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed ^ (mixed >> 32)).wrapping_add(1)
    })
}
