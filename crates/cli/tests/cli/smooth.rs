//! `smooth`, and `project` on particles without smoothing lengths.

use std::f64::consts::PI;

use corpuscle::{Device, Projection};
use corpuscle_io::snapshot::{Header, Particles, Request, Snapshot};
use rayon::prelude::*;

use crate::clouds::{self, assert_l2, cloud, periodic};
use crate::{Desk, assert_close, assert_fails, assert_says, real_file};

const OPEN: [f64; 3] = [0.0; 3];

/// The `k` nearest to particle `at` as distance and index, by brute force. A period of 0 is open.
fn nearest(points: &[[f64; 3]], at: usize, k: usize, periods: [f64; 3]) -> Vec<(f64, usize)> {
    let distance = |other: &[f64; 3]| {
        let gap = |axis: usize| match (other[axis] - points[at][axis], periods[axis]) {
            (gap, 0.0) => gap,
            (gap, period) => gap - period * (gap / period).round(),
        };
        (0..3).map(|axis| gap(axis).powi(2)).sum::<f64>().sqrt()
    };
    let mut all: Vec<_> = points.iter().map(distance).zip(0..).collect();
    all.select_nth_unstable_by(k - 1, |a, b| a.0.total_cmp(&b.0));
    all.truncate(k);
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    all
}

fn lengths(points: &[[f64; 3]], k: usize, periods: [f64; 3]) -> Vec<f64> {
    let length = |at| nearest(points, at, k, periods)[k - 1].0;
    (0..points.len()).into_par_iter().map(length).collect()
}

#[track_caller]
fn assert_each<T: Copy + Into<f64>>(found: &[T], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (&found, &expected) in found.iter().zip(expected) {
        assert_close(&found.into().into(), expected, tolerance);
    }
}

fn every_output(device: &str) {
    let (desk, sides, k) = (Desk::new(), [4.0, 5.0, 6.0], 9);
    // In any image of the box.
    let mut halo = cloud(1, 150, |x| 40.0 * x - 20.0);
    halo.masses = (0..150).map(|at| 1.0 + f64::from(at % 3)).collect();
    let types = [(0, &cloud(2, 20, |x| x)), (1, &halo)];
    clouds::write(&desk, "box", &periodic(sides), &types);
    let lists = (0..150).map(|at| nearest(&halo.positions, at, k, sides));
    let lists: Vec<_> = lists.collect();
    let (distances, indices): (Vec<_>, Vec<_>) = lists.iter().flatten().copied().unzip();
    let density = |list: &Vec<(f64, usize)>| {
        let support = list[k - 1].0;
        let wendland = |q: f64| 10.5 / PI * (1.0 - q).powi(4) * (1.0 + 4.0 * q);
        let term = |&(r, other): &(f64, usize)| halo.masses[other] * wendland(r / support);
        list.iter().map(term).sum::<f64>() / support.powi(3)
    };
    let densities: Vec<_> = lists.iter().map(density).collect();

    let run = format!(
        "smooth box --type 1 --neighbors {k} -o h.npy --densities rho.npy --kernel wendland-c2 \
         --distances r.npy --indices i.npy --device {device}"
    );
    let report = desk.json(&run);
    assert!(report["particles"] == 150 && report["periodic"] == true);
    let expected = lengths(&halo.positions, k, sides);
    assert_each(&desk.npy::<f32>("h.npy").1, &expected, 2e-6);
    assert_each(&desk.npy::<f32>("rho.npy").1, &densities, 1e-5);
    let (shape, found) = desk.npy::<u32>("i.npy");
    assert_eq!(shape, [150, 9]);
    assert!(found.into_iter().map(|index| index as usize).eq(indices));

    desk.json(&format!("{run} --precision f64"));
    assert_each(&desk.npy::<f64>("r.npy").1, &distances, 1e-12);
    assert_each(&desk.npy::<f64>("rho.npy").1, &densities, 1e-11);
}

#[test]
fn every_output_matches_brute_force() {
    every_output("cpu");
    every_output("emulated");
}

#[test]
#[ignore = "needs a GPU"]
fn every_output_matches_brute_force_on_gpu() {
    every_output("cuda");
}

#[test]
fn space_is_the_files_unless_options_say_otherwise() {
    let desk = Desk::new();
    let (gas, halo) = (cloud(3, 40, |x| x), cloud(4, 60, |x| x));
    let both = [gas.positions.clone(), halo.positions.clone()].concat();
    let (mut silent, mut flat) = (periodic([1.0; 3]), periodic([1.0; 3]));
    (silent.periodic, flat.dimensions) = (None, Some(2));
    for (header, options, periods) in [
        (periodic([1.0; 3]), "--open", OPEN),
        (silent.clone(), "", OPEN),
        (silent, "--periodic", [1.0; 3]),
        (
            Header::default(),
            "--box 1,0.5,2 --periodic",
            [1.0, 0.5, 2.0],
        ),
        (flat, "", [1.0, 1.0, 0.0]),
    ] {
        clouds::write(&desk, "box", &header, &[(0, &gas), (1, &halo)]);
        desk.json(&format!("smooth box -o h.npy {options}"));
        let expected = lengths(&both, 32, periods);
        assert_each(&desk.npy::<f32>("h.npy").1, &expected, 2e-6);
    }
    let densities = "smooth box -o h.npy --densities rho.npy";
    assert_fails(&desk, densities, 1, "2-D run");
}

#[test]
fn f32_keeps_a_small_cloud_far_away_or_in_centimeters() {
    let desk = Desk::new();
    for (particles, side) in [
        (cloud(5, 90, |x| 5e5 + x), 1e6),
        (cloud(6, 90, |x| (x - 0.5).rem_euclid(1e6)), 1e6),
        (cloud(7, 90, |x| 1e30 * x), 1e30),
    ] {
        clouds::write(&desk, "box", &periodic([side; 3]), &[(1, &particles)]);
        desk.json("smooth box --neighbors 8 -o h.npy");
        let expected = lengths(&particles.positions, 8, [side; 3]);
        assert_each(&desk.npy::<f32>("h.npy").1, &expected, 2e-6);
    }
    desk.json("smooth box -o h.npy --densities rho.npy");
    assert!((desk.npy::<f64>("rho.npy").1.iter()).all(|density| (1e-89..1e-87).contains(density)));

    desk.write(
        "t",
        "1 0 0 0\n1 1e-3 0 0\n1 1e6 0 0\n1 1e6 1 0\n1 1e6 2 0\n",
    );
    desk.json("smooth t --neighbors 2 -o h.npy");
    assert_each(&desk.npy::<f64>("h.npy").1[..2], &[1e-3; 2], 1e-12);
}

#[test]
fn a_table_is_smoothed_and_bad_requests_write_nothing() {
    let desk = Desk::new();
    desk.write("t", "1 10 0 0\n1 0 0 0\n1 1 0 0\n1 1 0 0\n");
    for (options, code, words) in [
        ("--neighbors 0", 2, "--neighbors"),
        ("--neighbors 1 --densities rho.npy", 2, "at least 2"),
        ("--indices h.npy", 2, "a file of its own"),
        ("--box 1,2", 2, "one side or three"),
        ("--neighbors 5", 1, "the 4 particles"),
        ("--neighbors 2 --type 0", 1, "types present are [1]"),
        ("--neighbors 2 --periodic", 1, "give --box"),
        ("--neighbors 2 --densities rho.npy", 1, "coincide"),
        ("--neighbors 2 --indices absent/i.npy", 1, "absent"),
        ("--neighbors 2 --memory-limit 10B", 1, ": needs "),
    ] {
        assert_fails(&desk, &format!("smooth t -o h.npy {options}"), code, words);
    }
    assert_eq!(std::fs::read_dir(desk.path("")).unwrap().count(), 1);

    desk.json("smooth t --type 1 --neighbors 2 -o h.npy");
    assert_eq!(desk.npy::<f32>("h.npy").1, [9.0, 1.0, 0.0, 0.0]);
    desk.json("generate plummer --bodies 0 -o none.txt");
    desk.json("smooth none.txt -o h.npy --indices i.npy");
    assert_eq!(desk.npy::<u32>("i.npy").0, [0, 32]);
}

/// The last map is that of `particles` with lengths by brute force.
#[track_caller]
fn assert_map(desk: &Desk, view: Projection, particles: &Particles, k: usize, periods: [f64; 3]) {
    let radii = lengths(&particles.positions, k, periods);
    let view = if periods == OPEN {
        view
    } else {
        view.periodic(periods)
    };
    let (positions, masses) = (&particles.positions, &particles.masses);
    let expected = view.map(&Device::cpu(), positions, &radii, masses);
    assert_l2(&desk.npy::<f32>("m.npy").1, &expected.unwrap(), 1e-4);
}

#[test]
fn project_finds_lengths_among_all_particles_whatever_the_view() {
    let (desk, halo) = (Desk::new(), cloud(8, 1500, |x| 4.0 * x * x));
    let mut gas = cloud(9, 50, |x| 4.0 * x);
    gas.smoothing_lengths = vec![0.1; 50];
    clouds::write(&desk, "box", &periodic([4.0; 3]), &[(0, &gas), (1, &halo)]);
    let run = |options: &str| desk.json(&format!("project box --pixels 16 -o m.npy {options}"));
    let whole = || Projection::new(16, 16, 4.0).center([2.0; 3]);

    let report = run("--type 1");
    assert!(report["smoothing"] == "neighbors" && report["neighbors"] == 32);
    assert_close(&report["mass_in_view"], 1500.0, 1e-5);
    assert_map(&desk, whole(), &halo, 32, [4.0; 3]);
    assert_says(
        &desk,
        "project box --type 1 --pixels 4 -o m.png",
        "32 nearest",
    );
    assert_close(&run("--type 1 --open")["mass_in_view"], 1500.0, 1e-5);

    let corner = "--type 1 --neighbors 12 --center 0,1,1 --width 1 --depth 0.5";
    for (space, periods) in [("", [4.0; 3]), ("--open", OPEN)] {
        run(&format!("{corner} {space}"));
        let view = Projection::new(16, 16, 1.0).center([0.0, 1.0, 1.0]);
        assert_map(&desk, view.depth(0.5), &halo, 12, periods);
    }

    assert_eq!(run("")["smoothing"], "file");
    assert_eq!(run("--type 1 --smoothing-length 1")["smoothing"], "fixed");
    run("--neighbors 5");
    assert_map(&desk, whole(), &gas, 5, [4.0; 3]);
    let cramped = "project box --type 1 --pixels 4 -o m.png --memory-limit 10kB";
    assert_fails(&desk, cramped, 1, "--smoothing-length needs no search");
}

#[test]
fn project_draws_few_particles_and_shortens_lengths_that_a_box_cannot_take() {
    let desk = Desk::new();
    for (count, sides) in [(1, [1.0; 3]), (5, [1.0, 1.0, 100.0]), (20, [1.0; 3])] {
        let few = cloud(10, count, |x| 100.0 * x);
        clouds::write(&desk, "box", &periodic(sides), &[(4, &few)]);
        let report = desk.json("project box --type 4 --pixels 8 -o m.npy");
        assert_eq!(report["neighbors"], count);
        assert_close(&report["mass_in_view"], count as f64, 1e-5);
    }
    let slice = "project box --type 4 --pixels 8 --slice -o m.npy";
    assert_says(&desk, slice, "shortened to 5.0000e-1");
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn real_files_of_dark_matter_are_smoothed_and_drawn() {
    let desk = Desk::new();
    for (file, space, side) in [
        ("gadget-binary/test_g2_snap", "--periodic", 3e3),
        ("gadget-binary/lcdm_gas_littleendian.dat", "--box 5e4", 5e4),
        ("gadget-binary/galaxy_littleendian.dat", "--open", 0.0),
    ] {
        let (file, mut points) = (real_file(file), Vec::new());
        let snapshot = Snapshot::open(&file).unwrap();
        for chunk in snapshot.chunks(1, &Request::new()).unwrap() {
            points.extend(chunk.unwrap().positions);
        }
        desk.json_on(&format!("smooth --type 1 {space} -o h.npy"), &file);
        let found = desk.npy::<f32>("h.npy").1;
        assert_eq!(found.len(), points.len());
        for at in (0..points.len()).step_by(points.len() / 500) {
            let expected = nearest(&points, at, 32, [side; 3])[31].0;
            assert_close(&found[at].into(), expected, 1e-5);
        }

        let project = format!("project --type 1 {space} --pixels 96 -o m.npy");
        let mass = snapshot.total_mass(1).unwrap();
        assert_close(&desk.json_on(&project, &file)["mass_in_view"], mass, 1e-5);
        // Points would leave holes in the voids of a box.
        assert!(side == 0.0 || desk.npy::<f32>("m.npy").1.iter().all(|&pixel| pixel > 0.0));
    }
}
