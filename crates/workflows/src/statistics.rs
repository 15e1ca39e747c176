//! Summaries of many particles.

use corpuscle::Real;
use glam::DVec3;
use rayon::prelude::*;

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

/// The exact median, or the upper of two. A sample brackets it, so that few values are sorted.
pub fn median<T: Real>(values: &[T]) -> Option<f64> {
    let all = || {
        values
            .par_iter()
            .with_min_len(1 << 16)
            .map(|value| value.to_f64())
    };
    let near = [0.47, 0.53].map(|fraction| quantile(sample(values).map(T::to_f64), fraction));
    let within = |[low, high]: [f64; 2]| {
        let rank = (values.len() / 2).checked_sub(all().filter(|&value| value < low).count())?;
        let mut near: Vec<f64> = all().filter(|value| (low..=high).contains(value)).collect();
        (rank < near.len()).then(|| *near.select_nth_unstable_by(rank, f64::total_cmp).1)
    };
    within(near).or_else(|| within([f64::NEG_INFINITY, f64::INFINITY]))
}

/// The sum, in pieces of a fixed length, so that it does not depend on the threads.
pub fn sum<T: Real>(values: &[T]) -> f64 {
    let of_piece = |piece: &[T]| piece.iter().map(|value| value.to_f64()).sum::<f64>();
    let sums: Vec<f64> = values.par_chunks(1 << 16).map(of_piece).collect();
    // An empty sum is −0.
    sums.iter().sum::<f64>() + 0.0
}

/// The largest magnitude; 0 if there are no values.
pub fn largest<T: Real>(values: &[T]) -> f64 {
    let of_piece =
        |piece: &[T]| (piece.iter()).fold(0.0, |most, value| value.to_f64().abs().max(most));
    values
        .par_chunks(1 << 16)
        .map(of_piece)
        .reduce(|| 0.0, f64::max)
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

#[test]
fn the_median_is_exact_even_where_the_sample_misleads() {
    let mut random = fastrand::Rng::with_seed(1);
    for count in [1, 2, 7, 100_000] {
        let stride = sample_stride(count);
        for bias in [0.0, 5.0] {
            let value =
                |at: usize| random.f64() + if at.is_multiple_of(stride) { bias } else { 0.0 };
            let values = Vec::from_iter((0..count).map(value));
            let exact = quantile(values.iter().copied(), 0.5);
            assert_eq!(median(&values), Some(exact));
        }
    }
    assert_eq!(median::<f32>(&[]), None);
}
