//! Walks from the card to a kernel's result, and says how to fix each step that is missing.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};
use corpuscle::{Body, Device, Error, Gravity, PowerSpectrum, Ranks};
use serde_json::json;

use crate::context::{Common, Context};

const NVIDIA_VENDOR: &str = "0x10de";

struct Check {
    name: String,
    found: String,
    /// `None` if all is well.
    remedy: Option<&'static str>,
}

impl Check {
    /// `outcome` says what is found, or what is not.
    fn new(name: &str, outcome: Result<String, String>, remedy: &'static str) -> Self {
        Self {
            name: name.to_owned(),
            remedy: outcome.is_err().then_some(remedy),
            found: outcome.unwrap_or_else(|problem| problem),
        }
    }
}

pub fn run(common: Common) -> Result<()> {
    // Why a GPU does not open is among the findings.
    let mut context = Context::new(common, Ranks::single(), false)
        .or_else(|_| Context::new(common.on_cpu(), Ranks::single(), false))?;
    let mut checks = vec![card(), driver()];
    checks.push(feature(
        "cuda",
        cfg!(feature = "cuda"),
        "install with `--features cuda`",
    ));
    let mut working = Vec::new();
    if cfg!(feature = "cuda") {
        checks.extend(gpus(&mut working));
        checks.extend(working.first().map(cufft));
    } else {
        checks.push(rust_src());
        checks.extend(cfg!(unix).then(cuda_folder));
    }
    checks.push(feature(
        "mpi",
        cfg!(feature = "mpi"),
        "only for mpirun: install with `--features mpi`",
    ));

    let mut lines = Vec::new();
    let rows = checks.iter().map(
        |Check {
             name,
             found,
             remedy,
         }| {
            let verdict = if remedy.is_some() { "missing" } else { "ok" };
            lines.push(format!("{verdict:<9}{name:<17}{found}"));
            lines.extend(remedy.map(|remedy| format!("{:26}{remedy}", "")));
            json!({ "name": name, "ok": remedy.is_none(), "found": found, "remedy": remedy })
        },
    );
    let rows = rows.collect();
    context.report("version", env!("CARGO_PKG_VERSION"));
    context.report("working_gpus", working.len());
    context.report_rows("checks", rows, lines);
    context.finish()
}

fn card() -> Check {
    let is_card = |folder: &PathBuf| {
        let read = |file| fs::read_to_string(folder.join(file)).unwrap_or_default();
        // Class 3 is display controllers, without the cards' audio and bridges.
        read("vendor").trim() == NVIDIA_VENDOR && read("class").starts_with("0x03")
    };
    let folders = fs::read_dir("/sys/bus/pci/devices")
        .into_iter()
        .flatten()
        .flatten();
    let outcome = match folders.map(|entry| entry.path()).filter(is_card).count() {
        0 => existing(["/dev/nvidia0", "/dev/dxg"].map(PathBuf::from))
            .ok_or("none is seen".to_owned()),
        count => Ok(format!("{count} on the PCI bus")),
    };
    Check::new(
        "NVIDIA card",
        outcome,
        "on a cluster or in a container, ask for a GPU (`--gpus`); else use `--device cpu`",
    )
}

fn driver() -> Check {
    let banner = fs::read_to_string("/proc/driver/nvidia/version").unwrap_or_default();
    let version = banner
        .split_whitespace()
        .find(|word| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.'));
    let outcome = (version.map(|version| format!("version {version}"))).or_else(|| {
        existing(["/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1"].map(PathBuf::from))
    });
    Check::new(
        "driver",
        outcome.ok_or("none is loaded".to_owned()),
        "install NVIDIA's driver, version 470 or later",
    )
}

fn feature(name: &str, is_built: bool, remedy: &'static str) -> Check {
    let outcome = is_built
        .then(|| "built in".to_owned())
        .ok_or("not in this build".to_owned());
    Check::new(&format!("feature {name}"), outcome, remedy)
}

fn rust_src() -> Check {
    let in_toolchain = || {
        let sysroot = Command::new("rustc")
            .arg("--print=sysroot")
            .output()
            .ok()?
            .stdout;
        Some(
            Path::new(String::from_utf8_lossy(&sysroot).trim())
                .join("lib/rustlib/src/rust/library"),
        )
    };
    let folder = env::var_os("CORPUSCLE_RUST_SRC")
        .map(PathBuf::from)
        .or_else(in_toolchain);
    let found = existing(folder.map(|folder| folder.join("core")));
    Check::new(
        "rust-src",
        found.ok_or("not found, and the feature cuda compiles against it".to_owned()),
        "`rustup component add rust-src`, or name its `library` folder in CORPUSCLE_RUST_SRC",
    )
}

/// Asks the code that `cust`'s build script asks.
fn cuda_folder() -> Check {
    Check::new(
        "CUDA folder",
        existing(find_cuda_helper::find_cuda_lib_dirs()).ok_or(
            "not found, and outside a checkout `cust` does not build without one".to_owned(),
        ),
        "make an empty folder DIR/lib64, and set CUDA_LIBRARY_PATH=DIR",
    )
}

fn existing(paths: impl IntoIterator<Item = PathBuf>) -> Option<String> {
    let path = paths.into_iter().find(|path| path.exists())?;
    Some(path.display().to_string())
}

/// One check for each GPU, or one that says why there is none.
fn gpus(working: &mut Vec<Device>) -> Vec<Check> {
    let count = match Device::cuda(usize::MAX) {
        Err(Error::NoDevice { found, .. }) => found,
        _ => 0,
    };
    let remedy = match env::var_os("CUDA_VISIBLE_DEVICES") {
        Some(_) => "check CUDA_VISIBLE_DEVICES, which is set, and `nvidia-smi`",
        None => "see what `nvidia-smi` says",
    };
    let check = |index| {
        let outcome = try_gpu(index).map(|device| {
            let found = format!("{device} computes gravity");
            working.push(device);
            found
        });
        Check::new(
            &format!("GPU {index}"),
            outcome.map_err(|error| error.to_string()),
            remedy,
        )
    };
    (0..count.max(1)).map(check).collect()
}

fn try_gpu(index: usize) -> Result<Device> {
    let device = Device::cuda(index)?;
    let bodies = [Body::new([0.0f32; 3], 4.0), Body::new([2.0, 0.0, 0.0], 1.0)];
    let pull = Gravity::direct().accelerations(&device, &bodies)?[1][0];
    ensure!((pull + 1.0).abs() < 1e-5, "{device} computes {pull} for -1");
    Ok(device)
}

fn cufft(device: &Device) -> Check {
    let outcome = match PowerSpectrum::new(16, 1.0).plan::<f32>(device, 0) {
        Ok(plan) if plan.fft_on_host() => {
            Err("none found for this driver, so `power` transforms on the CPU".to_owned())
        }
        Ok(_) => Ok("found".to_owned()),
        Err(error) => Err(error.to_string()),
    };
    Check::new(
        "cuFFT",
        outcome,
        "only for speed: `pip install nvidia-cufft-cu12`, or name libcufft.so in CORPUSCLE_CUFFT",
    )
}
