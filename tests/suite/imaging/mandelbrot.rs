//! Escape counts against a plain loop, and points known by hand.

use corpuscle::{Device, Error, Mandelbrot, Result};

on_every_device!(
    counts_match_a_plain_loop,
    points_known_by_hand,
    bad_requests_are_refused
);

fn plain_count(a: f64, b: f64, iterations: u32) -> u32 {
    let (mut x, mut y) = (0.0f64, 0.0f64);
    for count in 0..iterations {
        (x, y) = (x * x - y * y + a, 2.0 * x * y + b);
        if x.hypot(y) > 2.0 {
            return count;
        }
    }
    iterations
}

fn counts_match_a_plain_loop(device: &Device) -> Result<()> {
    let (columns, rows) = (151, 97);
    let regions = [
        (-2.0..1.0, -1.0..1.0),
        (-0.80..-0.70, 0.05..0.15),
        (3.0..-3.0, -1e30..1e30),
    ];
    for ((real, imaginary), iterations) in regions.into_iter().zip([255, 101, 9]) {
        let exact = |pixel: usize| {
            let a =
                real.start + (real.end - real.start) * (pixel % columns) as f64 / columns as f64;
            let b = imaginary.start
                + (imaginary.end - imaginary.start) * (pixel / columns) as f64 / rows as f64;
            plain_count(a, b, iterations)
        };
        let wrong = |counts: Vec<u32>| {
            (0..columns * rows)
                .filter(|&pixel| counts[pixel] != exact(pixel))
                .count()
        };
        let job = Mandelbrot::new()
            .size(columns, rows)
            .iterations(iterations)
            .region(real.clone(), imaginary.clone());
        // Chaotic orbits near the boundary magnify rounding.
        assert!(wrong(job.counts::<f64>(device)?) <= 2, "{real:?}");
        assert!(
            wrong(job.counts::<f32>(device)?) <= columns * rows / 200,
            "{real:?}"
        );
    }
    Ok(())
}

fn points_known_by_hand(device: &Device) -> Result<()> {
    for iterations in [0, 1, 7, 8, 9, 1000] {
        let job = Mandelbrot::new()
            .size(6, 2)
            .iterations(iterations)
            .region(-2.0..4.0, 0.0..2.0);
        // c = −2 stays at |z| = 2 exactly, c = i is periodic, and c = 1 runs 1, 2, 5.
        let expected = [
            u32::MAX,
            u32::MAX,
            u32::MAX,
            2,
            1,
            0,
            0,
            2,
            u32::MAX,
            1,
            0,
            0,
        ];
        assert_eq!(
            job.counts::<f32>(device)?,
            expected.map(|count| count.min(iterations))
        );
    }
    // The middle row is the real axis, which is in the set from −2 to 1/4.
    let counts = Mandelbrot::new().size(12, 2000).counts::<f64>(device)?;
    assert_eq!(counts[12 * 1000..][..10], [255; 10]);
    Ok(())
}

fn bad_requests_are_refused(device: &Device) -> Result<()> {
    let new = Mandelbrot::new;
    for job in [
        new().size(0, 5),
        new().size(1 << 16, 1 << 16),
        new().size(usize::MAX, 2),
        new().region(0.0..1e39, 0.0..1.0),
    ] {
        assert!(
            matches!(
                job.counts::<f32>(device),
                Err(Error::InvalidArgument { .. })
            ),
            "{job:?}"
        );
    }
    let result = new()
        .size(3, 3)
        .plan::<f32>(device)?
        .run(device.zeros(8)?.view_mut());
    assert!(matches!(
        result,
        Err(Error::LengthMismatch {
            found: 8,
            expected: 9,
            ..
        })
    ));
    Ok(())
}
