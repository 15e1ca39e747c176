//! What a host program relies on: its own types, no allocation in its loop, and its own threads.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use corpuscle::nearest::Found;
use corpuscle::{
    Body, Deposit, Device, Domain, Gather, Gravity, Leapfrog, Mesh, MeshGravity, Nearest,
    Neighbors, PowerSpectrum, Projection, Renderer, Result, Scheme, power, projection,
};
use glam::{Vec3, Vec3A};

use crate::gravity::reference::{self, assert_accelerations, cloud};

on_every_device!(
    host_data_may_have_the_callers_types,
    plans_in_steady_state_take_no_memory,
    each_thread_may_have_a_device_and_errors_of_its_own,
);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Star {
    id: u32,
    mass: f32,
    at: Vec3,
}

impl From<Star> for Body<f32> {
    fn from(star: Star) -> Self {
        Self::new(star.at, star.mass)
    }
}

fn host_data_may_have_the_callers_types(device: &Device) -> Result<()> {
    let bodies = cloud::<f32>(100, 1);
    let star = |(body, id): (&Body<f32>, u32)| Star {
        id,
        mass: body.mass,
        at: body.position.into(),
    };
    let stars: Vec<_> = bodies.iter().zip(0..).map(star).collect();
    let exact = reference::field(&bodies, 0.0);
    assert_accelerations(
        &Gravity::direct().accelerations(device, &stars)?,
        &exact,
        "converted",
    );

    let (whole, mut found) = (device.upload(&stars)?, device.zeros::<Vec3A>(100)?);
    let members = (
        whole.view().field::<[f32; 3]>(offset_of!(Star, at))?,
        whole.view().field::<f32>(offset_of!(Star, mass))?,
    );
    (Gravity::direct().plan::<f32>(device, 100)?)
        .run(members, found.view_mut().field::<[f32; 3]>(0)?)?;
    let found: Vec<_> = found.to_vec()?.iter().map(Vec3A::to_array).collect();
    assert_accelerations(&found, &exact, "in place");

    let line = [Vec3A::ZERO, Vec3A::X, 3.0 * Vec3A::X];
    assert_eq!(
        Nearest::new(2).smoothing_lengths(device, &line)?,
        [1.0, 1.0, 2.0]
    );
    let deposit = Deposit::new(Mesh::new([2, 1], [2.0, 1.0]), Scheme::Cic);
    assert_eq!(
        deposit.values(device, &[glam::dvec2(0.25, 0.0)], None)?,
        [0.75, 0.25]
    );

    // More than is converted at a time.
    let counted: Vec<u32> = (0..600_000).collect();
    assert!(
        device
            .upload_as::<u64>(&counted)?
            .to_vec()?
            .into_iter()
            .eq(0..600_000)
    );
    Ok(())
}

/// Under a limit of zero, any allocation on the device is an error.
fn plans_in_steady_state_take_no_memory(device: &Device) -> Result<()> {
    const COUNT: usize = 200;
    let on_host = cloud::<f32>(COUNT, 2);
    let (bodies, radii) = (device.upload(&on_host)?, device.upload(&[0.3f32; COUNT])?);
    let (bodies, mesh) = (bodies.view(), Mesh::<3>::cubic(8, 2.0));
    let (positions, masses) = (bodies.positions(), bodies.masses());
    let (mut vectors, mut scalars) = (device.zeros::<[f32; 3]>(COUNT)?, device.zeros(COUNT)?);
    let (mut nodes, mut map) = (device.zeros(512)?, device.zeros::<f32>(256)?);
    let mut pixels = device.zeros(256)?;

    let mut direct = Gravity::direct().plan(device, 0)?;
    let mut tree = Gravity::tree().plan(device, 0)?;
    let mut on_mesh = MeshGravity::new(mesh).plan(device, 0)?;
    let mut nearest = Nearest::new(8).plan(device, 0)?;
    let mut deposit = Deposit::new(mesh, Scheme::Tsc).plan(device, 0)?;
    let mut gather = Gather::new(mesh, Scheme::Tsc).plan(device, 0)?;
    let mut spectrum = PowerSpectrum::new(8, 2.0).plan(device, 0)?;
    let mut projection = Projection::new(16, 16, 4.0).plan(device, 0)?;
    let mut renderer = Renderer::new(16, 16, 4.0).plan(device, COUNT)?;
    let mut lists = (Neighbors::within(0.3).full_lists()).plan(device, Domain::open())?;
    let leapfrog = Leapfrog::new(Gravity::direct().softening(0.1), 0.01);
    let mut simulation = leapfrog.start(device, &on_host, &[Vec3::ZERO; COUNT])?;

    for limit in [None, Some(0)] {
        device.set_memory_limit(limit);
        direct.run(bodies, vectors.view_mut())?;
        tree.run(bodies, vectors.view_mut())?;
        on_mesh.run(bodies, vectors.view_mut())?;
        nearest.run(
            positions,
            Found::new().smoothing_lengths(scalars.view_mut()),
        )?;
        deposit.run(positions, Some(masses), nodes.view_mut())?;
        gather.run(nodes.view(), positions, scalars.view_mut())?;
        spectrum.run(power::Particles::new(positions))?;
        projection.run(
            projection::Particles::new(positions, radii.view(), masses),
            map.view_mut(),
        )?;
        renderer.run(positions, pixels.view_mut())?;
        lists.update(positions)?;
        simulation.advance(2)?;
        simulation.conserved()?;
    }
    assert!(device.zeros::<u8>(1).is_err());
    Ok(())
}

fn each_thread_may_have_a_device_and_errors_of_its_own(device: &Device) -> Result<()> {
    let twin = match device.kind() {
        corpuscle::DeviceKind::Cuda => Device::cuda(0)?,
        _ => Device::emulated(7),
    };
    let (bodies, spoiled) = (cloud::<f32>(150, 3), [Body::new([f32::NAN; 3], 1.0)]);
    let exact = reference::field(&bodies, 0.0);
    std::thread::scope(|scope| {
        for device in [device.clone(), Device::cpu()] {
            let (bodies, exact) = (&bodies, &exact);
            scope.spawn(move || {
                for _ in 0..5 {
                    let found = Gravity::direct().accelerations(&device, bodies).unwrap();
                    assert_accelerations(&found, exact, "beside a failing device");
                }
            });
        }
        for _ in 0..20 {
            assert!(Gravity::direct().accelerations(&twin, &spoiled).is_err());
        }
    });
    Ok(())
}
