//! A pair kernel of the user's own (examples/kernels/src/sph.rs) on a box that is split over ranks:
//! `cargo build --release --example ranks --features mpi[,cuda]`, then
//! `mpirun -n 4 target/release/examples/ranks`.

use std::process::ExitCode;

use corpuscle::md::{Atoms, Lattice};
use corpuscle::mpi::{self, Threading};
use corpuscle::{Module, Neighbors, ParticleSet, Ranks, Result};
use example_kernels::sph::Density;

static KERNELS: Module = corpuscle::include_module!(example_kernels::sph::EXPORTS);

/// The kernel's support, in units in which the mean density is 1.
const RADIUS: f32 = 2.5;

/// Every rank makes the same calls.
fn run(ranks: &Ranks) -> Result<()> {
    let lattice = Atoms::<f32>::lattice(Lattice::FaceCentered, [30; 3], 1.0)?;
    let mut gas = ParticleSet::split(&ranks.device()?, lattice.domain, ranks)?;
    let (mass, radius) = (gas.add_column("mass")?, gas.add_column("radius")?);
    let density = gas.add_column("density")?;
    gas.add(&lattice.positions)?; // keeps a share
    gas.write(mass, &vec![1.0; lattice.len()])?;
    gas.write(radius, &vec![RADIUS; lattice.len()])?;

    let search = gas.neighbors(Neighbors::within(RADIUS.into()).with_self(true))?;
    gas.pair_loop(&KERNELS, search, Density, (radius, density), mass)?; // fetches the ghosts
    let all = gas.summarize(density)?; // over all ranks

    let (rank, device) = (ranks.rank(), gas.device());
    println!("rank {rank} has {} particles on {device}", gas.len());
    if rank == 0 {
        let (count, grid) = (gas.total_len(), gas.rank_grid());
        println!(
            "{count} on {grid:?} ranks have densities from {:.5} to {:.5}",
            all.min, all.max
        );
    }
    Ok(())
}

fn main() -> Result<ExitCode> {
    // Declared first, so that MPI is finalized after `ranks` is dropped.
    let (universe, _) = mpi::initialize_with_threading(Threading::Funneled).expect("MPI is fresh");
    let ranks = Ranks::new(&universe.world())?;
    // An error on any rank reaches all of them.
    let Err(error) = ranks.agree(run(&ranks)) else {
        return Ok(ExitCode::SUCCESS);
    };
    if ranks.rank() == 0 {
        eprintln!("error: {error}");
    }
    Ok(ExitCode::FAILURE)
}
