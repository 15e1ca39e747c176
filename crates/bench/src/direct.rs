//! The `gravity` rows: the direct sum over bodies in the unit cube.

use corpuscle::{Device, Gravity, Real};

use crate::reference::gravity::{SAMPLES, exact_field};
use crate::reference::length;
use crate::timing::median_ms;
use crate::{Result, inputs};

const SOFTENING_SQUARED: f64 = 1e-5;

/// The time, and the relative L2 error of a sample of the accelerations.
pub fn measure<T: Real>(device: &Device, count: usize, reproducible: bool) -> Result<(f64, f64)> {
    let on_host = inputs::bodies::<T>(count);
    let bodies = device.upload(&on_host)?;
    let mut accelerations = device.zeros::<[T; 3]>(count)?;
    let gravity = Gravity::direct().softening(SOFTENING_SQUARED.sqrt());
    let mut plan = gravity.reproducible(reproducible).plan(device, count)?;
    let ms = median_ms(device, || plan.run(bodies.view(), accelerations.view_mut()))?;

    let (found, mut error, mut norm) = (accelerations.to_vec()?, 0.0, 0.0);
    for exact in exact_field(&on_host, SAMPLES, SOFTENING_SQUARED) {
        error += exact.error(found[exact.body]).powi(2);
        norm += length(exact.acceleration).powi(2);
    }
    Ok((ms, (error / norm).sqrt()))
}
