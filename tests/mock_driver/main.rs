//! The `cuda` device on stand-ins for NVIDIA's libraries, which the tests compile from C. Those are
//! loaded once for a process, so each test starts this program again, in an environment of its own.

#![cfg(all(feature = "cuda", target_os = "linux"))]

mod cufft;
mod driver;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use tempfile::TempDir;

/// Set in the process that has the stand-ins.
const INSIDE: &str = "CORPUSCLE_TEST_MOCKED";

/// A folder whose `lib` is first on the library path, and holds the stand-in for the driver.
struct Machine(TempDir);

impl Machine {
    /// Runs `outside`, or in a process that it starts with [`run`](Self::run), `inside`.
    fn test(outside: impl FnOnce(&Self), inside: impl FnOnce() -> anyhow::Result<()>) {
        if env::var_os(INSIDE).is_some() {
            return inside().unwrap();
        }
        let machine = Self(tempfile::tempdir().unwrap());
        machine.compile("lib/libcuda.so.1", include_str!("cuda.c"), &[]);
        outside(&machine);
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Makes the shared library `name`, which needs the libraries `needs`.
    fn compile(&self, name: &str, source: &str, needs: &[&str]) {
        let (library, source_file) = (self.path(name), self.path("source.c"));
        fs::create_dir_all(library.parent().unwrap()).unwrap();
        fs::write(&source_file, source).unwrap();
        let soname = Path::new(name).file_name().unwrap().display();
        let status = Command::new("cc")
            .args(["-shared", "-fPIC", "-Wl,--no-as-needed"])
            .arg(format!("-Wl,-soname,{soname}"))
            .arg("-o")
            .args([library, source_file])
            .args(needs.iter().map(|name| self.path(name)))
            .status();
        assert!(status.unwrap().success());
    }

    /// Runs the present test again, with these variables. Paths in them start from the folder.
    #[track_caller]
    fn run(&self, variables: &[(&str, &str)]) {
        let inherited = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let folders = [self.path("lib")].into_iter();
        let library_path = env::join_paths(folders.chain(env::split_paths(&inherited)));
        let output = Command::new(env::current_exe().unwrap())
            .args(["--exact", thread::current().name().unwrap()])
            .current_dir(self.0.path())
            .env_clear()
            .env(INSIDE, "1")
            .env("LD_LIBRARY_PATH", library_path.unwrap())
            .envs(variables.iter().copied())
            .output()
            .unwrap();
        let [printed, notes] = [output.stdout, output.stderr].map(String::from_utf8);
        let (printed, notes) = (printed.unwrap(), notes.unwrap());
        assert!(
            printed.contains("ok. 1 passed"),
            "{variables:?}\n{printed}{notes}"
        );
    }
}
