//! The command, run as a user runs it.

mod atoms_real_files;
mod clouds;
mod cosmology;
mod deposit;
mod doctor;
mod failures;
#[cfg(unix)]
mod faults;
mod figures;
mod galaxy;
mod gravity;
mod groups;
mod launchers;
mod lost_data;
mod maps;
mod md;
mod md_files;
mod md_inputs;
mod md_settings;
mod md_settings_real_files;
mod neighbors;
mod pictures;
mod power;
mod precision;
mod profile;
#[cfg(feature = "mpi")]
mod ranks;
mod smooth;
mod snapshots;
mod space;
mod time_steps;
mod tree;
mod version_1;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

/// An empty folder to work in.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(program());
        command
            .current_dir(self.0.path())
            .args(arguments.split_whitespace());
        command
    }

    fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// The report of a run that must succeed.
    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        Self::report(&mut self.command(arguments))
    }

    /// As `json`, for a file whose path may have spaces.
    #[track_caller]
    fn json_on(&self, arguments: &str, file: &Path) -> Value {
        Self::report(self.command(arguments).arg(file))
    }

    #[track_caller]
    fn report(command: &mut Command) -> Value {
        let output = command.arg("--json").output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn npy<T: npyz::Deserialize>(&self, name: &str) -> (Vec<u64>, Vec<T>) {
        let file = npyz::NpyFile::new(fs::File::open(self.path(name)).unwrap()).unwrap();
        (file.shape().to_vec(), file.into_vec().unwrap())
    }
}

/// The variable lets the tests run on another machine than they were built on.
fn program() -> OsString {
    env::var_os("CORPUSCLE_BIN").unwrap_or(env!("CARGO_BIN_EXE_corpuscle").into())
}

fn real_file(name: &str) -> PathBuf {
    PathBuf::from(env::var_os("CORPUSCLE_DATA").expect("set CORPUSCLE_DATA")).join(name)
}

#[track_caller]
fn assert_close(found: &Value, expected: f64, relative: f64) {
    let found = found.as_f64().unwrap();
    assert!(
        (found - expected).abs() <= relative * expected.abs(),
        "{found} is not {expected}"
    );
}

#[track_caller]
fn assert_says(desk: &Desk, arguments: &str, expected: &str) {
    assert_fails(desk, arguments, 0, expected);
}

#[track_caller]
fn assert_fails(desk: &Desk, arguments: &str, code: i32, expected: &str) {
    let output = desk.run(arguments);
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        message.contains(expected),
        "{expected:?} is not in {message:?}"
    );
    assert_eq!(output.status.code(), Some(code), "{message}");
}
