//! Power spectra against direct sums and known answers.

use std::f64::consts::TAU;

use corpuscle::power::{Particles, PowerPlan, Spectrum};
use corpuscle::{Device, DeviceKind, PowerSpectrum, Real, Result, Scheme};

use crate::mesh::power_reference::{Case, Set, cube, legendre, length};

on_every_device!(
    spectra_match_the_direct_sum,
    every_mode_is_counted_once,
    poisson_points_are_flat,
    a_plane_wave_lands_in_its_bin,
    a_faint_wave_survives_f32,
    the_shift_is_made_in_f64,
);

pub const SIDE: f64 = 50.0;
const VOLUME: f64 = SIDE * SIDE * SIDE;
const SCHEMES: [Scheme; 4] = [Scheme::Ngp, Scheme::Cic, Scheme::Tsc, Scheme::Pcs];

/// In the box and around it, with some negative weights. `f32` holds every number exactly.
pub fn random_set(count: usize, seed: u64) -> Set {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut draw = |low: f32, high: f32| f64::from(low + (high - low) * random.f32());
    let particle = |_| ([(); 3].map(|()| draw(-50.0, 100.0)), draw(-0.5, 2.0));
    (0..count).map(particle).unzip()
}

pub fn narrow<T: Real>((positions, weights): &Set) -> (Vec<[T; 3]>, Vec<T>) {
    (
        positions.iter().map(|at| at.map(T::from_f64)).collect(),
        weights.iter().copied().map(T::from_f64).collect(),
    )
}

pub fn measure<T: Real>(device: &Device, settings: &PowerSpectrum, set: &Set) -> Result<Spectrum> {
    let (positions, weights) = narrow::<T>(set);
    settings.measure(device, &positions, Some(&weights))
}

fn multipoles(spectrum: &Spectrum, bin: usize) -> [f64; 3] {
    let higher = [&spectrum.quadrupole, &spectrum.hexadecapole];
    let [second, fourth] = higher.map(|values| values.as_ref().unwrap()[bin]);
    [spectrum.power[bin], second, fourth]
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs();
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(close),
        "{found:?} is not {expected:?}"
    );
}

fn run_sets<T: Real>(device: &Device, mut plan: PowerPlan<T>, sets: &[Set]) -> Result<Spectrum> {
    for (set, add) in sets.iter().zip([PowerPlan::add, PowerPlan::add_second]) {
        let (positions, weights) = narrow::<T>(set);
        let (positions, weights) = (device.upload(&positions)?, device.upload(&weights)?);
        add(
            &mut plan,
            Particles::new(positions.view()).weights(weights.view()),
        )?;
    }
    plan.finish()
}

fn spectra_match_the_direct_sum(device: &Device) -> Result<()> {
    let sets = [random_set(9, 1), random_set(5, 2)];
    // Sixteen cases have every choice of the three switches twice, and each scheme four times.
    let sizes = [2, 3, 4, 5, 6, 7, 8, 9, 1, 18, 3, 2, 5, 4, 11, 6];
    for (index, nodes) in sizes.into_iter().enumerate() {
        let [interlace, cross, compensate] = [1, 2, 4].map(|bit| index & bit != 0);
        let (scheme, axis) = (SCHEMES[(index + index / 4) % 4], index % 3);
        let case = Case {
            nodes,
            side: SIDE,
            order: scheme.order(),
            compensate,
            interlace,
            axis,
        };
        let settings = PowerSpectrum::new(nodes, SIDE)
            .scheme(scheme)
            .multipoles(axis);
        let settings = settings
            .compensate(compensate)
            .interlace(interlace)
            .cross(cross);
        let sets = &sets[..1 + usize::from(cross)];
        let exact = case.spectrum(&sets[0], sets.get(1));
        let moment = |power| sets[0].1.iter().map(|w| w.powi(power)).sum::<f64>();
        let noise = VOLUME * moment(2) / moment(1).powi(2);

        for (found, tolerance) in [
            (
                run_sets::<f32>(device, settings.plan(device, 0)?, sets)?,
                1e-5,
            ),
            (
                run_sets::<f64>(device, settings.plan(device, 0)?, sets)?,
                1e-12,
            ),
        ] {
            assert_eq!(found.power.len(), nodes / 2);
            assert_close(
                &[found.shot_noise],
                &[if cross { 0.0 } else { noise }],
                1e-14,
            );
            for (bin, exact) in exact.iter().enumerate() {
                assert_eq!(found.modes[bin] as f64, exact.modes, "{case:?}");
                assert_close(&[found.k[bin]], &[exact.k], 1e-13);
                for (found, exact) in multipoles(&found, bin).into_iter().zip(exact.multipoles) {
                    let error = (found - exact).abs() / noise;
                    assert!(error < tolerance, "{case:?}, bin {bin}: {error:e}");
                }
            }
        }
    }
    Ok(())
}

fn every_mode_is_counted_once(device: &Device) -> Result<()> {
    let largest = if device.kind() == DeviceKind::Emulated {
        33
    } else {
        200
    };
    for nodes in [2, 3, 16, largest] {
        let mut counts = vec![0; nodes as usize + 1];
        for wave in cube(-(nodes / 2), (nodes - 1) / 2) {
            counts[length(wave).round() as usize] += 1;
        }
        let settings = PowerSpectrum::new(nodes as usize, SIDE).scheme(Scheme::Ngp);
        let settings = settings.compensate(false).interlace(false);
        let found = settings.measure(device, &[[7.0f32, 20.0, 41.0]], None)?;
        assert_eq!(found.modes, counts[1..=nodes as usize / 2]);
        assert_eq!((&found.quadrupole, &found.hexadecapole), (&None, &None));
        // All the weight is on one node, so every mode has |δ| = 1.
        assert_close(&found.power, &vec![VOLUME; found.modes.len()], 1e-5);
    }
    Ok(())
}

fn poisson_points_are_flat(device: &Device) -> Result<()> {
    let (nodes, count) = match device.kind() {
        DeviceKind::Emulated => (32, 3000),
        _ => (128, 100_000),
    };
    let (positions, _) = narrow::<f32>(&random_set(count, 3));
    for scheme in [Scheme::Tsc, Scheme::Pcs] {
        let settings = PowerSpectrum::new(nodes, SIDE).scheme(scheme);
        let found = settings.measure(device, &positions, None)?;
        let level = VOLUME / count as f64;
        assert_close(&[found.shot_noise], &[level], 1e-14);
        for (bin, (power, &modes)) in found.power.iter().zip(&found.modes).enumerate() {
            // Half of the modes are independent, and each scatters by its mean.
            let sigmas = (power / level - 1.0) / (2.0 / modes as f64).sqrt();
            assert!(sigmas.abs() < 4.0, "{scheme:?}, bin {bin}: {sigmas}");
        }
    }
    Ok(())
}

/// The table in docs/power.md. Dividing by PCS on the same points removes most of the scatter.
#[test]
fn aliasing_is_as_documented() -> Result<()> {
    let (positions, _) = narrow::<f32>(&random_set(200_000, 4));
    let power = |scheme, interlace| {
        let settings = PowerSpectrum::new(128, SIDE).scheme(scheme);
        let spectrum = (settings.interlace(interlace)).measure(&Device::cpu(), &positions, None);
        spectrum.map(|spectrum| spectrum.power)
    };
    let best = power(Scheme::Pcs, true)?;
    for (scheme, interlace, percent) in [
        (Scheme::Ngp, true, [1.5, 5.8, 15.9, 36.7]),
        (Scheme::Cic, true, [0.0, 0.0, 0.2, 1.1]),
        (Scheme::Tsc, true, [0.0; 4]),
        (Scheme::Ngp, false, [5.3, 23.0, 62.1, 137.3]),
        (Scheme::Cic, false, [-0.1, 0.7, 6.3, 37.6]),
        (Scheme::Tsc, false, [0.0, 0.0, 1.4, 23.5]),
        (Scheme::Pcs, false, [0.0, 0.0, 0.4, 17.4]),
    ] {
        let found = power(scheme, interlace)?;
        let excess = [15, 31, 47, 63].map(|bin| 100.0 * (found[bin] / best[bin] - 1.0));
        let agrees = (0..4).all(|column| (excess[column] - percent[column]).abs() < 0.06);
        assert!(agrees, "{scheme:?}, {interlace}: {excess:?}");
    }
    Ok(())
}

/// A lattice with the weights 1 + amplitude·cos(k·x + 1).
fn plane_wave(across: i64, wave: [i64; 3], amplitude: f64) -> Set {
    let particle = |site: [i64; 3]| {
        let turns = (0..3).map(|axis| site[axis] * wave[axis]).sum::<i64>() as f64 / across as f64;
        let position = site.map(|site| site as f64 * SIDE / across as f64);
        (position, 1.0 + amplitude * (TAU * turns + 1.0).cos())
    };
    cube(0, across - 1).map(particle).unzip()
}

fn a_plane_wave_lands_in_its_bin(device: &Device) -> Result<()> {
    // In the plane kz = 0, along z, and oblique.
    for (wave, axis) in [([2, -1, 0], 0), ([0, 0, 1], 2), ([1, -2, 2], 1)] {
        let settings = PowerSpectrum::new(16, SIDE).multipoles(axis);
        let found = measure::<f32>(device, &settings, &plane_wave(16, wave, 0.2))?;
        let own = length(wave).round() as usize - 1;
        // Two modes have |δ| = 0.1.
        let power = VOLUME * 2.0 * 0.01 / found.modes[own] as f64;
        let exact = legendre(wave[axis] as f64 / length(wave)).map(|factor| factor * power);
        assert_close(&multipoles(&found, own), &exact, 2e-3);
        for bin in (0..8).filter(|&bin| bin != own) {
            assert!(found.power[bin] < 1e-10 * power, "{wave:?}: {found:?}");
        }
    }
    Ok(())
}

/// The weights are 1 and one step of `f32` above it, which a transform of the mean would drown.
fn a_faint_wave_survives_f32(device: &Device) -> Result<()> {
    let mut set = plane_wave(15, [1, 2, 2], 0.5);
    for weight in &mut set.1 {
        *weight = 1.0 + f64::from(*weight > 1.0) * f64::from(f32::EPSILON);
    }
    let settings = PowerSpectrum::new(15, SIDE)
        .scheme(Scheme::Ngp)
        .interlace(false);
    let found = measure::<f32>(device, &settings, &set)?;
    let exact = measure::<f64>(device, &settings, &set)?;
    assert_close(&found.power[2..3], &exact.power[2..3], 1e-5);
    Ok(())
}

fn the_shift_is_made_in_f64(device: &Device) -> Result<()> {
    fn case<T: Real>(device: &Device) -> Result<()> {
        let (set, (speeds, _)) = (random_set(40, 5), random_set(40, 6));
        let (positions, weights) = narrow::<T>(&set);
        let (positions, weights) = (device.upload(&positions)?, device.upload(&weights)?);
        let velocities = device.upload(&narrow::<T>(&(speeds.clone(), vec![])).0)?;
        let particles = Particles::new(positions.view()).weights(weights.view());
        // The last moves particles by 10⁵ boxes, where the steps of f32 are a good part of a cell.
        for (axis, factor) in [(0, 0.1), (1, -0.3), (2, 123_456.789)] {
            let settings = PowerSpectrum::new(8, SIDE).multipoles(axis);
            let mut plan = settings.plan(device, 0)?;
            let found = plan.run(particles.shifted(velocities.view(), factor))?;
            let mut moved = set.clone();
            for (position, speed) in moved.0.iter_mut().zip(&speeds) {
                position[axis] += factor * speed[axis];
            }
            let exact = measure::<f64>(device, &settings, &moved)?;
            assert_close(&found.power, &exact.power, 1e-5);
        }
        assert_eq!(positions.to_vec()?, narrow::<T>(&set).0);
        Ok(())
    }
    case::<f32>(device)?;
    case::<f64>(device)
}
