//! `groups`.

use std::f64::consts::PI;
use std::fmt::Write;
use std::fs;

use crate::{Desk, assert_close, assert_fails};

#[test]
fn a_halo_across_a_corner_has_its_center_and_its_sphere() {
    let desk = Desk::new();
    // 27 bodies around (0, 0, 99.9) and 8 around (50.05, 50.05, 50.05), in a lattice of 125 strays.
    let mut text = String::new();
    for (count, start, step, speed) in [
        (5_i32, [10.0; 3], 19.0, 0),
        (2, [50.0; 3], 0.1, -1),
        (3, [-0.1, -0.1, 99.8], 0.1, 4),
    ] {
        for index in 0..count.pow(3) {
            let at = |axis: u32| {
                (start[axis as usize] + step * f64::from(index / count.pow(axis) % count) + 100.0)
                    % 100.0
            };
            writeln!(text, "2 {} {} {} {speed} 0 0", at(0), at(1), at(2)).unwrap();
        }
    }
    desk.write("box.txt", &text);
    let run = "groups box.txt --box 100 --periodic --linking-length 0.01";
    let report = desk.json(&format!(
        "{run} --min-members 5 --labels labels.npy -o halos.csv -o halos.hdf5"
    ));
    assert!(
        report["groups"] == 2 && report["largest"] == 27 && report["precision"] == "f64",
        "{report}"
    );
    assert_close(&report["linking_distance"], 1.0 / 160f64.cbrt(), 1e-12);
    assert_eq!(
        desk.npy::<i32>("labels.npy").1,
        [&[-1; 125][..], &[1; 8], &[0; 27]].concat()
    );

    let catalog = fs::read_to_string(desk.path("halos.csv")).unwrap();
    let lines = Vec::from_iter(catalog.lines());
    assert_eq!(
        lines[0],
        "members,mass,x,y,z,vx,vy,vz,m200,r200,core_x,core_y,core_z"
    );
    let radius = (54.0 / (4.0 / 3.0 * PI * 200.0 * 320e-6)).cbrt();
    for (cell, expected) in lines[1]
        .split(',')
        .zip([27.0, 54.0, 0.0, 0.0, 99.9, 4.0, 0.0, 0.0, 54.0, radius])
    {
        let error = (cell.parse::<f64>().unwrap() - expected).abs();
        assert!(error.min((error - 100.0).abs()) < 1e-9, "{}", lines[1]);
    }

    assert_eq!(desk.json(run)["groups"], 1);
    assert_eq!(
        desk.json("groups box.txt --linking-distance 0.15 --min-members 8")["largest"],
        8
    );
    assert_eq!(
        desk.json("groups box.txt --linking-distance 0.01 -o none.csv -o none.hdf5")["groups"],
        0
    );
    assert_fails(&desk, &format!("{run} --linking-distance 1"), 2, "not both");
    assert_fails(&desk, &format!("{run} -o box.txt"), 2, "must end in .csv");
}
