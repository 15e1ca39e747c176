//! SPH maps against an oversampled reference, and the mass that they must keep.

use corpuscle::projection::{Particles, SphKernel};
use corpuscle::{Device, DeviceKind, Error, Projection, Real, Result};
use glam::{DQuat, DVec3, dvec3};

use crate::imaging::projection_reference::{Blob, KERNELS, Reference, relative_l1};

on_every_device!(
    one_particle_of_any_size_meets_the_error_limits,
    random_views_match_the_reference,
    mass_in_view_is_kept_at_every_resolution,
    a_periodic_box_keeps_its_mass,
    periodic_images_match_the_reference,
    particles_at_the_edge_of_the_view,
    a_slab_and_a_small_region_far_away,
    chunks_add_up_and_means_are_weighted,
    bad_particles_and_settings_are_refused,
);

fn blob(at: DVec3, radius: f64, mass: f64) -> Blob {
    Blob { at, radius, mass }
}

fn draw<T: Real>(device: &Device, projection: &Projection, blobs: &[Blob]) -> Result<Vec<f64>> {
    let column = |of: fn(&Blob) -> f64| {
        blobs
            .iter()
            .map(|blob| T::from_f64(of(blob)))
            .collect::<Vec<_>>()
    };
    let positions: Vec<_> = blobs
        .iter()
        .map(|blob| blob.at.to_array().map(T::from_f64))
        .collect();
    let map = projection.map(
        device,
        &positions,
        &column(|blob| blob.radius),
        &column(|blob| blob.mass),
    )?;
    assert!(map.iter().all(|&pixel| pixel >= 0.0), "a negative pixel");
    Ok(map)
}

fn mass<T: Real>(device: &Device, projection: &Projection, blobs: &[Blob]) -> Result<f64> {
    Ok(draw::<T>(device, projection, blobs)?.iter().sum::<f64>() * projection.pixel_area())
}

fn limit(exact: bool) -> f64 {
    if exact { 1e-3 } else { 1e-2 }
}

/// In the cube from −1/2 to 1/2, with radii spread evenly in their logarithm.
fn scatter(count: usize, radii: [f64; 2], seed: u64) -> Vec<Blob> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut one = |_| {
        let at = dvec3(random.f64(), random.f64(), random.f64()) - 0.5;
        blob(
            at,
            radii[0] * (radii[1] / radii[0]).powf(random.f64()),
            0.5 + random.f64(),
        )
    };
    (0..count).map(&mut one).collect()
}

/// With nothing to average over, this is the worst case. The radii lie just past each change of
/// window or level.
fn one_particle_of_any_size_meets_the_error_limits(device: &Device) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let modes = [(false, false), (false, true), (true, false), (true, true)];
    for (kernel, (slice, exact)) in KERNELS
        .into_iter()
        .flat_map(|kernel| modes.map(|mode| (kernel, mode)))
    {
        // The tables are the same on every device, and slow to fit for slices.
        if device.kind() == DeviceKind::Emulated && kernel != SphKernel::WendlandC2 {
            continue;
        }
        let (reference, side) = (Reference::new(kernel, slice), 144);
        let mut plan = Projection::new(side, side, side as f64)
            .kernel(kernel)
            .slice(slice)
            .exact(exact)
            .plan::<f64>(device, 1)?;
        let (mut map, mut worst) = (device.zeros::<f64>(side * side)?, (0.0, 0.0));
        for radius in [
            0.05, 0.7, 1.99, 2.1, 5.9, 6.2, 12.9, 13.1, 19.0, 22.0, 26.3, 28.0, 53.0, 58.0, 60.0,
            70.0,
        ] {
            let one = blob(
                dvec3(random.f64(), random.f64(), 0.9 * radius * random.f64()),
                radius,
                1.0,
            );
            let (at, radius, mass) = (
                device.upload(&[one.at.into()])?,
                device.upload(&[radius])?,
                device.upload(&[1.0])?,
            );
            plan.run(
                Particles::new(at.view(), radius.view(), mass.view()),
                map.view_mut(),
            )?;
            let error = relative_l1(
                &map.to_vec()?,
                &reference.map(&[one], [side; 2], [side as f64; 2]),
            );
            assert!(
                error <= limit(exact),
                "{kernel:?}, slice: {slice}, exact: {exact}, {one:?}: {error:e}"
            );
            worst = if error > worst.0 {
                (error, one.radius)
            } else {
                worst
            };
        }
        println!(
            "{kernel:?}, slice: {slice}, exact: {exact}: {:.1e} at radius {}",
            worst.0, worst.1
        );
    }
    Ok(())
}

fn random_views_match_the_reference(device: &Device) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(2);
    for seed in 0..8 {
        let (kernel, slice, exact) = (KERNELS[seed % 6], seed % 4 == 1, seed % 3 == 2);
        let (pixels, extent) = (
            [random.usize(1..70), random.usize(1..70)],
            [0.5 + random.f64(), 0.5 + random.f64()],
        );
        let turn = DQuat::from_scaled_axis(3.0 * dvec3(random.f64(), random.f64(), random.f64()));
        let center = dvec3(3.0, -7.0, 1.0);
        let seen = scatter(
            if seed == 0 { 1500 } else { 60 },
            [0.003, if seed == 0 { 0.1 } else { 2.0 }],
            seed as u64,
        );
        let in_space: Vec<_> = seen
            .iter()
            .map(|seen| Blob {
                at: center + turn * seen.at,
                ..*seen
            })
            .collect();

        let projection = Projection::new(pixels[0], pixels[1], extent[0])
            .height(extent[1])
            .center(center);
        let projection = projection
            .axes(turn * DVec3::X, turn * DVec3::Y)
            .kernel(kernel)
            .slice(slice)
            .exact(exact);
        let expected = Reference::new(kernel, slice).map(&seen, pixels, extent);
        let error = relative_l1(&draw::<f32>(device, &projection, &in_space)?, &expected);
        assert!(error <= limit(exact), "{projection:?}: {error:e}");
    }
    Ok(())
}

fn resolutions(device: &Device) -> &'static [usize] {
    let all = &[1, 2, 3, 5, 9, 64, 127, 1000, 4096];
    if device.kind() == DeviceKind::Emulated {
        &all[..7]
    } else {
        all
    }
}

fn mass_in_view_is_kept_at_every_resolution(device: &Device) -> Result<()> {
    let mut crowd = scatter(300, [1e-7, 0.5], 3);
    crowd.extend([
        blob(dvec3(0.1, 0.2, 0.0), 0.0, 5.0),
        blob(DVec3::ZERO, 0.0, 5.0),
    ]);
    // More at one place than an f32 sum could take, in units beyond f32's range.
    let heap = vec![blob(dvec3(0.3, 0.1, 0.0), 0.01, 1e300 / 3.0 / 1e10); 3000];
    for &side in resolutions(device) {
        let projection = Projection::new(side, side, 2.0);
        // Supports that just touch the edges.
        let touching = [1.0, 0.21, 0.027]
            .map(|radius| vec![blob(dvec3(1.0 - radius, radius - 1.0, 0.0), radius, 1.0)]);
        for blobs in [&crowd, &heap].into_iter().chain(&touching) {
            let expected: f64 = blobs.iter().map(|blob| blob.mass).sum();
            let error = mass::<f64>(device, &projection, blobs)? / expected - 1.0;
            assert!(
                error.abs() < 1e-5,
                "{side} pixels, {:?}: {error:e}",
                blobs[0]
            );
        }
    }
    Ok(())
}

fn a_periodic_box_keeps_its_mass(device: &Device) -> Result<()> {
    let sides = dvec3(1.0, 1.37, 0.8);
    let mut crowd = scatter(40, [1e-6, 0.4], 4);
    // On faces and corners, a hair outside, and boxes away.
    for at in [DVec3::ZERO, sides, dvec3(-1e-9, -0.0, 0.4), 3.5 * sides] {
        crowd.extend([0.0, 1e-4, 0.2].map(|radius| blob(at, radius, 1.0)));
    }
    let larger_than_the_box = vec![blob(dvec3(0.3, 0.4, 0.5), 2.3, 1.0)];
    for &side in resolutions(device) {
        let projection = Projection::new(side, side, sides.x)
            .height(sides.y)
            .center(0.5 * sides)
            .periodic(sides)
            .depth(sides.z);
        for blobs in [&crowd, &larger_than_the_box] {
            let expected: f64 = blobs.iter().map(|blob| blob.mass).sum();
            let error = mass::<f32>(device, &projection, blobs)? / expected - 1.0;
            assert!(
                error.abs() < 1e-5,
                "{side} pixels, {:?}: {error:e}",
                blobs[0]
            );
        }
    }

    let projection = Projection::new(2, 2, 1.0)
        .center([0.5; 3])
        .periodic([1.0; 3]);
    for radius in [0.0, 0.3] {
        let quarters = draw::<f32>(device, &projection, &[blob(DVec3::ZERO, radius, 1.0)])?;
        assert!(
            quarters.iter().all(|density| (density - 1.0).abs() < 1e-5),
            "{quarters:?}"
        );
    }
    Ok(())
}

fn periodic_images_match_the_reference(device: &Device) -> Result<()> {
    let (blobs, sides) = (scatter(12, [0.01, 0.9], 5), dvec3(0.8, 1.0, 1.1));
    // Looking along x, (y, z) is (right, up).
    let image = |index: i32| {
        dvec3(
            f64::from(index % 5 - 2) * sides.y,
            f64::from(index / 5 - 2) * sides.z,
            0.0,
        )
    };
    let seen = |one: &Blob, index| Blob {
        at: dvec3(one.at.y, one.at.z, 0.0) + image(index),
        ..*one
    };
    let images: Vec<_> = blobs
        .iter()
        .flat_map(|one| (0..25).map(move |index| seen(one, index)))
        .collect();
    for (width, exact) in [(0.31, false), (1.0, false), (1.93, false), (1.93, true)] {
        let projection = Projection::new(47, 47, width)
            .axes(DVec3::Y, DVec3::Z)
            .periodic(sides)
            .exact(exact);
        let expected =
            Reference::new(SphKernel::CubicSpline, false).map(&images, [47; 2], [width; 2]);
        let error = relative_l1(&draw::<f32>(device, &projection, &blobs)?, &expected);
        assert!(error <= limit(exact), "width {width}: {error:e}");
    }
    Ok(())
}

fn particles_at_the_edge_of_the_view(device: &Device) -> Result<()> {
    let reference = Reference::new(SphKernel::CubicSpline, false);
    for side in [1, 5, 9, 100] {
        let projection = Projection::new(side, side, 2.0);
        let outside = [
            blob(dvec3(1.00002, 0.0, 0.0), 1e-5, 1.0),
            blob(dvec3(0.0, -1.00001, 0.0), 0.0, 1.0),
            blob(DVec3::splat(1e30), 1.0, 1.0),
        ];
        assert_eq!(mass::<f32>(device, &projection, &outside)?, 0.0);
        assert_eq!(mass::<f32>(device, &projection, &[])?, 0.0);

        // Centers outside and edges inside; and one far larger than the view.
        for one in [
            blob(dvec3(1.5, 0.3, 0.0), 2.0, 1.0),
            blob(dvec3(-1.0, 0.0, 0.0), 0.01, 1.0),
            blob(dvec3(2e5, 0.0, 0.0), 1e6, 1.0),
        ] {
            let expected = 4.0 * reference.map(&[one], [1, 1], [2.0; 2])[0];
            for exact in [false, true] {
                let error =
                    mass::<f32>(device, &projection.clone().exact(exact), &[one])? / expected - 1.0;
                assert!(
                    error.abs() < limit(exact),
                    "{side} pixels, {one:?}, exact: {exact}: {error:e}"
                );
            }
        }
    }
    Ok(())
}

fn a_slab_and_a_small_region_far_away(device: &Device) -> Result<()> {
    let stack = [
        (-1.001, 1.0),
        (-1.0, 2.0),
        (0.3, 4.0),
        (1.0, 8.0),
        (9.5, 16.0),
    ]
    .map(|(z, mass)| blob(z * DVec3::Z, 0.5, mass));
    let slab = Projection::new(8, 8, 2.0).depth(2.0);
    assert!((mass::<f32>(device, &slab, &stack)? - 6.0).abs() < 1e-5);
    assert!((mass::<f32>(device, &slab.periodic([10.0; 3]), &stack)? - 22.0).abs() < 1e-4);

    // Whole numbers, which f32 holds exactly even at 500000.
    let near: Vec<_> = scatter(50, [1.0, 300.0], 6)
        .iter()
        .map(|one| Blob {
            at: (2000.0 * one.at).round(),
            ..*one
        })
        .collect();
    let far: Vec<_> = near
        .iter()
        .map(|one| Blob {
            at: one.at + 5e5,
            ..*one
        })
        .collect();
    let view = |center: f64| Projection::new(60, 40, 2000.0).center([center + 0.01; 3]);
    assert!(
        relative_l1(
            &draw::<f32>(device, &view(5e5), &far)?,
            &draw::<f64>(device, &view(0.0), &near)?
        ) < 1e-6
    );
    Ok(())
}

fn chunks_add_up_and_means_are_weighted(device: &Device) -> Result<()> {
    let projection = Projection::new(40, 20, 8.0).mean(true);
    let mut plan = projection.plan::<f32>(device, 1)?;
    assert_eq!(
        device.memory_in_use(),
        projection.scratch_bytes::<f32>(device, 1)
    );
    let (mut densities, mut means) = (device.zeros::<f32>(800)?, device.zeros::<f32>(800)?);
    for _ in 0..2 {
        // Weights 1 and 3 at one place, with values −10 and 2e3.
        for (count, value) in [(1, -10.0), (3, 2e3)] {
            let fill = |value: f32| device.upload(&vec![value; count]);
            let (positions, radii) = (device.upload(&vec![[-2.0, 0.0, 0.0]; count])?, fill(1.5)?);
            plan.add(
                Particles::new(positions.view(), radii.view(), fill(1.0)?.view())
                    .values(fill(value)?.view()),
            )?;
        }
        plan.finish_with_mean(densities.view_mut(), means.view_mut())?;
        let (densities, means) = (densities.to_vec()?, means.to_vec()?);
        assert!((densities.iter().sum::<f32>() * 0.04 - 4.0).abs() < 1e-4);
        for (pixel, (density, mean)) in densities.into_iter().zip(means).enumerate() {
            assert!(
                if density > 0.0 {
                    (mean - 1497.5).abs() < 0.01
                } else {
                    mean.is_nan()
                },
                "{density} {mean}"
            );
            // Nothing lands beyond the round support.
            let distance = (0.2 * (pixel % 40) as f32 - 1.9).hypot(0.2 * (pixel / 40) as f32 - 1.9);
            assert!(density == 0.0 || distance < 1.5 + 0.17, "{distance}");
        }
    }
    Ok(())
}

fn bad_particles_and_settings_are_refused(device: &Device) -> Result<()> {
    let (view, good) = (|| Projection::new(8, 8, 1.0), blob(DVec3::ZERO, 0.1, 1.0));
    for (projection, bad, words) in [
        (
            view(),
            Blob {
                at: DVec3::NAN,
                ..good
            },
            "position of particle 1 is not finite",
        ),
        (
            view(),
            Blob {
                radius: f64::NAN,
                ..good
            },
            "support radius of particle 1 is not finite",
        ),
        (
            view(),
            Blob {
                mass: f64::INFINITY,
                ..good
            },
            "weight of particle 1 is not finite",
        ),
        (
            view(),
            Blob {
                radius: -1.0,
                ..good
            },
            "particle 1 is negative",
        ),
        (
            view(),
            Blob {
                radius: 1e20,
                ..good
            },
            "particle 1 is too large",
        ),
        (
            view().periodic([1.0; 3]),
            Blob {
                radius: 9.0,
                ..good
            },
            "8 periodic boxes",
        ),
    ] {
        let message = draw::<f32>(device, &projection, &[good, bad, bad])
            .unwrap_err()
            .to_string();
        assert!(message.contains(words), "{message}");
    }
    for projection in [
        Projection::new(0, 8, 1.0),
        Projection::new(8, usize::MAX, 1.0),
        Projection::new(8, 8, f64::NAN),
        view().height(1e30),
        view().depth(0.0),
        view().periodic([1.0, 0.0, 1.0]),
        view().periodic([1e-3; 3]),
        view().axes(DVec3::X, DVec3::X),
        view().mean(true),
    ] {
        assert!(
            matches!(
                draw::<f32>(device, &projection, &[good]),
                Err(Error::InvalidArgument { .. })
            ),
            "{projection:?}"
        );
    }
    assert!((mass::<f32>(device, &view(), &[good])? - 1.0).abs() < 1e-5);
    Ok(())
}
