//! Warm copper with an embedded-atom potential (examples/kernels/src/metal.rs), whose second pass
//! reads what the first wrote, of neighbors too:
//! `cargo run --release --example metal [--features cuda]`.

use std::marker::PhantomData;

use corpuscle::md::{Atoms, Lattice};
use corpuscle::{Device, Module, Neighbors, ParticleSet, Real, Result};
use example_kernels::metal::{Advance, CUTOFF, Embed};

static KERNELS: Module = corpuscle::include_module!(example_kernels::metal::EXPORTS);

/// The unit of energy, in eV and in kelvin.
const EV: f64 = 1.2382e-2;
const KELVIN: f64 = EV * 11_604.5;
/// About 4 fs.
const DT: f64 = 0.0015;

/// The potential and the kinetic energy of an atom, every 20 steps from the start. `metal` is an
/// empty set, which may be split over ranks.
pub fn energies<T: Real>(
    mut metal: ParticleSet<T>,
    atoms: &Atoms<T>,
    steps: usize,
) -> Result<Vec<[f64; 2]>> {
    let (position, velocity) = (metal.positions(), metal.add_column("velocity")?);
    let response = metal.add_column("dF/dρ")?;
    let embedding = metal.add_global("embedding energy", 0.0)?;
    let others = metal.add_global("pair and kinetic energy", [0.0; 2])?;
    metal.add(&atoms.positions)?;
    metal.write(velocity, &atoms.velocities)?;
    let search = metal.neighbors(Neighbors::within(CUTOFF))?;

    let mut history = Vec::new();
    for step in 0..=steps {
        let lag = if step == 0 { 0.0 } else { DT / 2.0 };
        let advance = Advance([lag, DT].map(T::from_f64));
        metal.pair_loop(
            &KERNELS,
            search,
            Embed(PhantomData),
            (response, embedding),
            (),
        )?;
        metal.pair_loop(
            &KERNELS,
            search,
            advance,
            (response, position, velocity, others),
            response,
        )?;
        if step % 20 == 0 {
            let [pairs, kinetic] = metal.get(others)?;
            history.push(
                [pairs + metal.get(embedding)?, kinetic].map(|total| total / atoms.len() as f64),
            );
        }
    }
    Ok(history)
}

fn main() -> Result<()> {
    let mut atoms = Atoms::lattice(Lattice::FaceCentered, [10; 3], 4.0)?;
    atoms.thermalize(1200.0 / KELVIN, 1)?;
    let metal = ParticleSet::<f32>::new(&Device::auto()?, atoms.domain)?;
    println!("kelvin  potential  total (eV an atom)");
    for [potential, kinetic] in energies(metal, &atoms, 300)? {
        println!(
            "{:6.0} {:10.5} {:9.5}",
            kinetic / 1.5 * KELVIN,
            potential * EV,
            (potential + kinetic) * EV
        );
    }
    Ok(())
}
