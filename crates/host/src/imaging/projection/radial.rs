//! Fits a smoothing kernel, or its projection, in the form that direct drawing evaluates.

use std::array;
use std::f64::consts::PI;

use corpuscle_kernels::imaging::projection::RadialKernel;

use super::SphKernel;
use crate::spatial::sph_kernel::simpson;

const TERMS: usize = RadialKernel::TERMS;

/// Fits the normalized kernel (for a slice) or its line-of-sight integral (for a projection).
pub(super) fn fit(kernel: SphKernel, slice: bool) -> RadialKernel {
    // The chord through the support adds half a power to a projection.
    let half_powers = 2 * kernel.power_at_rim() + u32::from(!slice);
    let weight = 4.0 * PI * kernel.moment(2, 0.0);
    let factor = |q: f64| {
        let value = if slice {
            kernel.at(q)
        } else {
            kernel.column(q)
        };
        value / weight / (1.0 - q * q).powf(0.5 * f64::from(half_powers))
    };
    let center = factor(0.0);
    let coefficients = interpolate(|x| {
        let q = 0.5 * (x + 1.0);
        (factor(q) - center) / (q * q)
    });
    let scaled = |scale: f64| RadialKernel {
        half_powers,
        center: (center * scale) as f32,
        coefficients: coefficients.map(|coefficient| (coefficient * scale) as f32),
    };
    let fitted = scaled(1.0);
    if slice {
        return fitted;
    }
    // The fit's own error must not change a particle's mass.
    let ring = |q: f64| 2.0 * PI * q * f64::from(fitted.at((1.0 - q * q) as f32));
    scaled(RadialKernel::SCALE / simpson(0.0, 1.0, ring))
}

/// The polynomial through `function` at Chebyshev's nodes in [−1, 1], from the constant up.
fn interpolate(function: impl Fn(f64) -> f64) -> [f64; TERMS] {
    let nodes: [f64; TERMS] = array::from_fn(|k| (PI * (k as f64 + 0.5) / TERMS as f64).cos());
    // Newton's divided differences, then expanded from Newton form into monomials.
    let mut coefficients = nodes.map(function);
    for order in 1..TERMS {
        for k in (order..TERMS).rev() {
            coefficients[k] =
                (coefficients[k] - coefficients[k - 1]) / (nodes[k] - nodes[k - order]);
        }
    }
    for order in (0..TERMS - 1).rev() {
        for k in order..TERMS - 1 {
            coefficients[k] -= nodes[order] * coefficients[k + 1];
        }
    }
    coefficients
}
