//! The radial profile of a footprint, and its deconvolution from the blur of a coarse level.

use std::f64::consts::PI;

const SAMPLES: usize = 192;
const ANGLES: usize = 24;
const ITERATIONS: usize = 12;

/// Samples from the center to the edge of a unit support.
#[derive(Clone)]
pub(super) struct Profile(Vec<f64>);

fn radius(sample: usize) -> f64 {
    sample as f64 / SAMPLES as f64
}

impl Profile {
    pub fn sample(function: impl Fn(f64) -> f64) -> Self {
        Self((0..SAMPLES).map(radius).map(function).collect())
    }

    pub fn at(&self, radius: f64) -> f64 {
        let at = radius * SAMPLES as f64;
        let sample = |index: usize| self.0.get(index).copied().unwrap_or(0.0);
        sample(at as usize) * (1.0 - at.fract()) + sample(at as usize + 1) * at.fract()
    }

    /// The profile that a Gaussian blur of variance `blur · spread²` turns into this one, rescaled
    /// to unit support. Simply narrowing it would match only the variance, and leave a 2% error.
    pub fn sharpened(&self, spread: f64, blur: f64) -> Self {
        if blur == 0.0 {
            return self.clone();
        }
        let (narrowing, width) = ((1.0 - blur).sqrt(), spread * blur.sqrt());
        let mut sharp = Self::sample(|r| self.at(r / narrowing));
        // Richardson–Lucy steps, which keep it positive and within its support.
        for _ in 0..ITERATIONS {
            let blurred = sharp.blurred(width);
            let shortfall =
                Self::sample(|r| self.at(r) / blurred.at(r).max(f64::MIN_POSITIVE)).blurred(width);
            sharp
                .0
                .iter_mut()
                .zip(shortfall.0)
                .for_each(|(value, gain)| *value *= gain);
        }
        Self::sample(|r| sharp.at(r * narrowing))
    }

    /// Convolves with a Gaussian, approximated by two rings: Gauss–Laguerre quadrature in r²/2σ².
    fn blurred(&self, width: f64) -> Self {
        let root = 2f64.sqrt();
        let rings = [
            (2.0 - root, (2.0 + root) / 4.0),
            (2.0 + root, (2.0 - root) / 4.0),
        ];
        let offsets: Vec<_> = (0..2 * ANGLES)
            .map(|index| {
                let (node, weight) = rings[index / ANGLES];
                let (sine, cosine) =
                    (PI * ((index % ANGLES) as f64 + 0.5) / ANGLES as f64).sin_cos();
                let distance = width * (2.0 * node).sqrt();
                (distance * cosine, distance * sine, weight / ANGLES as f64)
            })
            .collect();
        Self::sample(|r| {
            offsets
                .iter()
                .map(|(x, y, weight)| weight * self.at(((r + x).powi(2) + y * y).sqrt()))
                .sum()
        })
    }
}
