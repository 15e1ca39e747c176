//! Inputs on which trees have gone wrong, beyond those that they share with the direct sum.

use corpuscle::{Body, Device, Gravity, Real, Result, models};
use glam::DVec3;
use rayon::prelude::*;

use crate::gravity::direct::check;
use crate::gravity::methods::{DEFAULT_TREE, Errors, Method};
use crate::gravity::reference::{self, cloud, wide};
use crate::gravity::shapes::{
    CUBE, DISTANT_CLUSTERS, HARD_SHAPES, SLANTED_LINE, Shape, narrow, sample, size_for,
};
use crate::gravity::tree::sampled_field;

on_every_device!(
    hard_shapes_in_f32,
    hard_shapes_in_f64,
    a_star_with_light_planets,
    whole_regions_without_mass,
    one_plan_serves_any_shape_and_moves_no_body,
    random_mixtures_keep_to_their_tolerance,
);

const SOFTENINGS: [f64; 2] = [0.0, 0.01];

/// Unequal masses that add up to about 1.
fn bodies_at<T: Real>(points: &[DVec3]) -> Vec<Body<T>> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut mass = || T::from_f64((0.5 + random.f64()) / points.len() as f64);
    (points.iter().map(|&at| Body::new(narrow(at), mass()))).collect()
}

/// Along a softened line or in a softened cusp the pulls cancel to a few percent, or to nothing. So
/// an error counts against the acceleration or this share of their magnitudes, whichever is larger.
const UNCANCELED_SHARE: f64 = 0.2;

fn check_shape<T: Real>(
    device: &Device,
    shape: &Shape,
    count: usize,
    samples: usize,
    softening: f64,
) -> Result<()> {
    let bodies = bodies_at::<T>(&shape.points(count, 2));
    let ((accelerations, potentials), exact) = sampled_field(device, &bodies, softening, samples)?;
    let gross = |body: usize| reference::gross_pull(bodies[body].position, &bodies, softening);
    let gross: Vec<_> = sample(count, samples).into_par_iter().map(gross).collect();
    let misses = accelerations
        .iter()
        .zip(&exact)
        .zip(gross)
        .map(|((found, (exact, _)), gross)| {
            (
                wide(*found).distance(*exact),
                exact.length().max(UNCANCELED_SHARE * gross),
            )
        });
    let limits = Errors::allowed(Gravity::DEFAULT_TOLERANCE, exact.len());
    let case = format!("{}, ε = {softening}", shape.name);
    Errors::new(misses).assert_within(limits, &format!("{case}, accelerations in {}", T::NAME));
    limits.assert_potentials(&potentials, &exact, &case);
    Ok(())
}

fn check_hard_shapes<T: Real>(
    device: &Device,
    count: usize,
    samples: usize,
    softenings: &[f64],
) -> Result<()> {
    for shape in &HARD_SHAPES {
        for &softening in softenings {
            check_shape::<T>(device, shape, count, samples, softening)?;
        }
    }
    Ok(())
}

fn hard_shapes_in_f32(device: &Device) -> Result<()> {
    let softenings = &SOFTENINGS[..size_for(device, 1, 2)];
    check_hard_shapes::<f32>(device, size_for(device, 300, 1500), 300, softenings)
}

fn hard_shapes_in_f64(device: &Device) -> Result<()> {
    let softenings = &SOFTENINGS[size_for(device, 1, 0)..];
    check_hard_shapes::<f64>(device, size_for(device, 300, 1000), 300, softenings)
}

/// Centers of mass in `f32` are off by a twentieth of a distant cluster's radius.
#[test]
fn the_rounding_of_many_nodes_does_not_pile_up() -> Result<()> {
    check_shape::<f32>(&Device::cpu(), &DISTANT_CLUSTERS, 20_000, 100, 0.0)
}

/// On a line, close neighbors make the accelerations, but distant nodes the potentials.
#[test]
fn strong_pulls_excuse_no_error_in_potentials() -> Result<()> {
    check_shape::<f32>(&Device::cpu(), &SLANTED_LINE, 100_000, 100, 0.0)
}

/// A tree that fell back on all pairs would take a minute for each shape.
#[test]
#[ignore = "needs a GPU"]
fn millions_of_bodies_in_hard_shapes_on_gpu() -> Result<()> {
    check_hard_shapes::<f32>(&Device::cuda(0)?, 1 << 23, 128, &SOFTENINGS)?;
    check_hard_shapes::<f64>(&Device::cuda(0)?, 1 << 20, 128, &SOFTENINGS)
}

fn a_star_with_light_planets(device: &Device) -> Result<()> {
    fn with_star_at<T: Real>(device: &Device, star: DVec3) -> Result<()> {
        let planet = |at: &DVec3| Body::new(narrow(at.with_z(0.02 * at.z)), T::from_f64(1e-12));
        let mut bodies: Vec<_> = CUBE.points(1000, 3).iter().map(planet).collect();
        bodies[500] = Body::new(narrow(star), T::ONE);
        check(
            device,
            DEFAULT_TREE,
            &bodies,
            0.0,
            &format!("star at {star}"),
        )
    }
    with_star_at::<f32>(device, DVec3::ZERO)?;
    with_star_at::<f32>(device, DVec3::new(3.0, 1.0, 2.0))?;
    with_star_at::<f64>(device, DVec3::new(0.9, -0.4, 0.0))
}

fn whole_regions_without_mass(device: &Device) -> Result<()> {
    let mut bodies = cloud::<f32>(1000, 4);
    for body in bodies.iter_mut().filter(|body| body.position[0] > -0.3) {
        body.mass = 0.0;
    }
    check(device, DEFAULT_TREE, &bodies, 0.0, "mass on one side")?;
    bodies.iter_mut().for_each(|body| body.mass = 0.0);
    bodies[321].mass = 2.0;
    check(device, DEFAULT_TREE, &bodies, 0.01, "one mass")
}

fn one_plan_serves_any_shape_and_moves_no_body(device: &Device) -> Result<()> {
    let mut plan = Gravity::tree().plan::<f32>(device, 300)?;
    let mut found = device.zeros::<[f32; 3]>(300)?;
    for shape in [CUBE]
        .iter()
        .chain(&HARD_SHAPES)
        .step_by(size_for(device, 6, 1))
    {
        let bodies = bodies_at::<f32>(&shape.points(300, 5));
        let on_device = device.upload(&bodies)?;
        plan.run(on_device.view(), found.view_mut())?;
        // Nothing of the last tree may show in the bits.
        let fresh = Gravity::tree().accelerations(device, &bodies)?;
        assert!(found.to_vec()? == fresh, "{}", shape.name);
        assert!(on_device.to_vec()? == bodies, "{}", shape.name);
    }
    Ok(())
}

fn random_mixtures_keep_to_their_tolerance(device: &Device) -> Result<()> {
    fn with_seed<T: Real>(device: &Device, seed: u64) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut decades = |from: f64, to: f64| 10f64.powf(from + (to - from) * random.f64());
        let mut bodies = Vec::new();
        for (part, center) in (0..).zip(CUBE.points(4, seed)) {
            let count = decades(1.0, 2.8) as usize;
            let (radius, mass) = (decades(-3.0, 0.0), decades(-4.0, 0.0));
            let sphere = models::plummer::<f64>(count, seed + part)?.bodies;
            bodies.extend(sphere.iter().map(|body| {
                let position = narrow(center + radius * wide(body.position));
                Body::new(position, T::from_f64(mass * body.mass))
            }));
        }
        let (method, softening) = (Method::Tree(decades(-5.0, -2.5)), decades(-6.0, -1.0));
        let gravity = method.gravity().softening(softening);
        method.assert_field(
            &gravity.field(device, &bodies)?,
            &reference::field(&bodies, softening),
            &format!("seed {seed}, {method:?}, ε = {softening:e}"),
        );
        Ok(())
    }
    for pair in 0..size_for(device, 2, 10) as u64 {
        with_seed::<f32>(device, 2 * pair)?;
        with_seed::<f64>(device, 2 * pair + 1)?;
    }
    Ok(())
}
