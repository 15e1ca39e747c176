//! Runs a test's body on each rank of an `mpirun`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use corpuscle::mpi::{self, Threading};
use corpuscle::{Device, Ranks};

pub type Check = (&'static str, fn(&Device, &Ranks) -> anyhow::Result<()>);

/// Set in the processes that `mpirun` starts.
const INSIDE: &str = "CORPUSCLE_TEST_RANK";
/// If set, only the checks whose names contain it are run.
const FILTER: &str = "CORPUSCLE_CHECK";
const PASSED: &str = "this rank has passed";
/// A run that takes longer hangs.
const SECONDS: &str = "300";

/// Open MPI's settings for many ranks on few cores of one machine, which may be a container.
const SETTINGS: [(&str, &str); 7] = [
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,vader"),
    ("OMPI_MCA_btl_vader_single_copy_mechanism", "none"),
    ("OMPI_MCA_plm_rsh_agent", "false"),
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
];

/// `test` is the module and the name of the test that calls this.
pub fn launch(test: [&str; 2], size: usize, body: impl FnOnce()) {
    if std::env::var_os(INSIDE).is_some() {
        body();
        return println!("{PASSED}");
    }
    // The ranks of one run already take all the cores.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let output = Command::new("mpirun")
        .args(["-n", &size.to_string(), "--timeout", SECONDS])
        .args(["--oversubscribe", "--bind-to", "none"])
        .arg(std::env::current_exe().unwrap())
        .args([
            "--exact",
            &test.join("::"),
            "--include-ignored",
            "--nocapture",
        ])
        .envs(SETTINGS)
        .envs([(INSIDE, "1"), ("RAYON_NUM_THREADS", "1")])
        .stdin(Stdio::null())
        .output()
        .expect("mpirun should be on the PATH");
    print!("{}", String::from_utf8_lossy(&output.stderr));
    let passed = String::from_utf8_lossy(&output.stdout)
        .matches(PASSED)
        .count();
    assert!(
        output.status.success() && passed == size,
        "{passed} of {size} ranks passed, and mpirun ended with {}",
        output.status
    );
}

/// Each check gets `Ranks` of its own, so one that fails does not keep the others from running.
pub fn run_checks(
    test: [&str; 2],
    size: usize,
    checks: &[&[Check]],
    devices: &[fn(&Ranks) -> Device],
) {
    let filter = std::env::var(FILTER).unwrap_or_default();
    let mut checks = checks.concat();
    checks.retain(|(name, _)| name.contains(&filter));
    assert!(!checks.is_empty(), "{FILTER}={filter} picks no check");
    launch(test, size, || {
        let (universe, _) = mpi::initialize_with_threading(Threading::Funneled).unwrap();
        let mut failed = Vec::new();
        for open in devices {
            // Keeps a GPU's context alive between the checks.
            let first = open(&Ranks::new(&universe.world()).unwrap());
            for &(name, check) in &checks {
                let (ranks, start) = (Ranks::new(&universe.world()).unwrap(), Instant::now());
                assert_eq!(ranks.size(), size);
                let outcome = catch_unwind(AssertUnwindSafe(|| check(&open(&ranks), &ranks)))
                    .unwrap_or_else(|_| Err(anyhow::anyhow!("it panicked")));
                let rank = ranks.rank();
                if let Err(error) = outcome {
                    eprintln!("FAILED on rank {rank} of {size}: {name} on {first}: {error:#}");
                    failed.push(name);
                } else if rank == 0 {
                    eprintln!("{:6.2} s  {name} on {first}", start.elapsed().as_secs_f64());
                }
            }
        }
        drop(universe);
        assert_eq!(failed, [""; 0]);
    });
}
