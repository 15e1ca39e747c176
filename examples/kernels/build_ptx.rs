//! The build script of the package that launches these kernels.

use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let ptx = PathBuf::from(std::env::var("OUT_DIR")?).join("example_kernels.ptx");
    println!("cargo::rerun-if-changed=examples/kernels/build_ptx.rs");

    #[cfg(feature = "cuda")]
    corpuscle_build::PtxBuilder::new("examples/kernels")
        .copy_to(ptx)
        .build()?;
    // The `cpu` and `emulated` devices need no PTX.
    #[cfg(not(feature = "cuda"))]
    std::fs::write(ptx, "")?;
    Ok(())
}
