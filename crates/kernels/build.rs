//! Publishes this crate's folder as `DEP_CORPUSCLE_KERNELS_SOURCE`, and hashes its source.

use std::error::Error;
use std::hash::Hasher;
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
    Ok(())
}
