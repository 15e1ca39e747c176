//! Mass assignment from the definitions of the B-splines. The tests use it too.

use corpuscle::Real;
use rayon::prelude::*;

use super::relative_l2;

/// The centered B-spline at `x`, the particle's position minus the node's, in cells. The orders 1
/// to 4 are NGP, CIC, TSC and PCS.
pub fn spline(order: usize, x: f64) -> f64 {
    match (order, x.abs()) {
        (1, _) if (-0.5..0.5).contains(&x) => 1.0,
        (2, s @ ..1.0) => 1.0 - s,
        (3, s @ ..0.5) => 0.75 - s * s,
        (3, s @ ..1.5) => (1.5 - s).powi(2) / 2.0,
        (4, s @ ..1.0) => (4.0 - 6.0 * s * s + 3.0 * s.powi(3)) / 6.0,
        (4, s @ ..2.0) => (2.0 - s).powi(3) / 6.0,
        _ => 0.0,
    }
}

/// Calls `visit` with the row-major index and the weight of each node that a particle touches. Each
/// of up to three `axes` is its number of nodes, its length and its origin.
pub fn for_each_node(
    order: usize,
    axes: &[(usize, f64, f64)],
    periodic: bool,
    position: &[f64],
    mut visit: impl FnMut(usize, f64),
) {
    let along = |axis: usize| {
        let Some(&(nodes, length, origin)) = axes.get(axis) else {
            return (1, [(0, 1.0); 4], 1);
        };
        let mut offset = position[axis] - origin;
        if periodic && offset.abs() >= length {
            offset %= length;
        }
        let cells = (offset * nodes as f64 / length).clamp(-1e15, 1e15);
        let below = cells as i64 - i64::from(cells < 0.0);
        let (mut touched, mut count) = ([(0, 0.0); 4], 0);
        for node in below - 1..below + 3 {
            let weight = spline(order, cells - node as f64);
            let is_inside = (0..nodes as i64).contains(&node);
            if weight > 0.0 && (is_inside || periodic) {
                let wrapped = if is_inside {
                    node
                } else {
                    node.rem_euclid(nodes as i64)
                };
                touched[count] = (wrapped as usize, weight);
                count += 1;
            }
        }
        (nodes, touched, count)
    };
    let [
        (_, xs, x_count),
        (y_nodes, ys, y_count),
        (z_nodes, zs, z_count),
    ] = [0, 1, 2].map(along);
    for (x, a) in &xs[..x_count] {
        for (y, b) in &ys[..y_count] {
            for (z, c) in &zs[..z_count] {
                visit((x * y_nodes + y) * z_nodes + z, a * b * c);
            }
        }
    }
}

/// [`for_each_node`] in the periodic unit cube.
fn in_unit_cube(order: usize, side: usize, point: [f32; 3], visit: impl FnMut(usize, f64)) {
    for_each_node(
        order,
        &[(side, 1.0, 0.0); 3],
        true,
        &point.map(f64::from),
        visit,
    );
}

/// The relative L2 error of a whole mesh.
pub(crate) fn deposit_error<T: Real>(
    found: &[T],
    side: usize,
    order: usize,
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
                in_unit_cube(order, side, point, |node, fraction| {
                    if let Some(sum) = sums.get_mut(node.wrapping_sub(slab * slab_len)) {
                        *sum += weight * fraction;
                    }
                });
            }
        }
    });
    let pairs = found.par_iter().zip(exact);
    relative_l2(pairs.map(|(found, exact)| [found.to_f64(), exact]))
}

/// The field at a point, by linear interpolation.
pub(crate) fn gather(side: usize, point: [f32; 3], field: impl Fn(usize) -> f32) -> f64 {
    let mut sum = 0.0;
    in_unit_cube(2, side, point, |node, fraction| {
        sum += fraction * f64::from(field(node));
    });
    sum
}
