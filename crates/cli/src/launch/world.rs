//! Starts MPI, and ends all ranks together.

use anyhow::Result;
use corpuscle::Ranks;
use corpuscle::mpi::collective::SystemOperation;
use corpuscle::mpi::traits::{Communicator, CommunicatorCollectives};
use corpuscle::mpi::{self, Threading};

use super::{Launch, Work, conclude, cores, panics, refuse};
use crate::console;

pub fn run(launch: Launch, work: Work) -> u8 {
    // Other threads compute and read files, but only this one communicates.
    let Some((universe, _)) = mpi::initialize_with_threading(Threading::Funneled) else {
        return refuse(launch, "MPI does not start");
    };
    let world = universe.world();
    if world.size() == 1 && launch.size > 1 {
        let reason = "MPI sees only one: use the mpirun of the MPI that this was built with, or \
                      `srun --mpi=pmix`";
        return refuse(launch, reason);
    }
    console::speak_for(world.rank() as usize);
    let (own_code, mut code) = (conclude(work_together(&world, work)), 0);
    // No rank leaves before the first has spoken, and all leave with one code.
    world.all_reduce_into(&own_code, &mut code, SystemOperation::max());
    code
}

/// Fails on every rank if it does on any.
fn work_together(world: &impl Communicator, work: Work) -> Result<()> {
    let ranks = Ranks::new(world)?;
    let own = panics::as_errors(|| {
        cores::share(&ranks)?;
        work(&ranks)
    });
    let agreed = ranks.agree(own.as_ref().copied().map_err(|error| format!("{error:#}")));
    own?;
    Ok(agreed?)
}
