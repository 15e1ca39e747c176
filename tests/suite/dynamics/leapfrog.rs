//! The integrator against orbits known in closed form, and against the conservation laws.

use std::f64::consts::TAU;

use corpuscle::{Body, Device, Error, Gravity, Leapfrog, Module, Result, models};
use example_kernels::FlatRotation;
use glam::DVec3;

use crate::gravity::reference::wide;

static KERNELS: Module = corpuscle::include_module!(example_kernels::EXPORTS);

on_every_device!(
    kepler_orbits_converge_at_second_order,
    totals_match_a_sum_by_hand,
    a_cluster_conserves_what_it_should,
    running_backward_retraces_the_path,
    dividing_a_run_changes_no_bit,
    a_force_through_the_host,
    a_force_from_the_users_own_kernel,
    changing_the_state_renews_the_forces,
    faults_name_their_source,
    increments_below_the_rounding_add_up,
    a_step_is_finished_after_its_force_has_failed,
);

fn kepler_orbits_converge_at_second_order(device: &Device) -> Result<()> {
    // Total mass 1, semi-major axis 1, starting at the pericenter.
    let (eccentricity, time) = (0.5f64, 0.4 * TAU);
    let anomaly = (0..200).fold(time, |anomaly, _| time + eccentricity * anomaly.sin());
    let minor = (1.0 - eccentricity * eccentricity).sqrt();
    let exact = DVec3::new(anomaly.cos() - eccentricity, minor * anomaly.sin(), 0.0);

    let (apart, speed) = (
        (1.0 - eccentricity) * DVec3::X,
        minor / (1.0 - eccentricity) * DVec3::Y,
    );
    let bodies = [
        Body::new(-0.25 * apart, 0.75),
        Body::new(0.75 * apart, 0.25),
    ];
    let velocities = [-0.25 * speed, 0.75 * speed];
    let mut errors = Vec::new();
    for steps in [64, 128, 256] {
        let mut simulation = Leapfrog::new(Gravity::direct(), time / steps as f64).start(
            device,
            &bodies,
            &velocities,
        )?;
        simulation.advance(steps)?;
        let end = simulation.bodies().positions().to_vec()?;
        errors.push((wide(end[1]) - wide(end[0])).distance(exact));
    }
    for pair in errors.windows(2) {
        assert!(
            ((pair[0] / pair[1]).log2() - 2.0).abs() < 0.02,
            "{errors:?}"
        );
    }
    Ok(())
}

fn totals_match_a_sum_by_hand(device: &Device) -> Result<()> {
    let bodies = [
        Body::new([1.0, 0.0, 0.0], 2.0f32),
        Body::new([1.0, 4.0, 0.0], 3.0),
    ];
    let leapfrog = Leapfrog::new(Gravity::direct().softening(3.0).gravity_constant(10.0), 0.1);
    let totals = leapfrog
        .start(device, &bodies, &[[0.0, 1.0, 0.0], [2.0, 0.0, -1.0]])?
        .conserved()?;
    assert_eq!((totals.mass, totals.kinetic_energy), (5.0, 8.5));
    assert!((totals.potential_energy + 12.0).abs() < 1e-5 && (totals.energy + 3.5).abs() < 1e-5);
    assert_eq!(
        (totals.momentum, totals.angular_momentum),
        ([6.0, 2.0, -3.0], [-12.0, 3.0, -22.0])
    );

    let mut nothing = leapfrog.start::<f32>(device, &Vec::<Body<f32>>::new(), &[[0.0; 3]; 0])?;
    nothing.advance(2)?;
    assert_eq!((nothing.conserved()?.energy, nothing.steps()), (0.0, 2));
    Ok(())
}

fn a_cluster_conserves_what_it_should(device: &Device) -> Result<()> {
    let model = models::plummer::<f64>(300, 1)?;
    let leapfrog = Leapfrog::new(Gravity::direct().softening(0.1), 0.01);
    let mut simulation = leapfrog.start(device, &model.bodies, &model.velocities)?;
    let before = simulation.conserved()?;
    simulation.advance(60)?;
    let after = simulation.conserved()?;
    assert!(
        (after.kinetic_energy / before.kinetic_energy - 1.0).abs() > 1e-3,
        "nothing moved"
    );
    assert!((after.energy / before.energy - 1.0).abs() < 2e-5);
    assert!(wide(after.momentum).distance(wide(before.momentum)) < 1e-15);
    assert!(wide(after.angular_momentum).distance(wide(before.angular_momentum)) < 1e-15);
    Ok(())
}

fn running_backward_retraces_the_path(device: &Device) -> Result<()> {
    let model = models::plummer::<f64>(100, 2)?;
    let (mut bodies, mut velocities) = (model.bodies.clone(), model.velocities.clone());
    for dt in [0.02, -0.02] {
        let mut simulation = Leapfrog::new(Gravity::direct().softening(0.1), dt).start(
            device,
            &bodies,
            &velocities,
        )?;
        simulation.advance(20)?;
        assert_ne!(bodies, simulation.bodies().to_vec()?);
        (bodies, velocities) = (
            simulation.bodies().to_vec()?,
            simulation.velocities().to_vec()?,
        );
    }
    for (end, start) in bodies.iter().zip(&model.bodies) {
        assert!(wide(end.position).distance(wide(start.position)) < 1e-12);
    }
    Ok(())
}

fn dividing_a_run_changes_no_bit(device: &Device) -> Result<()> {
    let model = models::plummer::<f32>(500, 3)?;
    let leapfrog = Leapfrog::new(Gravity::direct().softening(0.05).reproducible(true), 0.01);
    let start = || leapfrog.start(device, &model.bodies, &model.velocities);
    let (mut whole, mut pieces) = (start()?, start()?);
    whole.advance(6)?;
    for steps in [1, 0, 3, 2] {
        pieces.advance(steps)?;
        pieces.conserved()?;
    }
    assert_eq!(whole.bodies().to_vec()?, pieces.bodies().to_vec()?);
    assert_eq!(whole.velocities().to_vec()?, pieces.velocities().to_vec()?);
    Ok(())
}

fn a_force_through_the_host(device: &Device) -> Result<()> {
    let mut simulation = Leapfrog::new(Gravity::direct(), 0.25).start(
        device,
        &[Body::new([0.0; 3], 1.0)],
        &[[0.0; 3]],
    )?;
    // The kicks integrate a constant, and a linear function of time, exactly.
    for push in [|_| [0.0, 0.0, -10.0], |time: f64| [time, 0.0, 0.0]] {
        simulation.add_force(move |mut forces| {
            let sum = wide(forces.accelerations.view().to_vec()?[0]) + wide(push(forces.time));
            forces.accelerations.write(&[sum.into()])
        });
    }
    simulation.advance(8)?;
    assert_eq!(simulation.velocities().to_vec()?, [[2.0, 0.0, -20.0]]);
    assert_eq!(simulation.bodies().to_vec()?[0].position[2], -20.0);

    simulation.add_force(|_| Err(Error::Custom("no more".into())));
    assert_eq!(simulation.advance(1).unwrap_err().to_string(), "no more");
    Ok(())
}

fn a_force_from_the_users_own_kernel(device: &Device) -> Result<()> {
    // Half of a circle of radius 2 at speed 3.
    let leapfrog = Leapfrog::new(Gravity::direct(), TAU / 3.0 / 100.0);
    let mut simulation = leapfrog.start(
        device,
        &[Body::new([2.0f32, 0.0, 0.0], 0.0)],
        &[[0.0, 3.0, 0.0]],
    )?;
    simulation.add_force(|mut forces| {
        let (positions, accelerations) =
            (forces.bodies.positions().ptr(), forces.accelerations.ptr());
        let kernel = FlatRotation {
            positions,
            accelerations,
            speed: 3.0,
            core: 0.0,
        };
        // SAFETY: both views are on this device and of one length.
        unsafe { forces.bodies.device().for_each(&KERNELS, &kernel) }
    });
    simulation.advance(100)?;
    assert!(wide(simulation.bodies().to_vec()?[0].position).distance(-2.0 * DVec3::X) < 3e-3);
    Ok(())
}

fn changing_the_state_renews_the_forces(device: &Device) -> Result<()> {
    let bodies = [Body::new([0.0; 3], 1.0), Body::new([1.0, 0.0, 0.0], 1.0)];
    let mut simulation =
        Leapfrog::new(Gravity::direct(), 0.01).start(device, &bodies, &[[0.0; 3]; 2])?;
    simulation.advance(1)?;
    let (mut bodies, mut velocities) = simulation.state_mut();
    bodies.write(&[Body::new([0.0; 3], 0.0), Body::new([1.0, 0.0, 0.0], 0.0)])?;
    velocities.write(&[[0.0; 3]; 2])?;
    simulation.advance(1)?;
    assert_eq!(simulation.velocities().to_vec()?, [[0.0; 3]; 2]);
    Ok(())
}

fn faults_name_their_source(device: &Device) -> Result<()> {
    let mut model = models::plummer::<f32>(100, 4)?;
    model.velocities[41][1] = f32::NAN;
    let leapfrog = Leapfrog::new(Gravity::direct(), 0.01);
    let mut simulation = leapfrog.start(device, &model.bodies, &model.velocities)?;
    // By the third step the NaN has spread to every body.
    simulation.advance(3)?;
    assert_eq!(
        device.wait().unwrap_err().to_string(),
        "the velocity of particle 41 is not finite"
    );

    let short = leapfrog.start(device, &model.bodies, &model.velocities[1..]);
    assert!(matches!(short, Err(Error::LengthMismatch { .. })));
    let timeless = Leapfrog::new(Gravity::direct(), f64::NAN).start::<f32>(
        device,
        &Vec::<Body<f32>>::new(),
        &[[0.0; 3]; 0],
    );
    assert!(matches!(timeless, Err(Error::InvalidArgument { .. })));
    Ok(())
}

fn increments_below_the_rounding_add_up(device: &Device) -> Result<()> {
    // Each step adds a tenth of the spacing of f32 to the position, and a hundredth to the velocity.
    let bodies = [Body::new([30.0f32, 0.0, 0.0], 0.0)];
    let mut simulation =
        Leapfrog::new(Gravity::direct(), 2e-7).start(device, &bodies, &[[1.0, 1.0, 0.0]])?;
    simulation.add_force(|mut forces| forces.accelerations.write(&[[0.0, 0.005, 0.0]]));
    simulation.advance(1000)?;
    assert_eq!(simulation.bodies().to_vec()?[0].position[0], 30.0002);
    assert_eq!(simulation.velocities().to_vec()?[0][1], 1.000001);

    // What was left over at x = 30 must not be added to a position near zero.
    let (mut bodies, _) = simulation.state_mut();
    bodies.write(&[Body::new([1e-9; 3], 0.0)])?;
    simulation.advance(1)?;
    assert!((simulation.bodies().to_vec()?[0].position[0] / 2.01e-7 - 1.0).abs() < 1e-6);
    Ok(())
}

fn a_step_is_finished_after_its_force_has_failed(device: &Device) -> Result<()> {
    let bodies = [Body::new([0.0; 3], 1.0)];
    let mut simulation =
        Leapfrog::new(Gravity::direct(), 0.25).start(device, &bodies, &[[0.0; 3]])?;
    let mut calls = 0;
    simulation.add_force(move |mut forces| {
        calls += 1;
        match calls {
            4 => Err(Error::Custom("not now".into())),
            _ => forces.accelerations.write(&[[2.0, 0.0, 0.0]]),
        }
    });
    assert!(simulation.advance(8).is_err());
    simulation.advance(8 - simulation.steps())?;
    assert_eq!(simulation.velocities().to_vec()?, [[4.0, 0.0, 0.0]]);
    assert_eq!(simulation.bodies().to_vec()?[0].position[0], 4.0);
    Ok(())
}
