//! Runs the command as one process, or as one of those that `mpirun` or `srun` started.

#[cfg(feature = "mpi")]
mod cores;
mod detect;
#[cfg(feature = "mpi")]
mod panics;
#[cfg_attr(not(feature = "mpi"), path = "without_mpi.rs")]
mod world;

use anyhow::Result;
use corpuscle::{HugePages, Ranks};
use detect::{ALONE, Launch};

use crate::console;

type Work<'a> = &'a dyn Fn(&Ranks) -> Result<()>;

pub fn run(work: Work) -> u8 {
    match Launch::detect() {
        None => conclude(work(&Ranks::single())),
        Some(launch) => {
            console::speak_for(launch.rank);
            if launch.size > 1 {
                HugePages::return_freed_blocks();
            }
            world::run(launch, work)
        }
    }
}

/// Prints any error, and returns the exit code.
fn conclude(outcome: Result<()>) -> u8 {
    let Err(error) = outcome else { return 0 };
    let code = match error.downcast_ref() {
        Some(misuse) => {
            console::show(misuse);
            2
        }
        None => {
            say!("error: {error:#}");
            1
        }
    };
    // Once one rank has left with this code, the launcher signals the rest. That is no second error.
    console::mute();
    code
}

/// For ranks that cannot reach each other. Only the first fails, because a launcher that sees
/// another do so kills the first before it has said why. But where the launcher does not tell the
/// number of ranks, the first may take itself to be alone, so the second fails too.
fn refuse(launch: Launch, reason: &str) -> u8 {
    let (ranks, last_to_fail) = match launch.size_is_exact {
        true => (launch.size.to_string(), 0),
        false => (format!("{} or more", launch.size), 1),
    };
    if launch.rank > last_to_fail {
        return 0;
    }
    console::speak_for(0);
    say!("error: started on {ranks} ranks, but {reason}; with {ALONE}=1 each runs by itself");
    1
}
