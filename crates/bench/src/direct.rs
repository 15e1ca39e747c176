//! The `gravity` rows: the direct sum over bodies in the unit cube.

use corpuscle::{Device, Gravity, Real};

use crate::reference::gravity::relative_error;
use crate::timing::median_ms;
use crate::{Result, inputs};

/// The time, and the relative L2 error of a sample of the accelerations.
pub fn measure<T: Real>(device: &Device, count: usize, reproducible: bool) -> Result<(f64, f64)> {
    let on_host = inputs::bodies::<T>(count);
    let bodies = device.upload(&on_host)?;
    let mut accelerations = device.zeros::<[T; 3]>(count)?;
    let gravity = Gravity::direct().softening(inputs::SOFTENING_SQUARED.sqrt());
    let mut plan = gravity.reproducible(reproducible).plan(device, count)?;
    let ms = median_ms(device, || plan.run(bodies.view(), accelerations.view_mut()))?;
    Ok((ms, relative_error(&on_host, &accelerations.to_vec()?)))
}
