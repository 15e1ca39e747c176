//! Weighted means, and densities with accurate tails: every pixel against an oversampled reference.

use corpuscle::projection::{Particles, SphKernel};
use corpuscle::{Device, DeviceKind, Projection, Real, Result};
use glam::{DQuat, DVec2, DVec3, Vec3Swizzles, dvec3};

use crate::imaging::projection_reference::{Blob, KERNELS, Reference};

on_every_device!(
    one_particle_is_a_disk,
    random_means_are_right_in_every_pixel,
    periodic_means_are_right_in_every_pixel,
    a_clump_on_a_smooth_background,
    a_clump_beyond_the_edge_of_the_view,
    the_rim_of_a_vast_particle_is_sharp,
    weights_and_values_may_span_any_range,
    accurate_tails_keep_the_mass,
    a_bad_value_is_refused,
);

/// Of a mean, as a share of the range of the values that reach its pixel.
const MEAN_ERROR: f64 = 0.01;

/// Of a density, as a share of that pixel's own.
const DENSITY_ERROR: f64 = 0.03;

/// A support that reaches less than this far into a pixel only grazes it, in units of its radius.
const GRAZING: f64 = 1e-6;

/// Where other particles hide it, a particle may spread this many pixels beyond its support.
const OVERSHOOT: f64 = 0.5;

/// A particle and its value.
type Gas = (Blob, f64);

fn gas(at: DVec3, radius: f64, mass: f64, value: f64) -> Gas {
    (Blob { at, radius, mass }, value)
}

/// The densities and the means, from particles added in this many chunks.
fn draw<T: Real>(
    device: &Device,
    projection: &Projection,
    pixels: usize,
    particles: &[Gas],
    chunks: usize,
) -> Result<[Vec<f64>; 2]> {
    let mut plan = projection.clone().mean(true).plan::<T>(device, 1)?;
    for chunk in particles.chunks(particles.len().div_ceil(chunks)) {
        let row = |&(Blob { at, radius, mass }, value): &Gas| {
            [at.x, at.y, at.z, radius, mass, value].map(T::from_f64)
        };
        let rows = device.upload(&chunk.iter().map(row).collect::<Vec<_>>())?;
        let column = |index: usize| rows.view().field::<T>(index * size_of::<T>());
        let chunk = Particles::new(rows.view().field(0)?, column(3)?, column(4)?);
        plan.add(chunk.values(column(5)?))?;
    }
    let (mut densities, mut means) = (device.zeros(pixels)?, device.zeros(pixels)?);
    plan.finish_with_mean(densities.view_mut(), means.view_mut())?;
    Ok([densities.to_vec()?, means.to_vec()?])
}

/// A view of the origin along z.
#[derive(Clone, Copy, Debug)]
struct View {
    pixels: [usize; 2],
    extent: [f64; 2],
    kernel: SphKernel,
    slice: bool,
}

impl View {
    /// With pixels of unit size.
    fn square(side: usize, kernel: SphKernel, slice: bool) -> Self {
        Self {
            pixels: [side; 2],
            extent: [side as f64; 2],
            kernel,
            slice,
        }
    }

    fn len(&self) -> usize {
        self.pixels[0] * self.pixels[1]
    }

    fn projection(&self) -> Projection {
        let projection = Projection::new(self.pixels[0], self.pixels[1], self.extent[0]);
        (projection.height(self.extent[1]).kernel(self.kernel)).slice(self.slice)
    }

    /// From a particle's center to the nearest point of a pixel, over its support radius.
    fn distance(&self, blob: &Blob, pixel: usize) -> f64 {
        let ([columns, rows], extent) = (self.pixels, DVec2::from(self.extent));
        let size = extent / DVec2::new(columns as f64, rows as f64);
        let place = DVec2::new((pixel % columns) as f64, (pixel / columns) as f64);
        let corner = place * size - 0.5 * extent;
        let nearest = blob.at.xy().clamp(corner, corner + size);
        let depth = if self.slice { 0.0 } else { blob.at.z };
        nearest.extend(depth).distance(blob.at) / blob.radius
    }

    /// Checks every pixel of the maps against `seen`: the particles and their images as the view
    /// sees them.
    fn check(&self, seen: &[Gas], [densities, means]: [Vec<f64>; 2], case: impl std::fmt::Debug) {
        let blobs: Vec<_> = seen.iter().map(|particle| particle.0).collect();
        let reference = Reference::new(self.kernel, self.slice);
        let shares = reference.shares(&blobs, self.pixels, self.extent);
        let (mut worst, pixel_size) = ([0f64; 2], self.extent[0] / self.pixels[0] as f64);
        for (pixel, shares) in shares.iter().enumerate() {
            let (density, mean) = (densities[pixel], means[pixel]);
            let context = || format!("{self:?}, {case:?}, pixel {pixel}: {density:e}, {mean}");
            assert_eq!(density == 0.0, mean.is_nan(), "{}", context());
            let distances = (shares.iter()).map(|&(index, _)| self.distance(&blobs[index], pixel));
            let nearest = distances.fold(f64::MAX, f64::min);
            if nearest > 1.0 - GRAZING {
                assert!(nearest < 1.0 + GRAZING || mean.is_nan(), "{}", context());
                continue;
            }

            let (mut weight, mut product) = (0.0, 0.0);
            for &(index, share) in shares {
                (weight, product) = (weight + share, product + share * seen[index].1);
            }
            let reaches = |(blob, _): &&Gas| {
                (self.distance(blob, pixel) - 1.0) * blob.radius < OVERSHOOT * pixel_size
            };
            let widen =
                |[low, high]: [f64; 2], &(_, value): &Gas| [low.min(value), high.max(value)];
            let range = seen
                .iter()
                .filter(reaches)
                .fold([f64::MAX, f64::MIN], widen);
            let rounding = 1e-4 * range[0].abs().max(range[1].abs()) + f64::MIN_POSITIVE;
            let errors = [
                (density / weight - 1.0).abs(),
                (mean - product / weight).abs() / (range[1] - range[0] + rounding),
            ];
            assert!(
                errors[0] <= DENSITY_ERROR && errors[1] <= MEAN_ERROR,
                "{} for {weight:e}, {}: errors {errors:?}",
                context(),
                product / weight
            );
            worst = [0, 1].map(|which| worst[which].max(errors[which]));
        }
        println!("{self:?}, {case:?}: {:.1e} {:.1e}", worst[0], worst[1]);
    }

    fn draw_and_check<T: Real>(
        &self,
        device: &Device,
        particles: &[Gas],
        case: &str,
    ) -> Result<()> {
        let maps = draw::<T>(device, &self.projection(), self.len(), particles, 1)?;
        self.check(particles, maps, case);
        Ok(())
    }
}

/// The kernels with the sharpest and the softest rim.
const EXTREME_KERNELS: [SphKernel; 2] = [SphKernel::CubicSpline, SphKernel::WendlandC6];

/// In the cube from −1/2 to 1/2, with radii and masses spread evenly in their logarithms.
fn scatter(count: usize, radii: [f64; 2], mass_range: f64, seed: u64) -> Vec<Gas> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut one = |_| {
        let at = dvec3(random.f64(), random.f64(), random.f64()) - 0.5;
        let radius = radii[0] * (radii[1] / radii[0]).powf(random.f64());
        gas(
            at,
            radius,
            mass_range.powf(random.f64()),
            random.f64() - 0.3,
        )
    };
    (0..count).map(&mut one).collect()
}

fn moved(particles: &[Gas], to: impl Fn(DVec3) -> DVec3) -> Vec<Gas> {
    let one = |&(blob, value): &Gas| gas(to(blob.at), blob.radius, blob.mass, value);
    particles.iter().map(one).collect()
}

fn one_particle_is_a_disk(device: &Device) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let kernels = match device.kind() {
        DeviceKind::Emulated => &KERNELS[3..4],
        _ => &KERNELS,
    };
    for (&kernel, slice) in kernels
        .iter()
        .flat_map(|kernel| [(kernel, false), (kernel, true)])
    {
        for radius in [0.3, 1.1, 3.1, 6.5, 17.0, 40.0] {
            let at = dvec3(random.f64(), random.f64(), 0.99 * radius * random.f64());
            let view = View::square(3 * radius as usize + 4, kernel, slice);
            view.draw_and_check::<f64>(device, &[gas(at, radius, 2.0, 7.0)], &format!("{radius}"))?;
        }
    }
    Ok(())
}

/// Rotated views with oblong pixels, in chunks, in both precisions.
fn random_means_are_right_in_every_pixel(device: &Device) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(2);
    for seed in 0..12 {
        let view = View {
            pixels: [random.usize(1..70), random.usize(1..70)],
            extent: [0.5 + 2.0 * random.f64(), 0.5 + 2.0 * random.f64()],
            kernel: KERNELS[seed / 2],
            slice: seed % 2 == 1,
        };
        let seen = match seed % 3 {
            0 => scatter(40, [0.003, 1.0], 1e6, seed as u64),
            1 => scatter(300, [0.003, 0.2], 1.0, seed as u64),
            _ => scatter(200, [0.2, 1.5], 1.0, seed as u64),
        };
        let turn = DQuat::from_scaled_axis(3.0 * dvec3(random.f64(), random.f64(), random.f64()));
        let center = dvec3(0.3, -0.7, 0.1);
        let in_space = moved(&seen, |at| center + turn * at);
        let projection = view.projection().center(center).exact(seed == 2);
        let projection = projection.axes(turn * DVec3::X, turn * DVec3::Y);
        let (pixels, chunks) = (view.len(), 1 + seed % 5);
        if seed % 4 < 2 {
            let maps = draw::<f64>(device, &projection, pixels, &in_space, chunks)?;
            view.check(&seen, maps, seed);
        } else {
            // Rounding moves a rim, so the reference gets the rounded particles.
            let round = |number: f64| f64::from(number as f32);
            let mut seen = moved(&in_space, |at| turn.inverse() * (at.map(round) - center));
            (seen.iter_mut()).for_each(|(blob, _)| blob.radius = round(blob.radius));
            let maps = draw::<f32>(device, &projection, pixels, &in_space, chunks)?;
            view.check(&seen, maps, seed);
        }
    }
    Ok(())
}

fn periodic_means_are_right_in_every_pixel(device: &Device) -> Result<()> {
    let sides = dvec3(1.0, 1.1, 0.9);
    let (sparse, dense) = (
        scatter(15, [0.01, 0.44], 1e3, 3),
        scatter(150, [0.3, 0.44], 1.0, 4),
    );
    let shifts =
        (0..25).map(|index| dvec3(f64::from(index % 5 - 2), f64::from(index / 5 - 2), 0.0));
    for (extent, slice, particles) in [
        ([1.0, 1.1], false, &sparse),
        ([1.0, 1.1], true, &sparse),
        ([2.3, 1.7], false, &sparse),
        ([1.0, 1.1], false, &dense),
        ([0.7, 0.6], true, &dense),
    ] {
        let view = View {
            extent,
            ..View::square(45, SphKernel::WendlandC2, slice)
        };
        let in_box = moved(particles, |at| at * sides);
        let images = (shifts.clone()).flat_map(|shift| moved(&in_box, |at| at + shift * sides));
        let boxes_away = moved(&in_box, |at| at + dvec3(3.0, -1.0, 2.0) * sides);
        let projection = view.projection().periodic(sides);
        let maps = draw::<f64>(device, &projection, view.len(), &boxes_away, 2)?;
        view.check(&images.collect::<Vec<_>>(), maps, particles.len());

        // A rotated view shows each particle once.
        let turn = DQuat::from_scaled_axis(dvec3(0.3, 0.5, -0.2));
        let projection = projection.axes(turn * DVec3::X, turn * DVec3::Y);
        let maps = draw::<f64>(device, &projection, view.len(), &boxes_away, 1)?;
        view.check(&moved(&in_box, |at| turn.inverse() * at), maps, "rotated");
    }
    Ok(())
}

/// The choice between the two methods is closest where a clump is about as bright as its
/// background. All of the clump's errors add up, as its particles coincide.
fn a_clump_on_a_smooth_background(device: &Device) -> Result<()> {
    let mut cases = vec![
        (SphKernel::CubicSpline, false),
        (SphKernel::WendlandC6, true),
    ];
    if device.kind() != DeviceKind::Emulated {
        cases.extend([
            (SphKernel::CubicSpline, true),
            (SphKernel::WendlandC6, false),
        ]);
    }
    for (kernel, slice) in cases {
        let view = View::square(40, kernel, slice);
        let background = gas(DVec3::ZERO, 4000.0, 1.0, 1.0);
        for radius in [1.5, 5.0, 12.0, 14.0, 30.0] {
            for contrast in [0.5, 1.5, 2.5, 10.0, 1e4] {
                let mass = contrast * (radius / 4000.0f64).powi(2 + i32::from(slice)) / 4.0;
                let clump = [gas(dvec3(3.3, -2.4, 0.2 * radius), radius, mass, 2.0); 4];
                let particles = [&clump[..], &[background]].concat();
                view.draw_and_check::<f64>(device, &particles, &format!("{radius}, {contrast}"))?;
            }
        }
    }
    Ok(())
}

/// Only the clump's outermost tail is in view, where the fast method draws nothing of it.
fn a_clump_beyond_the_edge_of_the_view(device: &Device) -> Result<()> {
    for (kernel, radius) in EXTREME_KERNELS
        .into_iter()
        .flat_map(|k| [(k, 12.0), (k, 100.0)])
    {
        let view = View::square(16, kernel, false);
        let background = gas(DVec3::ZERO, 1000.0, 1.0, 0.0);
        for distance in [0.97, 1.03] {
            let clump = gas((8.0 + distance * radius) * DVec3::X, radius, 1e12, 1.0);
            let case = format!("{radius}, {distance}");
            view.draw_and_check::<f64>(device, &[background, clump], &case)?;
        }
    }
    Ok(())
}

fn the_rim_of_a_vast_particle_is_sharp(device: &Device) -> Result<()> {
    for kernel in EXTREME_KERNELS {
        let radius = 1e5;
        let particles = [
            gas(dvec3(0.6, 0.8, 0.0) * radius, radius, 1.0, 1.0),
            gas(dvec3(-0.8, 0.6, 0.0) * radius, radius, 1.0, 2.0),
        ];
        View::square(16, kernel, false).draw_and_check::<f64>(device, &particles, "vast")?;
    }
    Ok(())
}

/// Beside the bright particle, the others are too faint for the `f32` of the fast method.
fn weights_and_values_may_span_any_range(device: &Device) -> Result<()> {
    let view = View::square(24, SphKernel::CubicSpline, false);
    let bright = gas(dvec3(500.0, 0.0, 0.0), 1.0, 1e6, 1.0);
    for (mass, value) in [(1e-60, 1.0), (1.0, 1e-60)] {
        let background = gas(DVec3::ZERO, 2000.0, 1e6 * mass, value);
        let faint = gas(DVec3::ZERO, 5.0, mass, 2.0 * value);
        let particles = [background, faint, bright];
        let maps = draw::<f64>(device, &view.projection(), view.len(), &particles, 1)?;
        view.check(&[background, faint], maps, (mass, value));
    }
    Ok(())
}

fn accurate_tails_keep_the_mass(device: &Device) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(5);
    let steps = if device.kind() == DeviceKind::Emulated {
        8
    } else {
        100
    };
    for kernel in KERNELS {
        let projection = Projection::new(64, 64, 64.0)
            .kernel(kernel)
            .periodic([64.0; 3]);
        let mut plan = projection.accurate_tails(true).plan::<f64>(device, 1)?;
        let (mut map, mut worst) = (device.zeros::<f64>(64 * 64)?, (0.0, 0.0));
        for step in 0..=steps {
            // From a point mass on a pixel's corner to a support larger than the box.
            let radius = 100.0 * (f64::from(step) / f64::from(steps)).powi(4);
            let at = [0; 3].map(|_| f64::from(step) * random.f64());
            let (at, radii) = (device.upload(&[at])?, device.upload(&[radius])?);
            let masses = device.upload(&[1.0])?;
            let one = Particles::new(at.view(), radii.view(), masses.view());
            plan.run(one, map.view_mut())?;
            let error = (map.to_vec()?.iter().sum::<f64>() - 1.0).abs();
            assert!(error < 1e-5, "{kernel:?}, radius {radius}: {error:e}");
            worst = if error > worst.0 {
                (error, radius)
            } else {
                worst
            };
        }
        println!("{kernel:?}: {:.1e} at radius {}", worst.0, worst.1);
    }

    // Some of these are drawn by each method.
    let crowd = [
        scatter(300, [0.2, 0.5], 1.0, 6),
        scatter(9, [1e-4, 0.1], 10.0, 7),
    ]
    .concat();
    let projection = Projection::new(64, 64, 1.0).periodic([1.0; 3]);
    let [densities, _] = draw::<f32>(device, &projection, 64 * 64, &crowd, 2)?;
    let mass: f64 = crowd.iter().map(|(blob, _)| blob.mass).sum();
    let error = densities.iter().sum::<f64>() * projection.pixel_area() / mass - 1.0;
    assert!(error.abs() < 1e-5, "{error:e}");
    Ok(())
}

fn a_bad_value_is_refused(device: &Device) -> Result<()> {
    let with_value = |value| gas(DVec3::ZERO, 0.1, 1.0, value);
    let particles = [1.0, f64::NAN, f64::INFINITY].map(with_value);
    let error = draw::<f32>(device, &Projection::new(8, 8, 1.0), 64, &particles, 1).unwrap_err();
    let message = error.to_string();
    assert!(
        message.contains("value of particle 1 is not finite"),
        "{message}"
    );
    Ok(())
}
