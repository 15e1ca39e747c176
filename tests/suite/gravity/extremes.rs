//! Inputs on which sums of gravity have gone wrong.

use corpuscle::{Body, Device, Error, Real, Result};

use crate::gravity::direct::check;
use crate::gravity::methods::Method;
use crate::gravity::reference::{self, cloud, wide};

by_each_method!(
    massless_and_very_unequal_bodies,
    si_and_atomic_units_in_f32,
    bodies_at_one_position,
    a_line_and_an_outlier,
    a_small_system_far_from_the_origin,
    the_first_non_finite_particle_is_named,
    a_result_beyond_f32_is_an_error,
);

/// Each body on its own, so that a weakly pulled one cannot hide behind the others.
fn check_each<T: Real>(
    device: &Device,
    method: Method,
    bodies: &[Body<T>],
    case: &str,
) -> Result<()> {
    check(device, method, bodies, 0.0, case)?;
    let found = method.gravity().accelerations(device, bodies)?;
    for (index, (found, (exact, _))) in found.iter().zip(reference::field(bodies, 0.0)).enumerate()
    {
        assert!(
            wide(*found).distance(exact) <= method.worst_error() * exact.length(),
            "{case}: body {index}"
        );
    }
    Ok(())
}

fn massless_and_very_unequal_bodies(device: &Device, method: Method) -> Result<()> {
    let mut bodies = cloud::<f32>(method.enough_bodies(), 1);
    for (index, body) in bodies.iter_mut().enumerate() {
        body.mass = if index % 3 == 0 {
            0.0
        } else {
            10f32.powi(-(index as i32 % 13))
        };
    }
    check_each(device, method, &bodies, "twelve orders of magnitude")?;

    // The sun feels only the dust.
    bodies.iter_mut().for_each(|body| body.mass = 1e-12);
    bodies[77].mass = 1.0;
    check_each(device, method, &bodies, "a sun in dust")?;

    bodies.iter_mut().for_each(|body| body.mass = 0.0);
    check_each(device, method, &bodies, "no mass at all")
}

fn si_and_atomic_units_in_f32(device: &Device, method: Method) -> Result<()> {
    for (length, mass, constant) in [
        (1.5e11, 2e30, 6.674e-11),
        (3e22, 2e37, 6.674e-11),
        (1e-15, 1e-27, 1.0),
    ] {
        let rescale =
            |body: &Body<f32>| Body::new(body.position.map(|x| x * length), body.mass * mass);
        let bodies: Vec<_> = cloud(method.enough_bodies(), 2)
            .iter()
            .map(rescale)
            .collect();
        for softening in [0.0, 0.01 * f64::from(length)] {
            let found = method
                .gravity()
                .softening(softening)
                .gravity_constant(constant)
                .field(device, &bodies)?;
            let exact = reference::field(&bodies, softening).into_iter();
            let exact = exact
                .map(|(acceleration, potential)| (constant * acceleration, constant * potential));
            method.assert_field(&found, &exact.collect(), &format!("lengths of {length:e}"));
        }
    }
    Ok(())
}

fn bodies_at_one_position(device: &Device, method: Method) -> Result<()> {
    for count in [2, 1000] {
        let mut bodies = vec![Body::new([0.3f32, -0.2, 0.1], 0.5); count];
        for softening in [0.0, 0.125] {
            check(device, method, &bodies, softening, "all together")?;
        }
        bodies.extend(cloud::<f32>(40, 3));
        for softening in [0.0, 1e-9, 0.125] {
            // A thousand equal terms all round the same way, which is a sum's worst case.
            let (accelerations, potentials) = method
                .gravity()
                .softening(softening)
                .field(device, &bodies)?;
            for (index, (acceleration, potential)) in
                reference::field(&bodies, softening).into_iter().enumerate()
            {
                assert!(
                    wide(accelerations[index]).distance(acceleration)
                        < method.worst_error() * acceleration.length()
                );
                assert!(
                    (f64::from(potentials[index]) / potential - 1.0).abs() < method.worst_error()
                );
            }
        }
    }
    check(
        device,
        method,
        &[Body::new([0.0f64; 3], 1.0); 2],
        0.0,
        "at the origin",
    )?;
    // A softening that stands for "none" must not turn the self term into ∞ · 0.
    check(
        device,
        method,
        &cloud::<f32>(40, 3),
        1e-30,
        "tiny softening",
    )
}

fn a_line_and_an_outlier(device: &Device, method: Method) -> Result<()> {
    check_each(
        device,
        method,
        &[0.0f32, 1.0, 10.0].map(|x| Body::new([x, 0.0, 0.0], 1.0)),
        "a line",
    )?;
    for distance in [1e6, 1e12] {
        let mut bodies = cloud::<f32>(420, 4);
        bodies[419].position = [distance, 0.0, 0.0];
        check_each(device, method, &bodies, "an outlier")?;
    }
    Ok(())
}

fn a_small_system_far_from_the_origin(device: &Device, method: Method) -> Result<()> {
    let shift = |body: &Body<f32>| Body::new(body.position.map(|x| 1e3 * x + 5e5), body.mass);
    check_each(
        device,
        method,
        &cloud(400, 5).iter().map(shift).collect::<Vec<_>>(),
        "far away",
    )
}

fn the_first_non_finite_particle_is_named(device: &Device, method: Method) -> Result<()> {
    let mut bodies = cloud::<f32>(900, 6);
    let mut refusal = |index: usize, spoil: fn(&mut Body<f32>)| {
        spoil(&mut bodies[index]);
        method
            .gravity()
            .field(device, &bodies)
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        refusal(800, |body| body.position[2] = f32::NAN),
        "the position of particle 800 is not finite"
    );
    assert_eq!(
        refusal(300, |body| body.mass = f32::INFINITY),
        "the mass of particle 300 is not finite"
    );
    assert_eq!(
        refusal(20, |body| body.position[0] = -f32::INFINITY),
        "the position of particle 20 is not finite"
    );

    let (sources, targets) = (
        device.upload(&bodies[..20])?,
        device.upload(&[[0.0; 3], [f32::NAN; 3]])?,
    );
    let mut plan = method.gravity().plan(device, 20)?;
    let enqueued = plan.run_at(
        sources.view(),
        targets.view(),
        device.zeros::<f32>(2)?.view_mut(),
    );
    // Only the tree waits, and so may know already.
    assert!(enqueued.is_ok() || method != Method::Direct);
    assert!(matches!(
        enqueued.and_then(|()| device.wait()),
        Err(Error::NonFinite { index: 1, .. })
    ));

    check(
        device,
        method,
        &bodies[..20],
        0.0,
        "the device is still usable",
    )
}

fn a_result_beyond_f32_is_an_error(device: &Device, method: Method) -> Result<()> {
    let bodies = [
        Body::new([0.0f32; 3], 0.0),
        Body::new([1e-10, 0.0, 0.0], 1e30),
    ];
    let result = method.gravity().accelerations(device, &bodies);
    assert!(
        matches!(result, Err(Error::Overflow { index: 0, .. })),
        "{result:?}"
    );
    Ok(())
}
