//! The build script of the package that launches these kernels.

fn main() -> Result<(), corpuscle_build::Error> {
    corpuscle_build::PtxBuilder::new("examples/kernels")
        .enabled(cfg!(feature = "cuda"))
        .build()?;
    corpuscle_build::compile_kernels();
    Ok(())
}
