//! Particle-mesh gravity against plane waves, Ewald's sum and conservation.

use std::f64::consts::{PI, TAU};

use corpuscle::{Body, Device, DeviceKind, Error, Mesh, MeshGravity, Real, Result, Scheme};
use glam::DVec3;

use crate::gravity::reference::{relative_l2, wide};
use crate::mesh::power_plans::assert_refused;
use crate::mesh::power_reference::cube;

on_every_device!(
    mesh_forces_conserve_momentum,
    a_plane_wave_has_its_field,
    a_point_mass_has_ewalds_field,
    mesh_gravity_takes_si_units_in_f32,
    a_mesh_plan_is_reused,
    bad_input_to_mesh_gravity_is_refused,
);

const SCHEMES: [Scheme; 4] = [Scheme::Ngp, Scheme::Cic, Scheme::Tsc, Scheme::Pcs];

fn random_bodies<T: Real>(count: usize, length: f64, mass: f64) -> Vec<Body<T>> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    let mut draw = |unit: f64| T::from_f64(unit * f64::from(random.f32()));
    let body = |_| Body::new([(); 3].map(|()| draw(length)), draw(mass));
    (0..count).map(body).collect()
}

fn momentum<T: Real>(device: &Device, gravity: &MeshGravity, tolerance: f64) -> Result<()> {
    let bodies = random_bodies::<T>(30, 5.0, 1.0);
    let accelerations = gravity.accelerations(device, &bodies)?;
    let forces = (bodies.iter().zip(accelerations)).map(|(body, a)| body.mass.to_f64() * wide(a));
    let net = forces.clone().sum::<DVec3>().length();
    let gross = forces.map(DVec3::length).sum::<f64>();
    assert!(net < tolerance * gross, "{gravity:?}: {net:e} of {gross:e}");
    Ok(())
}

fn mesh_forces_conserve_momentum(device: &Device) -> Result<()> {
    let shapes = [[3, 3, 3], [8, 8, 8], [1, 2, 5], [7, 12, 1], [6, 9, 10]];
    for (nodes, scheme) in shapes.into_iter().zip(SCHEMES.into_iter().cycle()) {
        let mesh = Mesh::new(nodes, [3.0, 4.0, 7.0]).with_origin([0.3, -8.0, 1.0]);
        let gravity = MeshGravity::new(mesh).scheme(scheme);
        momentum::<f32>(device, &gravity, 1e-6)?;
        momentum::<f64>(device, &gravity, 1e-14)?;
        let alone = gravity.accelerations(device, &random_bodies::<f64>(1, 5.0, 1.0))?;
        assert!(wide(alone[0]).length() < 1e-14, "{gravity:?}: {alone:?}");
    }
    // With one or two nodes, a node's neighbors on either side are the same.
    for nodes in [1, 2] {
        let gravity = MeshGravity::new(Mesh::cubic(nodes, 5.0));
        let (accelerations, potentials) =
            gravity.field(device, &random_bodies::<f32>(3, 5.0, 1.0))?;
        assert_eq!(accelerations, [[0.0; 3]; 3]);
        assert_eq!(potentials == [0.0; 3], nodes == 1);
    }
    Ok(())
}

fn a_plane_wave_has_its_field(device: &Device) -> Result<()> {
    let (nodes, size, constant) = ([16, 15, 20], DVec3::new(3.0, 4.0, 7.0), 2.5);
    let wave = TAU * DVec3::new(1.0, -1.0, 1.0) / size;
    let cell = size / DVec3::from(nodes.map(|nodes| nodes as f64));
    // A lattice with the density 1 + ½cos(k·x), and massless bodies between its sites.
    let mut bodies: Vec<_> = cube(0, 19)
        .filter(|site| (0..3).all(|axis| site[axis] < nodes[axis] as i64))
        .map(|site| (DVec3::from(site.map(|site| site as f64)) + 0.2) * cell)
        .map(|at| {
            (
                at,
                cell.element_product() * (1.0 + 0.5 * wave.dot(at).cos()),
            )
        })
        .map(|(at, mass)| Body::new(at.to_array().map(|x| x as f32), mass as f32))
        .collect();
    bodies.extend(random_bodies::<f32>(500, 7.0, 0.0));
    let depth = 4.0 * PI * constant * 0.5 / wave.length_squared();
    let phases = || bodies.iter().map(|body| wave.dot(wide(body.position)));

    for (scheme, tolerance) in SCHEMES.into_iter().zip([0.08, 0.004, 0.004, 0.006]) {
        let gravity = MeshGravity::new(Mesh::new(nodes, size.into())).scheme(scheme);
        let (accelerations, potentials) =
            gravity.gravity_constant(constant).field(device, &bodies)?;
        let exact = phases().map(|phase| -depth * phase.sin() * wave);
        let error = relative_l2(accelerations.into_iter().map(wide).zip(exact));
        assert!(error < tolerance, "{scheme:?}: {error:e}");
        let exact = phases().map(|phase| DVec3::splat(-depth * phase.cos()));
        let error = relative_l2(
            potentials
                .into_iter()
                .map(|found| wide([found; 3]))
                .zip(exact),
        );
        assert!(error < tolerance, "{scheme:?}: {error:e}");
    }
    Ok(())
}

/// By Simpson's rule, good to about 10⁻⁸.
fn erfc(x: f64) -> f64 {
    let gauss = |step: i32| (-(x * f64::from(step) / 200.0).powi(2)).exp();
    let panels = (0..100).map(|n| gauss(2 * n) + 4.0 * gauss(2 * n + 1) + gauss(2 * n + 2));
    1.0 - panels.sum::<f64>() * x / 600.0 * 2.0 / PI.sqrt()
}

/// The field at `at` of a unit mass at the origin of a periodic box, for G = 1, with the mean
/// potential zero. The box is not far from a cube.
fn ewald(at: DVec3, size: DVec3) -> (DVec3, f64) {
    let (split, volume) = (3.0 / size.min_element(), size.element_product());
    let (mut acceleration, mut potential) = (DVec3::ZERO, PI / (split * split * volume));
    let vector = |numbers: [i64; 3]| DVec3::from(numbers.map(|number| number as f64));
    for image in cube(-1, 1).map(|image| at + vector(image) * size) {
        let (distance, x) = (image.length(), split * image.length());
        let screened = erfc(x);
        potential -= screened / distance;
        let slope = screened + 2.0 * x / PI.sqrt() * (-x * x).exp();
        acceleration -= image * slope / distance.powi(3);
    }
    for wave in cube(-5, 5).filter(|&wave| wave != [0; 3]) {
        let wave = TAU * vector(wave) / size;
        let square = wave.length_squared();
        let weight = 4.0 * PI / volume * (-square / (4.0 * split * split)).exp() / square;
        potential -= weight * wave.dot(at).cos();
        acceleration -= weight * wave.dot(at).sin() * wave;
    }
    (acceleration, potential)
}

/// The table in docs/power.md.
fn a_point_mass_has_ewalds_field(device: &Device) -> Result<()> {
    let (nodes, size) = ([32, 36, 40], DVec3::new(32.0, 36.0, 40.0));
    let (distances, each) = ([1.0, 2.0, 4.0, 8.0, 16.0], 12);
    let (sources, slack) = match device.kind() {
        DeviceKind::Emulated => (1, 1.4),
        _ => (16, 1.05),
    };
    // The force's error in percent; the worst of the potential at 8 cells, over 1/r; the self term.
    for (scheme, percent, worst, self_term) in [
        (Scheme::Ngp, [111.0, 55.0, 30.0, 14.0, 10.0], 0.13, 3.6..3.7),
        (Scheme::Cic, [33.0, 29.0, 2.6, 0.49, 0.2], 0.0031, 1.3..2.6),
        (
            Scheme::Tsc,
            [37.0, 27.0, 2.6, 0.16, 0.015],
            0.0006,
            1.4..1.8,
        ),
        (
            Scheme::Pcs,
            [45.0, 27.0, 3.9, 0.25, 0.023],
            0.0009,
            1.3..1.5,
        ),
    ] {
        let gravity = MeshGravity::new(Mesh::new(nodes, size.into())).scheme(scheme);
        let mut random = fastrand::Rng::with_seed(1);
        let mut draw = || DVec3::from([(); 3].map(|()| random.f64() - 0.5));
        let mut pairs = distances.map(|_| Vec::new());
        for _ in 0..sources {
            let source = size * draw();
            let offsets: Vec<_> = (0..distances.len() * each)
                .map(|index| distances[index / each] * draw().normalize())
                .collect();
            let probes = offsets
                .iter()
                .map(|offset| Body::new((source + offset).to_array(), 0.0));
            let bodies: Vec<_> = probes.chain([Body::new(source.to_array(), 1.0)]).collect();
            let (accelerations, potentials) = gravity.field(device, &bodies)?;
            for (index, &offset) in offsets.iter().enumerate() {
                let (acceleration, potential) = ewald(offset, size);
                pairs[index / each].push((wide(accelerations[index]), acceleration));
                let miss = (potentials[index] - potential).abs() * offset.length();
                assert!(
                    distances[index / each] < 8.0 || miss < worst,
                    "{scheme:?}: {miss}"
                );
            }
            let own = -potentials[offsets.len()];
            assert!(self_term.contains(&own), "{scheme:?}: {own}");
        }
        let errors = pairs.map(|pairs| 100.0 * relative_l2(pairs.into_iter()));
        let within = (0..5).all(|column| errors[column] < slack * percent[column]);
        assert!(within, "{scheme:?}: {errors:?}");
    }
    Ok(())
}

fn mesh_gravity_takes_si_units_in_f32(device: &Device) -> Result<()> {
    // The total mass, and the volume of a cell, are beyond f32.
    let (length, mass, constant) = (2f64.powi(66), 2f64.powi(122), 6.674e-11);
    let plain = MeshGravity::new(Mesh::cubic(8, 1.0));
    let plain = plain.field(device, &random_bodies::<f64>(300, 1.0, 1.0))?;
    let gravity = MeshGravity::new(Mesh::cubic(8, length)).gravity_constant(constant);
    let found = gravity.field(device, &random_bodies::<f32>(300, length, mass))?;
    let unit = constant * mass / length;
    let pairs = found.0.into_iter().zip(plain.0);
    assert!(relative_l2(pairs.map(|(a, b)| (wide(a), wide(b) * unit / length))) < 1e-5);
    let pairs = found.1.into_iter().zip(plain.1);
    assert!(relative_l2(pairs.map(|(a, b)| (wide([a; 3]), wide([b; 3]) * unit))) < 1e-5);
    Ok(())
}

fn a_mesh_plan_is_reused(device: &Device) -> Result<()> {
    let gravity = MeshGravity::new(Mesh::new([5, 6, 7], [1.0; 3])).reproducible(true);
    let mut plan = gravity.plan::<f32>(device, 20)?;
    assert_eq!(
        device.memory_in_use(),
        gravity.scratch_bytes::<f32>(device, 20)
    );
    for (count, mass) in [(20, 1.0), (0, 1.0), (5, 0.0), (50, -3.0)] {
        let bodies = random_bodies::<f32>(count, 1.0, mass);
        let expected = gravity.field(device, &bodies)?;
        let bodies = device.upload(&bodies)?;
        let mut accelerations = device.upload(&vec![[f32::NAN; 3]; count])?;
        let mut potentials = device.upload(&vec![f32::NAN; count])?;
        plan.run(bodies.view(), potentials.view_mut())?;
        plan.run(bodies.view(), accelerations.view_mut())?;
        assert_eq!((accelerations.to_vec()?, potentials.to_vec()?), expected);
        assert_eq!(
            expected.1.iter().all(|&at| at == 0.0),
            count == 0 || mass == 0.0
        );
    }
    Ok(())
}

fn bad_input_to_mesh_gravity_is_refused(device: &Device) -> Result<()> {
    let mesh = Mesh::cubic(4, 1.0);
    let gravity = MeshGravity::new(mesh);
    for (settings, words) in [
        (MeshGravity::new(mesh.with_periodic(false)), "periodic"),
        (
            MeshGravity::new(Mesh::new([4, 0, 4], [1.0; 3])),
            "[4, 0, 4]",
        ),
        (
            gravity.clone().gravity_constant(f64::NAN),
            "gravity constant",
        ),
    ] {
        assert_eq!(settings.scratch_bytes::<f32>(device, 1), u64::MAX);
        assert_refused(settings.plan::<f32>(device, 1), words);
    }

    let good = random_bodies::<f32>(4, 1.0, 1.0);
    let (mut heavy, mut lost) = (good.clone(), good.clone());
    (heavy[1].mass, lost[3].position[2]) = (f32::INFINITY, f32::NAN);
    assert_refused(gravity.field(device, &heavy), "mass of particle 1");
    assert_refused(gravity.field(device, &lost), "position of particle 3");
    let strong = gravity.clone().gravity_constant(1e50).field(device, &good);
    assert!(matches!(strong, Err(Error::Overflow { .. })), "{strong:?}");

    let (bodies, mut short) = (device.upload(&good)?, device.zeros::<f32>(3)?);
    let mut plan = gravity.plan(device, 4)?;
    assert_refused(plan.run(bodies.view(), short.view_mut()), "3 potentials");
    device.set_memory_limit(Some(1 << 20));
    let vast = MeshGravity::new(Mesh::cubic(512, 1.0)).plan::<f32>(device, 1);
    assert!(matches!(vast, Err(Error::OutOfMemory { needed, .. }) if needed > 16 << 27));
    Ok(())
}
