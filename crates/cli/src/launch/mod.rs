//! Runs the command as one process, or as one of those that `mpirun` or `srun` started.

#[cfg(feature = "mpi")]
mod cores;
#[cfg(feature = "mpi")]
mod panics;
#[cfg_attr(not(feature = "mpi"), path = "without_mpi.rs")]
mod world;

use std::env;
use std::process::ExitCode;

use anyhow::Result;
use corpuscle::Ranks;

use crate::console;

/// Set to anything, it hides the launcher, for scripts that give each task a command of its own.
const ALONE: &str = "CORPUSCLE_ALONE";

type Work = fn(&Ranks) -> Result<()>;

/// This process's place, as its launcher tells it.
#[derive(Clone, Copy)]
struct Launch {
    rank: usize,
    size: usize,
}

impl Launch {
    fn from_variables(rank: &str, size: &str) -> Option<Self> {
        let number = |name| env::var(name).ok()?.parse().ok();
        Some(Self {
            rank: number(rank)?,
            size: number(size)?,
        })
    }

    fn detect() -> Option<Self> {
        let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
        // `srun` also starts serial programs, and with `--pty` a shell.
        let by_srun = Self::from_variables("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")
            .filter(|launch| launch.size > 1 && !is_set("SLURM_PTY_PORT"));
        Self::from_variables("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")
            .or(Self::from_variables("PMI_RANK", "PMI_SIZE"))
            .or(by_srun)
            .filter(|_| !is_set(ALONE))
    }
}

pub fn run(work: Work) -> ExitCode {
    ExitCode::from(match Launch::detect() {
        None => conclude(work(&Ranks::single())),
        Some(launch) => {
            console::speak_for(launch.rank);
            world::run(launch, work)
        }
    })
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
/// another do so kills the first before it has said why.
fn refuse(launch: Launch, reason: &str) -> u8 {
    say!(
        "error: started on {} ranks, but {reason}; with {ALONE}=1 each runs by itself",
        launch.size
    );
    u8::from(launch.rank == 0)
}
