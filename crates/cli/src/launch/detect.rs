//! Tells from the environment whether a launcher started this process.

use std::env;

/// Set to anything, it hides the launcher, for scripts that give each task a command of its own.
pub const ALONE: &str = "CORPUSCLE_ALONE";

/// This process's place, as its launcher tells it.
#[derive(Clone, Copy)]
pub struct Launch {
    pub rank: usize,
    /// The number of ranks, or a lower bound on it.
    pub size: usize,
    /// Some launchers tell the number of ranks to the MPI library alone.
    pub size_is_exact: bool,
}

fn number(variable: &str) -> Option<usize> {
    env::var(variable).ok()?.parse().ok()
}

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty())
}

impl Launch {
    pub fn detect() -> Option<Self> {
        let slurm_step = Self::with_size("SLURM_PROCID", "SLURM_STEP_NUM_TASKS");
        // Slurm sets PMIx's or PALS's variables too, but its own say more.
        let is_slurms_pmix =
            env::var("PMIX_NAMESPACE").is_ok_and(|name| name.starts_with("slurm.pmix."));
        // The launchers of MPI libraries come first, as they may start their daemons with `srun`.
        let launchers = [
            // Open MPI's mpirun.
            Self::with_size("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
            // The mpiexec of MPICH, Intel MPI and MVAPICH, and Flux.
            Self::with_size("PMI_RANK", "PMI_SIZE"),
            // MPICH's `mpiexec -pmi-port`.
            Self::without_size("PMI_ID", Some("MPI_LOCALNRANKS")).filter(|_| is_set("PMI_PORT")),
            // HPE's PALS.
            Self::without_size("PALS_RANKID", Some("PALS_LOCAL_SIZE"))
                .filter(|_| slurm_step.is_none()),
            // prterun, and any other launcher with a PMIx server.
            Self::without_size("PMIX_RANK", None)
                .filter(|_| !(is_slurms_pmix && slurm_step.is_some())),
            // `srun` also starts serial programs, and with `--pty` a shell.
            slurm_step.filter(|step| step.size > 1 && !is_set("SLURM_PTY_PORT")),
        ];
        let first = launchers.into_iter().flatten().next();
        first.filter(|_| !is_set(ALONE))
    }

    fn with_size(rank: &str, size: &str) -> Option<Self> {
        Some(Self {
            rank: number(rank)?,
            size: number(size)?,
            size_is_exact: true,
        })
    }

    /// `on_node` is the variable with the number of ranks on this node.
    fn without_size(rank: &str, on_node: Option<&str>) -> Option<Self> {
        let rank = number(rank)?;
        Some(Self {
            rank,
            size: (on_node.and_then(number).unwrap_or(1)).max(rank.saturating_add(1)),
            size_is_exact: false,
        })
    }
}
