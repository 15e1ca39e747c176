//! With the feature `cuda`, compiles `corpuscle-kernels` to PTX.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "cuda")]
    {
        corpuscle_build::PtxBuilder::new(std::env::var("DEP_CORPUSCLE_KERNELS_SOURCE")?)
            .feature("builtin-entries")
            // Only the published package has this file.
            .fallback("prebuilt.ptx")
            .build()?;
        // `cust` tells the linker to use libcuda, although this crate defines all that it calls.
        // An empty library satisfies that. It must not hide a real one, which other code may need.
        if cfg!(unix) && !linker_finds_libcuda() {
            let package = std::env::var("CARGO_MANIFEST_DIR")?;
            println!("cargo::rustc-link-search=native={package}/link/lib64");
        }
    }
    Ok(())
}

#[cfg(feature = "cuda")]
fn linker_finds_libcuda() -> bool {
    println!("cargo::rerun-if-env-changed=CUDA_LIBRARY_PATH");
    println!("cargo::rerun-if-env-changed=LIBRARY_PATH");
    let linker = std::env::var_os("RUSTC_LINKER").unwrap_or("cc".into());
    // The answer is an absolute path if the file is in one of the linker's own folders.
    let answer = std::process::Command::new(linker)
        .arg("-print-file-name=libcuda.so")
        .output();
    let from_cust = find_cuda_helper::find_cuda_lib_dirs();
    answer.is_ok_and(|answer| answer.stdout.starts_with(b"/"))
        || (from_cust.iter()).any(|folder| folder.join("libcuda.so").exists())
}
