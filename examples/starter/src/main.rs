//! `cargo run --release [--features cuda]`

#![forbid(unsafe_code)]

use corpuscle::{Body, Device, Domain, Gravity, Module, Neighbors, ParticleSet};
use starter_kernels::Screened;

static KERNELS: Module = corpuscle::include_module!(starter_kernels::EXPORTS);

fn main() -> corpuscle::Result<()> {
    let device = Device::auto()?;
    let positions = [[1.0f32, 0.0, 0.0], [19.0, 0.0, 0.0]];

    let bodies = positions.map(|position| Body::new(position, 324.0f32));
    let pull = Gravity::direct().accelerations(&device, &bodies)?[0][0];
    assert!((pull - 1.0).abs() < 1e-5);

    let mut particles = ParticleSet::<f32>::new(&device, Domain::orthogonal([20.0; 3]))?;
    let (charge, potential) = (
        particles.add_column("charge")?,
        particles.add_column("potential")?,
    );
    particles.add(&positions)?;
    particles.write(charge, &[4.0, -8.0])?;
    let neighbors = particles.neighbors(Neighbors::within(4.0))?;
    particles.pair_loop(
        &KERNELS,
        neighbors,
        Screened { length: 4.0 },
        potential,
        charge,
    )?;
    // The two are 2 apart across the box's face.
    let potentials = particles.to_vec(potential)?;
    assert!((potentials[0] + 2.0).abs() < 1e-5 && (potentials[1] - 1.0).abs() < 1e-5);

    println!("on {device}: a pull of {pull}, and potentials of {potentials:?}");
    Ok(())
}
