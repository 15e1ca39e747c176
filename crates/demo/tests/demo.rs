//! The program that `scripts/demo` runs.

use std::fs;
use std::process::Command;

#[test]
fn the_demo_makes_a_movie() {
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_corpuscle-demo"))
        .args("--bodies 500 --steps 20 --size 64 --device cpu --json".split(' '))
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(report["frames"], 3);
    let movie = fs::read(folder.path().join("corpuscle-demo/movie.gif")).unwrap();
    assert!(movie.starts_with(b"GIF89a"));
}
