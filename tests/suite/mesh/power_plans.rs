//! Power spectra in chunks, at extremes, and on bad input.

use corpuscle::power::Particles;
use corpuscle::{Device, DeviceKind, Error, PowerSpectrum, Result};

use crate::mesh::power::{SIDE, assert_close, measure, narrow, random_set};

on_every_device!(
    chunks_make_one_spectrum,
    reproducible_spectra_have_the_same_bits,
    the_unit_of_weight_does_not_matter,
    a_plan_takes_the_bytes_it_names,
    bad_settings_are_refused,
    bad_particles_are_named,
);

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

fn chunks_make_one_spectrum(device: &Device) -> Result<()> {
    let (settings, mut set) = (PowerSpectrum::new(6, SIDE), random_set(100, 1));
    set.1[60..].fill(1.0);
    let whole = measure::<f64>(device, &settings, &set)?;
    let (positions, weights) = (device.upload(&set.0)?, device.upload(&set.1)?);
    let mut plan = settings.plan(device, 10)?;
    // The second round finds nothing left of the first.
    for _ in 0..2 {
        for range in [0..0, 0..7, 7..7, 7..60] {
            let chunk = Particles::new(positions.view().slice(range.clone())?);
            plan.add(chunk.weights(weights.view().slice(range)?))?;
        }
        plan.add(Particles::new(positions.view().slice(60..)?))?;
        let found = plan.finish()?;
        assert_close(&found.power, &whole.power, 1e-12);
        assert_close(&[found.shot_noise], &[whole.shot_noise], 1e-14);
    }
    Ok(())
}

fn reproducible_spectra_have_the_same_bits(device: &Device) -> Result<()> {
    let (nodes, count) = match device.kind() {
        DeviceKind::Emulated => (20, 500),
        _ => (96, 200_000),
    };
    let settings = PowerSpectrum::new(nodes, SIDE)
        .multipoles(2)
        .reproducible(true);
    let set = random_set(count, 2);
    let first = measure::<f32>(device, &settings, &set)?;
    assert_eq!(measure::<f32>(device, &settings, &set)?, first);
    Ok(())
}

fn the_unit_of_weight_does_not_matter(device: &Device) -> Result<()> {
    let (settings, set) = (PowerSpectrum::new(8, SIDE), random_set(500, 3));
    let plain = measure::<f32>(device, &settings, &set)?;
    // At 2¹²⁰ even the total weight is beyond f32.
    for unit in [2f64.powi(120), 2f64.powi(-100), -1.0] {
        let weights = set.1.iter().map(|weight| weight * unit).collect();
        let found = measure::<f32>(device, &settings, &(set.0.clone(), weights))?;
        assert_close(&found.power, &plain.power, 1e-5);
        assert_close(&[found.shot_noise], &[plain.shot_noise], 1e-14);
    }
    Ok(())
}

fn a_plan_takes_the_bytes_it_names(device: &Device) -> Result<()> {
    let plain = PowerSpectrum::new(9, SIDE);
    for settings in [
        plain.clone().interlace(false),
        plain.cross(true).multipoles(0),
    ] {
        let bytes = settings.scratch_bytes::<f32>(device, 1000);
        device.set_memory_limit(Some(bytes - 1));
        let refusal = settings.plan::<f32>(device, 1000);
        assert!(matches!(refusal, Err(Error::OutOfMemory { needed, .. }) if needed == bytes));
        device.set_memory_limit(Some(bytes));
        let plan = settings.plan::<f32>(device, 1000)?;
        assert_eq!(device.memory_in_use(), bytes);
        if device.kind() != DeviceKind::Cuda {
            assert_eq!(plan.fft_on_host(), device.kind() == DeviceKind::Emulated);
        }
    }
    Ok(())
}

fn bad_settings_are_refused(device: &Device) -> Result<()> {
    for (settings, words) in [
        (PowerSpectrum::new(0, SIDE), "nodes"),
        (PowerSpectrum::new(usize::MAX, SIDE), "nodes"),
        (PowerSpectrum::new(4, -1.0), "-1.0"),
        (PowerSpectrum::new(4, f64::NAN), "NaN"),
        (PowerSpectrum::new(4, 1e200), "1e200"),
        (PowerSpectrum::new(4, SIDE).multipoles(3), "0, 1 or 2"),
    ] {
        assert_eq!(settings.scratch_bytes::<f32>(device, 1), u64::MAX);
        assert_refused(settings.plan::<f32>(device, 1), words);
    }
    let settings = PowerSpectrum::new(4, SIDE);
    assert_refused(settings.plan::<f32>(device, usize::MAX), "particles");
    let cross = settings.cross(true).measure(device, &[[1.0f32; 3]], None);
    assert_refused(cross, "particles in the second set must be at least 1");
    Ok(())
}

fn bad_particles_are_named(device: &Device) -> Result<()> {
    let (positions, weights) = narrow::<f32>(&random_set(4, 4));
    let mut spoiled = positions.clone();
    spoiled[2][0] = f32::NAN;
    let (positions, spoiled) = (device.upload(&positions)?, device.upload(&spoiled)?);
    let (weights, elsewhere) = (device.upload(&weights)?, Device::cpu().upload(&weights)?);
    let infinite = device.upload(&[1.0, f32::INFINITY, 1.0, f32::NAN])?;
    let balanced = device.upload(&[1.0, -3.0, 2.0, 0.0])?;
    let (good, three) = (
        Particles::new(positions.view()),
        positions.view().slice(..3)?,
    );

    let settings = PowerSpectrum::new(4, SIDE).reproducible(true);
    let mut plan = settings.plan(device, 4)?;
    assert_refused(plan.add(good.shifted(positions.view(), 1.0)), "multipoles");
    assert_refused(plan.add_second(good), "cross");

    let mut plan = settings.multipoles(2).plan(device, 4)?;
    let expected = plan.run(good)?;
    for (particles, words) in [
        (
            Particles::new(three.slice(..0)?),
            "particles must be at least 1",
        ),
        (
            good.weights(balanced.view()),
            "total weight must be nonzero",
        ),
        (good.weights(infinite.view()), "weight of particle 1"),
        (good.weights(weights.view().slice(1..)?), "3 weights"),
        (good.weights(elsewhere.view()), "another device"),
        (Particles::new(spoiled.view()), "position of particle 2"),
        (good.shifted(spoiled.view(), 1.0), "velocity of particle 2"),
        (good.shifted(three, 1.0), "3 velocities"),
        (good.shifted(positions.view(), f64::NAN), "factor"),
    ] {
        assert_refused(plan.run(particles), words);
        assert_eq!(plan.run(good)?, expected, "after {words}");
    }
    Ok(())
}
