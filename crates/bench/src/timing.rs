//! Repeats a workload and takes its median time.

use std::time::{Duration, Instant};

use corpuscle::{Device, Ranks};

use crate::Result;

/// A row is repeated for about this long, but at least three times.
const TIME_PER_ROW: Duration = Duration::from_secs(1);

/// A first run that takes longer than this is not repeated, as its warm-up cost is negligible.
const LONG_RUN: Duration = Duration::from_secs(20);

/// The median time of `work` on the device's clock, after a warm-up.
pub fn median_ms(device: &Device, mut work: impl FnMut() -> corpuscle::Result<()>) -> Result<f64> {
    let warm_up = device.measure(&mut work)?;
    let mut times = Vec::new();
    if warm_up > LONG_RUN {
        times.push(warm_up);
    }
    while warm_up <= LONG_RUN
        && (times.len() < 3 || (times.len() < 201 && times.iter().sum::<Duration>() < TIME_PER_ROW))
    {
        times.push(device.measure(&mut work)?);
    }
    times.sort();
    Ok(times[times.len() / 2].as_secs_f64() * 1e3)
}

/// The median time of `work` by the wall clock, from a common start until the last rank is done.
pub fn wall_ms(
    ranks: &Ranks,
    runs: usize,
    mut work: impl FnMut() -> corpuscle::Result<()>,
) -> Result<f64> {
    let mut times = vec![0.0; runs];
    // A barrier.
    ranks.max(&mut [0.0])?;
    for time in &mut times {
        let start = Instant::now();
        work()?;
        *time = start.elapsed().as_secs_f64() * 1e3;
        ranks.max(std::slice::from_mut(time))?;
    }
    times.sort_by(f64::total_cmp);
    Ok(times[runs / 2])
}
