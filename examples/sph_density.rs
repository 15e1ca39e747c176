//! The SPH density of a periodic snapshot's gas, by a kernel of the user's own
//! (examples/kernels/src/sph.rs), beside the density that the snapshot stores:
//! `cargo run --release --example sph_density [--features cuda] -- SNAPSHOT`.

use std::path::Path;

use anyhow::Context;
use corpuscle::{Device, Domain, Module, Neighbors, ParticleSet};
use corpuscle_io::snapshot::{Request, Snapshot};
use example_kernels::sph::Density;

static KERNELS: Module = corpuscle::include_module!(example_kernels::sph::EXPORTS);

/// Each particle's density, from its own support radius.
pub fn densities(
    device: &Device,
    domain: Domain,
    positions: &[[f32; 3]],
    masses: &[f32],
    radii: &[f32],
) -> corpuscle::Result<Vec<f32>> {
    let mut gas = ParticleSet::new(device, domain)?;
    let (mass, radius, density) = (
        gas.add_column("mass")?,
        gas.add_column("radius")?,
        gas.add_column("density")?,
    );
    gas.add(positions)?;
    gas.write(mass, masses)?;
    gas.write(radius, radii)?;

    // The radii take the place of the one cutoff.
    let search = gas.neighbors(Neighbors::within(1.0).skin(0.0).with_self(true))?;
    gas.use_cutoffs(search, radius)?;
    gas.pair_loop(&KERNELS, search, Density, (radius, density), mass)?;
    gas.to_vec(density)
}

/// How far each particle's density is from the stored one, as a share of that.
pub fn differences(device: &Device, path: &Path) -> anyhow::Result<Vec<f64>> {
    let snapshot = Snapshot::open(path)?;
    let domain = Domain::orthogonal(snapshot.header().box_size.context("it has no box")?);
    let (mut positions, mut masses, mut radii, mut stored) = (vec![], vec![], vec![], vec![]);
    for chunk in snapshot.chunks(0, &Request::new().smoothing_lengths().field("density"))? {
        let gas = chunk?;
        positions.extend(gas.positions.iter().map(|at| at.map(|x| x as f32)));
        masses.extend(gas.masses.iter().map(|&mass| mass as f32));
        radii.extend(gas.smoothing_lengths.iter().map(|&radius| radius as f32));
        stored.extend_from_slice(&gas.fields[0]);
    }
    let found = densities(device, domain, &positions, &masses, &radii)?;
    let difference = |(found, stored): (f32, f64)| (f64::from(found) / stored - 1.0).abs();
    Ok(found.into_iter().zip(stored).map(difference).collect())
}

fn main() -> anyhow::Result<()> {
    let path = std::env::args_os().nth(1).context("name a snapshot")?;
    let all = differences(&Device::auto()?, path.as_ref())?;
    let worst = all
        .iter()
        .copied()
        .max_by(f64::total_cmp)
        .context("it has no gas")?;
    println!(
        "{} densities by the cubic spline differ from the stored ones by at most {worst:.1e}",
        all.len()
    );
    Ok(())
}
