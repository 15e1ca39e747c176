//! Where bodies land in a frame, and how they look.

use corpuscle::render::Population;
use corpuscle::{Device, Error, Renderer, Result, models};

on_every_device!(
    a_body_lands_where_the_camera_puts_it,
    populations_have_their_colors,
    brightness_is_logarithmic,
    a_frame_is_the_same_in_any_order,
    smoothing_fills_sparse_regions_and_keeps_dense_ones_sharp,
    smoothing_takes_any_population,
    bad_requests_are_refused,
);

fn draw(device: &Device, renderer: Renderer, positions: &[[f32; 3]]) -> Result<Vec<[u8; 3]>> {
    renderer
        .plan(device, positions.len())?
        .frame(device.upload(positions)?.view())
}

fn a_body_lands_where_the_camera_puts_it(device: &Device) -> Result<()> {
    // Dim enough that no pixel saturates. Pixel (20, 15) is the middle.
    let camera = || Renderer::new(41, 31, 2.0).exposure(0.01);
    let brightest = |renderer| -> Result<_> {
        let pixels = draw(device, renderer, &[[3.0, -2.0, 5.0]])?;
        let pixel = (0..pixels.len())
            .max_by_key(|&pixel| pixels[pixel][2])
            .unwrap();
        assert_eq!(pixels[pixel - 1], pixels[pixel + 1]);
        assert_eq!(pixels[pixel - 41], pixels[pixel + 41]);
        Ok((pixel % 41, pixel / 41))
    };
    assert_eq!(brightest(camera())?, (26, 11));
    assert_eq!(brightest(camera().center([4.0, -4.0, 99.0]))?, (18, 19));
    assert_eq!(
        brightest(camera().axes([0.0, 7.0, 0.0], [0.0, 1.0, 1.0]))?,
        (16, 25)
    );

    let outside = [[11.0, 0.0, 0.0], [0.0, -8.5, 0.0], [-3e38, 3e38, 0.0]];
    assert_eq!(draw(device, camera(), &outside)?, [[0; 3]; 41 * 31]);
    assert_eq!(draw(device, camera(), &[])?, [[0; 3]; 41 * 31]);
    assert_ne!(
        draw(device, Renderer::new(1, 1, 1.0), &[[0.9, -0.9, 0.0]])?,
        [[0; 3]]
    );
    Ok(())
}

fn populations_have_their_colors(device: &Device) -> Result<()> {
    let populations = [
        Population::dark(1..2),
        Population::luminous(0..1),
        Population::luminous(2..3).color([0, 255, 0]),
    ];
    let renderer = Renderer::new(401, 1, 1.0)
        .exposure(0.3)
        .populations(populations);
    let pixels = draw(
        device,
        renderer,
        &[-150.0, -50.0, 50.0, 150.0].map(|x| [x, 0.0, 0.0]),
    )?;
    let [star, dark, green, unlisted] = [50, 150, 250, 350].map(|column| pixels[column]);
    assert!(
        star[2] > star[1] && star[1] > star[0] && star[0] > 50,
        "{star:?}"
    );
    assert!(
        dark[0] > 4 * dark[1] && dark[0] > 4 * dark[2] && dark[0] > 20,
        "{dark:?}"
    );
    assert!(green[1] > 50 && green[0] == 0 && green[2] == 0, "{green:?}");
    assert_eq!(unlisted, [0; 3]);
    Ok(())
}

fn brightness_is_logarithmic(device: &Device) -> Result<()> {
    let knots = [(-100.0, 100), (0.0, 400), (100.0, 1600)];
    let positions: Vec<_> = knots
        .iter()
        .flat_map(|&(x, count)| vec![[x, 0.0, 0.0]; count])
        .collect();
    let pixels = draw(device, Renderer::new(301, 1, 1.0), &positions)?;
    let [low, middle, high] = [50, 150, 250].map(|column| i32::from(pixels[column][2]));
    assert!(
        middle - low > 30 && (high - middle).abs_diff(middle - low) <= 2,
        "{low} {middle} {high}"
    );
    Ok(())
}

fn a_frame_is_the_same_in_any_order(device: &Device) -> Result<()> {
    let mut bodies = models::plummer::<f64>(3000, 1)?.bodies;
    let mut plan = Renderer::new(48, 32, 10.0).plan(device, bodies.len())?;
    let first = plan.frame(device.upload(&bodies)?.view().positions())?;
    assert!(first[16 * 48 + 24][2] > first[0][2] + 100);

    fastrand::Rng::with_seed(1).shuffle(&mut bodies);
    let mut second = device.zeros(48 * 32)?;
    plan.run(
        device.upload(&bodies)?.view().positions(),
        second.view_mut(),
    )?;
    assert_eq!(first, second.to_vec()?);
    Ok(())
}

fn smoothing_fills_sparse_regions_and_keeps_dense_ones_sharp(device: &Device) -> Result<()> {
    // On the left a lattice with a body every 6 pixels, and on the right a knot within one pixel.
    let lattice = (0..49).map(|at| [at % 7 * 6 - 48, at / 7 * 6 - 18, 0].map(|x| x as f32));
    let knot = (0..49).map(|at| [30.0, 0.0, 0.002 * at as f32]);
    let positions: Vec<_> = lattice.chain(knot).collect();
    let camera = || Renderer::new(101, 41, 1.0);
    let pixels = draw(device, camera().smoothing(24), &positions)?;
    let blue = |column: usize, row: usize| pixels[row * 101 + column][2];
    // Between four bodies of the lattice, at (−27, 3).
    let (gap, body) = (blue(23, 23), blue(20, 20));
    assert!(
        gap > 40 && gap.abs_diff(blue(23, 20)) <= 3 && body > gap,
        "{gap} {body}"
    );
    assert!(blue(80, 20) > 200 && blue(83, 20) == 0);
    assert!(draw(device, camera(), &positions)?[20 * 101 + 83][2] > 100);

    // Depth counts: in a column of bodies 3 pixels apart, each is spread wide.
    let column: Vec<_> = (0..49).map(|at| [30.0, 0.0, 3.0 * at as f32]).collect();
    assert!(draw(device, camera().smoothing(24), &column)?[20 * 101 + 88][2] > 40);
    Ok(())
}

fn smoothing_takes_any_population(device: &Device) -> Result<()> {
    let populations = [
        Population::dark(3..4),
        Population::luminous(0..0),
        Population::luminous(0..3).color([0, 255, 0]),
    ];
    let camera = Renderer::new(61, 9, 1.0)
        .populations(populations)
        .smoothing(2);
    device.set_memory_limit(Some(camera.scratch_bytes(device, 4) + 4 * 12));
    let mut positions = [-21.0, -20.0, 3e38, 20.0].map(|x| [x, 0.0, 0.0]);
    let pixels = draw(device, camera.clone(), &positions)?;
    let [star, nothing, dark] = [10, 30, 50].map(|column| pixels[4 * 61 + column]);
    assert!(star[1] > 150 && star[1] > star[0] + 50, "{star:?}");
    assert!(dark[0] > 20 && dark[0] > 4 * dark[1], "{dark:?}");
    assert_eq!(nothing, [0; 3]);

    positions[3][1] = f32::NAN;
    let result = draw(device, camera, &positions);
    assert!(matches!(result, Err(Error::NonFinite { index: 3, .. })));
    Ok(())
}

fn bad_requests_are_refused(device: &Device) -> Result<()> {
    let camera = || Renderer::new(8, 8, 1.0);
    let refused = [
        Renderer::new(0, 8, 1.0),
        Renderer::new(8, usize::MAX, 1.0),
        Renderer::new(8, 40_000, 1.0).smoothing(8),
        Renderer::new(8, 8, 0.0),
        camera().center([f64::NAN; 3]),
        camera().axes([1.0, 0.0, 0.0], [2.0, 0.0, 0.0]),
        camera().populations([Population::dark(1..4)]),
    ];
    for renderer in refused {
        assert!(
            matches!(renderer.plan(device, 3), Err(Error::InvalidArgument { .. })),
            "{renderer:?}"
        );
    }
    let camera = camera().populations([Population::dark(1..3)]);
    let result = draw(
        device,
        camera.clone(),
        &[[0.0; 3], [0.0; 3], [0.0, 0.0, f32::NAN]],
    );
    assert!(matches!(result, Err(Error::NonFinite { index: 2, .. })));

    device.set_memory_limit(Some(camera.scratch_bytes(device, 3)));
    camera.plan(device, 3).map(drop)
}
