//! Publishes this crate's folder as `DEP_CORPUSCLE_KERNELS_SOURCE`.

fn main() -> Result<(), std::env::VarError> {
    let folder = std::env::var("CARGO_MANIFEST_DIR")?;
    println!("cargo::metadata=source={folder}");
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
