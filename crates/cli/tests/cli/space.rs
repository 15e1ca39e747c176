//! All commands decide alike whether space is periodic.

use corpuscle_io::snapshot::{Cosmology, Header, Particles};
use serde_json::json;

use crate::clouds::{assert_l2, cloud, deposit, periodic, write};
use crate::{Desk, assert_close, assert_fails, real_file};

/// A box of side 10 that does not say whether it is periodic.
fn silent(is_cosmological: bool) -> Header {
    let (mut header, mut cosmology) = (periodic([10.0; 3]), Cosmology::default());
    (cosmology.scale_factor, cosmology.redshift) = (0.5, 1.0);
    (header.periodic, header.gravity_constant) = (None, Some(1.0));
    header.cosmology = is_cosmological.then_some(cosmology);
    header
}

fn gas(seed: u64, count: usize, radius: f64, coordinate: impl Fn(f64) -> f64) -> Particles {
    let mut gas = cloud(seed, count, coordinate);
    gas.smoothing_lengths = vec![radius; count];
    gas
}

#[test]
fn one_rule_serves_every_command() {
    let desk = Desk::new();
    let (mut says_yes, mut says_no) = (silent(false), silent(false));
    (says_yes.periodic, says_no.periodic) = (Some(true), Some(false));
    let (full, speck) = (
        gas(1, 300, 1.0, |x| 10.0 * x),
        gas(2, 300, 0.01, |x| 5.0 + 0.01 * x),
    );
    // Whether it is periodic for distances and maps, and for a mesh.
    for (header, particles, options, expected) in [
        (&says_yes, &speck, "", [true, true]),
        (&says_no, &full, "", [false, false]),
        (&silent(true), &full, "", [true, true]),
        (&silent(true), &speck, "", [false, false]),
        (&silent(false), &full, "", [false, true]),
        (&Header::default(), &full, "--box 10", [true, true]),
        (&Header::default(), &speck, "--box 10", [false, false]),
        (&Header::default(), &full, "--box 0.01", [false, false]),
        (&says_no, &speck, "--periodic", [true, true]),
    ] {
        write(&desk, "s", header, &[(0, particles)]);
        let is_periodic =
            |command: &str| desk.json(&format!("{command} {options}"))["periodic"].clone();
        for command in [
            "smooth s -o h.npy",
            "neighbors s --cutoff 0.001",
            "project s --pixels 8 -o m.npy",
        ] {
            assert_eq!(
                is_periodic(command),
                expected[0],
                "{command} {options} on {header:?}"
            );
        }
        assert_eq!(is_periodic("deposit s --mesh 4 -o m.npy"), expected[1]);
        let power = desk.run(&format!("power s --mesh 4 -o p.csv {options}"));
        assert_eq!(power.status.success(), expected[1]);
        if options.is_empty() {
            let forces = "forces s --softening 1 -o f.npy";
            assert_eq!(desk.json(forces)["method"] == "treepm", expected[0]);
            assert_eq!(desk.json(&format!("{forces} --open"))["method"], "direct");
        }
    }
}

#[test]
fn particles_that_do_not_suit_their_box_are_refused_with_their_extent() {
    let desk = Desk::new();
    write(
        &desk,
        "box",
        &periodic([10.0; 3]),
        &[(1, &cloud(1, 300, |x| 10.0 * x))],
    );
    write(
        &desk,
        "halos",
        &Header::default(),
        &[(1, &cloud(2, 300, |x| 0.01 * x))],
    );
    write(
        &desk,
        "galaxy",
        &silent(false),
        &[(1, &cloud(3, 300, |x| 600.0 * x))],
    );
    for (arguments, words) in [
        (
            "power box --mesh 4 --cross-file halos -o p.csv",
            "e-3 and do not fill a box of 1.000e1",
        ),
        ("power halos --mesh 4 --box 1e-5 -o p.csv", "do not fit"),
        ("deposit galaxy --mesh 4 -o m.npy", "--box and --origin"),
        ("smooth box --box 3 -o h.npy", "--periodic"),
    ] {
        assert_fails(&desk, arguments, 1, words);
    }
}

#[test]
fn a_smaller_mesh_is_a_region_of_the_periodic_box() {
    let (desk, all) = (Desk::new(), cloud(4, 3000, |x| 10.0 * x));
    write(&desk, "s", &silent(true), &[(1, &all)]);
    // On the same cells, it is a part of the whole box's mesh.
    let whole = deposit(&[&all], &[(10, 10.0, 0.0); 3], 3, true);
    for (nodes, origin) in [
        ([3, 3, 3], [4, 4, 4]),
        ([3, 4, 2], [8, 0, 9]),
        ([10, 2, 10], [0, 9, 5]),
    ] {
        let list = |numbers: [usize; 3]| numbers.map(|number| number.to_string()).join(",");
        let region = format!(
            "--mesh {0} --box {0} --origin {1}",
            list(nodes),
            list(origin)
        );
        let report = desk.json(&format!("deposit s {region} --scheme tsc -o m.npy"));
        let node = |index: usize| {
            let local = [
                index / nodes[2] / nodes[1],
                index / nodes[2] % nodes[1],
                index % nodes[2],
            ];
            whole[(0..3).fold(0, |at, axis| 10 * at + (origin[axis] + local[axis]) % 10)]
        };
        let expected = Vec::from_iter((0..nodes.iter().product()).map(node));
        assert_l2(&desk.npy::<f32>("m.npy").1, &expected, 1e-5);
        assert_close(
            &report["mass_outside"],
            3000.0 - expected.iter().sum::<f64>(),
            1e-5,
        );
    }
}

#[test]
fn nothing_repeats_across_walls() {
    let (desk, mut header) = (Desk::new(), periodic([10.0; 3]));
    header.walls = [true, false, false];
    let mut pairs = gas(5, 4, 0.5, |_| 5.0);
    pairs.positions = vec![
        [0.1, 5.0, 5.0],
        [9.9, 5.0, 5.0],
        [5.0, 0.1, 5.0],
        [5.0, 9.9, 5.0],
    ];
    write(&desk, "s", &header, &[(0, &pairs)]);
    let report = desk.json("neighbors s --cutoff 1");
    assert!(report["pairs"] == 1 && report["periodic_axes"] == json!([false, true, true]));
    assert_close(
        &desk.json("deposit s --mesh 10 -o m.npy")["mass_outside"],
        0.9,
        1e-5,
    );
    // The two at the walls reach beyond the view, and do not come back on the other side.
    let mass = desk.json("project s --pixels 64 -o m.npy")["mass_in_view"]
        .as_f64()
        .unwrap();
    assert!((3.4..3.7).contains(&mass), "{mass}");
}

#[test]
fn a_cut_out_is_framed_across_the_faces_of_its_box() {
    let desk = Desk::new();
    for (header, middle) in [
        (periodic([10.0; 3]), 3.0),
        (periodic([10.0; 3]), 0.0),
        (silent(true), 0.0),
    ] {
        let cut_out = gas(6, 300, 0.02, |x| {
            (middle + 0.1 * (x - 0.5)).rem_euclid(10.0)
        });
        write(&desk, "s", &header, &[(0, &cut_out)]);
        let report = desk.json("project s --pixels 16 -o m.npy");
        assert_close(&report["mass_in_view"], 300.0, 1e-5);
        assert_close(&report["extent"][0], 0.14, 0.03);
    }
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn real_files_that_do_not_say_so_are_periodic_and_cut_outs_are_framed() {
    let (desk, file) = (Desk::new(), real_file("gadget-binary/test_g2_snap"));
    assert_eq!(
        desk.json_on("neighbors --type 1 --cutoff 300", &file)["periodic"],
        true
    );
    assert_eq!(
        desk.json_on("neighbors --cutoff 300", &file)["pairs"],
        306_790
    );
    let region = desk.json_on("deposit --mesh 16 --box 300 --origin 1000 -o m.npy", &file);
    assert_close(&region["mass_on_mesh"], 0.0488, 2e-3);

    let file = real_file("hdf5/arepo_cosmo_zoom_cutout_247.hdf5");
    desk.json_on("project --pixels 64 -o m.npy", &file);
    assert!(
        desk.npy::<f32>("m.npy")
            .1
            .iter()
            .filter(|&&pixel| pixel > 0.0)
            .count()
            > 2000
    );
}
