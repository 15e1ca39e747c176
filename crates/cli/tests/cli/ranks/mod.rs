//! The command under a real `mpirun`.

mod failures;
mod molecules;
mod results;
mod startup;

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::{Desk, program};

/// A hang fails after so many seconds.
const TIME_LIMIT: &str = "120";

struct Finished {
    code: Option<i32>,
    out: String,
    notes: String,
}

impl Desk {
    /// Each group is a folder of the desk, a number of ranks that work in it, and their arguments.
    fn mpirun(&self, groups: &[(&str, usize, &str)]) -> Command {
        let mut command = Command::new("mpirun");
        command.args([
            "--oversubscribe",
            "--allow-run-as-root",
            "--bind-to",
            "none",
        ]);
        command.args(["--timeout", TIME_LIMIT]);
        // Shared memory alone, which spares the search for networks; and no grace after a failure.
        for setting in [
            ["pml", "ob1"],
            ["mpi_yield_when_idle", "1"],
            ["odls_base_sigkill_timeout", "0"],
        ] {
            command.arg("--mca").args(setting);
        }
        for (index, (folder, ranks, arguments)) in groups.iter().enumerate() {
            fs::create_dir_all(self.path(folder)).unwrap();
            command.args((index > 0).then_some(":"));
            command.args(["-n", &ranks.to_string(), "--wdir"]);
            command.arg(self.path(folder)).arg(program());
            command.args(arguments.split_whitespace());
        }
        // Launchers that start at once race for a common folder of sessions.
        command.env("TMPDIR", self.path("."));
        command.env("RAYON_NUM_THREADS", "1");
        command
    }

    /// The report of a run that must succeed, and print one object.
    #[track_caller]
    fn json_on_ranks(&self, ranks: usize, arguments: &str) -> Value {
        let report = Self::report(&mut self.mpirun(&[(".", ranks, arguments)]));
        assert_eq!(report["ranks"], ranks);
        report
    }
}

fn finish(command: &mut Command) -> Finished {
    let output = command.output().expect("mpirun is on the PATH");
    Finished {
        code: output.status.code(),
        out: String::from_utf8_lossy(&output.stdout).into(),
        notes: String::from_utf8_lossy(&output.stderr).into(),
    }
}

#[track_caller]
fn assert_once(text: &str, words: &str) {
    assert_eq!(text.matches(words).count(), 1, "{words:?} in {text}");
}
