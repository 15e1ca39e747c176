//! With the feature `cuda`, compiles `corpuscle-kernels` to PTX.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "cuda")]
    corpuscle_build::PtxBuilder::new(std::env::var("DEP_CORPUSCLE_KERNELS_SOURCE")?)
        .feature("builtin-entries")
        // Only the published package has this file.
        .fallback("prebuilt.ptx")
        .build()?;
    Ok(())
}
