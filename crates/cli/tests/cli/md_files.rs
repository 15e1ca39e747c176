//! What `md` writes, and resuming from it.

use std::fs;

use corpuscle_io::atoms::{Atoms, Reader};

use crate::{Desk, assert_close, assert_fails};

pub fn last_frame(desk: &Desk, name: &str) -> Atoms {
    Reader::new().last_frame().read(desk.path(name)).unwrap()
}

pub fn rows(desk: &Desk, name: &str) -> Vec<Vec<f64>> {
    let text = fs::read_to_string(desk.path(name)).unwrap();
    let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
    text.lines().skip(1).map(row).collect()
}

#[test]
fn a_free_atom_is_written_in_the_files_box_with_its_images() {
    let desk = Desk::new();
    let keys = "Lattice=\"4 4 4\" Origin=\"1e6 0 0\" Properties=species:S:1:pos:R:3:velo:R:3:image:I:3:id:I:1";
    desk.write(
        "free",
        &format!("1\n{keys}\nAr 1000005.125 1 1 10 -2 0 2 0 0 77\n"),
    );
    for precision in ["f32", "f64"] {
        desk.json(&format!(
            "md free --cutoff 1 --steps 8 --dt 0.125 -o end.xyz --precision {precision}"
        ));
        let end = last_frame(&desk, "end.xyz");
        assert_eq!(
            (end.positions, end.images),
            (vec![[1_000_003.125, 3.0, 1.0]], vec![[5, -1, 0]])
        );
        assert_eq!(
            (end.ids, end.type_names, end.time),
            (vec![77], vec!["Ar".into()], Some(1.0))
        );
    }
}

#[test]
fn the_log_and_g_of_r_follow_the_samples() {
    let desk = Desk::new();
    desk.json("generate fcc --cells 3 -o fcc.xyz");
    let outputs = "--log log.csv --rdf g.csv --rdf-bins 9 --rdf-range 1.8 --sample-every 4";
    let report = desk.json(&format!(
        "md fcc.xyz --cutoff 2.5 --steps 10 --temperature 1e-3 {outputs}"
    ));
    let log = rows(&desk, "log.csv");
    assert_eq!(
        Vec::from_iter(log.iter().map(|row| row[0])),
        [0.0, 4.0, 8.0, 10.0]
    );
    assert_close(&report["kinetic_energy"], log[3][4], 1e-12);
    // The first two shells of the crystal are at 1.188 and 1.680.
    let within = Vec::from_iter(rows(&desk, "g.csv").iter().map(|row| row[2]));
    assert_eq!([within[4], within[6], within[8]], [0.0, 12.0, 18.0]);
}

#[test]
fn a_resumed_run_ends_as_an_unbroken_one() {
    let desk = Desk::new();
    desk.json("generate bcc --cells 3 -o bcc.xyz");
    let physics = "--cutoff 2 --temperature 1 --langevin 1.5 --seed 9 --pair 1=2,0.9 --mass 3";
    let start = format!("md bcc.xyz {physics} --precision f64 --trajectory-every 10");
    let whole = desk.json(&format!("{start} --steps 40 --trajectory whole.xyz"));
    let outputs =
        "--trajectory parts.xyz --log log.csv --checkpoint run.hdf5 --checkpoint-every 15";
    desk.json(&format!("{start} --steps 20 {outputs}"));

    let resume = "md run.hdf5 --resume --steps 40";
    assert_fails(
        &desk,
        &format!("{resume} --precision f32"),
        1,
        "another --precision",
    );
    assert_fails(
        &desk,
        &format!("{resume} --sigma 2"),
        1,
        "another force field",
    );
    assert_fails(
        &desk,
        &format!("{resume} --precision f64 --seed 1"),
        1,
        "another --seed",
    );
    assert_fails(
        &desk,
        "md run.hdf5 --resume --steps 5 --precision f64",
        1,
        "at step 20",
    );
    let parts = desk.json(&format!("{resume} {physics} {outputs}"));
    assert_close(
        &parts["kinetic_energy"],
        whole["kinetic_energy"].as_f64().unwrap(),
        1e-10,
    );

    let [whole, parts] = ["whole.xyz", "parts.xyz"].map(|name| last_frame(&desk, name));
    assert_eq!(
        (parts.frames, parts.step, &parts.images),
        (5, Some(40), &whole.images)
    );
    assert_eq!(rows(&desk, "log.csv")[1][0], 20.0);
    assert_eq!(rows(&desk, "log.from_step_20.csv")[0][0], 40.0);
    assert_eq!(desk.json("info run.hdf5")["step"], 40);
}

#[test]
fn a_dcd_has_the_frames_of_the_xyz_across_a_resume() {
    let desk = Desk::new();
    desk.json("generate fcc --cells 3 --temperature 1 -o fcc.xyz");
    let start = "md fcc.xyz --cutoff 2 --precision f64 --trajectory-every 10";
    desk.json(&format!("{start} --steps 30 --trajectory t.xyz"));
    desk.json(&format!(
        "{start} --steps 15 --trajectory t.dcd --checkpoint run.hdf5"
    ));
    assert_fails(
        &desk,
        &format!("{start} --steps 5 --trajectory t.dcd"),
        1,
        "--overwrite",
    );
    desk.json("md run.hdf5 --resume --steps 34 --trajectory t.dcd");

    let bytes = fs::read(desk.path("t.dcd")).unwrap();
    let words = bytes.as_chunks().0;
    assert_eq!(i32::from_ne_bytes(words[2]), 4);
    // The last record holds z, and ends in its length.
    let positions = last_frame(&desk, "t.xyz").positions;
    for (position, &word) in positions
        .iter()
        .zip(&words[words.len() - 1 - positions.len()..])
    {
        assert!((position[2] - f64::from(f32::from_ne_bytes(word))).abs() < 1e-6);
    }
}

#[test]
fn the_stages_add_up_to_the_wall_time() {
    let desk = Desk::new();
    desk.json("generate fcc --cells 8 --temperature 1 -o fcc.xyz");
    let report = desk.json("md fcc.xyz --cutoff 2.5 --steps 300 --trajectory t.xyz --timings");
    let stages = report["timings"].as_array().unwrap();
    let on_host = stages.iter().filter(|stage| stage["clock"] == "host");
    let sum: f64 = on_host.map(|stage| stage["ms"].as_f64().unwrap()).sum();
    assert_close(&report["wall_ms"], sum, 0.1);
}
