//! `nbody` to a time, with individual steps.

use std::fs;

use corpuscle_io::snapshot::Snapshot;

use crate::{Desk, assert_close, assert_fails, real_file};

#[test]
fn a_run_to_a_time_logs_and_resumes_with_the_same_bits() {
    let desk = Desk::new();
    desk.json("generate plummer --bodies 200 -o stars.txt");
    let run = "nbody stars.txt --softening 0.01 --reproducible --no-movie --snapshot-times 0.3,0";
    let report = desk.json(&format!(
        "{run} --until 1 -o whole --checkpoint-every 5 --snapshot-every 5"
    ));
    assert!(
        report["energy_drift"].as_f64().unwrap().abs() < 1e-3 && report["time"] == 1.0,
        "{report}"
    );
    assert!(report["substeps"].as_u64() > report["steps"].as_u64());
    for (path, time) in report["snapshots"]
        .as_array()
        .unwrap()
        .iter()
        .zip([0.0, 0.3])
    {
        assert_eq!(
            Snapshot::open(desk.path(path.as_str().unwrap()))
                .unwrap()
                .header()
                .time,
            Some(time)
        );
    }
    let log = fs::read_to_string(desk.path("whole/energy.csv")).unwrap();
    let last = Vec::from_iter(
        log.lines()
            .last()
            .unwrap()
            .split(',')
            .map(|cell| cell.parse::<f64>().unwrap()),
    );
    assert_eq!(log.lines().count() as f64, last[0] + 2.0);
    assert_close(&report["energy_final"], last[2] + last[3], 1e-12);

    // The longest step follows from the end, so a run that stops early is given the same.
    fs::create_dir(desk.path("copy")).unwrap();
    fs::copy(
        desk.path("whole/checkpoint.hdf5"),
        desk.path("copy/checkpoint.hdf5"),
    )
    .unwrap();
    desk.json(
        "nbody whole/checkpoint.hdf5 --resume --until 2 --snapshot-times 1.5 --no-movie -o whole",
    );
    desk.json("nbody copy/checkpoint.hdf5 --resume --until 1.5");
    desk.json("nbody copy/checkpoint.hdf5 --resume --until 2");
    let [whole, parts] =
        ["whole", "copy"].map(|folder| fs::read(desk.path(folder).join("final.txt")).unwrap());
    assert!(whole == parts);
    assert_eq!(
        fs::read_to_string(desk.path("whole/energy.csv")).unwrap(),
        log
    );
    assert_fails(
        &desk,
        "nbody copy/checkpoint.hdf5 --resume --until 1",
        1,
        "is already at time 2",
    );
    assert_fails(
        &desk,
        "nbody copy/checkpoint.hdf5 --resume --accuracy 0.1",
        1,
        "--accuracy 0.025",
    );
    assert_fails(
        &desk,
        "nbody copy/checkpoint.hdf5 --resume --steps 100",
        1,
        "goes on to --until",
    );
}

#[test]
fn one_step_for_all_is_shortened_to_fit() {
    let desk = Desk::new();
    desk.write("pair.txt", "1 1 0 0 0 0.5 0\n1 -1 0 0 0 -0.5 0\n");
    let report = desk.json("nbody pair.txt --softening 0 --until 1 --dt 0.03");
    assert!(
        report["steps"] == 34 && report["substeps"] == 34 && report["time"] == 1.0,
        "{report}"
    );
    for (options, code, expected) in [
        ("--softening 0 --until 1", 1, "need a positive --softening"),
        ("--softening 1 --steps 3", 2, "--until"),
        ("--softening 1 --until 1 --steps 3 --dt 1", 2, "only one of"),
        (
            "--softening 1 --until 1 --omega-matter 0.3",
            2,
            "for a comoving run",
        ),
        (
            "--softening 1 --until 1 --snapshot-times 2 -o out",
            1,
            "a snapshot is asked for at time 2",
        ),
        ("--softening 1 --until 1e30", 1, "check the units"),
    ] {
        assert_fails(&desk, &format!("nbody pair.txt {options}"), code, expected);
    }
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn real_files_nbabels_cluster_keeps_its_energy() {
    let report = Desk::new().json_on(
        "nbody --softening 0.001 --until 10",
        &real_file("tables/nbabel_input1k"),
    );
    assert!(
        report["energy_drift"].as_f64().unwrap().abs() < 1e-3,
        "{report}"
    );
}
