//! What a build without the feature `mpi` does under a launcher.

use corpuscle::Ranks;

use super::{Launch, Work, conclude, refuse};

pub fn run(launch: Launch, work: Work) -> u8 {
    match launch.size {
        1 => conclude(work(&Ranks::single())),
        _ => refuse(
            launch,
            "this build has no MPI: build it with the cargo feature `mpi` (`--features mpi`)",
        ),
    }
}
