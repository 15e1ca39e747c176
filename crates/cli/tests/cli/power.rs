//! `power`.

use std::f64::consts::TAU;
use std::fs;

use corpuscle_io::snapshot::{Header, Particles};

use crate::clouds::{assert_l2, cloud, periodic, real, write};
use crate::{Desk, assert_close, assert_fails};

const SIDE: f64 = 50.0;

fn column(desk: &Desk, name: &str) -> Vec<f64> {
    let text = fs::read_to_string(desk.path("p.csv")).unwrap();
    let mut rows = text.lines().map(|line| line.split(','));
    let index = rows
        .next()
        .unwrap()
        .position(|found| found == name)
        .unwrap();
    rows.map(|mut row| row.nth(index).unwrap().parse().unwrap())
        .collect()
}

/// The first three bins, by summing over the particles for each mode, with no mesh.
fn by_direct_sum(fields: [&[&Particles]; 2], side: f64) -> Vec<f64> {
    let mut bins = [[0.0; 2]; 3];
    for mode in
        (0..343).map(|index| [index / 49, index / 7 % 7, index % 7].map(|n| f64::from(n - 3)))
    {
        let length = mode.iter().map(|n| n * n).sum::<f64>().sqrt().round() as usize;
        let Some(bin) = bins.get_mut(length.wrapping_sub(1)) else {
            continue;
        };
        let [a, b] = fields.map(|clouds| {
            let mut sums = [0.0; 3];
            for (x, mass) in clouds
                .iter()
                .flat_map(|cloud| cloud.positions.iter().zip(&cloud.masses))
            {
                let phase = TAU / side * (mode[0] * x[0] + mode[1] * x[1] + mode[2] * x[2]);
                sums = [
                    sums[0] + mass * phase.cos(),
                    sums[1] + mass * phase.sin(),
                    sums[2] + mass,
                ];
            }
            [sums[0] / sums[2], sums[1] / sums[2]]
        });
        *bin = [bin[0] + a[0] * b[0] + a[1] * b[1], bin[1] + 1.0];
    }
    bins.map(|[sum, modes]| side.powi(3) * sum / modes).into()
}

fn spectra_match_direct_sums(device: &str) {
    let desk = Desk::new();
    let (mut gas, mut dark) = (
        cloud(1, 3000, |u| SIDE * u * u),
        cloud(2, 2000, |u| SIDE * (3.0 + u.powi(3))),
    );
    gas.masses = (0..3000)
        .map(|index| 1e40 * f64::from(1 + index % 2))
        .collect();
    dark.masses = vec![3e40; 2000];
    write(&desk, "box", &periodic([SIDE; 3]), &[(0, &gas), (1, &dark)]);
    write(&desk, "halos", &Header::default(), &[(4, &dark)]);
    let check = |options: &str, fields: [&[&Particles]; 2]| {
        let report = desk.json(&format!(
            "power box --mesh 48 --device {device} -o p.csv {options}"
        ));
        assert_l2(
            &column(&desk, "power")[..3],
            &by_direct_sum(fields, SIDE),
            1e-4,
        );
        report["shot_noise"].clone()
    };
    // V Σm² / (Σm)²
    let expected = SIDE.powi(3) * (1500.0 * 5.0 + 2000.0 * 9.0) / 10500f64.powi(2);
    assert_close(&check("", [&[&gas, &dark]; 2]), expected, 1e-6);
    let options = "--type 1 --scheme pcs --precision f64 --reproducible";
    assert_close(&check(options, [&[&dark]; 2]), SIDE.powi(3) / 2000.0, 1e-12);
    assert_eq!(check("--type 0 --cross 1", [&[&gas], &[&dark]]), 0.0);
    check("--cross-file halos", [&[&gas, &dark], &[&dark]]);
    assert!(
        fs::read_to_string(desk.path("p.csv"))
            .unwrap()
            .starts_with("k,power,modes\n")
    );
    assert_eq!(column(&desk, "k").len(), 24);
    assert_eq!(column(&desk, "modes")[..3], [18.0, 62.0, 98.0]);
}

#[test]
fn spectra_match_direct_sums_on_cpu() {
    spectra_match_direct_sums("cpu");
}

#[test]
#[ignore = "needs a GPU"]
fn spectra_match_direct_sums_on_gpu() {
    spectra_match_direct_sums("cuda");
}

#[test]
fn velocities_make_a_wave_along_the_line_of_sight_alone() {
    let desk = Desk::new();
    let mut lattice = cloud(0, 4096, |u| u);
    for index in 0..4096 {
        let position = [index / 256, index / 16 % 16, index % 16].map(|n| n as f64 * SIDE / 16.0);
        lattice.positions[index] = position;
        lattice.velocities[index] = [(2.0 * TAU * position[0] / SIDE).sin(), 0.0, 0.0];
    }
    write(&desk, "box", &periodic([SIDE; 3]), &[(1, &lattice)]);
    let run = "power box --mesh 32 --scheme pcs --redshift-space 0.04 -o p.csv";
    desk.json(&format!("{run} --multipoles x -o p.png"));
    // δ has the amplitude 0.04 k, in 2 of the second bin's 62 modes, with μ = ±1.
    let monopole = SIDE.powi(3) * (0.04 * TAU / SIDE).powi(2) * 2.0 / 62.0;
    for (name, factor) in [("power", 1.0), ("quadrupole", 5.0), ("hexadecapole", 9.0)] {
        assert_l2(
            &column(&desk, name)[..3],
            &[0.0, factor * monopole, 0.0],
            1e-2,
        );
    }
    assert!(image::image_dimensions(desk.path("p.png")).unwrap().0 > 960);
    desk.json(run);
    assert!(column(&desk, "quadrupole")[1].abs() < 1e-4 * monopole);
}

#[test]
fn corrections_keep_streamed_noise_flat_and_can_be_turned_off() {
    let desk = Desk::new();
    write(
        &desk,
        "box",
        &periodic([SIDE; 3]),
        &[(1, &cloud(3, 200_000, |u| SIDE * u))],
    );
    let last_bin = |options: &str| {
        let report = desk.json(&format!(
            "power box --mesh 32 --memory-limit 2MB -o p.csv {options}"
        ));
        assert_close(&report["shot_noise"], SIDE.powi(3) / 2e5, 1e-9);
        column(&desk, "power")[15] / report["shot_noise"].as_f64().unwrap()
    };
    let flat = last_bin("");
    assert!((flat - 1.0).abs() < 0.08, "{flat}");
    assert!(last_bin("--no-interlacing") > 1.05 * flat);
    assert!(last_bin("--no-compensation") < 0.2 * flat);
}

#[test]
fn what_has_no_spectrum_is_refused() {
    let desk = Desk::new();
    let (mut points, mut flat) = (cloud(4, 10, |u| u), periodic([1.0; 3]));
    flat.dimensions = Some(2);
    points.velocities[7] = [9.0; 3];
    write(&desk, "flat", &flat, &[(1, &points)]);
    write(&desk, "oblong", &periodic([1.0, 1.0, 2.0]), &[(1, &points)]);
    write(&desk, "cube", &periodic([2.0; 3]), &[(1, &points)]);
    write(&desk, "small", &periodic([1.0; 3]), &[(1, &points)]);
    desk.write("massless", "0 0 0 0\n");
    for (options, code, words) in [
        ("massless --mesh 4", 1, "give --box"),
        ("massless --mesh 4 --box 1", 1, "no mass"),
        ("flat --mesh 4", 1, "2-D run"),
        ("oblong --mesh 4", 1, "not a cube"),
        (
            "cube --mesh 4 --cross-file small",
            1,
            "not a cube of side 2",
        ),
        ("cube --mesh 4 --cross 3", 1, "type 3"),
        ("cube --mesh 4 --redshift-space 1e308", 1, "particle 7"),
        ("cube --mesh 512 --memory-limit 1MB", 1, ": needs "),
        ("cube --mesh 30000", 1, "the mesh's nodes must be"),
        ("cube --mesh 1", 2, "--mesh"),
    ] {
        assert_fails(&desk, &format!("power {options} -o p.csv"), code, words);
    }
    assert!(!desk.path("p.csv").exists());
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn real_files_have_the_spectrum_of_a_direct_sum() {
    let desk = Desk::new();
    let types = real(&desk, "gadget-binary/lcdm_gas_littleendian.dat");
    assert_fails(&desk, "power real --mesh 128 -o p.csv", 1, "give --box");
    desk.json("power real --mesh 128 --box 50000 -o p.csv -o p.png");
    let expected = by_direct_sum([&Vec::from_iter(&types); 2], 5e4);
    assert_l2(&column(&desk, "power")[..3], &expected, 1e-3);
}

#[test]
fn initial_conditions_follow_linear_theory_in_any_bins_and_in_redshift_space() {
    let desk = Desk::new();
    desk.json("generate cosmology --cells 32 --box 1000 --redshift 49 --fixed-amplitude -o u.hdf5");
    let measure = |options: &str| {
        let report = desk.json(&format!(
            "power u.hdf5 --mesh 32 -o p.csv -o p.png {options}"
        ));
        let text = std::fs::read_to_string(desk.path("p.csv")).unwrap();
        let numbers =
            |row: &str| Vec::from_iter(row.split(',').map(|cell| cell.parse::<f64>().unwrap()));
        (report, Vec::from_iter(text.lines().skip(1).map(numbers)))
    };
    let sum = |rows: &[Vec<f64>]| rows.iter().map(|row| row[1] * row[2]).sum::<f64>();
    let (report, plain) = measure("--linear");
    for row in &plain[1..4] {
        crate::assert_close(&row[1].into(), row[3], 0.03);
    }

    let (_, merged) = measure("--log-bins 4 --subtract-shot-noise --unit kpc/h");
    let modes: f64 = plain.iter().map(|row| row[2]).sum();
    let expected = 1e9 * (sum(&plain) - modes * report["shot_noise"].as_f64().unwrap());
    assert_eq!(merged.len(), 4);
    crate::assert_close(&sum(&merged).into(), expected, 1e-5);

    // Kaiser's 1 + 2f/3 + f²/5, with f = 1 so early.
    let (_, shifted) = measure("--redshift-space auto");
    crate::assert_close(
        &(sum(&shifted[..4]) / sum(&plain[..4])).into(),
        28.0 / 15.0,
        0.02,
    );
}
