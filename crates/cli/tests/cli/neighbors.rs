//! `neighbors`, and `info` on files of atoms.

use std::fs;

use glam::{DMat3, DVec3};
use serde_json::json;

use crate::{Desk, assert_fails};

/// Skewed, turned, and along its first edge thinner than the cutoff.
const EDGES: [[f64; 3]; 3] = [[1.1, 0.7, 0.0], [-2.0, 3.9, 0.4], [0.9, -1.3, 5.2]];
const CUTOFF: f64 = 1.7;

/// Checks the full list against brute force, for atoms strewn over many images far from zero.
fn lists_match_brute_force(device: &str) {
    let (desk, mut random) = (Desk::new(), fastrand::Rng::with_seed(3));
    let edges = DMat3::from_cols_array_2d(&EDGES);
    let origin = DVec3::splat(1e5);
    let mut place = || DVec3::from([3.0, 3.0, 1.0].map(|spread| spread * random.f64()));
    let positions: Vec<_> = (0..30).map(|_| origin + edges * place()).collect();
    let lattice = EDGES.as_flattened().iter().map(|x| format!("{x} "));
    let mut text = format!(
        "30\nLattice=\"{}\" Origin=\"1e5 1e5 1e5\" pbc=\"T T F\"\n",
        String::from_iter(lattice)
    );
    text.extend(
        positions
            .iter()
            .map(|at| format!("Ar {} {} {}\n", at.x, at.y, at.z)),
    );
    desk.write("gas", &text);

    let (mut expected, mut counts) = (Vec::new(), [0; 30]);
    for (i, j) in (0..30 * 30).map(|pair| (pair / 30, pair % 30)) {
        for [a, b] in (0..13 * 13).map(|n| [n / 13 - 6, n % 13 - 6].map(f64::from)) {
            let distance = positions[i].distance(positions[j] + edges * DVec3::new(a, b, 0.0));
            if distance > 0.0 && distance < CUTOFF {
                expected.extend([i as f64, j as f64, distance, a, b, 0.0]);
                counts[i] += 1;
            }
        }
    }
    for (precision, tolerance) in [("f32", 1e-5), ("f64", 1e-9)] {
        let command =
            format!("neighbors gas --cutoff {CUTOFF} --device {device} --precision {precision}");
        for options in [
            "",
            "--statistics --strategy all-pairs",
            "--statistics --full -o list.npy",
        ] {
            let report = desk.json(&format!("{command} {options}"));
            assert_eq!(report["pairs"], expected.len() / 12);
            if !options.is_empty() {
                assert_eq!(report["most_neighbors"], json!(counts.iter().max()));
                assert_eq!(report["fewest_neighbors"], json!(counts.iter().min()));
            }
        }
        let (shape, found) = desk.npy::<f64>("list.npy");
        assert_eq!(shape, [expected.len() as u64 / 6, 6]);
        for (found, expected) in found.iter().zip(&expected) {
            assert!(
                (found - expected).abs() < tolerance,
                "{found} is not {expected}"
            );
        }
    }
}

#[test]
fn lists_match_brute_force_on_the_cpu() {
    lists_match_brute_force("cpu");
}

#[test]
#[ignore = "needs a GPU"]
fn lists_match_brute_force_on_gpu() {
    lists_match_brute_force("cuda");
}

const SALT: &str = "3\nthree in a row\nNa 0.5 0 0\nCl 1.5 0 0\nNa 9.75 0 0\n1\n\nNa 0 0 0\n";

#[test]
fn options_choose_the_frame_the_types_and_the_box() {
    let desk = Desk::new();
    desk.write("salt", SALT);
    desk.write("table", "1 0.5 0 0\n1 1.5 0 0\n1 9.75 0 0\n");
    for (arguments, pairs) in [
        ("salt --cutoff 2", 1),
        ("salt --cutoff 1", 0),
        ("salt --cutoff 2 --box 10", 3),
        ("salt --cutoff 2 --box 10 --periodic=yz", 1),
        ("salt --cutoff 2 --box 10 --open", 1),
        ("salt --cutoff 2 --box 1.5,9,9 --frame last", 1),
        ("table --cutoff 2 --box 10", 3),
    ] {
        assert_eq!(
            desk.json(&format!("neighbors {arguments}"))["pairs"],
            pairs,
            "{arguments}"
        );
    }
    desk.json("neighbors salt --cutoff 2 --box 10 --type Na -o list.csv");
    let list = fs::read_to_string(desk.path("list.csv")).unwrap();
    assert_eq!(
        list,
        "i,j,distance,shift_a,shift_b,shift_c\n0,2,0.75,-1,0,0\n"
    );

    assert_fails(
        &desk,
        "neighbors salt --cutoff 2 --periodic",
        1,
        "give --box",
    );
    assert_fails(
        &desk,
        "neighbors salt --cutoff 2 --type K",
        1,
        "the types are Na, Cl",
    );
    assert_fails(
        &desk,
        "neighbors salt --cutoff 2 --box 9,0,9",
        1,
        "periodic vectors",
    );
    assert_fails(&desk, "neighbors salt --cutoff -2", 2, "must be positive");
    assert_fails(
        &desk,
        "forces salt --softening 1 -o f.npy",
        1,
        "a file of atoms",
    );
}

#[test]
fn info_counts_each_species() {
    let desk = Desk::new();
    desk.write(
        "salt",
        &SALT.replace("three in a row", "Lattice=\"3 4 0 0 6 0 0 0 7\""),
    );
    let report = desk.json("info salt");
    assert_eq!(
        (&report["format"], &report["frames"]),
        (&json!("xyz"), &json!(2))
    );
    assert_eq!(report["box"], json!([5.0, 6.0, 7.0]));
    let types = json!([
        { "type": 1, "name": "Na", "count": 2, "mass": 2.0 },
        { "type": 2, "name": "Cl", "count": 1, "mass": 1.0 },
    ]);
    assert_eq!(report["types"], types);
}
