//! The physics of `md`.

use crate::{Desk, assert_close, assert_fails};

/// Two atoms 1.5 apart across a face of the box.
const DIMER: &str = "dimer\n2 atoms\n2 atom types\n0 20 xlo xhi\n0 20 ylo yhi\n0 20 zlo zhi\n
Masses\n\n1 2\n2 3\n
Pair Coeffs # lj/cut\n\n1 2 1.2\n2 0.5 0.8\n
Atoms # charge\n\n1 1 0 0.5 1 1\n2 2 0 19 1 1\n
Velocities\n\n1 1 0 0\n2 0 2 0\n";

/// The energy and r·f.
pub fn lennard_jones(epsilon: f64, sigma: f64, r: f64) -> [f64; 2] {
    let sixth = (sigma / r).powi(6);
    [
        4.0 * sixth * (sixth - 1.0),
        24.0 * sixth * (2.0 * sixth - 1.0),
    ]
    .map(|x| epsilon * x)
}

#[test]
fn a_dimer_has_the_energy_of_each_potential() {
    let desk = Desk::new();
    desk.write("own", DIMER);
    desk.write(
        "dimer",
        &DIMER.replace("Pair Coeffs # lj/cut\n\n1 2 1.2\n2 0.5 0.8\n", ""),
    );
    let ([energy, virial], end) = (lennard_jones(1.0, 1.0, 1.5), lennard_jones(1.0, 1.0, 3.0));
    let (repulsion, attraction) = (90.0 * (-1.5_f64 / 0.3).exp(), 2.0 / 1.5_f64.powi(6));
    let buckingham = [repulsion - attraction, 5.0 * repulsion - 6.0 * attraction];
    for (options, expected) in [
        ("", [energy, virial]),
        ("--truncation shifted", [energy - end[0], virial]),
        (
            "--truncation force-shifted",
            [energy - end[0] - end[1] / 2.0, virial - end[1] / 2.0],
        ),
        ("--epsilon 2 --sigma 1.1", lennard_jones(2.0, 1.1, 1.5)),
        ("--pair 2=4,1.4", lennard_jones(2.0, 1.2, 1.5)),
        (
            "--pair 2=4,1.44 --mixing geometric",
            lennard_jones(2.0, 1.2, 1.5),
        ),
        ("--pair 2,1=1,1,1.4", [0.0; 2]),
        ("--buckingham 90,0.3,2", buckingham),
        ("--buckingham 1,1,1 --pair 1,2=90,0.3,2", buckingham),
        ("--open", [0.0; 2]),
    ] {
        let report = desk.json(&format!(
            "md dimer --cutoff 3 --steps 0 --precision f64 {options}"
        ));
        assert_close(&report["potential_energy"], expected[0], 1e-12);
        assert_close(&report["virial"], expected[1], 1e-12);
        assert_close(&report["kinetic_energy"], 7.0, 1e-15);
    }
    for (options, epsilon, sigma) in [
        ("", 1.0, 0.96f64.sqrt()),
        ("--pair 2=8,1", 4.0, 1.2f64.sqrt()),
        (
            "--file-coefficients --pair 2=8,1 --mixing arithmetic",
            4.0,
            1.1,
        ),
    ] {
        let report = desk.json(&format!(
            "md own --cutoff 3 --steps 0 --precision f64 {options}"
        ));
        assert_close(
            &report["virial"],
            lennard_jones(epsilon, sigma, 1.5)[1],
            1e-12,
        );
    }
    let heavy = desk.json("md dimer --cutoff 3 --steps 0 --mass 4 --mass 2=5");
    assert_close(&heavy["kinetic_energy"], 12.0, 1e-7);
}

#[test]
fn atoms_start_at_rest_or_with_their_momenta() {
    let desk = Desk::new();
    desk.write("rest", "2\n\nAr 0 0 0\nAr 1 0 0\n");
    // Each is pushed by a force of 24 for the time of one step.
    let report = desk.json("md rest --cutoff 3 --steps 1 --dt 1e-4 --precision f64");
    assert_close(&report["kinetic_energy"], 24e-4 * 24e-4, 1e-4);
    desk.write(
        "moving",
        "1\nProperties=species:S:1:pos:R:3:momenta:R:3\nX 0 0 0 0 8 0\n",
    );
    assert_close(
        &desk.json("md moving --cutoff 3 --steps 2 --mass X=4")["kinetic_energy"],
        8.0,
        1e-7,
    );
    desk.write("none", "0\n\n");
    assert_eq!(
        desk.json("md none --cutoff 3 --steps 2")["potential_energy"],
        0.0
    );
}

#[test]
fn what_cannot_be_computed_is_refused() {
    let desk = Desk::new();
    desk.write("dimer", DIMER);
    desk.write("soft", &DIMER.replace("lj/cut", "soft"));
    desk.write("twice", "2\n\nAr 1 1 1\nAr 1 1 1\n");
    let bonded = DIMER.replace("2 atoms", "2 atoms\n1 bonds") + "\nBonds\n\n1 1 1 2\n";
    desk.write("ions", &bonded.replace("1 1 0 0.5", "1 1 -1 0.5"));
    desk.json("md ions --cutoff 3 --steps 0 --ignore-bonds --ignore-charges");
    for (arguments, code, expected) in [
        ("ions --cutoff 3 --ignore-bonds", 1, "--ignore-charges"),
        ("ions --cutoff 3 --ignore-charges", 1, "--ignore-bonds"),
        ("soft --cutoff 3", 1, "the style soft"),
        ("twice --cutoff 3", 1, "finite"),
        ("dimer --cutoff 3 --pair 3=1,1", 1, "no type `3`"),
        ("dimer --cutoff 3 --pair 1=1", 1, "needs 2 coefficients"),
        ("dimer --cutoff 3 --friction 2", 2, "needs --langevin"),
        (
            "dimer --cutoff 3 -o a.xyz --trajectory a.xyz",
            2,
            "two outputs",
        ),
        ("dimer --resume", 1, "no checkpoint"),
        ("dimer", 2, "--cutoff"),
    ] {
        assert_fails(&desk, &format!("md {arguments} --steps 1"), code, expected);
    }
}

/// The values at step 0 are those of LAMMPS's Lennard-Jones benchmark.
fn a_crystal_melts(device: &str) {
    let desk = Desk::new();
    desk.json("generate fcc --cells 4 --temperature 1.44 -o fcc.xyz");
    let command = format!("md fcc.xyz --cutoff 2.5 --device {device}");
    let start = desk.json(&format!("{command} --steps 0"));
    assert_close(&start["potential_energy"], -6.773_368_053 * 256.0, 1e-5);
    assert_close(&start["temperature"], 1.44, 1e-6);
    let end = desk.json(&format!("{command} --steps 200 --truncation force-shifted"));
    assert_close(
        &end["energy_final"],
        end["energy_initial"].as_f64().unwrap(),
        2e-3,
    );
    assert_close(&end["temperature"], 0.73, 0.15);
    let bath = "--langevin 2 --friction 20 --average-from 100 --sample-every 10";
    assert_close(
        &desk.json(&format!("{command} --steps 300 {bath}"))["mean_temperature"],
        2.0,
        0.05,
    );
}

#[test]
fn a_crystal_melts_on_the_cpu() {
    a_crystal_melts("cpu");
}

#[test]
#[ignore = "needs a GPU"]
fn a_crystal_melts_on_gpu() {
    a_crystal_melts("cuda");
}

#[test]
fn a_planar_lattice_has_two_dimensions() {
    let desk = Desk::new();
    desk.json("generate square --cells 6,5 --density 1 -o square.xyz");
    let report = desk.json("md square.xyz --cutoff 1.2 --steps 0 --planar --temperature 2");
    assert_close(&report["kinetic_energy"], 2.0 * 29.0, 1e-6);
    // Two pairs an atom, each with r·f = 24.
    assert_close(&report["pressure"], (58.0 + 30.0 * 24.0) / 30.0, 1e-5);
}

#[test]
#[ignore = "needs a GPU"]
fn the_liquids_bench_rows_are_right_on_gpu() {
    let row = |name| Desk::new().json(&format!("bench {name} --device cuda"))["results"][0].take();
    let step = row("md/32000");
    assert!(step["error"].as_f64().unwrap() < 1e-4, "{step}");
    assert_close(&step["temperature"], 0.7, 0.05);
    assert_eq!(row("neighbors")["error"], 0.0);
}
