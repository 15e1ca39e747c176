//! A star cluster orbits a galaxy, whose pull is a kernel of the user's own (examples/kernels):
//! `cargo run --release --example own_force [--features cuda]`.

use corpuscle::{Device, Gravity, Leapfrog, Module, models};
use example_kernels::FlatRotation;
use glam::Vec3;

static KERNELS: Module = corpuscle::include_module!(example_kernels::EXPORTS);

fn main() -> anyhow::Result<()> {
    let device = Device::auto()?;
    let (speed, radius) = (3.0, 15.0);
    let mut cluster = models::plummer::<f32>(4096, 1)?;
    for (body, velocity) in cluster.bodies.iter_mut().zip(&mut cluster.velocities) {
        body.position[0] += radius;
        velocity[1] += speed;
    }

    let leapfrog = Leapfrog::new(Gravity::direct().softening(cluster.softening), cluster.dt);
    let mut simulation = leapfrog.start(&device, &cluster.bodies, &cluster.velocities)?;
    simulation.add_force(move |mut forces| {
        let kernel = FlatRotation {
            positions: forces.bodies.positions().ptr(),
            accelerations: forces.accelerations.ptr(),
            speed,
            core: 0.1,
        };
        // SAFETY: both views are on this device and of one length.
        unsafe { forces.bodies.device().for_each(&KERNELS, &kernel) }
    });

    for _ in 0..8 {
        simulation.advance(500)?;
        let positions = simulation.bodies().positions().to_vec()?;
        let center =
            positions.iter().copied().map(Vec3::from).sum::<Vec3>() / positions.len() as f32;
        println!(
            "t = {:5.1}: the cluster is at {center:.2}",
            simulation.time()
        );
    }
    Ok(())
}
