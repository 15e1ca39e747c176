//! Plain `f64` loops that results are checked against. They share no code with the kernels.

pub mod coulomb;
pub mod ewald;
pub(crate) mod gravity;
pub mod mesh;
pub(crate) mod nearest;
pub(crate) mod pairs;
pub(crate) mod projection;

use rayon::prelude::*;

/// The relative L2 error over pairs of a computed and an exact value.
pub(crate) fn relative_l2(pairs: impl ParallelIterator<Item = [f64; 2]>) -> f64 {
    let [error, norm] = pairs
        .map(|[found, exact]| [(found - exact).powi(2), exact * exact])
        .reduce(|| [0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
    (error / norm).sqrt()
}
