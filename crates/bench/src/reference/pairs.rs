//! Counts the pairs within a cutoff, in cubic cells as wide as it.

use glam::DVec3;
use rayon::prelude::*;

/// With a `period`, the points lie in a cube of that side, which is at least three cutoffs.
pub fn count(points: &[DVec3], cutoff: f64, period: Option<f64>) -> u64 {
    let per_side = period.map(|side| (side / cutoff).floor());
    let width = period.zip(per_side).map_or(cutoff, |(side, n)| side / n);
    let whole = |cell: DVec3| cell.floor().to_array().map(|x| x as i64);
    let mut sorted: Vec<_> = points
        .par_iter()
        .map(|&at| (whole(at / width), at))
        .collect();
    sorted.par_sort_unstable_by_key(|&(cell, _)| cell);
    let members = |cell: [i64; 3]| {
        let from = &sorted[sorted.partition_point(|other| other.0 < cell)..];
        &from[..from.iter().take_while(|other| other.0 == cell).count()]
    };
    // Each pair of cells once: the cell itself, and the 13 neighbors that come after it.
    let pairs_of = |own: &[([i64; 3], DVec3)]| {
        let with_neighbor = |step: i64| {
            let steps = [step / 9, step / 3 % 3, step % 3].map(|step| step as f64 - 1.0);
            let cell = (own[0].1 / width).floor() + DVec3::from(steps);
            let wrapped = per_side.map_or(cell, |n| cell.rem_euclid(DVec3::splat(n)));
            let (others, shift) = (members(whole(wrapped)), (cell - wrapped) * width);
            let near = |(index, &(_, here)): (usize, &(_, DVec3))| {
                let others = &others[if step == 13 { index + 1 } else { 0 }..];
                let is_near = |&&(_, there): &&(_, DVec3)| {
                    (there + shift).distance_squared(here) < cutoff * cutoff
                };
                others.iter().filter(is_near).count() as u64
            };
            own.iter().enumerate().map(near).sum::<u64>()
        };
        (13..27).map(with_neighbor).sum::<u64>()
    };
    sorted.par_chunk_by(|a, b| a.0 == b.0).map(pairs_of).sum()
}
