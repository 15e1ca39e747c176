//! With the feature `cuda`, compiles `corpuscle-kernels` to PTX.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let kernels = match cfg!(feature = "cuda") {
        true => std::env::var("DEP_CORPUSCLE_KERNELS_SOURCE")?,
        false => String::new(),
    };
    // For `corpuscle_build::compile_kernels`, which compiles a user's kernels against this source.
    println!("cargo::metadata=gpu_kernels={kernels}");
    #[cfg(feature = "cuda")]
    {
        let ptx = corpuscle_build::PtxBuilder::new(kernels)
            .feature("builtin-entries")
            // Only the published package has this file.
            .fallback("prebuilt.ptx")
            .build()?;
        // For `build_ptx` in scripts/setup.sh, which reads it from cargo's JSON messages.
        println!("cargo::rustc-env=CORPUSCLE_BUILTIN_PTX={}", ptx.display());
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
