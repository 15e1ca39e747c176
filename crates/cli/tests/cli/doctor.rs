//! `doctor` and `completions`.

use serde_json::Value;

use crate::Desk;

fn check<'a>(report: &'a Value, name: &str) -> &'a Value {
    let checks = report["checks"].as_array().unwrap();
    checks.iter().find(|check| check["name"] == name).unwrap()
}

#[test]
fn what_is_missing_comes_with_its_remedy() {
    let desk = Desk::new();
    let examine = || {
        let mut command = desk.command("doctor --device cuda");
        command.env("CUDA_VISIBLE_DEVICES", "");
        Desk::report(command.env("CORPUSCLE_RUST_SRC", desk.path("library")))
    };
    let report = examine();
    assert_eq!(report["working_gpus"], 0);
    assert_eq!(check(&report, "feature cuda")["ok"], cfg!(feature = "cuda"));
    let remedy = |name| check(&report, name)["remedy"].as_str().unwrap();
    if cfg!(feature = "cuda") {
        assert!(remedy("GPU 0").contains("CUDA_VISIBLE_DEVICES"));
    } else {
        assert!(remedy("rust-src").contains("rustup component add rust-src"));
        std::fs::create_dir_all(desk.path("library/core")).unwrap();
        assert_eq!(check(&examine(), "rust-src")["ok"], true);
    }
}

#[test]
#[cfg(all(unix, not(feature = "cuda")))]
fn only_the_variable_that_cust_reads_names_a_cuda_folder() {
    let desk = Desk::new();
    std::fs::create_dir_all(desk.path("toolkit/lib64")).unwrap();
    std::fs::write(desk.path("toolkit/lib64/libcuda.so"), "").unwrap();
    for (variable, is_read) in [
        ("CUDA_LIBRARY_PATH", true),
        ("CUDA_PATH", false),
        ("CUDA_ROOT", false),
    ] {
        let mut command = desk.command("doctor");
        command.env_remove("CUDA_LIBRARY_PATH");
        let report = Desk::report(command.env(variable, desk.path("toolkit")));
        let found = check(&report, "CUDA folder")["found"].as_str().unwrap();
        assert_eq!(found.contains("toolkit"), is_read, "{variable}: {found}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn all_is_found_on_gpu() {
    let report = Desk::new().json("doctor");
    for name in ["NVIDIA card", "driver", "GPU 0"] {
        assert_eq!(check(&report, name)["ok"], true, "{report}");
    }
}

#[test]
fn completions_know_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish"] {
        let output = Desk::new().run(&format!("completions {shell}"));
        let script = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success() && output.stderr.is_empty());
        assert!(script.contains("nbody") && script.contains("softening"));
    }
}
