//! `md` runs what its file holds: the force field, the units, the dimensions and the frozen atoms.

use std::fmt::Write;

use crate::md::lennard_jones;
use crate::md_files::last_frame;
use crate::{Desk, assert_close, assert_fails, assert_says};

/// LAMMPS data of one type with mass 40, whose box starts at `low`.
fn data(title: &str, [low, high]: [[f64; 3]; 2], sections: &str, positions: &[[f64; 3]]) -> String {
    let mut text = format!("{title}\n\n{} atoms\n1 atom types\n", positions.len());
    for (axis, name) in ['x', 'y', 'z'].into_iter().enumerate() {
        writeln!(text, "{} {} {name}lo {name}hi", low[axis], high[axis]).unwrap();
    }
    write!(text, "\nMasses\n\n1 40\n\n{sections}\n\nAtoms # atomic\n\n").unwrap();
    for (id, [x, y, z]) in (1..).zip(positions) {
        writeln!(text, "{id} 1 {x} {y} {z}").unwrap();
    }
    text
}

/// Two atoms 4 apart.
fn dimer(title: &str, sections: &str) -> String {
    data(
        title,
        [[0.0; 3], [30.0; 3]],
        sections,
        &[[9.0; 3], [13.0, 9.0, 9.0]],
    )
}

#[test]
fn pair_styles_are_matched_exactly() {
    let desk = Desk::new();
    let ([energy, _], end) = (lennard_jones(0.24, 3.4, 4.0), lennard_jones(0.24, 3.4, 8.0));
    let run = "md in --cutoff 8 --steps 0 --precision f64";
    for (style, row, expected) in [
        ("", "0.24 3.4", Some(energy)),
        ("# lj/cut/coul/long/omp", "0.24 3.4", Some(energy)),
        ("# lj/cut", "0.24 3.4 3.9", Some(0.0)),
        ("# modified epsilon and sigma", "0.24 3.4", Some(energy)),
        (
            "# lj/smooth/linear",
            "0.24 3.4",
            Some(energy - end[0] - end[1] / 2.0),
        ),
        ("# buck", "900 0.5 0", Some(900.0 * (-8f64).exp())),
        ("# lj/cut/coul/cut/soft", "0.24 3.4 1", None),
        ("# morse", "1 1 4", Some(-1.0)),
        ("# soft", "1", None),
    ] {
        desk.write(
            "in",
            &dimer("argon", &format!("Pair Coeffs {style}\n\n1 {row}")),
        );
        match expected {
            Some(expected) => assert_close(&desk.json(run)["potential_energy"], expected, 1e-12),
            None => assert_fails(&desk, run, 1, &style[2..]),
        }
    }
    let replaced = desk.json(&format!("{run} --epsilon 0.24 --sigma 3.4"));
    assert_close(&replaced["potential_energy"], energy, 1e-12);
}

#[test]
fn the_force_field_is_printed_and_stays_with_the_state() {
    let desk = Desk::new();
    desk.write("in", &dimer("argon", "Pair Coeffs # lj/cut\n\n1 0.24 3.4"));
    let run = "md in --cutoff 8 --steps 0 -o end.xyz --checkpoint c.hdf5";
    assert_says(
        &desk,
        run,
        "potential: Lennard-Jones from the file, ε = 0.24, σ = 3.4",
    );
    for (arguments, epsilon) in [
        ("end.xyz", 0.24),
        ("c.hdf5", 0.24),
        ("in --cutoff 8 --epsilon 2", 2.0),
    ] {
        let report = desk.json(&format!("md {arguments} --steps 0"));
        assert_close(
            &report["potential_energy"],
            lennard_jones(epsilon, 3.4, 4.0)[0],
            1e-5,
        );
    }
}

/// The constants here are from the SI's definitions, which LAMMPS's match to five digits.
#[test]
fn real_and_metal_units_are_converted_and_others_refused() {
    let desk = Desk::new();
    let (gram_per_mole, boltzmann, volume) = (1e-3 / 6.022_140_76e23, 1.380_649e-23, 27e-27);
    for (units, joule, second, pascal) in [
        ("real", 4184.0 / 6.022_140_76e23, 1e-15, 101_325.0),
        ("metal", 1.602_176_634e-19, 1e-12, 1e5),
    ] {
        let title = format!("LAMMPS data file via write_data, timestep = 0, units = {units}");
        // 100 m/s each, toward each other.
        let speed = 100.0 * second / 1e-10;
        let sections = format!(
            "Pair Coeffs # lj/cut\n\n1 0.24 3.4\n\nVelocities\n\n1 {speed} 0 0\n2 -{speed} 0 0"
        );
        desk.write("in", &dimer(&title, &sections));
        let kinetic = 40.0 * gram_per_mole * 1e4;
        desk.json("md in --cutoff 8 --steps 0 -o same.xyz");
        let report = desk.json("md same.xyz --steps 0");
        assert_close(&report["kinetic_energy"], kinetic / joule, 1e-5);
        assert_close(
            &report["temperature"],
            2.0 * kinetic / 3.0 / boltzmann,
            1e-5,
        );
        let virial = lennard_jones(0.24, 3.4, 4.0)[1] * joule;
        assert_close(
            &report["pressure"],
            (2.0 * kinetic + virial) / 3.0 / volume / pascal,
            1e-4,
        );
        let later = desk.json("md in --cutoff 8 --steps 300");
        assert_close(
            &later["energy_final"],
            report["energy_final"].as_f64().unwrap(),
            1e-3,
        );

        desk.write("bare", &dimer(&title, ""));
        assert_fails(&desk, "md bare --cutoff 8 --steps 0", 1, "no `Pair Coeffs`");
    }
    desk.write(
        "in",
        &dimer("units = si", "Pair Coeffs # lj/cut\n\n1 0.24 3.4"),
    );
    assert_fails(&desk, "md in --cutoff 8 --steps 0", 1, "not `si`");
    desk.write(
        "in",
        "2\nProperties=species:S:1:pos:R:3:radius:R:1\nX 0 0 0 2\nX 4 0 0 2\n",
    );
    assert_fails(&desk, "md in --cutoff 8 --steps 0", 1, "diameters");
}

#[test]
fn flat_data_has_two_dimensions_and_a_shrink_wrapped_box_is_refused() {
    let desk = Desk::new();
    let lattice = |layers: usize| {
        Vec::from_iter(
            (0..16 * layers).map(|at| [at % 4, at / 4 % 4, at / 16].map(|n| 1.1 * n as f64)),
        )
    };
    let (run, bond) = (
        "md in --cutoff 1.2 --steps 0",
        lennard_jones(1.0, 1.0, 1.1)[0],
    );
    desk.write(
        "in",
        &data("", [[0.0, 0.0, -0.5], [4.4, 4.4, 0.5]], "", &lattice(1)),
    );
    let report = desk.json(run);
    assert_close(&report["potential_energy"], 32.0 * bond, 1e-5);
    assert!(report["dimensions"] == 2 && desk.json("neighbors in --cutoff 1.2")["pairs"] == 32);

    desk.write(
        "in",
        &data("", [[0.0; 3], [4.4, 4.4, 1.1]], "", &lattice(1)),
    );
    assert_fails(&desk, run, 1, "--periodic=xy");
    assert_close(
        &desk.json(&format!("{run} --periodic"))["potential_energy"],
        48.0 * bond,
        1e-5,
    );

    for margin in [0.0, 4e-4, 4.123_456_7e-4] {
        let bounds = [[0.0, 0.0, -margin], [4.4, 4.4, 2.2 + margin]];
        desk.write("in", &data("", bounds, "", &lattice(3)));
        assert_fails(&desk, run, 1, "--periodic=xy");
    }
    assert_close(
        &desk.json(&format!("{run} --periodic=xy"))["potential_energy"],
        128.0 * bond,
        1e-5,
    );

    desk.json("generate hexagonal --cells 5 --temperature 1 -o flat.xyz");
    assert_close(
        &desk.json("md flat.xyz --cutoff 2.5 --steps 0")["temperature"],
        1.0,
        1e-6,
    );
}

#[test]
fn frozen_atoms_stay_through_a_resumed_run() {
    let desk = Desk::new();
    desk.write(
        "in",
        "2\nProperties=species:S:1:pos:R:3:move_mask:L:1\nAr 0 0 0 F\nAr 1 0 0 T\n",
    );
    desk.json("md in --cutoff 3 --steps 10 --langevin 1 --checkpoint c.hdf5");
    desk.json("md c.hdf5 --resume --steps 20 -o end.xyz");
    let end = last_frame(&desk, "end.xyz");
    // Centering rounds the positions to f32 once.
    assert!(end.positions[0].iter().all(|x| x.abs() < 1e-7) && end.positions[1][0] > 1.01);
    assert_eq!(end.frozen, [[true; 3], [false; 3]]);
}

/// A free particle's mean squared displacement is 6 (T/γ)(t − (1 − exp(−γt))/γ).
#[test]
fn stages_that_start_from_each_other_have_noise_of_their_own() {
    let desk = Desk::new();
    desk.json("generate sc --cells 8 --temperature 1 -o s.xyz");
    let start = last_frame(&desk, "s.xyz");
    for _ in 0..10 {
        desk.json("md s.xyz --cutoff 1 --epsilon 0 --langevin 1 --dt 0.05 --steps 4 -o s.xyz");
    }
    let (end, side) = (
        last_frame(&desk, "s.xyz"),
        start.cell.unwrap().vectors[0][0],
    );
    let moved = |atom: usize, axis: usize| {
        end.positions[atom][axis] + side * f64::from(end.images[atom][axis])
            - start.positions[atom][axis]
    };
    let squares: f64 = (0..3 * 512).map(|at| moved(at / 3, at % 3).powi(2)).sum();
    assert_close(&(squares / 512.0).into(), 6.0 * (1.0 + (-2f64).exp()), 0.15);
}

#[test]
fn the_default_time_step_suits_a_hot_start() {
    let desk = Desk::new();
    desk.json("generate fcc --cells 4 -o fcc.xyz");
    let run = |temperature| {
        desk.json(&format!(
            "md fcc.xyz --cutoff 2.5 --steps 200 --temperature {temperature}"
        ))
    };
    assert_eq!(run(1.44)["dt"], 0.005);
    for temperature in [30.0, 1000.0, 1e5] {
        let report = run(temperature);
        assert!(
            report["energy_drift"].as_f64().unwrap().abs() < 3e-3,
            "{report}"
        );
    }
}
