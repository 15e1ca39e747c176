//! Lets `corpuscle_kernels::export_kernels!` record which source the host's side of a kernel was
//! compiled from, so that a launch can refuse PTX that was compiled from another.

use std::env;
use std::error::Error;
use std::path::Path;

use corpuscle_build::Sources;
use proc_macro::TokenStream;

/// Expands to `(package, &[(file, hash), …])` for the crate that is being compiled and its path
/// dependencies, with the names and hashes that `corpuscle-build` writes into PTX.
#[proc_macro]
pub fn source_hashes(_: TokenStream) -> TokenStream {
    let code = expand().unwrap_or_else(|error| {
        let message = format!("the kernel crate's source cannot be read: {error}");
        format!("::core::compile_error!({message:?})")
    });
    code.parse().expect("the expansion is valid Rust")
}

fn expand() -> Result<String, Box<dyn Error>> {
    let sources = Sources::find(Path::new(&env::var("CARGO_MANIFEST_DIR")?), &[])?;
    let (mut includes, mut hashes) = (String::new(), String::new());
    for file in sources.rust_files()? {
        // This makes cargo compile the crate again when a file changes that only the GPU uses.
        let path = file.path.to_string_lossy();
        includes += &format!("let _ = ::core::include_bytes!({path:?});");
        hashes += &format!("({:?}, {}),", file.name, file.hash);
    }
    let package = sources.name();
    Ok(format!("{{ {includes} ({package:?}, &[{hashes}]) }}"))
}
