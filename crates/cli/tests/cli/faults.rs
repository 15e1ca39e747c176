//! A disk that fills, an interruption and absurd sizes.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output, Stdio};
use std::thread::sleep;
use std::time::Duration;

use crate::{Desk, assert_fails, program};

fn desk_with_inputs() -> Desk {
    let desk = Desk::new();
    desk.json("generate plummer --bodies 300 -o cloud.txt");
    desk.json("generate fcc --cells 4 -o crystal.xyz");
    fs::create_dir(desk.path("out")).unwrap();
    desk
}

fn contents(desk: &Desk) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(desk.path("out")).unwrap().map(Result::unwrap);
    let read = |entry: fs::DirEntry| {
        (
            entry.file_name().into_string().unwrap(),
            fs::read(entry.path()).unwrap(),
        )
    };
    entries.map(read).collect()
}

/// Runs a command whose writes fail past so many blocks of a file, as on a disk with no more room.
pub fn with_small_disk(desk: &Desk, blocks: usize, arguments: &str) -> Output {
    let mut command = Command::new("sh");
    let script = format!(r#"ulimit -f {blocks} && exec "$@""#);
    command.args(["-c", &script, "sh"]).arg(program());
    command.args(arguments.split(' ')).args(["--device", "cpu"]);
    command.current_dir(desk.path(".")).output().unwrap()
}

/// Runs a command, and sends it `signal` once it has written something to the file `sign`.
pub fn interrupt(desk: &Desk, arguments: &str, sign: &str, signal: &str) -> Output {
    let mut child = (desk.command(arguments).stderr(Stdio::piped()).spawn()).unwrap();
    while fs::metadata(desk.path(sign)).map_or(0, |file| file.len()) == 0 {
        assert!(child.try_wait().unwrap().is_none());
        sleep(Duration::from_millis(5));
    }
    let killed = Command::new("sh")
        .args(["-c", r#"kill "$@""#, "sh", signal, &child.id().to_string()])
        .status();
    assert!(killed.unwrap().success());
    child.wait_with_output().unwrap()
}

#[test]
fn a_full_disk_is_an_error_and_leaves_earlier_output_whole() {
    let desk = desk_with_inputs();
    let gravity = "cloud.txt --softening 0.1";
    for (arguments, file) in [
        (format!("forces {gravity} -o out/a.npy"), "a.npy"),
        (
            format!("nbody {gravity} --steps 1 --dt 0.01 --no-movie --checkpoint-every 1 -o out"),
            "checkpoint.hdf5",
        ),
        ("mandelbrot -o out/a.png".to_owned(), "a.png"),
        (
            "deposit cloud.txt --box 10 --mesh 64 --scheme cic -o out/a.hdf5".to_owned(),
            "a.hdf5",
        ),
        (
            "md crystal.xyz --cutoff 2.5 --steps 1 -o out/a.xyz".to_owned(),
            "a.xyz",
        ),
    ] {
        desk.write(&format!("out/{file}"), "earlier");
        let before = contents(&desk);
        let output = with_small_disk(&desk, 2, &arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{arguments}: {message}");
        assert!(
            message.contains(file) && message.contains("File too large"),
            "{message}"
        );
        assert!(contents(&desk) == before, "{arguments}");
    }
}

#[test]
fn an_interruption_leaves_no_temporary_file_and_the_earlier_movie() {
    for (name, number) in [("-INT", 2), ("-TERM", 15)] {
        let desk = desk_with_inputs();
        desk.write("out/movie.gif", "earlier");
        let run = "nbody cloud.txt --softening 0.1 --steps 100000000 --dt 0.01 --size 64x64 -o out";
        let output = interrupt(&desk, run, "out/frame_0000.png", name);
        assert_eq!(output.status.signal(), Some(number));
        assert!(String::from_utf8_lossy(&output.stderr).contains("interrupted"));
        let left = contents(&desk);
        assert!(
            left.keys()
                .eq(["checkpoint.hdf5", "frame_0000.png", "movie.gif"])
        );
        assert_eq!(left["movie.gif"], b"earlier");
    }
}

#[test]
fn absurd_sizes_are_refused() {
    let desk = desk_with_inputs();
    for (arguments, words) in [
        (
            "generate plummer --bodies 100000000000000 -o out/a.txt",
            "memory",
        ),
        ("generate fcc --cells 1000000 -o out/a.xyz", "at most 2^31"),
        (
            "nbody cloud.txt --steps 1 --dt 1 --softening 1 --size 65535x65535 --memory-limit 8GB -o out",
            ": needs ",
        ),
        (
            "deposit cloud.txt --box 10 --mesh 3000000 --scheme cic -o out/a.npy",
            "mesh",
        ),
        (
            "power cloud.txt --box 10 --periodic --mesh 4000 -o out/a.csv",
            ": needs ",
        ),
        (
            "smooth cloud.txt --type 1 --neighbors 10000000000 -o out/a.npy",
            "neighbors",
        ),
        ("neighbors crystal.xyz --cutoff 1e12", "at most 256 times"),
        (
            "md crystal.xyz --cutoff 1e12 --steps 1",
            "at most 256 times",
        ),
    ] {
        assert_fails(&desk, arguments, 1, words);
    }
    assert!(contents(&desk).is_empty());
}
