//! Chooses the compiler for the GPU build, and sets up a nested cargo that uses it.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{Error, at};

pub(crate) const SOURCE_VARIABLE: &str = "CORPUSCLE_RUST_SRC";
pub(crate) const TOOLCHAIN_VARIABLE: &str = "CORPUSCLE_TOOLCHAIN";

/// The releases that the kernels are known to compile with, one a line. The scripts read it too.
const TESTED: &str = include_str!("../tested-compilers.txt");

/// The tested release to install: one that both rustup and conda-forge have.
pub(crate) const RECOMMENDED: &str = "1.96";

/// Where a toolchain keeps the source of the standard library.
const LIBRARY: &str = "lib/rustlib/src/rust/library";

/// The driver compiles PTX for sm_75 for every later card too.
const RUSTFLAGS: [&str; 2] = ["-Ctarget-cpu=sm_75", "-Ctarget-feature=+ptx70"];

/// Environment variables of the outer build that are meant for the host, by prefix.
const OUTER_PREFIXES: [&str; 6] = [
    "RUSTFLAGS",
    "RUSTC_WORKSPACE_WRAPPER",
    "CARGO_BUILD_",
    "CARGO_PROFILE_",
    "CARGO_FEATURE_",
    "CARGO_CFG_",
];

pub(crate) struct Toolchain {
    /// Such as `1.95.0` or `1.97.0-nightly`.
    pub version: String,
    cargo: PathBuf,
    rustc: PathBuf,
    library: PathBuf,
    /// Whether this is another toolchain than the outer build's.
    is_substitute: bool,
}

impl Toolchain {
    /// The one that runs the outer build.
    pub fn current() -> Result<Self, Error> {
        let program =
            |variable, name: &str| PathBuf::from(env::var_os(variable).unwrap_or(name.into()));
        let rustc = program("RUSTC", "rustc");
        let library = match env::var_os(SOURCE_VARIABLE) {
            Some(folder) => PathBuf::from(folder),
            None => Path::new(&output_of(&rustc, &["--print=sysroot"])?).join(LIBRARY),
        };
        Ok(Self {
            version: version_of(&rustc)?,
            cargo: program("CARGO", "cargo"),
            rustc,
            library,
            is_substitute: false,
        })
    }

    /// A tested toolchain with `rust-src`: the one in the folder that `CORPUSCLE_TOOLCHAIN` names,
    /// or else one of rustup's. Nothing is downloaded.
    pub fn find_tested() -> Option<Self> {
        let of_rustup = || {
            let list = output_of("rustup", &["toolchain", "list", "--verbose"]).unwrap_or_default();
            Vec::from_iter(list.lines().filter_map(listed_folder))
        };
        let usable = |folder: PathBuf| {
            let folder = std::path::absolute(folder).ok()?;
            let rustc = folder.join("bin/rustc");
            let toolchain = Self {
                version: version_of(&rustc).ok()?,
                cargo: folder.join("bin/cargo"),
                rustc,
                library: folder.join(LIBRARY),
                is_substitute: true,
            };
            (toolchain.is_tested() && toolchain.has_library()).then_some(toolchain)
        };
        let named = env::var_os(TOOLCHAIN_VARIABLE).and_then(|folder| usable(folder.into()));
        named.or_else(|| of_rustup().into_iter().find_map(usable))
    }

    pub fn is_tested(&self) -> bool {
        // A nightly or a beta has a suffix after the patch number.
        (self.version.rsplit_once('.')).is_some_and(|(release, patch)| {
            patch.parse::<u32>().is_ok() && TESTED.lines().any(|tested| tested == release)
        })
    }

    fn has_library(&self) -> bool {
        self.library.join("core/Cargo.toml").is_file()
    }

    pub fn cargo(&self) -> Command {
        let mut cargo = Command::new(&self.cargo);
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            if OUTER_PREFIXES.iter().any(|prefix| text.starts_with(prefix)) {
                cargo.env_remove(&name);
            }
        }
        if self.is_substitute {
            cargo.env("RUSTC", &self.rustc).env("CARGO", &self.cargo);
        }
        cargo
    }

    pub fn cargo_for_gpu(&self) -> Result<Command, Error> {
        if !self.has_library() {
            return Err(Error::MissingRustSrc {
                expected: self.library.clone(),
                version: self.version.clone(),
            });
        }
        let library = std::path::absolute(&self.library).map_err(at(&self.library))?;
        let mut cargo = self.cargo();
        cargo
            .env("RUSTC_BOOTSTRAP", "1")
            .env("CARGO_ENCODED_RUSTFLAGS", RUSTFLAGS.join("\x1f"))
            .env("__CARGO_TESTS_ONLY_SRC_ROOT", library);
        Ok(cargo)
    }
}

/// The command that installs a toolchain which [`Toolchain::find_tested`] then finds.
pub(crate) fn install_command() -> String {
    match output_of("rustup", &["--version"]) {
        Ok(_) => {
            format!("rustup toolchain install {RECOMMENDED} --profile minimal --component rust-src")
        }
        Err(_) => format!(
            "export {TOOLCHAIN_VARIABLE}=\"$HOME/rust-{RECOMMENDED}\" && micromamba create -y -p \
             \"${TOOLCHAIN_VARIABLE}\" -c conda-forge rust={RECOMMENDED} rust-src={RECOMMENDED}"
        ),
    }
}

/// The folder in a line of rustup's list: `NAME FOLDER`, or `NAME (active, default) FOLDER`.
fn listed_folder(line: &str) -> Option<PathBuf> {
    let mut rest = line.split_once(char::is_whitespace)?.1.trim_start();
    while rest.starts_with('(') {
        rest = rest.split_once(')')?.1.trim_start();
    }
    Some(rest.into())
}

fn version_of(rustc: &Path) -> Result<String, Error> {
    let banner = output_of(rustc, &["--version"])?;
    Ok(banner.split(' ').nth(1).unwrap_or_default().to_owned())
}

fn output_of(program: impl AsRef<OsStr>, arguments: &[&str]) -> Result<String, Error> {
    let output = Command::new(&program).args(arguments).output();
    let text = output.map_err(at(program.as_ref()))?.stdout;
    Ok(String::from_utf8_lossy(&text).trim().to_owned())
}
