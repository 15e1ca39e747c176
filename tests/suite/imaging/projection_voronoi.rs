//! Slices through Voronoi cells, against a search by brute force.

use std::f64::consts::PI;

use corpuscle::projection::CELL_REACH;
use corpuscle::{Device, Projection, Result};
use glam::{DQuat, DVec3, dvec3};

on_every_device!(
    each_pixel_shows_its_nearest_cell,
    a_cut_out_ends_where_no_cell_reaches,
    small_cells_beside_large_ones_leave_no_holes,
    bad_cells_are_refused,
);

/// In the cube from −1/2 to 1/2.
fn random_points(count: usize, seed: u64) -> Vec<DVec3> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut point = |_| dvec3(random.f64(), random.f64(), random.f64()) - 0.5;
    (0..count).map(&mut point).collect()
}

fn radius_of(volume: f64) -> f64 {
    (0.75 * volume / PI).cbrt()
}

/// From the middle of the view, along right and up.
fn pixel_center(pixel: usize, [columns, rows]: [usize; 2], [width, height]: [f64; 2]) -> DVec3 {
    let x = ((pixel % columns) as f64 + 0.5) / columns as f64 - 0.5;
    let y = ((pixel / columns) as f64 + 0.5) / rows as f64 - 0.5;
    dvec3(x * width, y * height, 0.0)
}

fn each_pixel_shows_its_nearest_cell(device: &Device) -> Result<()> {
    let (pixels, extent, sides) = ([23, 17], [2.3, 1.1], dvec3(1.0, 1.2, 0.9));
    // Far from the origin, where `f32` could not tell the cells apart.
    let center = dvec3(5e7, -3e7, 0.3);
    let points: Vec<_> = (random_points(300, 1).iter())
        .map(|point| center + 0.2 + point * sides)
        .collect();
    let radii = vec![radius_of(sides.element_product() / 300.0); 300];
    let rotation = DQuat::from_scaled_axis(dvec3(0.4, -1.1, 0.7));
    let turned = [rotation * DVec3::X, rotation * DVec3::Y];
    for ([right, up], is_turned) in [([DVec3::Y, DVec3::Z], false), (turned, true)] {
        for periodic in [false, true] {
            let view = Projection::new(pixels[0], pixels[1], extent[0]).height(extent[1]);
            let view = view.center(center).axes(right, up).slice(true);
            let cells = match periodic {
                true => (view.periodic(sides)).nearest_cells(device, &points, Some(&radii))?,
                false => view.nearest_cells(device, &points, None)?,
            };
            for (pixel, cell) in cells.into_iter().enumerate() {
                let seen = pixel_center(pixel, pixels, extent);
                let offset = seen.x * right + seen.y * up;
                let distance = |index: u32| {
                    let apart = points[index as usize] - center - offset;
                    (apart - f64::from(periodic) * sides * (apart / sides).round()).length()
                };
                let nearest = (0..300).min_by(|&a, &b| distance(a).total_cmp(&distance(b)));
                let is_outside = periodic && is_turned && offset.abs().cmpgt(0.5 * sides).any();
                assert_eq!(
                    cell,
                    nearest.filter(|_| !is_outside),
                    "pixel {pixel}, periodic: {periodic}, turned: {is_turned}"
                );
            }
        }
    }
    Ok(())
}

fn a_cut_out_ends_where_no_cell_reaches(device: &Device) -> Result<()> {
    let (points, radius) = (random_points(100, 2), radius_of(0.01));
    let view = Projection::new(60, 60, 3.0);
    let cells = view.nearest_cells(device, &points, Some(&[radius; 100]))?;
    for (pixel, cell) in cells.iter().enumerate() {
        let at = pixel_center(pixel, [60; 2], [3.0; 2]);
        let distances = points.iter().map(|point| point.distance(at));
        let beyond = distances.fold(f64::MAX, f64::min) - CELL_REACH * radius;
        // Within a pixel of the outline, either answer is right.
        assert!(
            beyond.abs() < 0.05 || cell.is_some() == (beyond < 0.0),
            "pixel {pixel} is {beyond} beyond the gas, and shows {cell:?}"
        );
    }
    let none = vec![None; 3600];
    let above = view.clone().center([0.0, 0.0, 1.0]);
    assert_eq!(
        above.nearest_cells(device, &points, Some(&[radius; 100]))?,
        none
    );
    assert_eq!(view.nearest_cells(device, &points[..0], None)?, none);
    assert_eq!(view.nearest_cells(device, &points[..0], Some(&[]))?, none);
    Ok(())
}

fn small_cells_beside_large_ones_leave_no_holes(device: &Device) -> Result<()> {
    // The small cell owns half the space between the two, which is 50 of its radii.
    let points = [[-0.5, 0.0, 0.0], [0.5, 0.0, 0.0]];
    let cells = Projection::new(10, 1, 1.0).nearest_cells(device, &points, Some(&[0.01, 0.5]))?;
    assert_eq!(cells, [[Some(0); 5], [Some(1); 5]].concat());

    // A periodic box that is one cell deep.
    let view = Projection::new(8, 8, 1.0).periodic([1.0; 3]).slice(true);
    let cells = view.nearest_cells(device, &[[0.1, 0.2, 0.5]], Some(&[radius_of(1.0)]))?;
    assert_eq!(cells, [Some(0); 64]);
    Ok(())
}

fn bad_cells_are_refused(device: &Device) -> Result<()> {
    let view = Projection::new(4, 4, 1.0);
    let (good, bad) = ([DVec3::ZERO; 2], [DVec3::ZERO, DVec3::NAN]);
    for (points, radii, words) in [
        (bad, None, "position of particle 1"),
        (bad, Some(&[1.0, 1.0][..]), "position of particle 1"),
        (good, Some(&[1.0, -1.0]), "cell radius of particle 1"),
        (good, Some(&[1.0, f64::NAN]), "cell radius of particle 1"),
        (good, Some(&[1.0]), "1 cell radii"),
    ] {
        let error = view.nearest_cells(device, &points, radii).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
    Ok(())
}
