//! Exit codes and messages.

use std::fs;
use std::process::Output;

use crate::Desk;

#[track_caller]
fn assert_refused(output: Output, code: i32, words: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(code), "{message}");
    assert!(
        message.contains(words) && output.stdout.is_empty(),
        "{message}"
    );
}

#[test]
fn misuse_exits_with_2() {
    let desk = Desk::new();
    for (arguments, words) in [
        ("nbody f --dt 1 --softening 0", "--steps"),
        ("nbody f --dt 1 --softening 0 --frames 3 -o out", "--steps"),
        (
            "nbody f --steps 1 --dt nan --softening 0",
            "not a finite number",
        ),
        (
            "nbody f --steps 1 --dt 1 --softening -1",
            "must not be negative",
        ),
        (
            "nbody f --steps 1 --dt 1 --softening 0 --every 0",
            "--every",
        ),
        (
            "nbody f --steps 1 --dt 1 --softening 0 --population 0..9:blue -o out",
            "`blue`",
        ),
        ("forces f -o f.npy", "--softening"),
        (
            "forces f -o f.npy --softening 0 --tolerance -1",
            "must not be negative",
        ),
        (
            "forces f -o f.npy --softening 0 --method direct --tolerance 0.1",
            "--tolerance",
        ),
        (
            "project f -o m.png --neighbors 8 --smoothing-length 1",
            "--neighbors",
        ),
        ("mandelbrot -o m.jpg", ".png or .ppm"),
        ("mandelbrot --device gpu", "cuda:N"),
        ("mandelbrot --memory-limit lots", "--memory-limit"),
        ("bench nothing", "gravity/10240"),
    ] {
        assert_refused(desk.run(arguments), 2, words);
    }
}

#[test]
fn failures_exit_with_1_and_leave_earlier_output_whole() {
    let desk = Desk::new();
    desk.write("good.txt", "1 0 0 0 0 0 0\n1 1 0 0 0 0 0\n");
    desk.write("short.txt", "1 0 0 0 0 0 0\n\n1 1 0 0 0\n");
    desk.write("vast.txt", "1 0 0 0 0 0 0\n1 -1e60 0 0 0 0 0\n");
    desk.write("f.npy", "earlier");
    for (arguments, words) in [
        ("forces absent.txt --softening 0 -o f.npy", "absent.txt"),
        ("forces short.txt --softening 0 -o f.npy", "line 3"),
        (
            "forces vast.txt --softening 0 -o f.npy --precision f32",
            "f32 cannot hold the position of particle 1",
        ),
        (
            "forces good.txt --softening 0 -o f.npy --memory-limit 100B",
            "but only 100 B is left",
        ),
        (
            "forces good.txt --softening 0 -o f.npy --device cuda:99",
            "error: ",
        ),
        ("forces good.txt --softening 0 -o absent/f.npy", "absent"),
        (
            "nbody good.txt --steps 1 --dt 1 --softening 0 --split 3 -o out",
            "the file's 2 bodies",
        ),
        (
            "nbody good.txt --steps 1 --dt 1 --softening 0 -o f.npy",
            "cannot create f.npy",
        ),
        (
            "nbody good.txt --steps 5 --dt 1e300 --softening 0",
            "is not finite; try a smaller time step",
        ),
        (
            "mandelbrot --width 100000 --height 100000 -o f.npy",
            "fewer than 2^32",
        ),
        ("demo --bodies 10000000000000", "out of memory"),
    ] {
        assert_refused(desk.run(&format!("{arguments} --json")), 1, words);
    }
    assert_eq!(fs::read_to_string(desk.path("f.npy")).unwrap(), "earlier");
}

#[test]
fn without_a_gpu_auto_takes_the_cpu_and_cuda_is_refused() {
    let desk = Desk::new();
    let run = |device: &str| {
        let mut command = desk.command(&format!(
            "mandelbrot --width 2 --height 2 --device {device}"
        ));
        command.env("CUDA_VISIBLE_DEVICES", "").output().unwrap()
    };
    let auto = run("auto");
    assert!(auto.status.success() && auto.stderr.starts_with(b"device: cpu"));
    let words = if cfg!(feature = "cuda") {
        "there is no CUDA device 0"
    } else {
        "--features cuda"
    };
    assert_refused(run("cuda"), 1, words);
}

#[test]
#[cfg(all(feature = "cuda", target_os = "linux"))]
fn an_old_driver_is_named_and_not_passed_over() {
    let desk = Desk::new();
    desk.write(
        "old.c",
        "int cuInit(int f) { return 0; } int cuDriverGetVersion(int *v) { *v = 11020; return 0; }",
    );
    let mut compile = std::process::Command::new("cc");
    compile
        .args(["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o"])
        .args([desk.path("old.so"), desk.path("old.c")]);
    assert!(compile.status().unwrap().success());
    let output = desk
        .command("mandelbrot")
        .env("LD_PRELOAD", desk.path("old.so"))
        .output()
        .unwrap();
    assert_refused(output, 1, "supports CUDA 11.2, but 11.4 is needed");
}
