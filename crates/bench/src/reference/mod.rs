//! Plain `f64` loops that results are checked against. They share no code with the kernels.

pub(crate) mod gravity;
pub mod mesh;
pub(crate) mod projection;

use rayon::prelude::*;

/// About `samples` indices spread through `0..count`.
pub(crate) fn sample(count: usize, samples: usize) -> impl IndexedParallelIterator<Item = usize> {
    // With an odd stride, the samples cover every lane of a warp.
    (0..count).into_par_iter().step_by((count / samples) | 1)
}


pub(crate) fn length([x, y, z]: [f64; 3]) -> f64 {
    (x * x + y * y + z * z).sqrt()
}

/// The relative L2 error over pairs of a computed and an exact value.
pub(crate) fn relative_l2(pairs: impl ParallelIterator<Item = [f64; 2]>) -> f64 {
    let [error, norm] = pairs
        .map(|[found, exact]| [(found - exact).powi(2), exact * exact])
        .reduce(|| [0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
    (error / norm).sqrt()
}
