//! Prebuilt PTX serves only the source that it was made from.

use std::fs;
use std::path::Path;

use corpuscle_build::{Error, PtxBuilder};

const KERNELS: &str = "#![no_std]
#![feature(abi_ptx)]
#[path = \"../../outside.rs\"]
mod outside;
#[unsafe(no_mangle)]
unsafe extern \"ptx-kernel\" fn answer(pair: shared::Pair, out: *mut u32) {
    unsafe { *out = pair.first + outside::OFFSET }
}
";

const SHARED: &str =
    "#![no_std]\n#[repr(C)]\npub struct Pair { pub first: u32, pub second: u32 }\n";

const FILES: [(&str, &str); 8] = [
    (
        "Cargo.toml",
        "[workspace]\nmembers = ['kernels']\n\
         [workspace.dependencies]\nshared = { path = 'shared', features = ['wide'] }\n",
    ),
    (
        "kernels/Cargo.toml",
        "[package]\nname = 'mine'\nedition = '2024'\n\
         [dependencies]\nshared.workspace = true\n[features]\nextra = []\n\
         [target.'cfg(unix)'.dependencies]\nhost = { path = '../host' }\n",
    ),
    ("kernels/src/lib.rs", KERNELS),
    ("outside.rs", "pub const OFFSET: u32 = 1;\n"),
    (
        "shared/Cargo.toml",
        "[package]\nname = 'shared'\nversion = '1.0.0'\nedition = '2024'\n[features]\nwide = []\n",
    ),
    ("shared/src/lib.rs", SHARED),
    ("host/Cargo.toml", "[package]\nname = 'host'\n"),
    ("host/src/lib.rs", ""),
];

fn write(folder: &Path, name: &str, text: &str) {
    let file = folder.join(name);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text).unwrap();
}

fn builder(folder: &Path) -> PtxBuilder {
    PtxBuilder::new(folder.join("kernels"))
        .work_dir(folder.join("work"))
        .copy_to(folder.join("mine.ptx"))
}

#[track_caller]
fn assert_stale(builder: PtxBuilder, words: &str) {
    let error = builder.build().unwrap_err();
    let is_stale = matches!(&error, Error::StaleFallback { reason, .. } if reason.contains(words));
    assert!(is_stale, "{error}");
}

#[test]
#[ignore = "needs rust-src"]
fn with_rust_src_a_fallback_is_refused_after_any_change_of_its_source() {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let [first, copy] = folders.each_ref().map(|folder| folder.path());
    for (name, text) in FILES {
        write(first, name, text);
        write(copy, name, text);
    }
    let prebuilt = builder(first).build().unwrap();
    // SAFETY: this is the program's only test, so no other thread reads the environment.
    unsafe { std::env::set_var("CORPUSCLE_RUST_SRC", copy) };
    let builder = builder(copy).fallback(&prebuilt);
    let assert_used = || {
        let used = builder.clone().build().unwrap();
        assert_eq!(fs::read(used).unwrap(), fs::read(&prebuilt).unwrap());
    };
    // Neither of these goes into the PTX.
    write(copy, "kernels/src/unused.rs", "");
    write(
        copy,
        "host/Cargo.toml",
        "[package]\nname = 'host'\n[features]\nnew = ['old']\nold = []\n",
    );
    assert_used();

    let swapped = SHARED.replace("first: u32, pub second", "second: u32, pub first");
    for (name, text, words) in [
        (
            "kernels/src/lib.rs",
            "a mistake",
            "mine/src/lib.rs has changed",
        ),
        ("outside.rs", "", "outside.rs has changed"),
        (
            "shared/src/lib.rs",
            &swapped,
            "shared/src/lib.rs has changed",
        ),
        (
            "Cargo.toml",
            &FILES[0].1.replace("'wide'", ""),
            "features of `mine`",
        ),
    ] {
        write(copy, name, text);
        assert_stale(builder.clone(), words);
        write(copy, name, &fs::read_to_string(first.join(name)).unwrap());
    }
    assert_stale(builder.clone().feature("extra"), "features of `mine`");

    // As `cargo package` leaves it, with a patch standing in for the registry.
    let dependency = "shared = { version = '1', features = ['wide'] }";
    let packaged = FILES[1].1.replace("shared.workspace = true", dependency);
    write(copy, "kernels/Cargo.toml", &packaged);
    let patch = "[workspace]\nmembers = ['kernels']\n[patch.crates-io]\nshared.path = 'shared'\n";
    write(copy, "Cargo.toml", patch);
    write(copy, "Cargo.lock", "version = 4\n");
    assert_used();
    write(copy, "shared/src/lib.rs", &swapped);
    assert_stale(builder.clone(), "shared/src/lib.rs has changed");
}
