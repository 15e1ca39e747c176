//! The density of a Plummer sphere by a deposit, read along a radius by a gather:
//! `cargo run --release --example deposit [--features cuda]`.

use std::f64::consts::PI;

use corpuscle::{Deposit, Device, Gather, Mesh, Scheme, models};

fn main() -> corpuscle::Result<()> {
    let device = Device::auto()?;
    let bodies = device.upload(&models::plummer::<f32>(2_000_000, 1)?.bodies)?;
    // Views into the bodies themselves: a position, and after it a mass.
    let (positions, masses) = (bodies.view().field(0)?, bodies.view().field(12)?);

    let mesh = Mesh::cubic(128, 8.0)
        .with_origin([-4.0; 3])
        .with_periodic(false);
    let mut on_nodes = device.zeros::<f32>(mesh.node_count())?;
    let mut deposit = Deposit::new(mesh, Scheme::Tsc).plan(&device, bodies.len())?;
    deposit.run(positions, Some(masses), on_nodes.view_mut())?;

    let radii = [0.0, 0.25, 0.5, 1.0, 1.5];
    let probes = device.upload(&radii.map(|radius| [radius as f32, 0.0, 0.0]))?;
    let mut at_probes = device.zeros(radii.len())?;
    let mut gather = Gather::new(mesh, Scheme::Tsc).plan(&device, probes.len())?;
    gather.run(on_nodes.view(), probes.view(), at_probes.view_mut())?;

    let (cell_volume, scale) = (mesh.spacing().iter().product::<f64>(), 3.0 * PI / 16.0);
    println!("on {device}\nradius  density  Plummer's");
    for (radius, mass) in radii.into_iter().zip(at_probes.to_vec()?) {
        let exact = 3.0 / (4.0 * PI * scale.powi(3)) * (1.0 + (radius / scale).powi(2)).powf(-2.5);
        println!(
            "{radius:6.2}  {:7.4}  {exact:9.4}",
            f64::from(mass) / cell_volume
        );
    }
    Ok(())
}
