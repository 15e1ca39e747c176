//! Where cuFFT may be installed.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The major versions of cuFFT, newest first, each with the major version of CUDA that it is from.
const VERSIONS: [(u32, u32); 3] = [(12, 13), (11, 12), (10, 11)];

/// Prints the `site-packages` folders of a Python, and the user's.
const PRINT_SITES: &str =
    "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')";

/// The files to try, best first. Versions that are too new for the driver are left out, as they
/// load but make no plans. `driver` is the major version of CUDA that it supports.
pub(super) fn candidates(driver: u32) -> impl Iterator<Item = PathBuf> {
    let usable = VERSIONS.into_iter().filter(move |&(_, of)| of <= driver);
    let files = usable.map(|(version, _)| match cfg!(windows) {
        true => format!("cufft64_{version}.dll"),
        false => format!("libcufft.so.{version}"),
    });
    folders().flat_map(move |folder| files.clone().map(move |file| folder.join(file)))
}

/// What a cuFFT from pip needs from another wheel, which the system's loader does not search.
pub(super) fn dependencies(cufft: &Path) -> impl Iterator<Item = PathBuf> {
    let nvidia = cufft.ancestors().nth(3).filter(|up| up.ends_with("nvidia"));
    (nvidia.into_iter())
        .flat_map(|nvidia| starting_with(&nvidia.join("nvjitlink/lib"), "libnvJitLink.so"))
}

fn folders() -> impl Iterator<Item = PathBuf> {
    // A bare file name is sought on the system's library path.
    let system = [PathBuf::new()].into_iter();
    let toolkits = named_by(["CUDA_HOME", "CUDA_PATH"]).chain(["/usr/local/cuda".into()]);
    let toolkits = toolkits.flat_map(|home| ["lib64", "lib", "bin"].map(|name| home.join(name)));
    let conda = named_by(["CONDA_PREFIX"]).map(|prefix| prefix.join("lib"));
    let sites = named_by(["VIRTUAL_ENV", "CONDA_PREFIX"])
        .flat_map(|prefix| starting_with(&prefix.join("lib"), "python3"))
        .map(|python| python.join("site-packages"))
        // Python is started only if all else has failed.
        .chain(std::iter::once_with(sites_of_python).flatten());
    let wheels =
        sites.flat_map(|site| ["nvidia/cu13/lib", "nvidia/cufft/lib"].map(|name| site.join(name)));
    system.chain(toolkits).chain(conda).chain(wheels)
}

fn named_by<const N: usize>(variables: [&'static str; N]) -> impl Iterator<Item = PathBuf> {
    let values = variables.into_iter().filter_map(env::var_os);
    values.filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The entries of `folder` whose names start with `prefix`.
fn starting_with(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut found: Vec<_> = entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
        .collect();
    found.sort();
    found
}

fn sites_of_python() -> Vec<PathBuf> {
    let mut python = Command::new("python3");
    let output = python
        .args(["-c", PRINT_SITES])
        .stdin(Stdio::null())
        .output();
    let printed = output.map(|output| output.stdout).unwrap_or_default();
    (String::from_utf8_lossy(&printed).lines())
        .map(PathBuf::from)
        .filter(|site| site.is_absolute())
        .collect()
}
