//! The energy of silicon against its lattice constant, by a potential with terms of three atoms
//! (examples/kernels/src/silicon.rs): `cargo run --release --example silicon [--features cuda]`.

use corpuscle::md::{Atoms, Lattice};
use corpuscle::{Device, Domain, Module, Neighbors, ParticleSet, Result};
use example_kernels::silicon::{CUTOFF, StillingerWeber};

static KERNELS: Module = corpuscle::include_module!(example_kernels::silicon::EXPORTS);

/// The unit of energy, in eV.
pub const EPSILON: f64 = 2.1683;
/// The unit of length, in Å.
pub const SIGMA: f64 = 2.0951;

/// The diamond lattice: two face-centered ones, a quarter of the cell's diagonal apart.
pub fn diamond(cells: usize, constant: f64) -> Result<(Domain, Vec<[f32; 3]>)> {
    let half = Atoms::<f32>::lattice(Lattice::FaceCentered, [cells; 3], 4.0 / constant.powi(3))?;
    let both = |&site: &[f32; 3]| [site, site.map(|x| x + 0.25 * constant as f32)];
    Ok((half.domain, half.positions.iter().flat_map(both).collect()))
}

/// The energy, and the force on each atom.
pub fn evaluate(
    device: &Device,
    domain: Domain,
    positions: &[[f32; 3]],
) -> Result<(f64, Vec<[f32; 3]>)> {
    let mut silicon = ParticleSet::<f32>::new(device, domain)?;
    let (force, energy) = (
        silicon.add_column("force")?,
        silicon.add_global("energy", 0.0)?,
    );
    silicon.add(positions)?;
    let search = silicon.neighbors(Neighbors::within(CUTOFF.into()))?;
    silicon.neighbor_loop(&KERNELS, search, StillingerWeber, (force, energy), ())?;
    Ok((silicon.get(energy)?, silicon.to_vec(force)?))
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    println!("     Å  eV an atom");
    for constant in [5.2, 5.3, 5.4, 5.431, 5.5, 5.6] {
        let (domain, positions) = diamond(10, constant / SIGMA)?;
        let (energy, _) = evaluate(&device, domain, &positions)?;
        println!(
            "{constant:6.3} {:11.4}",
            energy * EPSILON / positions.len() as f64
        );
    }
    Ok(())
}
