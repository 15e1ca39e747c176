//! In a program of its own, since it changes the environment.

#![cfg(unix)]

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use corpuscle_build::PtxBuilder;

const LIBRARY: &str = "lib/rustlib/src/rust/library";

const KERNEL: &str = "#![no_std]
#![feature(abi_ptx)]
#[unsafe(no_mangle)]
extern \"ptx-kernel\" fn answer() {}
";

fn write(file: &Path, text: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text).unwrap();
    fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
}

/// A toolchain that reports `version`, and otherwise runs the shell command `rustc`.
fn fake_toolchain(folder: &Path, version: &str, rustc: &str, library: &Path) {
    let script = format!(
        "#!/bin/sh\ncase $1 in\n--version) echo 'rustc {version} (fake)' ;;\n\
         --print=sysroot) echo '{}' ;;\n*) {rustc} ;;\nesac\n",
        folder.display()
    );
    write(&folder.join("bin/rustc"), &script);
    symlink(env!("CARGO"), folder.join("bin/cargo")).unwrap();
    fs::create_dir_all(folder.join(LIBRARY).parent().unwrap()).unwrap();
    symlink(library, folder.join(LIBRARY)).unwrap();
}

#[test]
#[ignore = "needs rust-src"]
fn with_rust_src_a_tested_toolchain_replaces_an_untested_one_that_fails() {
    let sysroot = env::var_os("CORPUSCLE_TOOLCHAIN")
        .map(PathBuf::from)
        .unwrap_or_else(|| {
            let output = Command::new("rustc")
                .arg("--print=sysroot")
                .output()
                .unwrap();
            String::from_utf8(output.stdout).unwrap().trim().into()
        });
    let library = env::var_os("CORPUSCLE_RUST_SRC").map_or(sysroot.join(LIBRARY), PathBuf::from);
    let folder = tempfile::Builder::new()
        .prefix("a space")
        .tempdir()
        .unwrap();
    let [future, tested, tools, kernels] =
        ["future", "tested", "tools", "kernels"].map(|name| folder.path().join(name));
    fake_toolchain(
        &future,
        "1.999.0",
        "echo 'a removed feature' >&2; exit 1",
        &library,
    );
    let real = format!("exec '{}/bin/rustc' \"$@\"", sysroot.display());
    fake_toolchain(&tested, "1.95.0", &real, &library);
    write(
        &kernels.join("Cargo.toml"),
        "[package]\nname = 'mine'\nedition = '2024'\n",
    );
    write(&kernels.join("src/lib.rs"), KERNEL);

    let rustup_lists = |list: &str| {
        write(
            &tools.join("rustup"),
            &format!("#!/bin/sh\necho '{list}'\n"),
        )
    };
    let path = format!("{}:{}", tools.display(), env::var("PATH").unwrap());
    // SAFETY: this is the program's only test, so no other thread reads the environment.
    unsafe {
        env::set_var("PATH", path);
        env::set_var("RUSTC", future.join("bin/rustc"));
        env::remove_var("CORPUSCLE_RUST_SRC");
        env::remove_var("CORPUSCLE_TOOLCHAIN");
    }
    let builder = PtxBuilder::new(&kernels)
        .work_dir(folder.path().join("work"))
        .copy_to(folder.path().join("mine.ptx"));
    let failure = || builder.clone().build().unwrap_err().to_string();
    let assert_builds = || {
        let ptx = fs::read_to_string(builder.clone().build().unwrap()).unwrap();
        assert!(ptx.contains(".entry answer("));
    };

    let only_future = format!("stable (active, default) {}", future.display());
    rustup_lists(&only_future);
    let message = failure();
    for words in [
        "a removed feature",
        "Rust 1.999.0",
        "\n    rustup toolchain install 1.",
    ] {
        assert!(message.contains(words), "{message}");
    }

    rustup_lists(&format!("{only_future}\nolder {}", tested.display()));
    assert_builds();

    rustup_lists(&only_future);
    // SAFETY: as above.
    unsafe { env::set_var("CORPUSCLE_TOOLCHAIN", &tested) };
    assert_builds();

    // An error that a tested compiler also finds is not blamed on the compiler.
    write(
        &kernels.join("src/lib.rs"),
        &KERNEL.replace("{}", "{ mistake }"),
    );
    let message = failure();
    assert!(
        message.contains("`mistake`") && !message.contains("1.999"),
        "{message}"
    );
}
