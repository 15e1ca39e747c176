fn main() -> Result<(), corpuscle_build::Error> {
    corpuscle_build::PtxBuilder::new("kernels")
        .enabled(cfg!(feature = "cuda"))
        .build()?;
    Ok(())
}
