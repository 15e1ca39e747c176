//! Individual time steps in static space.

use std::f64::consts::TAU;

use corpuscle::block_steps::Simulation;
use corpuscle::forces::Forces;
use corpuscle::{
    BlockSteps, Body, Device, DeviceKind, Domain, Error, Force, Gravity, Leapfrog, Result, models,
};
use glam::DVec3;

use crate::gravity::reference::wide;

on_every_device!(
    shared_steps_are_the_leapfrogs,
    an_eccentric_binary_takes_short_steps_alone,
    a_cluster_keeps_its_energy_on_the_tree,
    a_failed_block_step_is_finished_later,
    bodies_wrap_around_a_box,
);

fn shared_steps_are_the_leapfrogs(device: &Device) -> Result<()> {
    let (cluster, gravity) = (
        models::plummer::<f64>(40, 1)?,
        Gravity::direct().softening(0.1),
    );
    let mut leapfrog = Leapfrog::new(gravity.clone(), 0.125).start(
        device,
        &cluster.bodies,
        &cluster.velocities,
    )?;
    leapfrog.advance(4)?;
    for is_slow in [false, true] {
        let mut blocks = BlockSteps::shared().start(
            device,
            Domain::open(),
            &cluster.bodies,
            &cluster.velocities,
        )?;
        match is_slow {
            true => blocks.add_slow(gravity.force(device, 40)?),
            false => blocks.add(gravity.force(device, 40)?),
        }
        (1..=4).try_for_each(|step| blocks.step_to(f64::from(step) / 8.0))?;
        for (found, expected) in blocks
            .velocities()
            .to_vec()?
            .into_iter()
            .zip(leapfrog.velocities().to_vec()?)
        {
            assert!(wide::<f64>(found).distance(wide::<f64>(expected)) < 1e-13);
        }
        assert_eq!(blocks.substeps(), 4);
    }
    Ok(())
}

/// Counts each body's evaluations, and fails once after so many calls.
struct Probe {
    counts: std::sync::Arc<std::sync::Mutex<[u32; 3]>>,
    fails_in: i32,
}

impl Force<f64> for Probe {
    fn accelerate(&mut self, forces: Forces<'_, f64>) -> Result<()> {
        self.fails_in -= 1;
        if self.fails_in == 0 {
            return Err(Error::CudaNotBuilt);
        }
        let flags = forces
            .active
            .map_or(Ok(vec![1; 3]), |flags| flags.to_vec())?;
        self.counts
            .lock()
            .unwrap()
            .iter_mut()
            .zip(flags)
            .for_each(|(count, flag)| *count += flag);
        Ok(())
    }
}

/// A binary of eccentricity 0.9 and period 2π at its widest, and a distant massless body.
fn binary(device: &Device, softening: f64) -> Result<Simulation<f64>> {
    let speed = 0.5 * (0.1f64 / 1.9).sqrt();
    let bodies = [
        Body::new([0.95, 0.0, 0.0], 0.5),
        Body::new([-0.95, 0.0, 0.0], 0.5),
        Body::new([0.0, 0.0, 1e3], 0.0),
    ];
    let mut simulation = BlockSteps::new(softening).start(
        device,
        Domain::open(),
        &bodies,
        &[[0.0, speed, 0.0], [0.0, -speed, 0.0], [0.0; 3]],
    )?;
    simulation.add(Gravity::direct().force(device, 3)?);
    Ok(simulation)
}

fn an_eccentric_binary_takes_short_steps_alone(device: &Device) -> Result<()> {
    let (mut simulation, counts) = (binary(device, 2e-3)?, std::sync::Arc::default());
    simulation.add(Probe {
        counts: std::sync::Arc::clone(&counts),
        fails_in: -1,
    });
    (1..=8).try_for_each(|step| simulation.step_to(TAU * f64::from(step) / 8.0))?;
    let position = wide(simulation.bodies().to_vec()?[0].position);
    assert!(position.distance(DVec3::X * 0.95) < 2e-3, "{position}");
    assert!((simulation.conserved()?.energy / -0.125 - 1.0).abs() < 1e-3);
    let [first, second, far] = *counts.lock().unwrap();
    assert!(
        first == second && (400..900).contains(&first) && far == 9,
        "{first} {second} {far}"
    );
    Ok(())
}

fn a_failed_block_step_is_finished_later(device: &Device) -> Result<()> {
    let run = |fails_in: i32, is_slow: bool| {
        let (mut simulation, probe) = (
            binary(device, 0.5)?,
            Probe {
                counts: Default::default(),
                fails_in,
            },
        );
        if is_slow {
            simulation.add_slow(probe)
        } else {
            simulation.add(probe)
        }
        assert_eq!(simulation.step_to(1.0).is_err(), fails_in > 0);
        simulation.step_to(1.5)?;
        simulation.velocities().to_vec()
    };
    let unbroken = run(-1, false)?;
    for (fails_in, is_slow) in [(1, false), (2, false), (5, false), (1, true), (2, true)] {
        assert_eq!(run(fails_in, is_slow)?, unbroken);
    }
    assert!(
        binary(device, 0.0)
            .unwrap_err()
            .to_string()
            .contains("positive for individual time steps")
    );
    assert!(binary(device, 1.0)?.step_to(-1.0).is_err());
    Ok(())
}

fn a_cluster_keeps_its_energy_on_the_tree(device: &Device) -> Result<()> {
    let (count, time) = if device.kind() == DeviceKind::Emulated {
        (70, 0.1)
    } else {
        (2000, 1.0)
    };
    let cluster = models::plummer::<f32>(count, 2)?;
    let lengths = [(0..count / 2, 0.02)];
    let steps = BlockSteps::new(0.01).softening_by_range(lengths.clone());
    let mut simulation =
        steps.start::<f32>(device, Domain::open(), &cluster.bodies, &cluster.velocities)?;
    simulation.add(
        Gravity::spline_tree()
            .softening(0.01)
            .softening_by_range(lengths)
            .force(device, count)?,
    );
    let (before, longest) = (simulation.conserved()?.energy, simulation.suggested_step()?);
    assert!((0.1..0.5).contains(&longest), "{longest}");
    while simulation.time() < time {
        simulation.step_to(corpuscle::block_steps::next_time(
            simulation.time(),
            time,
            longest,
        ))?;
    }
    let change = simulation.conserved()?.energy / before - 1.0;
    assert!(change.abs() < 1e-3, "{change}");
    Ok(())
}

/// Each drift is less than a unit in the position's last place.
fn bodies_wrap_around_a_box(device: &Device) -> Result<()> {
    let domain = Domain::orthogonal([1000.0; 3]).with_periodic([true, true, false]);
    let bodies = [Body::new([999.0f32, 900.0, 999.0], 1.0)];
    let mut simulation =
        BlockSteps::new(1.0).start::<f32>(device, domain, &bodies, &[[2.0f32, 2e-3, 2.0]])?;
    (1..=100).try_for_each(|step| simulation.step_to(f64::from(step) / 100.0))?;
    let position = wide(simulation.bodies().to_vec()?[0].position);
    assert!(
        position.distance(DVec3::new(1.0, 900.002, 1001.0)) < 7e-5,
        "{position}"
    );
    Ok(())
}
