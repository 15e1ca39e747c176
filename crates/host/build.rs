//! With the feature `cuda`, compiles `corpuscle-kernels` to PTX.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "cuda")]
    {
        use std::{env, path::Path};

        corpuscle_build::PtxBuilder::new(env::var("DEP_CORPUSCLE_KERNELS_SOURCE")?)
            .feature("builtin-entries")
            .copy_to(Path::new(&env::var("OUT_DIR")?).join("kernels.ptx"))
            .build()?;
    }
    Ok(())
}
