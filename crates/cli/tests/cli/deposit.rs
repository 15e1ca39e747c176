//! `deposit`.

use std::fs;

use serde_json::json;

use crate::clouds::{SCHEMES, assert_l2, cloud, deposit, periodic, real, write};
use crate::{Desk, assert_close, assert_fails};

fn meshes_match_a_plain_loop(device: &str) {
    let desk = Desk::new();
    let (mut gas, dark) = (
        cloud(1, 700, |u| 30.0 * u - 10.0),
        cloud(2, 300, |u| 6.0 * u),
    );
    gas.masses = (0..700).map(|index| 0.3 + f64::from(index % 7)).collect();
    write(
        &desk,
        "box",
        &periodic([6.0, 4.0, 5.0]),
        &[(0, &gas), (1, &dark)],
    );
    let whole = [(7, 6.0, 0.0), (7, 4.0, 0.0), (7, 5.0, 0.0)];
    let cut = [(3, 9.0, -1.0), (20, 8.0, 0.5), (5, 7.0, 2.0)];
    let region = "--mesh 3x20x5 --box 9,8,7 --origin -1,0.5,2";
    for (scheme, order) in SCHEMES {
        let check = |options: &str, clouds: &[&_], axes: &[(usize, f64, f64)], periodic| {
            let expected = deposit(clouds, axes, order, periodic);
            let run = format!("deposit box --scheme {scheme} {options} --device {device} -o m.npy");
            desk.json(&run);
            let (shape, mesh) = desk.npy::<f32>("m.npy");
            assert!(shape.into_iter().eq(axes.iter().map(|axis| axis.0 as u64)));
            assert_l2(&mesh, &expected, 1e-5);
            let report = desk.json(&format!("{run} --precision f64"));
            assert_l2(&desk.npy::<f64>("m.npy").1, &expected, 1e-12);
            assert_close(&report["mass_on_mesh"], expected.iter().sum(), 1e-12);
        };
        check("--mesh 7", &[&gas, &dark], &whole, true);
        check("--mesh 7,7 --type 1", &[&dark], &whole[..2], true);
        check(
            &format!("{region} --type 0 --periodic"),
            &[&gas],
            &cut,
            true,
        );
        check(&format!("{region} --open"), &[&gas, &dark], &cut, false);
    }
}

#[test]
fn meshes_match_a_plain_loop_on_cpu() {
    meshes_match_a_plain_loop("cpu");
}

#[test]
#[ignore = "needs a GPU"]
fn meshes_match_a_plain_loop_on_gpu() {
    meshes_match_a_plain_loop("cuda");
}

#[test]
fn narrowing_loses_no_more_than_it_must() {
    let desk = Desk::new();
    let check = |particles, side: f64, origin: f64, options: &str, tolerance| {
        let mut header = periodic([side; 3]);
        header.dimensions = Some(1);
        write(&desk, "line", &header, &[(1, &particles)]);
        desk.json(&format!(
            "deposit line --mesh 20000 --origin {origin} {options} -o m.npy"
        ));
        let expected = deposit(
            &[&particles],
            &[(20_000, side, origin)],
            2,
            options.is_empty(),
        );
        assert_l2(&desk.npy::<f32>("m.npy").1, &expected, tolerance);
    };
    let single = |x: f64| f64::from(x as f32);
    for options in ["", "--open"] {
        // Moving these by a box or by half of one would cost over 1e-4.
        check(
            cloud(3, 500, |u| single(67.77 * u)),
            67.77,
            0.0,
            options,
            1e-5,
        );
        check(cloud(4, 500, |u| single(5e4 * u)), 5e4, 0.0, options, 1e-5);
        check(
            cloud(5, 500, |u| single(5e5 + 2e3 * u)),
            2e3,
            5e5,
            options,
            1e-5,
        );
        // Narrowed as they are, these would be off by hundreds of cells.
        check(cloud(6, 500, |u| 1e9 + 1e3 * u), 1e3, 1e9, options, 5e-4);
    }
    check(cloud(7, 500, |u| 5e4 - 500.0 * u), 5e4, 0.0, "", 1e-5);
}

#[test]
fn an_open_mesh_says_what_it_left_out() {
    let desk = Desk::new();
    // The nodes are at 0 to 3: half of the second body falls beyond them, and all of the third.
    desk.write("table", "1 1 1 1\n2 3.5 1 1\n5 1e60 1 1\n");
    let run = "deposit table --mesh 4 --box 4 -o m.npy";
    let report = desk.json(&format!("{run} --open"));
    assert_close(&report["mass_outside"], 6.0, 1e-6);
    assert_close(&report["mass_on_mesh"], 2.0, 1e-6);
    let notes = desk.run(&format!("{run} --open")).stderr;
    assert!(String::from_utf8_lossy(&notes).contains("(75.0000% of all) fell beyond"));
    assert_close(
        &desk.json(&format!("{run} --periodic"))["mass_on_mesh"],
        8.0,
        1e-6,
    );

    desk.write("table", "0.1 1.1 1.2 1.3\n0.7 2.9 0.1 1\n");
    assert_eq!(desk.json(&format!("{run} --open"))["mass_outside"], 0.0);
}

#[test]
fn a_file_that_is_not_periodic_is_wrapped_only_if_asked() {
    let desk = Desk::new();
    let mut header = periodic([1.0; 3]);
    header.periodic = Some(false);
    write(&desk, "open", &header, &[(1, &cloud(8, 10, |u| u))]);
    for (options, wraps) in [("", false), ("--periodic", true), ("--open", false)] {
        let report = desk.json(&format!("deposit open --mesh 2 -o m.h5 {options}"));
        assert!(report["periodic"] == wraps && (report["mass_outside"] == 0.0) == wraps);
    }
    assert!(fs::read(desk.path("m.h5")).unwrap().starts_with(b"\x89HDF"));
}

#[test]
fn grams_stream_under_a_memory_limit_and_come_out_as_f64() {
    let desk = Desk::new();
    let mut gas = cloud(9, 100_000, |u| 3e24 * u);
    for spread in [0.0, 1e36] {
        gas.masses = (0..100_000)
            .map(|index| 1e40 + spread * f64::from(index))
            .collect();
        write(&desk, "big", &periodic([3e24; 3]), &[(0, &gas)]);
        desk.json("deposit big --mesh 8 --memory-limit 1MB -o m.npy");
        let expected = deposit(&[&gas], &[(8, 3e24, 0.0); 3], 2, true);
        assert_l2(&desk.npy::<f64>("m.npy").1, &expected, 1e-6);
    }
}

#[test]
fn a_reproducible_mesh_ignores_the_order_of_the_file() {
    let desk = Desk::new();
    let mut gas = cloud(10, 100_000, |u| u);
    gas.masses = (0..100_000).map(|index| 0.1 * f64::from(index)).collect();
    for name in ["forward", "backward"] {
        write(&desk, name, &periodic([1.0; 3]), &[(0, &gas)]);
        desk.json(&format!(
            "deposit {name} --mesh 20 --reproducible --precision f64 -o {name}.npy"
        ));
        gas.positions.reverse();
        gas.masses.reverse();
    }
    assert!(desk.npy::<f64>("forward.npy") == desk.npy("backward.npy"));
}

#[test]
fn bad_requests_are_refused_and_write_nothing() {
    let desk = Desk::new();
    desk.write("table", "1 0 0 0\n");
    let mut gas = cloud(11, 70_000, |u| u);
    gas.positions[66_000] = [0.123_456; 3];
    write(&desk, "nan", &periodic([1.0; 3]), &[(0, &gas)]);
    let mut bytes = fs::read(desk.path("nan")).unwrap();
    let at = (bytes.array_windows()).position(|word| *word == 0.123_456f64.to_le_bytes());
    bytes[at.unwrap()..][..8].copy_from_slice(&f64::NAN.to_le_bytes());
    fs::write(desk.path("nan"), bytes).unwrap();
    for (options, code, words) in [
        ("table --mesh 4", 1, "give --box"),
        ("table --mesh 4 --box 1 --type 0", 1, "present are [1]"),
        (
            "table --mesh 4 --box 1e60 --precision f32",
            1,
            "--precision f64",
        ),
        ("table --mesh 30000 --box 1", 1, "the mesh's nodes must be"),
        ("table --mesh 99 --box 1 --memory-limit 1MB", 1, ": needs "),
        (
            "table --mesh 4 --box 1 -o absent/m.npy",
            1,
            "no folder absent",
        ),
        (
            "nan --mesh 4 --memory-limit 1MB",
            1,
            "NaN for particle 66000",
        ),
        ("table --mesh 0", 2, "positive whole number"),
        ("table --mesh 2,2,2,2", 2, "at most three"),
        ("table --mesh 2,2 --box 1,2,3", 2, "equally many"),
        ("table --mesh 2 -o m.png", 2, ".npy or .hdf5"),
    ] {
        assert_fails(&desk, &format!("deposit {options} -o m.npy"), code, words);
    }
    assert!(!desk.path("m.npy").exists());
    assert_fails(
        &desk,
        "bench deposit/1024 --memory-limit 1GB",
        1,
        ": needs ",
    );
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn real_files_match_a_plain_loop() {
    let desk = Desk::new();
    for (file, options, dimensions) in [
        ("hdf5/swift_2023_mhd_glass32.hdf5", "", 3),
        ("hdf5/swift_old_glassCube_16.hdf5", "", 3),
        ("hdf5/swift_2019_sodshock_2d.hdf5", "", 2),
        ("hdf5/gizmo_soundwave_ics.hdf5", "", 1),
        ("hdf5/arepo_cosmo_zoom_cutout_247.hdf5", "", 3),
        ("hdf5/arepo_noncomoving_cutout_007.hdf5", "", 3),
        ("hdf5/simspin_eagle_cutout.hdf5", "", 3),
        ("gadget-binary/lcdm_gas_littleendian.dat", "--box 50000", 3),
    ] {
        let types = real(&desk, file);
        let report = desk.json(&format!(
            "deposit real --mesh 40 --scheme tsc --periodic {options} -o m.npy"
        ));
        assert_eq!(report["mesh"], json!(vec![40; dimensions]), "{file}");
        let sides = report["box"].as_array().unwrap().iter();
        let axes: Vec<_> = sides
            .map(|side| (40, side.as_f64().unwrap(), 0.0))
            .collect();
        let expected = deposit(&Vec::from_iter(&types), &axes, 3, true);
        assert_l2(&desk.npy::<f32>("m.npy").1, &expected, 1e-5);
    }
}
