//! A disk that fills, an interruption and absurd sizes.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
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
        // Writes fail past 1024 bytes, as on a disk with no more room.
        let mut command = Command::new("sh");
        command
            .args(["-c", r#"ulimit -f 2 && exec "$@""#, "sh"])
            .arg(program());
        command.args(arguments.split(' ')).args(["--device", "cpu"]);
        let output = command.current_dir(desk.path(".")).output().unwrap();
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
        let mut child = desk.command(run).stderr(Stdio::piped()).spawn().unwrap();
        while !desk.path("out/frame_0000.png").exists() {
            assert!(child.try_wait().unwrap().is_none());
            sleep(Duration::from_millis(5));
        }
        assert_eq!(contents(&desk).len(), 3, "with the unfinished movie");
        let killed = Command::new("sh")
            .args(["-c", r#"kill "$@""#, "sh", name, &child.id().to_string()])
            .status();
        assert!(killed.unwrap().success());
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.signal(), Some(number));
        assert!(String::from_utf8_lossy(&output.stderr).contains("interrupted"));
        let left = contents(&desk);
        assert!(left.keys().eq(["frame_0000.png", "movie.gif"]));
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
            "bytes are needed",
        ),
        (
            "deposit cloud.txt --box 10 --mesh 3000000 --scheme cic -o out/a.npy",
            "mesh",
        ),
        (
            "power cloud.txt --box 10 --mesh 4000 -o out/a.csv",
            "bytes are needed",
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
