//! In a program of its own, since it changes the environment.

#[test]
fn a_missing_rust_src_names_the_command_that_mends_it() {
    let empty = tempfile::tempdir().unwrap();
    // SAFETY: this is the program's only test, so no other thread reads the environment.
    unsafe { std::env::set_var("CORPUSCLE_RUST_SRC", empty.path()) };
    let error = corpuscle_build::PtxBuilder::new(".")
        .work_dir(empty.path())
        .build()
        .unwrap_err();
    let message = format!("{error:?}");
    assert!(
        message.contains("\n    rustup component add rust-src\n"),
        "{message}"
    );
    assert!(message.contains("rust-src=1."), "{message}");
}
