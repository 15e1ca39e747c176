//! Sets up a nested cargo that targets the GPU.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{Error, at};

pub(crate) const SOURCE_VARIABLE: &str = "CORPUSCLE_RUST_SRC";

/// The driver compiles PTX for sm_75 for every later card too.
const RUSTFLAGS: [&str; 2] = ["-Ctarget-cpu=sm_75", "-Ctarget-feature=+ptx70"];

/// Settings of the outer build that are meant for the host.
const OUTER_PREFIXES: [&str; 6] = [
    "RUSTFLAGS",
    "RUSTC_WORKSPACE_WRAPPER",
    "CARGO_BUILD_",
    "CARGO_PROFILE_",
    "CARGO_FEATURE_",
    "CARGO_CFG_",
];

pub(crate) fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if OUTER_PREFIXES.iter().any(|prefix| text.starts_with(prefix)) {
            cargo.env_remove(&name);
        }
    }
    cargo
}

pub(crate) fn cargo_for_gpu() -> Result<Command, Error> {
    let mut cargo = cargo();
    cargo
        .env("RUSTC_BOOTSTRAP", "1")
        .env("CARGO_ENCODED_RUSTFLAGS", RUSTFLAGS.join("\x1f"))
        .env("__CARGO_TESTS_ONLY_SRC_ROOT", library_source()?);
    Ok(cargo)
}

fn library_source() -> Result<PathBuf, Error> {
    let folder = match env::var_os(SOURCE_VARIABLE) {
        Some(folder) => PathBuf::from(folder),
        None => Path::new(&ask_rustc("--print=sysroot")?).join("lib/rustlib/src/rust/library"),
    };
    if folder.join("core/Cargo.toml").is_file() {
        return std::path::absolute(&folder).map_err(at(folder));
    }
    let banner = ask_rustc("--version")?;
    Err(Error::MissingRustSrc {
        expected: folder,
        version: banner.split(' ').nth(1).unwrap_or_default().to_owned(),
    })
}

fn ask_rustc(question: &str) -> Result<String, Error> {
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let output = Command::new(&rustc).arg(question).output();
    let answer = output.map_err(at(rustc))?.stdout;
    Ok(String::from_utf8_lossy(&answer).trim().to_owned())
}
