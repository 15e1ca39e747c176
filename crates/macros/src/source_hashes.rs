//! Records which source the host's side of a kernel crate was compiled from, so that a launch can
//! refuse PTX that was compiled from a different one.

use std::env;
use std::error::Error;
use std::path::Path;

use corpuscle_build::Sources;
use proc_macro2::TokenStream;
use quote::quote;

pub fn expand() -> Result<TokenStream, Box<dyn Error>> {
    let sources = Sources::find(Path::new(&env::var("CARGO_MANIFEST_DIR")?), &[])?;
    let (package, files) = (sources.name(), sources.rust_files()?);
    let paths = files.iter().map(|file| file.path.to_string_lossy());
    let names = files.iter().map(|file| &file.name);
    let hashes = files.iter().map(|file| file.hash);
    Ok(quote!({
        // This makes cargo compile the crate again when a file changes that only the GPU uses.
        #(let _ = ::core::include_bytes!(#paths);)*
        (#package, &[#((#names, #hashes)),*])
    }))
}
