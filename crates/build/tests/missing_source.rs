//! In a program of its own, since it changes the environment.

use std::fs;

use corpuscle_build::PtxBuilder;

#[test]
fn a_missing_rust_src_names_the_command_that_fixes_it_unless_none_is_needed() {
    let folder = tempfile::tempdir().unwrap();
    // SAFETY: this is the program's only test, so no other thread reads the environment.
    unsafe {
        std::env::set_var("CORPUSCLE_RUST_SRC", folder.path());
        std::env::set_var("OUT_DIR", folder.path());
    }
    let prebuilt = folder.path().join("prebuilt.ptx");
    let builder = PtxBuilder::new(".").fallback(&prebuilt);
    let message = format!("{:?}", builder.clone().build().unwrap_err());
    assert!(
        message.contains("\n    rustup component add rust-src\n"),
        "{message}"
    );
    assert!(message.contains("rust-src=1."), "{message}");

    fs::write(&prebuilt, "earlier").unwrap();
    let message = format!("{:?}", builder.clone().build().unwrap_err());
    assert!(
        message.contains("rustup component add") && message.contains("made from other source"),
        "{message}"
    );

    let file = builder.enabled(false).build().unwrap();
    assert_eq!(file, folder.path().join("corpuscle_build.ptx"));
    assert_eq!(fs::read_to_string(file).unwrap(), "");
}
