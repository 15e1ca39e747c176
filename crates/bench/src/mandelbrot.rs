//! The `mandelbrot` row.

use corpuscle::{Device, Mandelbrot, Real};
use rayon::prelude::*;

use crate::Result;
use crate::timing::median_ms;

/// The error is the fraction of pixels whose count differs from a plain `f64` loop's.
pub fn measure<T: Real>(device: &Device) -> Result<(f64, f64)> {
    const SIDE: usize = 8192;
    let mut counts = device.zeros::<u32>(SIDE * SIDE)?;
    let mut plan = Mandelbrot::new().size(SIDE, SIDE).plan::<T>(device)?;
    let ms = median_ms(device, || plan.run(counts.view_mut()))?;

    let counts = counts.to_vec()?;
    let sample = (0..SIDE * SIDE).into_par_iter().step_by(61);
    let checked = sample.len();
    let wrong = sample.filter(|&pixel| {
        let a = -2.0 + 3.0 * (pixel % SIDE) as f64 / SIDE as f64;
        let b = -1.0 + 2.0 * (pixel / SIDE) as f64 / SIDE as f64;
        let orbit = std::iter::successors(Some((a, b)), |(x, y)| {
            Some((x * x - y * y + a, 2.0 * x * y + b))
        });
        orbit
            .take(255)
            .take_while(|(x, y)| x * x + y * y <= 4.0)
            .count()
            != counts[pixel] as usize
    });
    Ok((ms, wrong.count() as f64 / checked as f64))
}
