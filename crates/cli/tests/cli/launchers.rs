//! Telling from the environment whether a launcher started the command.

use std::process::Command;

use crate::Desk;

fn started_with(desk: &Desk, variables: &str) -> Command {
    let mut command = desk.command("generate sc --cells 1 -o sc.xyz");
    command.envs(variables.split(' ').filter_map(|pair| pair.split_once('=')));
    command
}

#[test]
fn batch_scripts_shells_and_task_farms_run_as_one_process() {
    for variables in [
        "",
        "SLURM_PROCID=0 SLURM_NTASKS=4",
        "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4 SLURM_PTY_PORT=1",
        "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4 SLURM_PTY_PORT=1 PALS_RANKID=0 PALS_LOCAL_SIZE=4",
        "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.0",
        "PMI_ID=1",
        "PMIX_RANK=1 CORPUSCLE_ALONE=1",
        "OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=4 CORPUSCLE_ALONE=1",
    ] {
        let report = Desk::report(&mut started_with(&Desk::new(), variables));
        assert_eq!(report["ranks"], 1, "{variables}");
    }
}

#[test]
#[cfg(not(feature = "mpi"))]
fn launchers_that_tell_no_size_are_refused_by_the_ranks_that_know() {
    for (variables, code, runs) in [
        ("PMI_PORT=node:1 PMI_ID=0 MPI_LOCALNRANKS=2", 1, false),
        ("PMI_PORT=node:1 PMI_ID=1 MPI_LOCALNRANKS=1", 1, false),
        ("PMI_PORT=node:1 PMI_ID=0 MPI_LOCALNRANKS=1", 0, true),
        ("PALS_RANKID=0 PALS_LOCAL_SIZE=2 PMIX_RANK=0", 1, false),
        ("PALS_RANKID=1", 1, false),
        ("PMIX_RANK=0", 0, true),
        ("PMIX_RANK=1", 1, false),
        ("PMIX_RANK=2", 0, false),
        // prterun, which has started its daemon with srun.
        (
            "PMIX_RANK=1 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1",
            1,
            false,
        ),
    ] {
        let desk = Desk::new();
        let output = started_with(&desk, variables).output().unwrap();
        let notes = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(code), "{variables}: {notes}");
        assert_eq!(notes.contains("2 or more ranks"), code == 1, "{variables}");
        assert_eq!(desk.path("sc.xyz").exists(), runs, "{variables}");
    }
}

#[test]
#[cfg(not(feature = "mpi"))]
fn a_build_without_mpi_refuses_several_ranks_once() {
    for [rank, size] in [
        ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"],
        ["PMI_RANK", "PMI_SIZE"],
        ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS"],
    ] {
        let desk = Desk::new();
        let run = |variables: String| started_with(&desk, &variables).output().unwrap();
        let [first, second] = [0, 1].map(|own| run(format!("{rank}={own} {size}=2")));
        assert_eq!(first.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&first.stderr).contains("--features mpi"));
        assert!(second.stderr.is_empty() && !desk.path("sc.xyz").exists());
        assert!(run(format!("{rank}=0 {size}=1")).status.success());
    }
}
