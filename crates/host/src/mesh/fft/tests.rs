use std::f64::consts::TAU;

use super::{Direction, FftChoice, padded_len};
use crate::{Device, Real, Result};

/// Single nodes, odd and prime sizes, and more columns than a tile or a task takes.
const SHAPES: [[usize; 3]; 9] = [
    [1, 1, 1],
    [2, 2, 2],
    [3, 3, 3],
    [1, 1, 6],
    [5, 1, 4],
    [4, 6, 1],
    [8, 8, 8],
    [7, 4, 37],
    [3, 30, 36],
];

fn points([x, y, z]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..x * y * z).map(move |index| [index / (y * z), index / z % y, index % z])
}

fn direct_sum(nodes @ [x, y, z]: [usize; 3], values: &[f64]) -> Vec<f64> {
    let mode = |wave: [usize; 3]| {
        let terms = points(nodes).zip(values).map(|(node, value)| {
            let turns = |axis: usize| (wave[axis] * node[axis]) as f64 / nodes[axis] as f64;
            let (sine, cosine) = (TAU * (turns(0) + turns(1) + turns(2)).fract()).sin_cos();
            [value * cosine, -value * sine]
        });
        terms.fold([0.0; 2], |sum, term| [sum[0] + term[0], sum[1] + term[1]])
    };
    points([x, y, z / 2 + 1]).flat_map(mode).collect()
}

fn relative_l2<T: Real>(found: &[T], exact: &[f64]) -> f64 {
    let misses = (found.iter().zip(exact)).map(|(found, exact)| (found.to_f64() - exact).powi(2));
    (misses.sum::<f64>() / exact.iter().map(|value| value * value).sum::<f64>()).sqrt()
}

fn round_trip<T: Real>(device: &Device, tolerance: f64) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for nodes in SHAPES {
        let values: Vec<_> = points(nodes).map(|_| random.f32() as f64 - 0.5).collect();
        let mut padded: Vec<_> = values.iter().copied().map(T::from_f64).collect();
        padded.resize(padded_len(nodes), T::from_f64(f64::NAN));
        let mut data = device.upload(&padded)?;
        let directions = [Direction::Forward, Direction::Inverse];
        let mut fft =
            FftChoice::new::<T>(device, &crate::Ranks::single(), nodes, &directions)?.build()?;

        fft.run(Direction::Forward, &mut data)?;
        let error = relative_l2(&data.to_vec()?, &direct_sum(nodes, &values));
        assert!(error < tolerance, "forward, {nodes:?}: {error:e}");

        fft.run(Direction::Inverse, &mut data)?;
        let count = values.len();
        let scaled: Vec<_> = values.iter().map(|value| value * count as f64).collect();
        let error = relative_l2(&data.view().slice(..count)?.to_vec()?, &scaled);
        assert!(error < tolerance, "inverse, {nodes:?}: {error:e}");
    }
    Ok(())
}

fn match_the_direct_sum(device: &Device) -> Result<()> {
    round_trip::<f32>(device, 2e-6)?;
    round_trip::<f64>(device, 1e-12)
}

#[test]
fn match_the_direct_sum_on_cpu() -> Result<()> {
    match_the_direct_sum(&Device::cpu())
}

#[test]
fn match_the_direct_sum_emulated() -> Result<()> {
    match_the_direct_sum(&Device::emulated(1))
}

#[test]
#[ignore = "needs a GPU"]
fn match_the_direct_sum_on_gpu() -> Result<()> {
    match_the_direct_sum(&Device::cuda(0)?)
}
