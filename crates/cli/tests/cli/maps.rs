//! `project`.

use corpuscle_io::snapshot::{Header, Particles, Writer};
use serde_json::json;

use crate::{Desk, assert_close, real_file};

/// Gas of mass 2 and 6 at 100 and 300 K in a periodic box; the first straddles a face.
fn write_gas(desk: &Desk) {
    let mut gas = Particles::default();
    gas.positions = vec![[0.0, 1.5, 0.5], [2.5, 0.5, 3.5]];
    (gas.masses, gas.smoothing_lengths) = (vec![2.0, 6.0], vec![0.4, 0.3]);
    gas.fields = vec![vec![100.0, 300.0]];
    let mut header = Header::default();
    (header.box_size, header.periodic) = (Some([4.0; 3]), Some(true));
    Writer::new(&header)
        .field_names(&["Temperature"])
        .write(desk.path("gas.hdf5"), &[(0, &gas)])
        .unwrap();
}

/// The pixels above zero, as (row, column, value), of a 4 × 4 map.
#[track_caller]
fn assert_map(desk: &Desk, options: &str, expected: &[(usize, usize, f64)]) {
    desk.json(&format!("project gas.hdf5 --pixels 4 -o m.npy {options}"));
    let (shape, map) = desk.npy::<f32>("m.npy");
    assert_eq!(shape, [4, 4]);
    assert_eq!(
        map.iter().filter(|&&pixel| pixel > 0.0).count(),
        expected.len(),
        "{options}: {map:?}"
    );
    for &(row, column, value) in expected {
        assert_close(&map[4 * row + column].into(), value, 2e-3);
    }
}

fn views_by_hand(device: &str) {
    let desk = Desk::new();
    write_gas(&desk);
    let check = |options: &str, expected| {
        assert_map(&desk, &format!("{options} --device {device}"), expected)
    };
    check("", &[(1, 0, 1.0), (1, 3, 1.0), (0, 2, 6.0)]);
    check("--axis x", &[(0, 1, 2.0), (3, 0, 6.0)]);
    check(
        "--normal 0,1,0 --up 1,0,0",
        &[(0, 0, 1.0), (3, 0, 1.0), (2, 3, 6.0)],
    );
    check(
        "--open --center 2,2,2 --width 4",
        &[(1, 0, 1.0), (0, 2, 6.0)],
    );
    check("--center 2,2,7 --depth 2", &[(0, 2, 6.0)]);
    check(
        "--field temperature --exact",
        &[(1, 0, 100.0), (1, 3, 100.0), (0, 2, 300.0)],
    );
    check(
        "--weight Temperature",
        &[(1, 0, 50.0), (1, 3, 50.0), (0, 2, 300.0)],
    );
    // A cubic spline's central plane holds 4/(3 · radius) · 21/20 of its mass per unit depth.
    check("--slice --center 2,2,3.5", &[(0, 2, 6.0 * 1.4 / 0.3)]);
}

#[test]
fn views_match_maps_by_hand() {
    views_by_hand("cpu");
}

#[test]
#[ignore = "needs a GPU"]
fn views_match_maps_by_hand_on_gpu() {
    views_by_hand("cuda");
}

#[test]
fn default_views_hold_all_the_mass_in_every_format() {
    let desk = Desk::new();
    write_gas(&desk);
    let report = desk.json("project gas.hdf5 --pixels 50x30 -o m.png -o m.hdf5");
    assert_close(&report["mass_in_view"], 8.0, 1e-5);
    assert_close(&report["pixel_area"], 16.0 / 1500.0, 1e-12);
    assert_eq!(
        image::image_dimensions(desk.path("m.png")).unwrap(),
        (50, 30)
    );
    assert!(
        std::fs::read(desk.path("m.hdf5"))
            .unwrap()
            .starts_with(b"\x89HDF")
    );

    let report = desk.json(
        "project gas.hdf5 --open --normal 1,2,3 --pixels 40 --figure --cmap viridis -o f.png",
    );
    assert_close(&report["mass_in_view"], 8.0, 1e-5);
    assert_eq!(report["pixels"], json!([40, 40]));
    assert!(image::image_dimensions(desk.path("f.png")).unwrap().0 > 400);
}

#[test]
fn a_snapshot_larger_than_the_memory_limit_streams() {
    let desk = Desk::new();
    let (mut gas, count) = (Particles::default(), 100_000);
    gas.positions = (0..count)
        .map(|index| [1.1, 2.3, 3.7].map(|rate| (rate * index as f64).sin()))
        .collect();
    // Grams, which f32 cannot hold.
    (gas.masses, gas.smoothing_lengths) = (vec![1e40; count], vec![0.05; count]);
    Writer::new(&Header::default())
        .write(desk.path("big.hdf5"), &[(0, &gas)])
        .unwrap();
    let report = desk.json("project big.hdf5 --pixels 32 --memory-limit 1MB -o m.png");
    assert_close(&report["mass_in_view"], 1e45, 1e-5);

    gas.positions
        .iter_mut()
        .for_each(|position| position[2] = 0.0);
    Writer::new(&Header::default())
        .write(desk.path("flat.hdf5"), &[(0, &gas)])
        .unwrap();
    let refusal = desk.run("project flat.hdf5 -o m.png");
    assert_eq!(refusal.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("2-D run"));
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn real_files_keep_their_gas_or_are_refused_as_flat() {
    let desk = Desk::new();
    let run = |command: &str, file| desk.command(command).arg(real_file(file)).output().unwrap();
    let json = |command: &str, file| desk.json_on(command, &real_file(file));
    for file in [
        "hdf5/swift_2023_mhd_glass32.hdf5",
        "hdf5/swift_old_glassCube_16.hdf5",
        "hdf5/arepo_cosmo_zoom_cutout_247.hdf5",
        "hdf5/arepo_noncomoving_cutout_007.hdf5",
        "hdf5/simspin_eagle_cutout.hdf5",
        "gadget-binary/test_g2_snap",
    ] {
        let mass = json("info", file)["types"][0]["mass"].as_f64().unwrap();
        for options in ["--pixels 7", "--pixels 333", "--pixels 333 --open"] {
            assert_close(
                &json(&format!("project -o m.png {options}"), file)["mass_in_view"],
                mass,
                1e-5,
            );
        }
    }
    for (file, words) in [
        ("hdf5/swift_2019_sodshock_2d.hdf5", "a 2-D run"),
        ("hdf5/gizmo_soundwave_ics.hdf5", "a 1-D run"),
    ] {
        assert!(String::from_utf8_lossy(&run("project -o m.png", file).stderr).contains(words));
    }
}

#[test]
fn a_slice_of_cells_has_the_density_of_each_cell() {
    // A jittered lattice of density 1 in its left half and 3 in its right.
    let (desk, mut gas) = (Desk::new(), crate::clouds::cloud(1, 512, |x| 0.2 * x + 0.4));
    for (index, position) in gas.positions.iter_mut().enumerate() {
        let cell = [index / 64, index / 8 % 8, index % 8];
        *position = [0, 1, 2].map(|axis| position[axis] + cell[axis] as f64);
    }
    gas.masses[256..].fill(3.0);
    gas.fields = vec![gas.masses.clone()];
    (Writer::new(&crate::clouds::periodic([8.0; 3])).field_names(&["Density"]))
        .write(desk.path("cells.hdf5"), &[(0, &gas)])
        .unwrap();
    for options in ["", "--field Density"] {
        desk.json(&format!(
            "project cells.hdf5 --slice --pixels 16 -o m.npy {options}"
        ));
        for (index, value) in desk.npy::<f32>("m.npy").1.into_iter().enumerate() {
            assert_close(&value.into(), if index % 16 < 8 { 1.0 } else { 3.0 }, 1e-6);
        }
    }
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn real_files_with_units_have_their_axes_converted() {
    let figure = "project --width 60 --pixels 8 --figure --length-unit kpc -o m.png";
    let output = Desk::new()
        .command(figure)
        .arg(real_file("hdf5/gadget4_lcdm_gas_z1.hdf5"))
        .output();
    let message = String::from_utf8(output.unwrap().stderr).unwrap();
    assert!(
        message.contains("view: 4.28") && message.contains("e1 kpc wide"),
        "{message}"
    );
}
