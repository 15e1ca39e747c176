//! The `projection` rows: 2²⁴ particles, in a view 10 wide. The unit cube is scaled to fill it.

use corpuscle::projection::Particles;
use corpuscle::{Device, Nearest, Projection, Real};
use rayon::prelude::*;

use crate::Result;
use crate::inputs::plummer_point;
use crate::reference::projection::{CHECKED, checked_pixels};
use crate::shapes::Shape;
use crate::timing::median_ms;

const COUNT: usize = 1 << 24;
pub const WIDTH: f64 = 10.0;

#[derive(Clone, Copy, PartialEq)]
pub enum MapKind {
    Density,
    /// The density in the exact mode.
    Exact,
    /// The mean temperature, weighted by mass.
    Mean,
}

/// x, y, z, a support radius that holds 48 neighbors, the mass, and the temperature.
fn plummer_particle(index: usize) -> [f32; 6] {
    let ([x, y, z], radius) = plummer_point(index);
    let support = (48.0 / COUNT as f64).cbrt() * (1.0 + radius * radius).powf(5.0 / 6.0);
    let temperature = (1.0 + radius * radius).sqrt().recip();
    [x, y, z, support, 1.0 / COUNT as f64, temperature].map(|value| value as f32)
}

/// Rows like those of [`plummer_particle`].
fn gas(device: &Device, shape: Shape) -> Result<Vec<[f32; 6]>> {
    if shape == Shape::Plummer {
        return Ok((0..COUNT).into_par_iter().map(plummer_particle).collect());
    }
    let points = shape.points(COUNT);
    let supports =
        (Nearest::new(48).domain(shape.domain())).smoothing_lengths::<f32>(device, &points)?;
    let row = |(point, support): ([f32; 3], f32)| {
        let [x, y, z] = point.map(|x| WIDTH as f32 * (x - 0.5));
        [x, y, z, WIDTH as f32 * support, 1.0 / COUNT as f32, 1.0]
    };
    Ok(points.into_par_iter().zip(supports).map(row).collect())
}

/// The time, and the relative L1 error against an oversampled `f64` sum.
pub fn measure<T: Real>(
    device: &Device,
    shape: Shape,
    side: usize,
    kind: MapKind,
) -> Result<(f64, f64)> {
    let gas = gas(device, shape)?;
    let narrow = |value: f32| T::from_f64(value.into());
    let (rows, temperatures): (Vec<_>, Vec<_>) = (gas.par_iter())
        .map(|&[row @ .., temperature]| (row.map(narrow), narrow(temperature)))
        .unzip();
    let (rows, temperatures) = (device.upload(&rows)?, device.upload(&temperatures)?);
    let column = |index: usize| rows.view().field::<T>(index * size_of::<T>());
    let particles = Particles::new(rows.view().field(0)?, column(3)?, column(4)?);
    let (mut map, mut densities) = (device.zeros::<T>(side * side)?, device.zeros(side * side)?);
    let mut plan = Projection::new(side, side, WIDTH)
        .exact(kind == MapKind::Exact)
        .mean(kind == MapKind::Mean)
        .plan(device, COUNT)?;
    let ms = median_ms(device, || {
        if kind != MapKind::Mean {
            return plan.run(particles, map.view_mut());
        }
        plan.add(particles.values(temperatures.view()))?;
        plan.finish_with_mean(densities.view_mut(), map.view_mut())
    })?;

    let (map, step) = (map.to_vec()?, side / CHECKED);
    let (mut error, mut total) = (0.0, 0.0);
    for (index, [density, product]) in checked_pixels(&gas, side).into_iter().enumerate() {
        let expected = match kind {
            MapKind::Mean => product / density,
            _ => density,
        };
        error += (map[(index / CHECKED * side + index % CHECKED) * step].to_f64() - expected).abs();
        total += expected;
    }
    Ok((ms, error / total))
}
