//! Builds a kernel crate that lies outside the workspace.

use std::fs;

use corpuscle_build::PtxBuilder;

const SOURCE: &str = "#![no_std]
#![feature(abi_ptx)]
#[unsafe(no_mangle)]
unsafe extern \"ptx-kernel\" fn answer(out: *mut u32) {
    unsafe { *out = VALUE }
}
";

#[test]
#[ignore = "needs rust-src"]
fn with_rust_src_errors_read_as_usual_and_a_fix_builds() {
    let folder = tempfile::Builder::new()
        .prefix("with a 'space ")
        .tempdir()
        .unwrap();
    let kernels = folder.path().join("kernels");
    fs::create_dir_all(kernels.join("src")).unwrap();
    fs::write(
        kernels.join("Cargo.toml"),
        "[package]\nname = 'mine'\nedition = '2024'\n",
    )
    .unwrap();
    let build = |value: &str| {
        fs::write(kernels.join("src/lib.rs"), SOURCE.replace("VALUE", value)).unwrap();
        PtxBuilder::new(&kernels)
            .work_dir(folder.path().join("work"))
            .copy_to(folder.path().join("mine.ptx"))
            .build()
    };

    let message = format!("{:?}", build("1.5").unwrap_err());
    assert!(
        message.contains("error[E0308]: mismatched types\n"),
        "{message}"
    );
    assert!(message.contains("kernels/src/lib.rs:5:21"), "{message}");

    for value in ["424242", "171717", "171717"] {
        let ptx = fs::read_to_string(build(value).unwrap()).unwrap();
        assert!(
            ptx.contains(".target sm_75") && ptx.contains(".entry answer(") && ptx.contains(value)
        );
    }
    assert_eq!(
        fs::read_dir(&kernels).unwrap().count(),
        2,
        "the kernel crate was written to"
    );
}
