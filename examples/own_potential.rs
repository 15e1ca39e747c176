//! Potentials of the user's own (examples/kernels/src/potentials.rs): a Morse liquid, and then a
//! Lennard-Jones timed beside the built-in one, on 4 × CELLS³ atoms:
//! `cargo run --release --example own_potential [--features cuda] -- [CELLS]`.

use std::time::Instant;

use corpuscle::md::{Atoms, Dynamics, ForceField, Lattice, LennardJones, Truncation};
use corpuscle::{Device, Module};
use example_kernels::potentials::{Morse, TwelveSix};

static KERNELS: Module = corpuscle::include_module!(example_kernels::potentials::POTENTIALS);

const STEPS: u64 = 200;

fn main() -> anyhow::Result<()> {
    let cells = std::env::args()
        .nth(1)
        .map_or(Ok(10), |text| text.parse())?;
    let (device, dynamics) = (Device::auto()?, Dynamics::new(0.005));
    let mut atoms = Atoms::lattice(Lattice::FaceCentered, [cells; 3], 0.8442)?;
    atoms.thermalize(1.44, 1)?;
    println!("{} atoms on {device}", atoms.len());

    let morse = Morse {
        depth: 1.0,
        stiffness: 5.0,
        length: 1.12,
    };
    let field = ForceField::new(morse, 2.5)
        .module(&KERNELS)
        .truncation(Truncation::ForceShifted);
    let mut liquid = dynamics.start(&device, &field, &atoms)?;
    let before = liquid.measure()?.energy;
    liquid.advance(STEPS)?;
    let after = liquid.measure()?.energy;
    println!("Morse: the energy goes from {before:.2} to {after:.2} in {STEPS} steps");

    let built_in = ForceField::new(LennardJones::new(1.0, 1.0), 2.5);
    let own = ForceField::new(
        TwelveSix {
            repulsion: 4.0,
            attraction: 4.0,
        },
        2.5,
    )
    .module(&KERNELS);
    let mut runs = [
        (dynamics.start(&device, &built_in, &atoms)?, Vec::new()),
        (dynamics.start(&device, &own, &atoms)?, Vec::new()),
    ];
    // In turns, so that both meet the same clocks. The median leaves out the warm-up.
    for _ in 0..7 {
        for (simulation, times) in &mut runs {
            let start = Instant::now();
            simulation.advance(STEPS)?;
            simulation.wait()?;
            times.push(start.elapsed());
        }
    }
    let [built_in, own] = runs.map(|(_, mut times)| {
        times.sort();
        1e3 * times[times.len() / 2].as_secs_f64() / STEPS as f64
    });
    println!(
        "Lennard-Jones: {built_in:.4} ms a step built in, {own:.4} ms as the user's, a ratio of {:.3}",
        own / built_in
    );
    Ok(())
}
