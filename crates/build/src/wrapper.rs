//! A generated crate that links the kernel crate into one module.
//!
//! It supplies the panic handler and the profile, and has its own target folder, so that the
//! nested cargo neither waits on the outer build's lock nor writes into a registry checkout.

use std::fs::{self, File};
use std::hash::Hasher;
use std::path::{Path, PathBuf};
use std::process::Command;

use fnv::FnvHasher;

use crate::error::{Error, at};
use crate::{manifest, write_if_changed};

const TARGET: &str = "nvptx64-nvidia-cuda";

const SOURCE: &str = "#![no_std]
#![feature(stdarch_nvptx)]
extern crate kernels;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: a trap ends the launch, and the host reports it.
    unsafe { core::arch::nvptx::trap() }
}
";

pub(crate) struct Wrapper {
    folder: PathBuf,
    kernel_name: String,
    /// Makes other builds that share the folder wait, as they would overwrite this one's PTX.
    _lock: File,
}

impl Wrapper {
    pub fn generate(
        parent: &Path,
        name: &str,
        kernels: &Path,
        features: &[String],
        compiler: &str,
    ) -> Result<Self, Error> {
        let kernels = kernels.canonicalize().map_err(at(kernels))?;
        let folder = std::path::absolute(parent.join(name)).map_err(at(parent))?;
        fs::create_dir_all(&folder).map_err(at(&folder))?;
        let lock = File::create(folder.join("build.lock")).map_err(at(&folder))?;
        // Some network file systems have no locks. Cargo goes on without them too.
        let _ = lock.lock();

        let features = features.to_vec();
        let path = kernels.to_string_lossy().into_owned();
        let package = library_name(name);
        let mut manifest = toml::toml! {
            [workspace]
            [package]
            name = package
            edition = "2024"
            [lib]
            path = "lib.rs"
            crate-type = ["staticlib"]
            [dependencies.kernels]
            package = name
            path = path
            features = features
            [profile.release]
            lto = "fat"
            codegen-units = 1
            panic = "abort"
        };

        // Starting from the outer lock file gives the host and the GPU the same dependencies.
        let outer_lock = (folder.ancestors().skip(1))
            .chain(kernels.ancestors())
            .map(|folder| folder.join("Cargo.lock"))
            .find(|file| file.is_file() && file.with_file_name("Cargo.toml").is_file());
        let mut settings = FnvHasher::default();
        if let Some(lock) = outer_lock {
            // Not `fs::copy`, which would carry over a read-only mode.
            let text = fs::read(&lock).map_err(at(&lock))?;
            settings.write(&text);
            fs::write(folder.join("Cargo.lock"), text).map_err(at(&folder))?;
            manifest.extend(patches(&lock.with_file_name("Cargo.toml"))?);
        }
        let manifest = manifest.to_string();
        write_if_changed(&folder.join("Cargo.toml"), &manifest)?;
        // Cargo caches a build for each setting, but all write the same assembly file. With the
        // settings in the source, a return to earlier ones is compiled again.
        settings.write(manifest.as_bytes());
        let source = format!("// Rust {compiler}, {:x}\n{SOURCE}", settings.finish());
        write_if_changed(&folder.join("lib.rs"), &source)?;
        Ok(Self {
            folder,
            kernel_name: name.to_owned(),
            _lock: lock,
        })
    }

    /// Shared with the other wrappers in the same parent folder, so that `core` is built once.
    fn target_dir(&self) -> PathBuf {
        self.folder.with_file_name("shared.target")
    }

    /// Returns the PTX.
    pub fn compile(&self, mut cargo: Command) -> Result<String, Error> {
        let assembly = self.folder.join("module.s");
        cargo
            .env("CARGO_BUILD_BUILD_DIR", self.target_dir())
            // An incremental build inlines less, which leaves register arrays in local memory.
            .env("CARGO_INCREMENTAL", "0")
            .args(["rustc", "--quiet", "--release", "-Zbuild-std=core"])
            .args(["--target", TARGET, "--target-dir"])
            .arg(self.target_dir())
            .arg("--")
            .arg(format!("--emit=asm={}", assembly.display()))
            // LLVM unrolls little by itself, which leaves register arrays in local memory.
            .arg("-Cllvm-args=-unroll-threshold=2500");
        self.run(&mut cargo)?;
        fs::read_to_string(&assembly).map_err(at(&assembly))
    }

    /// The folder of a package that the kernel crate depends on.
    pub fn locate(&self, mut cargo: Command, package: &str) -> Result<PathBuf, Error> {
        cargo.args(["metadata", "--quiet", "--offline", "--format-version=1"]);
        let output = self.run(cargo.args(["--filter-platform", TARGET]))?;
        let metadata: serde_json::Value = serde_json::from_slice(&output).unwrap_or_default();
        let mut packages = metadata["packages"].as_array().into_iter().flatten();
        let found = packages.find(|found| found["name"] == package);
        let folder = found.and_then(|found| Path::new(found["manifest_path"].as_str()?).parent());
        folder.map(Path::to_owned).ok_or_else(|| Error::Manifest {
            path: self.folder.join("Cargo.toml"),
            reason: format!("`{}` does not depend on `{package}`", self.kernel_name),
        })
    }

    /// Returns cargo's standard output.
    fn run(&self, cargo: &mut Command) -> Result<Vec<u8>, Error> {
        let output = cargo.current_dir(&self.folder).output();
        let output = output.map_err(at(cargo.get_program()))?;
        if !output.status.success() {
            return Err(Error::Compile {
                name: self.kernel_name.clone(),
                diagnostics: String::from_utf8_lossy(&output.stderr).into_owned(),
            });
        }
        Ok(output.stdout)
    }

    /// The files that the last compilation read, from cargo's Makefile-style list.
    pub fn sources(&self) -> Result<Vec<PathBuf>, Error> {
        let library = library_name(&self.kernel_name);
        let list = self
            .target_dir()
            .join(format!("{TARGET}/release/lib{library}.d"));
        let rule = fs::read_to_string(&list).map_err(at(&list))?;
        let sources = (rule.trim_end().replace("\\ ", "\0").split(' ').skip(1))
            .map(|word| self.folder.join(word.replace('\0', " ")))
            .filter(|file| !file.starts_with(&self.folder) && !file.starts_with(self.target_dir()))
            .collect();
        Ok(sources)
    }
}

fn library_name(kernel_name: &str) -> String {
    kernel_name.replace('-', "_") + "_ptx"
}

/// The outer workspace's `[patch]`, with absolute paths.
fn patches(manifest: &Path) -> Result<Option<(String, toml::Value)>, Error> {
    let Some(toml::Value::Table(mut sources)) = manifest::read(manifest)?.remove("patch") else {
        return Ok(None);
    };
    let crates = sources
        .iter_mut()
        .filter_map(|(_, crates)| crates.as_table_mut())
        .flatten();
    for (_, patch) in crates {
        if let Some(toml::Value::String(path)) = patch.get_mut("path") {
            *path = manifest
                .with_file_name(&*path)
                .to_string_lossy()
                .into_owned();
        }
    }
    Ok(Some(("patch".to_owned(), sources.into())))
}
