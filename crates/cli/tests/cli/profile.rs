//! `profile`.

use std::f64::consts::PI;
use std::fs;

use corpuscle_io::snapshot::Units;
use glam::DVec3;

use crate::galaxy::{AXIS, KPC, MASS, RADIUS, SUNS, vector, write_galaxy};
use crate::{Desk, assert_close, assert_fails};

fn rows(desk: &Desk, heading: &str) -> Vec<Vec<f64>> {
    let text = fs::read_to_string(desk.path("p.csv")).unwrap();
    let (names, rows) = text.split_once('\n').unwrap();
    assert_eq!(
        names,
        format!("radius,density,enclosed_mass,circular_velocity,{heading}")
    );
    let numbers = |row: &str| row.split(',').map(|cell| cell.parse().unwrap()).collect();
    rows.lines().map(numbers).collect()
}

/// It has more bodies than the sample that the center is first sought in.
#[test]
fn a_plummer_sphere_has_its_profiles() {
    let desk = Desk::new();
    desk.json("generate plummer --bodies 200000 -o p.txt");
    let report =
        desk.json("profile p.txt --min-radius 0.2 --max-radius 3 --bins 16 -o p.csv -o p.png");
    assert!(vector(&report["center"]).length() < 0.05, "{report}");
    let (rows, scale) = (rows(&desk, "particles"), 3.0 * PI / 16.0);
    assert_eq!(rows.len(), 16);
    for row in rows {
        let softened = row[0].hypot(scale);
        let mass = (row[0] / softened).powi(3);
        assert_close(
            &row[1].into(),
            0.75 / PI * scale * scale / softened.powi(5),
            0.05,
        );
        assert_close(&row[2].into(), mass, 0.04);
        assert_close(&row[3].into(), (mass / row[0]).sqrt(), 0.02);
    }
}

#[test]
fn a_disk_has_its_profiles_in_physical_units() {
    let desk = Desk::new();
    write_galaxy(&desk, "g.hdf5", Some(Units::GADGET));
    let (min, max) = (0.25 * RADIUS, RADIUS * KPC);
    let report = desk.json(&format!(
        "profile g.hdf5 --type 0 --cylindrical --min-radius {min} --max-radius {max}kpc --bins 4 \
         --field temperature --length-unit kpc --mass-unit Msun -o p.csv"
    ));
    assert!(vector(&report["normal"]).distance(AXIS) < 1e-3);
    let surface_density = MASS * SUNS / (PI * (KPC * RADIUS).powi(2));
    let rows = rows(&desk, "particles,mean");
    for row in &rows {
        let mass = PI * row[0] * row[0] * surface_density;
        assert_close(&row[1].into(), surface_density, 0.01);
        assert_close(&row[2].into(), mass, 0.01);
        // G in kpc (km/s)² over a solar mass.
        assert_close(&row[3].into(), (4.3009e-6 * mass / row[0]).sqrt(), 0.01);
    }
    assert_close(&rows[0][5].into(), 1e4, 1e-3);
    assert_close(&rows[3][5].into(), 1e6, 1e-3);

    for (options, expected) in [
        ("--max-radius 6000", "over half the periodic box"),
        ("--min-radius 9 --max-radius 3", "would go from 9 to 3"),
        ("--field temperature", "temperature"),
    ] {
        assert_fails(
            &desk,
            &format!("profile g.hdf5 -o q.csv {options}"),
            1,
            expected,
        );
    }
}

#[test]
fn the_center_is_that_of_the_heaviest_clump_wherever_it_lies() {
    let desk = Desk::new();
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut point = || DVec3::from([(); 3].map(|()| random.f64()));
        // Every other time the heaviest is in a corner of the box.
        let clumps = [point() * f64::from(seed % 2 == 0), point(), point()];
        let mut text = "x y z m\n".to_owned();
        for index in 0..4000 {
            let (at, mass) = match clumps.get(index % 4) {
                Some(&clump) => (
                    clump + 0.05 * point().x * (point() - 0.5),
                    [5, 2, 2][index % 4],
                ),
                None => (point(), 9),
            };
            let [x, y, z] = at.rem_euclid(DVec3::ONE).to_array();
            text += &format!("{x} {y} {z} {mass}\n");
        }
        desk.write("c.txt", &text);
        let report = desk.json("profile c.txt --box 1 --periodic -o p.csv");
        let offset = vector(&report["center"]) - clumps[0];
        assert!(
            (offset - offset.round()).length() < 1e-3,
            "{seed}: {report}"
        );
    }
}
