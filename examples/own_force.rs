//! A clump of soft grains orbits in a galaxy, under three forces at once and without leaving the
//! device: its own gravity, the galaxy's, and a pair kernel of the user's (examples/kernels).
//! `cargo run --release --example own_force [--features cuda]`.

use corpuscle::forces::{ExternalPotential, LoopForce};
use corpuscle::{
    Device, Domain, Gravity, Leapfrog, Module, Neighbors, ParticleSet, models, reduce,
};
use example_kernels::contact::Contact;

static KERNELS: Module = corpuscle::include_module!(example_kernels::contact::EXPORTS);

fn main() -> anyhow::Result<()> {
    let device = Device::auto()?;
    let (halo, radius) = (ExternalPotential::nfw(2000.0, 200.0, 10.0), 15.0);
    let circular_speed = (-halo.at([radius, 0.0, 0.0])?.0[0] * radius).sqrt();
    let mut clump = models::plummer::<f32>(4096, 1)?;
    for (body, velocity) in clump.bodies.iter_mut().zip(&mut clump.velocities) {
        body.position[0] += radius as f32;
        velocity[1] += circular_speed as f32;
    }

    let mut set = ParticleSet::new(&device, Domain::open())?;
    let contact = Contact {
        stiffness: 0.01,
        diameter: 0.1,
    };
    let neighbors = set.neighbors(Neighbors::within(contact.diameter.into()))?;
    let contacts = LoopForce::new(set, move |set, columns| {
        let own = (columns.force, columns.energy, columns.virial);
        set.pair_loop(&KERNELS, neighbors, contact, own, ())
    })?;

    let leapfrog = Leapfrog::new(Gravity::tree().softening(clump.softening), clump.dt);
    let mut simulation = leapfrog.start(&device, &clump.bodies, &clump.velocities)?;
    simulation.add(halo);
    simulation.add(contacts);
    for _ in 0..8 {
        simulation.advance(250)?;
        let center = reduce::summarize_components(simulation.bodies().positions())?
            .map(|axis| axis.sum / clump.bodies.len() as f64);
        let (time, energy) = (simulation.time(), simulation.conserved()?.energy);
        println!("t = {time:5.1}: the clump is at {center:.2?}, and the energy is {energy:.4}");
    }
    Ok(())
}
