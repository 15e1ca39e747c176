//! A Lennard-Jones crystal of 32,000 atoms melts, and the liquid's structure is printed:
//! `cargo run --release --example melt [--features cuda]`.

use corpuscle::Device;
use corpuscle::md::{Atoms, Dynamics, ForceField, Lattice, LennardJones};

fn main() -> corpuscle::Result<()> {
    let mut atoms = Atoms::<f32>::lattice(Lattice::FaceCentered, [20; 3], 0.8442)?;
    atoms.thermalize(3.0, 1)?;
    let field = ForceField::new(LennardJones::new(1.0, 1.0), 2.5);
    let mut simulation = Dynamics::new(0.005).start(&Device::auto()?, &field, &atoms)?;

    println!("step  temperature  energy/atom  pressure");
    for steps in [0, 50, 50, 100, 100, 200] {
        simulation.advance(steps)?;
        let now = simulation.measure()?;
        let (energy, pressure) = (
            now.energy / atoms.len() as f64,
            now.pressure.unwrap_or(f64::NAN),
        );
        println!(
            "{:4} {:12.4} {energy:12.4} {pressure:9.4}",
            simulation.steps(),
            now.temperature
        );
    }

    println!("\n   r  g(r)");
    for shell in &simulation.radial_distribution(3.0, 30)?[8..] {
        println!(
            "{:.2}  {:.2} {}",
            shell.radius,
            shell.g,
            "#".repeat((20.0 * shell.g) as usize)
        );
    }
    Ok(())
}
