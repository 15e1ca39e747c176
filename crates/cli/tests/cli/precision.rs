//! The automatic precision, and increments that are small beside a position.

use std::f64::consts::TAU;

use corpuscle_io::table::{self, Table};
use glam::DVec3;

use crate::{Desk, assert_close, assert_says};

#[test]
fn neptune_moves_in_steps_below_the_rounding() {
    let (desk, radius) = (Desk::new(), 30.07_f64);
    let speed = TAU / radius.sqrt();
    desk.write(
        "sun.txt",
        &format!("1 0 0 0 0 0 0\n0 1 0 0 0 {TAU} 0\n0 {radius} 0 0 0 {speed} 0\n"),
    );
    for precision in ["auto", "f32"] {
        let gravity = format!(
            "--softening 0 --gravity-constant {} --precision {precision}",
            TAU * TAU
        );
        desk.json(&format!(
            "nbody sun.txt {gravity} --dt 2e-5 --steps 10000 --no-movie -o out --device cpu"
        ));
        let x = table::read(desk.path("out/final.txt")).unwrap().positions[2][0];
        assert_close(
            &(radius - x).into(),
            radius * (1.0 - (0.2 * speed / radius).cos()),
            1e-4,
        );
    }
}

#[test]
fn every_body_of_a_small_far_satellite_gets_its_force() {
    let desk = Desk::new();
    desk.json("generate plummer --bodies 3000 -o host.txt");
    let run = |name: &str| desk.json(&format!("forces {name} --softening 1e-5 -o f.npy"));
    assert_eq!(run("host.txt")["precision"], "f32");

    // Its bodies are strewn among the others, and too few for a sample to meet.
    let Table {
        masses,
        mut positions,
        velocities,
        ..
    } = table::read(desk.path("host.txt")).unwrap();
    for index in [700, 1400, 2100] {
        positions[index] = positions[index].map(|x| 300.0 + 1e-3 * x);
    }
    let table = Table::new(masses, positions, velocities).unwrap();
    table::write(desk.path("both.txt"), &table).unwrap();
    assert_eq!(run("both.txt")["precision"], "f64");
    let pull = |(&at, mass): (&[f64; 3], &f64)| {
        let gap = DVec3::from(at) - DVec3::from(table.positions[700]);
        mass * gap.x / (gap.length_squared() + 1e-10).powf(1.5)
    };
    let expected = table.positions.iter().zip(&table.masses).map(pull).sum();
    assert_close(&desk.npy::<f64>("f.npy").1[4 * 700].into(), expected, 1e-9);
}

#[test]
fn each_job_takes_f64_only_where_f32_would_spoil_it() {
    let desk = Desk::new();
    desk.json("generate collision --bodies 3000 -o galaxies.txt");
    desk.json("generate fcc --cells 3 -o crystal.xyz");
    desk.write(
        "far.txt",
        "1 0 0 0\n1 1.03 0 0\n1 1e6 0 0\n1 1e6 1 0\n1 1e6 2 0\n",
    );
    desk.write("light.txt", "1e30 0 0 0\n1e-20 1 0 0\n");
    desk.write("vast.txt", "1 0 0 0\n1 -1e60 0 0\n");
    desk.write("fast.txt", "1 -.5 0 0 1e6 -.7 0\n1 .5 0 0 1e6 .7 0\n");
    desk.write("si.xyz", "2\n\nAr 0 0 0\nAr 4e-10 0 0\n");
    for (arguments, expected) in [
        ("forces galaxies.txt --softening 0.1 -o f.npy", "f32"),
        (
            "nbody galaxies.txt --softening 0.1 --dt 0.01 --steps 1",
            "f32",
        ),
        ("smooth galaxies.txt -o h.npy", "f32"),
        ("neighbors galaxies.txt --cutoff 0.5", "f32"),
        ("md crystal.xyz --cutoff 2.5 --steps 1", "f32"),
        ("forces far.txt --softening 0 -o f.npy", "f64"),
        ("forces light.txt --softening 0 -o f.npy", "f64"),
        ("forces vast.txt --softening 0 -o f.npy", "f64"),
        (
            "nbody fast.txt --softening 0.1 --dt 0.01 --steps 100",
            "f64",
        ),
        (
            "nbody galaxies.txt --softening 0 --dt 1e-6 --steps 1",
            "f64",
        ),
        ("smooth far.txt --neighbors 2 -o h.npy", "f64"),
        ("neighbors far.txt --cutoff 1.02", "f64"),
        ("md far.txt --cutoff 2.5 --steps 1", "f64"),
        (
            "md si.xyz --cutoff 1e-9 --sigma 3.4e-10 --epsilon 1.7e-21 --mass 6.6e-26 --steps 9",
            "f64",
        ),
        ("deposit far.txt --mesh 4 --box 1e60 -o m.npy", "f64"),
        (
            "mandelbrot --width 9 --height 9 --real -0.75,-0.7499999 -o m.npy",
            "f64",
        ),
    ] {
        assert_eq!(desk.json(arguments)["precision"], expected, "{arguments}");
    }
    let forced = "forces far.txt --softening 0 -o f.npy --precision f32";
    assert_says(&desk, forced, "warning: f32 blurs the distances");
}
