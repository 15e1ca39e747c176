//! Ewald's sum for gravity in a periodic cube, with Gadget's spline.

use std::f64::consts::{PI, TAU};

use corpuscle::{Body, Real};
use glam::DVec3;
use rayon::prelude::*;

/// α times half the side, and the largest wave number. Each leaves errors of about 10⁻⁷.
const SHARPNESS: f64 = 4.0;
const WAVES: i32 = 10;

/// The mass and the potential's depth within `u` supports, of the cloud that the spline stands for. By
/// Simpson's rule on its density, and so independent of the library's polynomials.
fn spline(u: f64) -> [f64; 2] {
    let density = |x: f64| {
        8.0 / PI
            * if x < 0.5 {
                1.0 - 6.0 * x * x * (1.0 - x)
            } else {
                2.0 * (1.0 - x).powi(3)
            }
    };
    let integral = |from: f64, to: f64, power: i32| {
        let piece = |from: f64, to: f64| {
            let term = |step: i32| {
                let x = from + (to - from) * f64::from(step) / 64.0;
                let weight = if step % 64 == 0 {
                    1
                } else {
                    2 + 2 * (step % 2)
                };
                f64::from(weight) * 4.0 * PI * x.powi(power) * density(x)
            };
            (0..=64).map(term).sum::<f64>() * (to - from) / 192.0
        };
        let middle = 0.5f64.clamp(from, to);
        piece(from, middle) + piece(middle, to)
    };
    let mass = integral(0.0, u, 2);
    [mass, mass / u.max(f64::MIN_POSITIVE) + integral(u, 1.0, 1)]
}

/// The acceleration and the potential at each of the `targets` among `bodies`, for G = 1. `softening`
/// gives the Plummer-equivalent length of a pair.
pub fn field<T: Real>(
    bodies: &[Body<T>],
    side: f64,
    targets: &[usize],
    softening: impl Fn(usize, usize) -> f64 + Sync,
) -> Vec<([f64; 3], f64)> {
    let at = |body: &Body<T>| DVec3::from(body.position.map(T::to_f64));
    let (alpha, volume) = (2.0 * SHARPNESS / side, side.powi(3));
    let total: f64 = bodies.iter().map(|body| body.mass.to_f64()).sum();
    let waves = structure_factors(bodies, side);
    let of_target = |&target: &usize| {
        let here = at(&bodies[target]);
        let (mut acceleration, mut depth) = (DVec3::ZERO, -PI * total / (alpha * alpha * volume));
        for (index, body) in bodies.iter().enumerate() {
            let (offset, mass) = (at(body) - here, body.mass.to_f64());
            let offset = offset - side * (offset / side).round();
            let r = offset.length();
            if r > 0.5 * side {
                continue;
            }
            let support = if index == target {
                0.0
            } else {
                2.8 * softening(target, index)
            };
            let [within, near] = match r {
                _ if r < support => spline(r / support),
                0.0 => [0.0; 2],
                _ => [1.0, 0.0],
            };
            let near = if r < support {
                near / support
            } else {
                within / r.max(f64::MIN_POSITIVE)
            };
            let peak = 2.0 * alpha / PI.sqrt();
            if r == 0.0 {
                depth += mass * (near - peak);
                continue;
            }
            let smooth = Real::erf(alpha * r);
            depth += mass * (near - smooth / r);
            acceleration += mass * (within - smooth + peak * r * (-(alpha * r).powi(2)).exp())
                / r.powi(3)
                * offset;
        }
        for &(numbers, [real, imaginary]) in &waves {
            let k = TAU / side * numbers;
            let green = 4.0 * PI / volume * (-k.length_squared() / (4.0 * alpha * alpha)).exp()
                / k.length_squared();
            let (sine, cosine) = k.dot(here).sin_cos();
            depth += green * (real * cosine + imaginary * sine);
            acceleration += green * (imaginary * cosine - real * sine) * k;
        }
        (acceleration.into(), -depth)
    };
    targets.par_iter().map(of_target).collect()
}

/// Σ m exp(ik·x) for the wave numbers of half the space, doubled where that stands for the other half too.
fn structure_factors<T: Real>(bodies: &[Body<T>], side: f64) -> Vec<(DVec3, [f64; 2])> {
    const WIDTH: usize = 2 * WAVES as usize + 1;
    // x, y and the number of z from 0 on that lie in the sphere.
    let rows = (-WAVES..=WAVES)
        .flat_map(|x| (-WAVES..=WAVES).map(move |y| (x, y, WAVES * WAVES - x * x - y * y)));
    let rows = Vec::from_iter(
        rows.filter(|row| row.2 >= 0)
            .map(|(x, y, left)| (x, y, left.isqrt() as usize + 1)),
    );
    let times = |a: [f64; 2], b: [f64; 2]| [a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]];
    let zeros = || vec![[0.0; 2]; rows.iter().map(|row| row.2).sum()];
    let add = |mut sums: Vec<[f64; 2]>, body: &Body<T>| {
        let [along_x, along_y, along_z] = body.position.map(|x| {
            let ((sine, cosine), mut powers) =
                ((TAU * x.to_f64() / side).sin_cos(), [[1.0, 0.0]; WIDTH]);
            for number in WAVES as usize + 1..WIDTH {
                powers[number] = times(powers[number - 1], [cosine, sine]);
                powers[WIDTH - 1 - number] = [powers[number][0], -powers[number][1]];
            }
            powers
        });
        let mut rest = &mut sums[..];
        for &(x, y, len) in &rows {
            let plane = times(along_x[(x + WAVES) as usize], along_y[(y + WAVES) as usize])
                .map(|part| part * body.mass.to_f64());
            let own;
            (own, rest) = rest.split_at_mut(len);
            for (sum, &wave) in own.iter_mut().zip(&along_z[WAVES as usize..]) {
                let term = times(plane, wave);
                *sum = [sum[0] + term[0], sum[1] + term[1]];
            }
        }
        sums
    };
    let merge = |a: Vec<[f64; 2]>, b: Vec<[f64; 2]>| {
        a.iter()
            .zip(b)
            .map(|(a, b)| [a[0] + b[0], a[1] + b[1]])
            .collect()
    };
    let sums = bodies
        .par_iter()
        .with_min_len(1024)
        .fold(zeros, add)
        .reduce(zeros, merge);
    let numbers = rows
        .iter()
        .flat_map(|&(x, y, len)| (0..len).map(move |z| DVec3::new(x.into(), y.into(), z as f64)));
    let weighted = |(numbers, sum): (DVec3, [f64; 2])| {
        (
            numbers,
            sum.map(|part| part * if numbers.z > 0.0 { 2.0 } else { 1.0 }),
        )
    };
    numbers
        .zip(sums)
        .filter(|wave| wave.0 != DVec3::ZERO)
        .map(weighted)
        .collect()
}
