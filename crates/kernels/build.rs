//! Publishes this crate's folder as `DEP_CORPUSCLE_KERNELS_SOURCE`, hashes its source, and finds
//! out how the compiler imports LLVM's intrinsics.

use std::error::Error;
use std::hash::Hasher;
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = env::var("CARGO_MANIFEST_DIR")?;
    println!("cargo::metadata=source={folder}");

    let mut hasher = fnv::FnvHasher::default();
    for entry in walkdir::WalkDir::new("src").sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|end| end == "rs") && path.is_file() {
            hasher.write(&fs::read(path)?);
        }
    }
    println!("cargo::rustc-env=SOURCE_HASH={}", hasher.finish());
    println!("cargo::rerun-if-changed=src");

    // Compilers that have this calling convention require it for the imports in `arch/gpu.rs`.
    let conventions = Command::new(env::var("RUSTC")?)
        .arg("--print=calling-conventions")
        .output()?;
    println!("cargo::rustc-check-cfg=cfg(has_llvm_intrinsic_abi)");
    if String::from_utf8_lossy(&conventions.stdout)
        .lines()
        .any(|name| name == "llvm-intrinsic")
    {
        println!("cargo::rustc-cfg=has_llvm_intrinsic_abi");
    }
    Ok(())
}
