//! No command loses an input, another output or an earlier run.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::clouds::{cloud, periodic, write};
use crate::md_files::{last_frame, rows};
use crate::{Desk, assert_fails};

const NBODY: &str = "nbody bodies.txt --dt 0.01 --softening 0.1 --no-movie";
const MD: &str = "md crystal.xyz --cutoff 1.5";

fn desk_with_inputs() -> Desk {
    let desk = Desk::new();
    desk.json("generate plummer --bodies 40 -o bodies.txt");
    desk.json("generate fcc --cells 3 --temperature 1 -o crystal.xyz");
    desk
}

/// Every file's name and bytes.
fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let name = |path: &Path| path.file_name().unwrap().to_string_lossy().into_owned();
    (entries
        .filter(|path| path.is_file())
        .map(|path| (name(&path), fs::read(path).unwrap())))
    .collect()
}

#[test]
fn no_output_replaces_an_input_another_output_or_a_snapshot() {
    let desk = desk_with_inputs();
    for name in ["s.hdf5", "other.hdf5"] {
        write(
            &desk,
            name,
            &periodic([1.0; 3]),
            &[(0, &cloud(1, 50, |x| x))],
        );
    }
    desk.json("generate plummer --bodies 40 -o t.csv");
    fs::hard_link(desk.path("t.csv"), desk.path("twin.csv")).unwrap();
    let before = contents(&desk.path("."));
    for (arguments, code, words) in [
        (
            "deposit s.hdf5 --mesh 8 -o s.hdf5 --overwrite",
            1,
            "is an input",
        ),
        (
            "deposit s --mesh 8 -o ./s.hdf5 --overwrite",
            1,
            "is an input",
        ),
        ("project s.hdf5 -o ./s.hdf5", 1, "is an input"),
        (
            "power t.csv --mesh 8 --box 9 --periodic -o twin.csv",
            1,
            "is an input",
        ),
        (
            "power s.hdf5 --mesh 8 --cross-file t.csv -o t.csv",
            1,
            "is an input",
        ),
        ("neighbors t.csv --cutoff 1 -o t.csv", 1, "is an input"),
        (
            "md t.csv --cutoff 1 --steps 0 --log t.csv",
            1,
            "is an input",
        ),
        (
            "md s.hdf5 --cutoff 0.1 --steps 0 --checkpoint s.hdf5 --overwrite",
            1,
            "is an input",
        ),
        (
            "md crystal.xyz --cutoff 1 --steps 0 --trajectory crystal.xyz",
            1,
            "is an input",
        ),
        ("deposit s.hdf5 --mesh 8 -o other.hdf5", 1, "--overwrite"),
        ("smooth s.hdf5 -o a.npy --densities ./a.npy", 2, "same file"),
    ] {
        assert_fails(&desk, arguments, code, words);
    }
    assert!(contents(&desk.path(".")) == before);

    desk.json(&format!("{MD} --steps 3 -o crystal.xyz"));
    assert_eq!(last_frame(&desk, "crystal.xyz").step, Some(3));
}

#[test]
fn nbody_runs_again_only_to_resume_or_to_overwrite() {
    let desk = desk_with_inputs();
    let run = format!("{NBODY} --snapshot-every 5 --checkpoint-every 5 -o run");
    let step = |name: &str| desk.json(&format!("info run/{name}"))["checkpoint_step"].clone();
    desk.json(&format!("{run} --steps 5"));
    fs::copy(desk.path("run/checkpoint.hdf5"), desk.path("older.hdf5")).unwrap();
    let before = contents(&desk.path("run"));
    assert_fails(&desk, &format!("{run} --steps 20"), 1, "--resume");
    desk.json("generate plummer --bodies 40 --seed 2 -o others.txt");
    let other = run.replace("bodies.txt", "others.txt");
    assert_fails(
        &desk,
        &format!("{other} --steps 20 --resume"),
        1,
        "others.txt",
    );
    let from_own = run.replace("bodies.txt", "run/snapshot_000005.hdf5");
    assert_fails(
        &desk,
        &format!("{from_own} --steps 1 --overwrite"),
        1,
        "is the input",
    );
    assert!(contents(&desk.path("run")) == before);

    // As a requeued job has it, and with nothing but the checkpoint.
    desk.json(&format!("{run} --steps 10 --resume"));
    desk.json("nbody run/checkpoint.hdf5 --resume --steps 15");
    assert_eq!(step("checkpoint.hdf5"), 15);
    let last = fs::read(desk.path("run/snapshot_000015.hdf5")).unwrap();

    desk.json("nbody older.hdf5 --resume --steps 7 --no-movie -o run");
    assert_eq!(
        [
            step("checkpoint.hdf5"),
            step("checkpoint.after_step_5.hdf5")
        ],
        [7, 15]
    );
    assert!(fs::read(desk.path("run/snapshot_000015.after_step_5.hdf5")).unwrap() == last);

    desk.json(&format!("{other} --steps 1 --overwrite"));
    assert!(step("checkpoint.hdf5") == 1 && !desk.path("run/snapshot_000005.hdf5").exists());
}

#[test]
fn md_runs_again_only_to_resume_or_to_overwrite() {
    let desk = desk_with_inputs();
    let run = format!("{MD} --trajectory t.xyz --trajectory-every 10 --checkpoint c.hdf5");
    let frames = |name| last_frame(&desk, name).frames;
    desk.json(&format!("{run} --steps 20"));
    fs::copy(desk.path("c.hdf5"), desk.path("older.hdf5")).unwrap();
    desk.json(&format!(
        "{MD} --steps 25 --temperature 2 --trajectory other.xyz --checkpoint other.hdf5"
    ));
    let before = contents(&desk.path("."));
    for (arguments, words) in [
        (format!("{MD} --checkpoint c.hdf5"), "--resume"),
        (format!("{MD} --trajectory t.xyz"), "--resume"),
        (format!("{MD} -o t.xyz"), "trajectory of an earlier run"),
        (
            "md t.xyz --frame last --cutoff 1.5 -o t.xyz".into(),
            "trajectory of an earlier run",
        ),
        (
            "md c.hdf5 --resume --trajectory other.xyz".into(),
            "another run",
        ),
        (
            "md c.hdf5 --resume --checkpoint other.hdf5".into(),
            "another run",
        ),
    ] {
        assert_fails(&desk, &format!("{arguments} --steps 90"), 1, words);
    }
    assert!(contents(&desk.path(".")) == before);

    desk.json(&format!("{run} --steps 50 --resume"));
    desk.json("md c.hdf5 --resume --steps 90 --trajectory t.xyz");
    assert!(frames("t.xyz") == 10 && desk.json("info c.hdf5")["step"] == 90);

    desk.json("md older.hdf5 --resume --steps 30 --trajectory t.xyz --checkpoint c.hdf5");
    assert_eq!([frames("t.xyz"), frames("t.after_step_20.xyz")], [4, 7]);
    assert_eq!(desk.json("info c.after_step_20.hdf5")["step"], 90);

    desk.json(&format!("{run} --steps 0 --overwrite"));
    assert_eq!(frames("t.xyz"), 1);
}

#[test]
fn a_run_that_blows_up_names_its_time_step_and_keeps_its_output() {
    let desk = desk_with_inputs();
    let outputs = "--trajectory t.xyz --trajectory-every 1 --log log.csv --checkpoint c.hdf5";
    for precision in ["f32", "f64"] {
        let run =
            format!("{MD} --steps 200 --dt 0.2 {outputs} --precision {precision} --overwrite");
        let output = desk.run(&run);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1));
        assert!(
            message.contains("--dt 0.2") && !message.contains("f64"),
            "{message}"
        );
        assert!(last_frame(&desk, "t.xyz").frames > 1 && !rows(&desk, "log.csv").is_empty());
        desk.json("info c.hdf5");
    }

    // Two stars fall straight at each other, and pass within one step.
    desk.write("stars.txt", "1 -0.5 0 0 0 0 0\n1 0.5 0.01 0 0 0 0\n");
    let run = "nbody stars.txt --steps 40 --dt 0.05 --softening 0 --no-movie -o out";
    assert_fails(&desk, run, 1, "its energy went from -9.9995e-1");
    assert!(desk.path("out/final.txt").exists());
}

#[test]
fn a_movie_that_fails_does_not_lose_the_last_state() {
    let desk = desk_with_inputs();
    fs::create_dir_all(desk.path("out/frame_0001.png")).unwrap();
    let run = "nbody bodies.txt --steps 30 --dt 0.01 --softening 0.1 --size 16 -o out";
    assert_fails(&desk, run, 1, "frame_0001.png");
    assert_eq!(desk.json("info out/final.txt")["types"][0]["count"], 40);
}

#[cfg(unix)]
mod on_unix {
    use std::os::unix::process::ExitStatusExt;

    use super::*;
    use crate::faults::{interrupt, with_small_disk};

    #[test]
    fn a_signal_leaves_a_checkpoint_that_resumes() {
        for (signal, number) in [("-INT", 2), ("-TERM", 15)] {
            let desk = desk_with_inputs();
            let endless = "--steps 1000000000";
            for (run, sign, checkpoint, key) in [
                (
                    format!("{NBODY} --snapshot-every 99999 -o run"),
                    "run/snapshot_000000.hdf5",
                    "run/checkpoint.hdf5",
                    "checkpoint_step",
                ),
                (
                    format!("{MD} --trajectory t.xyz --log log.csv"),
                    "t.xyz",
                    "t.checkpoint.hdf5",
                    "step",
                ),
            ] {
                let output = interrupt(&desk, &format!("{run} {endless}"), sign, signal);
                assert_eq!(output.status.signal(), Some(number));
                assert!(String::from_utf8_lossy(&output.stderr).contains(checkpoint));
                let steps = desk.json(&format!("info {checkpoint}"))[key]
                    .as_u64()
                    .unwrap()
                    + 1;
                let command = &run[..run.find(' ').unwrap()];
                let resumed =
                    desk.json(&format!("{command} {checkpoint} --resume --steps {steps}"));
                assert_eq!(resumed["steps"], steps);
            }
            assert_eq!(
                last_frame(&desk, "t.xyz").frames,
                rows(&desk, "log.csv").len()
            );
        }
    }

    #[test]
    fn a_full_disk_leaves_whole_frames_and_a_checkpoint() {
        let desk = desk_with_inputs();
        let run =
            format!("{MD} --steps 100 --trajectory t.xyz --trajectory-every 1 --checkpoint c.hdf5");
        let output = with_small_disk(&desk, 1024, &run);
        assert!(String::from_utf8_lossy(&output.stderr).contains("t.xyz"));
        let frames = last_frame(&desk, "t.xyz").frames;
        assert!(frames > 5 && desk.json("info c.hdf5")["step"] == frames);
        desk.json("md c.hdf5 --resume --steps 100 --trajectory t.xyz");
        assert_eq!(last_frame(&desk, "t.xyz").frames, 101);
    }
}
