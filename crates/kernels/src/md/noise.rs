//! Counter-based random numbers: each depends only on a seed, an atom and a step, so there is no
//! state.

use core::f32::consts::{LN_2, PI};

use crate::{Number, Real};

/// Three independent draws from the normal distribution with mean 0 and variance 1.
///
/// They depend on the arguments alone, and have the same bits on every device. None exceeds 6.8.
#[inline(always)]
pub fn gaussian_noise(seed: u64, id: u64, step: u64) -> [f32; 3] {
    // Box and Muller's transform, twice.
    let [a, b, c, d] = philox(seed, id, step);
    let (first, [x, y], second, [z, _]) = (radius(a), direction(b), radius(c), direction(d));
    [first * x, first * y, second * z]
}

/// Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011).
#[inline(always)]
fn philox(key: u64, low: u64, high: u64) -> [u32; 4] {
    let halves = |word: u64| [word as u32, (word >> 32) as u32];
    let (mut key, [mut a, mut b], [mut c, mut d]) = (halves(key), halves(low), halves(high));
    for _ in 0..10 {
        let [first_low, first_high] = halves(0xd251_1f53 * u64::from(a));
        let [second_low, second_high] = halves(0xcd9e_8d57 * u64::from(c));
        [a, b, c, d] = [
            second_high ^ b ^ key[0],
            second_low,
            first_high ^ d ^ key[1],
            first_low,
        ];
        key = [
            key[0].wrapping_add(0x9e37_79b9),
            key[1].wrapping_add(0xbb67_ae85),
        ];
    }
    [a, b, c, d]
}

/// √(−2 ln u) for u = (bits + ½)/2³². A GPU's own logarithm would round differently from the
/// host's.
#[inline(always)]
fn radius(bits: u32) -> f32 {
    // u = 2ⁿ m with m from √½ to √2, and ln m = 2 artanh((m − 1)/(m + 1)).
    let scaled = (bits as f32 + 0.5).to_bits() as i32;
    let power = (scaled - core::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa = f32::from_bits((scaled - (power << 23)) as u32);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let artanh = ratio * series(ratio * ratio, [1.0 / 9.0, 1.0 / 7.0, 0.2, 1.0 / 3.0, 1.0]);
    Real::sqrt(Number::mul_add(
        (32 - power) as f32,
        2.0 * LN_2,
        -4.0 * artanh,
    ))
}

/// A point on the unit circle. The lowest bit picks the half, and the others the angle within it.
#[inline(always)]
fn direction(bits: u32) -> [f32; 2] {
    let angle = (bits | 1) as i32 as f32 * (PI / 4_294_967_296.0);
    // The Taylor series, which reach single precision within ±π/2.
    let sine = [
        -1.0 / 39_916_800.0,
        1.0 / 362_880.0,
        -1.0 / 5040.0,
        1.0 / 120.0,
        -1.0 / 6.0,
        1.0,
    ];
    let cosine = [
        1.0 / 479_001_600.0,
        -1.0 / 3_628_800.0,
        1.0 / 40320.0,
        -1.0 / 720.0,
        1.0 / 24.0,
        -0.5,
        1.0,
    ];
    let (x, y) = (
        series(angle * angle, cosine),
        angle * series(angle * angle, sine),
    );
    [if bits & 1 == 0 { x } else { -x }, y]
}

/// A polynomial, from its highest coefficient down.
#[inline(always)]
fn series<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[0];
    for &coefficient in &coefficients[1..] {
        sum = Number::mul_add(sum, x, coefficient);
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn philox_gives_the_published_words() {
        assert_eq!(
            philox(0, 0, 0),
            [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]
        );
        assert_eq!(
            philox(!0, !0, !0),
            [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]
        );
    }

    #[test]
    fn the_series_match_the_functions() {
        for bits in (0..=u32::MAX).step_by(65_537).chain(1..100) {
            let squared = -2.0 * ((f64::from(bits) + 0.5) / 2f64.powi(32)).ln();
            assert!((f64::from(radius(bits)).powi(2) - squared).abs() < 4e-7 * (1.0 + squared));
            let angle = f64::from(bits as i32) * core::f64::consts::PI / 2f64.powi(32);
            let [x, y] = direction(bits).map(f64::from);
            assert!((x.abs() - angle.cos()).abs() < 4e-7 && (y - angle.sin()).abs() < 4e-7);
        }
    }
}
