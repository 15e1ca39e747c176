//! A point's nearest neighbors, by looking at all points.

use crate::inputs::length;
use crate::shapes::Shape;

pub fn distance(shape: Shape, from: [f32; 3], to: [f32; 3]) -> f64 {
    let apart = [0, 1, 2].map(|axis| (f64::from(to[axis]) - f64::from(from[axis])).abs());
    length(match shape.is_periodic() {
        true => apart.map(|direct| direct.min(1.0 - direct)),
        false => apart,
    })
}

/// The `k` shortest distances from the point at `query`, ascending from its own.
pub fn distances(shape: Shape, points: &[[f32; 3]], query: usize, k: usize) -> Vec<f64> {
    let mut nearest = vec![f64::INFINITY; k];
    for &point in points {
        let distance = distance(shape, points[query], point);
        if distance < nearest[k - 1] {
            nearest.pop();
            nearest.insert(nearest.partition_point(|&less| less < distance), distance);
        }
    }
    nearest
}
