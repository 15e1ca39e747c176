//! Comoving runs against Zel'dovich's pancake and linear growth.

use std::f64::consts::TAU;

use corpuscle::block_steps::Simulation;
use corpuscle::cosmology::{self, GRAVITY_CONSTANT, HUBBLE_CONSTANT, LinearSpectrum};
use corpuscle::models::PerturbedLattice;
use corpuscle::{BlockSteps, Body, Cosmology, Device, DeviceKind, Domain, Result, TreePm};
use glam::DVec3;

use super::curved;
use super::lattices::{contrast, displacements, site};
use crate::gravity::reference::wide;

on_every_device!(
    a_pancake_collapses_as_zeldovich_says,
    long_waves_grow_linearly
);

const SIDE: f64 = 100.0;

/// From one scale factor to another, for positions and peculiar velocities. Checks the energy.
fn evolve(
    device: &Device,
    cosmology: Cosmology,
    [start, end]: [f64; 2],
    state: &[[DVec3; 2]],
) -> Result<Simulation<f32>> {
    let (domain, count) = (Domain::orthogonal([SIDE; 3]), state.len());
    let mass = (cosmology.mean_density() * SIDE.powi(3) / count as f64) as f32;
    let bodies = Vec::from_iter(
        state
            .iter()
            .map(|own| Body::new(own[0].as_vec3().to_array(), mass)),
    );
    let momenta = Vec::from_iter(
        state
            .iter()
            .map(|own| (own[1] * start).as_vec3().to_array()),
    );
    let steps = BlockSteps::new(0.1)
        .expansion(cosmology.expansion(HUBBLE_CONSTANT))
        .start_time(start);
    let mut simulation = steps.start::<f32>(device, domain, &bodies, &momenta)?;
    let mut gravity = TreePm::new(domain)
        .softening(0.1)
        .gravity_constant(GRAVITY_CONSTANT);
    if device.kind() == DeviceKind::Emulated {
        gravity = gravity.nodes(16);
    }
    let [short_range, long_range] = gravity.split_forces(device, count)?;
    simulation.add(short_range);
    simulation.add_slow(long_range);
    let before = start * simulation.conserved()?.energy;
    while simulation.time() < end {
        simulation.step_to(cosmology::next_scale_factor(simulation.time(), end, 0.025))?;
    }
    let after = simulation.conserved()?;
    let change = after.energy + (simulation.expansion_work() - before) / end;
    // A lattice's own potential energy can be a million times the kinetic one, so its rounding counts.
    let allowed = 2e-3 * after.kinetic_energy + 2e-7 * after.potential_energy.abs();
    assert!(change.abs() < allowed, "{change} in {after:?}");
    Ok(simulation)
}

/// Planes of particles are sheets while they are farther apart than the particles within them.
fn a_pancake_collapses_as_zeldovich_says(device: &Device) -> Result<()> {
    let (across, start) = if device.kind() == DeviceKind::Emulated {
        (8, 0.48)
    } else {
        (16, 0.1)
    };
    let planes = across / 4;
    for cosmology in [curved(0.3, 0.7), curved(0.4, 0.0)] {
        // The sheets would cross when the growth factor is about 1.6.
        let state = |a: f64| {
            let growth = cosmology.growth(a).unwrap();
            let of_particle = move |index: usize| {
                let mut q = site(index, across, SIDE);
                q.x = 4.0 * q.x + 0.5 * SIDE / planes as f64;
                let shift = -0.6 * growth.factor * SIDE / TAU * (TAU * q.x / SIDE).sin() * DVec3::X;
                [
                    q + shift,
                    shift * growth.rate * a * HUBBLE_CONSTANT * cosmology.hubble_ratio(a),
                ]
            };
            Vec::from_iter((0..planes * across * across).map(of_particle))
        };
        let simulation = evolve(device, cosmology, [start, 0.5], &state(start))?;
        let fastest = state(0.5)
            .iter()
            .map(|own| own[1].length())
            .fold(0.0, f64::max);
        let found = simulation
            .bodies()
            .to_vec()?
            .into_iter()
            .zip(simulation.velocities().to_vec()?);
        for ((body, momentum), [position, velocity]) in found.zip(state(0.5)) {
            let offset = wide(body.position) - position;
            let errors = [
                (offset - SIDE * (offset / SIDE).round()).length(),
                wide(momentum).distance(0.5 * velocity) / (0.5 * fastest),
            ];
            assert!(errors[0] < 5e-3 && errors[1] < 1e-3, "{errors:?}");
        }
        if device.kind() == DeviceKind::Emulated {
            break;
        }
    }
    Ok(())
}

/// A lattice's discreteness speeds up waves along its axes and slows the others, which nearly cancels.
fn long_waves_grow_linearly(device: &Device) -> Result<()> {
    let (cells, end) = if device.kind() == DeviceKind::Emulated {
        (6, 0.26)
    } else {
        (16, 1.0)
    };
    let cosmology = curved(0.5, 0.8);
    let lattice = PerturbedLattice::new(
        cosmology,
        LinearSpectrum::table(&[1e-3, 1e2], &[1e4, 1e-6])?,
        cells,
        SIDE,
    );
    let start = lattice
        .fixed_amplitude(true)
        .at_redshift::<f32>(device, 3.0)?;
    let state = start
        .positions
        .to_vec()?
        .into_iter()
        .zip(start.velocities.to_vec()?);
    let simulation = evolve(
        device,
        cosmology,
        [0.25, end],
        &Vec::from_iter(state.map(|own| [wide(own.0), wide(own.1)])),
    )?;
    let [before, after] = [
        start.positions.to_vec()?,
        simulation.bodies().positions().to_vec()?,
    ]
    .map(|all| {
        let moved = displacements(all, cells, SIDE);
        let waves = [
            [1.0, 0.0, 0.0],
            [0.0, 1.0, 0.0],
            [0.0, 0.0, 1.0],
            [1.0, 1.0, 0.0],
            [1.0, 0.0, 1.0],
        ];
        waves.map(|numbers| contrast(&moved, cells, SIDE, numbers.into()))
    });
    let ratios = before
        .iter()
        .zip(after)
        .map(|(before, after)| after[0].hypot(after[1]) / before[0].hypot(before[1]));
    let error = ratios.sum::<f64>() / 5.0 * cosmology.growth(0.25)?.factor
        / cosmology.growth(end)?.factor
        - 1.0;
    assert!(error.abs() < 3e-3, "{error}");
    Ok(())
}
