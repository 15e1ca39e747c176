//! `md --settings` against LAMMPS's answers and NIST's.

use std::fs;

use serde_json::Value;

use crate::{Desk, assert_close, assert_fails, real_file};

/// A desk with a copy of the cases in `lammps`, beside their potentials.
pub fn desk() -> Desk {
    let desk = Desk::new();
    for folder in ["lammps", "potentials", "peptide"] {
        fs::create_dir(desk.path(folder)).unwrap();
        for file in fs::read_dir(real_file("answers").join(folder))
            .unwrap()
            .flatten()
        {
            fs::write(
                desk.path(folder).join(file.file_name()),
                fs::read(file.path()).unwrap(),
            )
            .unwrap();
        }
    }
    desk
}

fn numbers(value: &Value) -> Vec<f64> {
    value
        .as_array()
        .unwrap()
        .iter()
        .map(|number| number.as_f64().unwrap())
        .collect()
}

#[track_caller]
fn assert_near(found: &[f64], exact: &[f64], tolerance: f64) {
    assert_eq!(found.len(), exact.len());
    let error: f64 = found
        .iter()
        .zip(exact)
        .map(|(found, exact)| (found - exact).powi(2))
        .sum();
    let error = (error / exact.iter().map(|exact| exact * exact).sum::<f64>()).sqrt();
    assert!(error < tolerance, "{error}");
}

fn check_cases(device: &str) {
    let desk = desk();
    let expected: Value =
        serde_json::from_slice(&fs::read(desk.path("lammps/expected.json")).unwrap()).unwrap();
    for (name, case) in expected["cases"].as_object().unwrap() {
        let [energy, force, pressure, later] = if case["elong"].is_null() {
            [1e-8, 1e-7, 1e-7, 1e-5]
        } else {
            [5e-5, 2e-5, 1e-4, 1e-3]
        };
        let md = format!(
            "md lammps/{name}.data --settings lammps/{name}.settings --ewald-tolerance 1e-6 --precision f64 --device {device}"
        );
        let report = desk.json(&format!("{md} --temperature 0 --forces f.npy"));
        assert_close(
            &report["potential_energy"],
            case["pe"].as_f64().unwrap(),
            energy,
        );
        let text = fs::read_to_string(desk.path(&format!("lammps/{name}.forces"))).unwrap();
        let forces = text.lines().skip(1).flat_map(|line| {
            line.split_whitespace()
                .skip(1)
                .map(|word| word.parse().unwrap())
        });
        assert_near(&desk.npy::<f64>("f.npy").1, &Vec::from_iter(forces), force);
        let tensor = [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)]
            .map(|(row, column)| numbers(&report["pressure_tensor"][row])[column]);
        assert_near(
            &tensor,
            &numbers(&case["virial_pressure_xx_yy_zz_xy_xz_yz"]),
            pressure,
        );
        if let Some(dt) = case["nve"]["dt"].as_f64() {
            let report = desk.json(&format!("{md} --steps 100 --dt {dt}"));
            assert_close(
                &report["potential_energy"],
                case["nve"]["pe_100"].as_f64().unwrap(),
                later,
            );
            assert_close(
                &report["kinetic_energy"],
                case["nve"]["ke_100"].as_f64().unwrap(),
                later,
            );
        }
    }
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn real_files_match_lammps() {
    check_cases("cpu");
}

#[test]
#[ignore = "needs CORPUSCLE_DATA and a GPU"]
fn real_files_match_lammps_on_gpu() {
    check_cases("cuda");
}

/// LAMMPS data of so many cells of copper, less the first atoms.
fn copper(cells: usize, left_out: usize) -> String {
    let sites = (0..4 * cells.pow(3)).map(|site| {
        let (cell, basis) = (
            site / 4,
            [[0, 0, 0], [1, 1, 0], [1, 0, 1], [0, 1, 1]][site % 4],
        );
        [0, 1, 2].map(|axis| {
            (2 * (cell / cells.pow(axis as u32) % cells) + basis[axis]) as f64 * 3.615 / 2.0
        })
    });
    let rows = Vec::from_iter(
        (1..)
            .zip(sites.skip(left_out))
            .map(|(id, [x, y, z])| format!("{id} 1 {x} {y} {z}\n")),
    );
    let sides =
        ["x", "y", "z"].map(|axis| format!("0 {} {axis}lo {axis}hi\n", cells as f64 * 3.615));
    format!(
        "copper\n{} atoms\n1 atom types\n{}\nAtoms\n\n{}",
        rows.len(),
        sides.concat(),
        rows.concat()
    )
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn real_files_give_copper_its_vacancy_and_its_expansion() {
    let (desk, options) = (desk(), "--settings lammps/cu.settings --device cpu");
    desk.write("vacancy.data", &copper(4, 1));
    let energy = desk.json(&format!("md vacancy.data {options} --minimize"))["potential_energy"]
        .as_f64()
        .unwrap();
    assert!((energy + 255.0 * 3.54 - 1.2847).abs() < 5e-4, "{energy}");
    assert_close(
        &desk.json(&format!("md lammps/cu.data {options} --minimize"))["potential_energy"],
        -906.240_001,
        5e-7,
    );

    desk.write("crystal.data", &copper(5, 0));
    let report = desk.json(&format!("md crystal.data {options} --temperature 300 --pressure 0 --dt 0.004 --steps 5000 --average-from 1000 --sample-every 20"));
    let side = report["mean_volume"].as_f64().unwrap().cbrt() / 5.0;
    assert!((side - 3.6328).abs() < 1e-3, "{side}");
}

/// The energies are those of NIST's configurations, with Ewald's sum converged.
#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn real_files_of_water_have_nists_energies() {
    const KELVIN: f64 = 0.001_987_204_1;
    let desk = Desk::new();
    desk.write("spce", &format!("units real\npair_style lj/cut/coul/long 10\npair_coeff * * 0 1\npair_coeff 1 1 {} 3.16555789\npair_modify tail yes\nbond_style zero\nmass 1 16\nmass 2 1", 78.197_431_11 * KELVIN));
    for (number, side, energy) in [
        (1, 20, 9.953_87e4 - 823.715 - 587_317.23),
        (4, 30, 4.485_93e5 - 13_728.6 - 3_549_281.36),
    ] {
        let text =
            fs::read_to_string(real_file(&format!("answers/nist_spce/spce-{number}.xyz"))).unwrap();
        let row = |(index, line): (usize, &str)| {
            format!(
                "{} 1 {} {}\n",
                index + 1,
                ["1 -0.8476", "2 0.4238"][(index % 3).min(1)],
                line.trim().split_once(' ').unwrap().1
            )
        };
        let atoms = Vec::from_iter(text.lines().skip(2).enumerate().map(row));
        let bonds = Vec::from_iter(
            (1..=atoms.len())
                .filter(|id| id % 3 != 1)
                .map(|id| format!("{id} 1 {id} {}\n", id - (id - 1) % 3)),
        );
        let sides = ["x", "y", "z"]
            .map(|axis| format!("0 {side} {axis}lo {axis}hi\n"))
            .concat();
        desk.write("water.data", &format!("water\n{} atoms\n{} bonds\n2 atom types\n1 bond types\n{sides}\nAtoms # full\n\n{}\nBonds\n\n{}", atoms.len(), bonds.len(), atoms.concat(), bonds.concat()));
        assert_close(
            &desk.json("md water.data --settings spce --steps 0 --ewald-tolerance 1e-6")["potential_energy"],
            energy * KELVIN,
            5e-6,
        );
    }
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn real_files_in_charmms_styles_are_refused_by_line() {
    let expected = "peptide.settings, line 4: md does not have `pair_style lj/charmm/coul/long`";
    assert_fails(
        &desk(),
        "md peptide/data.peptide --settings peptide/peptide.settings --steps 0",
        1,
        expected,
    );
}
