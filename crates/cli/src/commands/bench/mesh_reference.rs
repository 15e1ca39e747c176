//! Plain `f64` loops over a periodic unit box, which share nothing with the library.

use corpuscle::Real;
use rayon::prelude::*;

#[derive(Clone, Copy)]
pub enum Spline {
    Linear,
    Quadratic,
}

impl Spline {
    /// At a distance in cells.
    fn weight(self, distance: f64) -> f64 {
        match self {
            Self::Linear => (1.0 - distance).max(0.0),
            Self::Quadratic if distance < 0.5 => 0.75 - distance * distance,
            Self::Quadratic => 0.5 * (1.5 - distance).max(0.0).powi(2),
        }
    }

    /// Calls `visit` with each node that a point in the box reaches, and the node's share.
    fn spread(self, side: usize, point: [f32; 3], mut visit: impl FnMut(usize, f64)) {
        let [xs, ys, zs] = point.map(|x| {
            let cells = f64::from(x) * side as f64;
            let nearest = (cells + 0.5) as isize;
            [nearest - 1, nearest, nearest + 1].map(|node| {
                let share = self.weight((cells - node as f64).abs());
                ((node as i32).rem_euclid(side as i32) as usize, share)
            })
        });
        let reached = |(_, share): &&(usize, f64)| *share > 0.0;
        for (x, a) in xs.iter().filter(reached) {
            for (y, b) in ys.iter().filter(reached) {
                for (z, c) in zs {
                    visit((x * side + y) * side + z, a * b * c);
                }
            }
        }
    }
}

/// The relative L2 error of pairs of a found and an exact value.
pub fn relative_l2(pairs: impl ParallelIterator<Item = [f64; 2]>) -> f64 {
    let [miss, exact] = pairs
        .map(|[found, exact]| [(found - exact).powi(2), exact * exact])
        .reduce(|| [0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
    (miss / exact).sqrt()
}

/// The relative L2 error of a whole mesh.
pub fn deposit_error<T: Real>(
    found: &[T],
    side: usize,
    spline: Spline,
    points: &[[f32; 3]],
    weight: impl Fn(usize) -> f32 + Sync,
) -> f64 {
    // Each thread owns a slab, and looks at every point.
    let planes = side.div_ceil(rayon::current_num_threads());
    let (mut exact, slab_len) = (vec![0.0; found.len()], planes * side * side);
    let slabs = exact.par_chunks_mut(slab_len).enumerate();
    slabs.for_each(|(slab, sums)| {
        let middle = (slab as f32 + 0.5) * planes as f32 / side as f32;
        let reach = (0.5 * planes as f32 + 2.0) / side as f32;
        for (index, &point) in points.iter().enumerate() {
            let distance = (point[0] - middle).abs();
            if distance < reach || 1.0 - distance < reach {
                let weight = f64::from(weight(index));
                spline.spread(side, point, |node, share| {
                    if let Some(sum) = sums.get_mut(node.wrapping_sub(slab * slab_len)) {
                        *sum += weight * share;
                    }
                });
            }
        }
    });
    let pairs = found.par_iter().zip(exact);
    relative_l2(pairs.map(|(found, exact)| [found.to_f64(), exact]))
}

/// The field at a point, by linear interpolation.
pub fn gather(side: usize, point: [f32; 3], field: impl Fn(usize) -> f32) -> f64 {
    let mut sum = 0.0;
    Spline::Linear.spread(side, point, |node, share| {
        sum += share * f64::from(field(node));
    });
    sum
}
