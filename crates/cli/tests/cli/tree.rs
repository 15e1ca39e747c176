//! `--method` and `--tolerance`.

use std::fs;

use corpuscle::{Device, Gravity};
use corpuscle_io::snapshot::Header;
use corpuscle_io::table::{self, Table};
use glam::DVec3;
use rayon::prelude::*;

use crate::clouds::{self, cloud};
use crate::{Desk, assert_close, assert_fails, assert_says, real_file};

/// The median and the 99th percentile of the relative errors in f.npy at about 1000 bodies, for
/// accelerations and then for potentials, against a sum over all pairs.
fn errors(desk: &Desk, table: &Table, softening: f64) -> [[f64; 2]; 2] {
    let (shape, found) = desk.npy::<f32>("f.npy");
    assert_eq!(shape, [table.len() as u64, 4]);
    let error = |at: usize| {
        let (mut pull, mut potential) = (DVec3::ZERO, 0.0);
        for other in (0..table.len()).filter(|&other| other != at) {
            let gap = DVec3::from(table.positions[other]) - DVec3::from(table.positions[at]);
            let inverse = (gap.length_squared() + softening * softening)
                .sqrt()
                .recip();
            pull += table.masses[other] * inverse.powi(3) * gap;
            potential -= table.masses[other] * inverse;
        }
        let [x, y, z, own] = found.as_chunks::<4>().0[at].map(f64::from);
        let miss = pull.distance(DVec3::new(x, y, z)) / pull.length();
        (miss, (own / potential - 1.0).abs())
    };
    let sample = (0..table.len()).into_par_iter().step_by(table.len() / 1000);
    let (pulls, potentials): (Vec<_>, Vec<_>) = sample.map(error).unzip();
    [pulls, potentials].map(|mut errors| {
        errors.sort_by(f64::total_cmp);
        [errors[errors.len() / 2], errors[errors.len() * 99 / 100]]
    })
}

#[track_caller]
fn assert_accurate(errors: [[f64; 2]; 2]) {
    let within = |&[median, tail]: &[f64; 2]| median <= 5e-4 && tail <= 1e-2;
    assert!(errors.iter().all(within), "{errors:?}");
}

fn tolerance_sets_the_error(device: &str) {
    let desk = Desk::new();
    desk.json("generate plummer --bodies 12000 -o t.txt");
    let table = table::read(desk.path("t.txt")).unwrap();
    let run = |options: &str, tolerance: f64| {
        let command = format!("forces t.txt --softening 0.05 -o f.npy --device {device}");
        let report = desk.json(&format!("{command} {options}"));
        assert!(report["method"] == "tree" && report["tolerance"] == tolerance);
        errors(&desk, &table, 0.05)
    };
    assert_accurate(run("--method tree", Gravity::DEFAULT_TOLERANCE));
    let (loose, exact) = (run("--tolerance 1e-2", 1e-2), run("--tolerance 0", 0.0));
    assert!(
        exact[0][1] < 1e-5 && loose[0][0] > 1e-5,
        "{exact:?} {loose:?}"
    );
}

#[test]
fn the_tolerance_sets_the_error() {
    tolerance_sets_the_error("cpu");
}

#[test]
#[ignore = "needs a GPU"]
fn the_tolerance_sets_the_error_on_gpu() {
    tolerance_sets_the_error("cuda");
}

#[test]
fn the_method_follows_the_number_of_bodies_and_their_masses() {
    let desk = Desk::new();
    let run = "forces cloud --softening 0.1 -o f.npy --device cpu --gravity-constant 1";
    let write = |particles| clouds::write(&desk, "cloud", &Header::default(), &[(1, &particles)]);
    write(cloud(1, 2, |x| x));
    let report = desk.json(run);
    assert!(report["method"] == "direct" && report["tolerance"].is_null());

    let mut counts = (0..20).map(|power| 1 << power);
    let count = counts.find(|&count| Gravity::tree_is_faster(&Device::cpu(), count));
    let mut many = cloud(2, count.unwrap(), |x| x);
    write(many.clone());
    assert_says(&desk, run, "method: tree at tolerance");

    many.masses[1] = -2.0;
    write(many);
    assert_says(&desk, run, "method: direct, as the tree takes no negative");
    assert_fails(&desk, &format!("{run} --method tree"), 1, "particle 1");
}

#[test]
fn a_resumed_run_keeps_its_tree() {
    let desk = Desk::new();
    desk.json("generate plummer --bodies 3000 -o t.txt");
    let options = "--dt 0.01 --softening 0.05 --checkpoint-every 9 --no-movie";
    let start = format!("nbody t.txt {options} --tolerance 3e-3");
    let resume = format!("nbody halves/checkpoint.hdf5 --resume --steps 6 {options} -o rest");
    let whole = desk.json(&format!("{start} --steps 6 -o whole"));
    let energy = whole["energy_initial"].as_f64().unwrap();
    assert_close(&whole["energy_final"], energy, 1e-3);
    desk.json(&format!("{start} --steps 2 -o halves"));
    for method in ["", "--method tree"] {
        assert_eq!(desk.json(&format!("{resume} {method}"))["tolerance"], 3e-3);
        let bytes = |folder| fs::read(desk.path(folder).join("checkpoint.hdf5")).unwrap();
        assert!(bytes("whole") == bytes("rest"));
    }
    for other in ["--method direct", "--tolerance 1e-3"] {
        assert_fails(
            &desk,
            &format!("{resume} {other}"),
            1,
            "tree at tolerance 3e-3",
        );
    }
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn real_files_get_accurate_forces_from_the_tree() {
    let (desk, file) = (Desk::new(), real_file("tables/dubinski.tab.gz"));
    desk.json_on("forces --method tree --softening 0.025 -o f.npy", &file);
    assert_accurate(errors(&desk, &table::read(file).unwrap(), 0.025));
}
