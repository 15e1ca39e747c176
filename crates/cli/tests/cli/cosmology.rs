//! From initial conditions through comoving runs.

use std::fs;

use corpuscle_io::snapshot::{Header, Particles, Request, Snapshot, Writer};
use corpuscle_io::table::{self, Table};
use glam::DVec3;

use crate::{Desk, assert_close, assert_fails, assert_says, real_file};

pub fn read(desk: &Desk, name: &str) -> (Header, Particles) {
    let snapshot = Snapshot::open(desk.path(name)).unwrap();
    let mut chunks = snapshot
        .chunks(1, &Request::new().velocities().ids())
        .unwrap();
    (snapshot.header().clone(), chunks.next().unwrap().unwrap())
}

fn rms_difference(first: &[[f64; 3]], second: &[[f64; 3]]) -> f64 {
    let squares = first
        .iter()
        .zip(second)
        .map(|(&a, &b)| DVec3::from(a).distance_squared(b.into()));
    (squares.sum::<f64>() / first.len() as f64).sqrt()
}

const GENERATE: &str = "generate cosmology --cells 8 --box 400";

#[test]
fn a_short_run_ends_where_perturbation_theory_does() {
    let desk = Desk::new();
    // Only the longest waves, which the lattice carries well.
    desk.write("steep.txt", "0.015 2e5\n0.2 2e-8\n");
    let start = desk.json(&format!(
        "{GENERATE} --spectrum steep.txt --redshift 9 -o start.hdf5"
    ));
    assert_close(&start["softening"], 1.25, 1e-12);
    desk.json(&format!(
        "{GENERATE} --spectrum steep.txt --redshift 7 -o later.hdf5"
    ));
    let (_, later) = read(&desk, "later.hdf5");
    let speed = rms_difference(&later.velocities, &[[0.0; 3]; 512]);
    for method in ["treepm", "mesh"] {
        let report = desk.json(&format!("nbody start.hdf5 --softening 1 --until-redshift 7 --method {method} -o {method} --size 64"));
        assert!(
            report["periodic"] == true && report["method"] == method && report["frames"] == 10,
            "{report}"
        );
        assert!(
            report["energy_drift"].as_f64().unwrap().abs() < 1e-2,
            "{report}"
        );
        let (header, found) = read(&desk, &format!("{method}/final.hdf5"));
        assert_eq!(
            (header, &found.ids),
            (read(&desk, "later.hdf5").0, &later.ids)
        );
        assert!(rms_difference(&found.velocities, &later.velocities) < 0.02 * speed);
        assert!(
            found
                .positions
                .as_flattened()
                .iter()
                .all(|x| (0.0..400.0).contains(x))
        );
    }
}

#[test]
fn a_mesh_run_is_not_failed_for_its_energy() {
    let desk = Desk::new();
    desk.json("generate cosmology --cells 8 --box 200 -o start.hdf5");
    let report = desk.json("nbody start.hdf5 --method mesh --until-redshift 0");
    assert!(
        report["energy_drift"].as_f64().unwrap().abs() > 0.1,
        "{report}"
    );
}

#[test]
fn a_cut_out_has_the_scales_of_its_box() {
    let desk = Desk::new();
    desk.json("generate cosmology --cells 12 --box 120 -o start.hdf5");
    let (mut header, whole) = read(&desk, "start.hdf5");
    let write = |header: &Header, is_kept: &dyn Fn(DVec3) -> bool| {
        let kept = whole.positions.iter().filter(|&&at| is_kept(at.into()));
        let [gas, dark] = [0.16, 0.84].map(|share| {
            let mut particles = Particles::default();
            particles.positions = kept.clone().copied().collect();
            particles.masses = vec![share * whole.masses[0]; particles.positions.len()];
            particles
        });
        Writer::new(header)
            .write(desk.path("part.hdf5"), &[(0, &gas), (1, &dark)])
            .unwrap();
    };
    let density = desk.json("groups start.hdf5")["sphere_density"]
        .as_f64()
        .unwrap();
    let cuts: [&dyn Fn(DVec3) -> bool; 3] = [&|_| true, &|at| at.x < 55.0, &|at| {
        at.distance(DVec3::splat(60.0)) < 65.0
    }];
    for is_kept in cuts {
        write(&header, is_kept);
        let report = desk.json("groups part.hdf5 -o halos.hdf5");
        assert_close(&report["linking_distance"], 2.0, 1e-6);
        assert_close(&report["sphere_density"], density, 1e-6);
    }
    (header.units, header.gravity_constant) = (None, None);
    write(&header, cuts[1]);
    assert_fails(&desk, "groups part.hdf5", 1, "give --linking-distance");
    assert!(desk.json("groups part.hdf5 --linking-distance 2")["sphere_density"].is_null());
}

#[test]
fn a_comoving_run_resumes_with_the_same_bits() {
    let desk = Desk::new();
    desk.json("generate cosmology --cells 6 --box 20 --redshift 3 -o start.hdf5");
    for precision in ["f32", "f64"] {
        let run = format!(
            "nbody start.hdf5 --softening 0.1 --mesh 16 --reproducible --no-movie --precision {precision}"
        );
        desk.json(&format!(
            "{run} --until-redshift 2.4 --snapshot-redshifts 2.7 -o whole"
        ));
        desk.json(&format!(
            "{run} --until-redshift 2.7 --checkpoint-every 100 -o parts"
        ));
        desk.json(&format!("{run} --until-redshift 2.4 --resume -o parts"));
        assert!(read(&desk, "whole/final.hdf5") == read(&desk, "parts/final.hdf5"));
        for folder in ["whole", "parts"] {
            fs::remove_dir_all(desk.path(folder)).unwrap();
        }
    }
}

#[test]
fn options_supply_what_a_file_lacks() {
    let desk = Desk::new();
    desk.json(&format!("{GENERATE} --redshift 3 -o start.hdf5"));
    let ((own, particles), mut bare) = (read(&desk, "start.hdf5"), Header::default());
    bare.time = own.time;
    Writer::new(&bare)
        .write(desk.path("bare.hdf5"), &[(1, &particles)])
        .unwrap();
    let peculiar = particles
        .velocities
        .iter()
        .map(|velocity| velocity.map(|part| part / 2.0))
        .collect();
    table::write(
        desk.path("table.txt"),
        &Table::new(particles.masses, particles.positions, peculiar).unwrap(),
    )
    .unwrap();

    let run = "--softening 1 --mesh 16 --until-redshift 2.8 --no-movie";
    let rest = format!(
        "--box 400 --omega-matter 0.3111 --gravity-constant {}",
        own.gravity_constant.unwrap()
    );
    desk.json(&format!("nbody start.hdf5 {run} -o own"));
    for input in ["bare.hdf5", "table.txt --redshift 3"] {
        desk.json(&format!("nbody {input} {run} {rest} -o other --overwrite"));
        let [own, other] =
            ["own", "other"].map(|folder| read(&desk, &format!("{folder}/final.hdf5")).1);
        assert!(rms_difference(&own.velocities, &other.velocities) < 1e-2);
    }
    for (arguments, expected) in [
        (format!("bare.hdf5 {run} -o out"), "give --box L"),
        (
            format!("bare.hdf5 {run} --box 400 --gravity-constant 43 -o out"),
            "give --omega-matter",
        ),
        (
            format!("start.hdf5 {run} -o own"),
            "final.hdf5 is from an earlier run",
        ),
        (
            format!("table.txt {run} --box 400 --omega-matter 0.3111 --redshift 3 -o out"),
            "a comoving run needs G",
        ),
        (
            format!("table.txt {run} {rest} -o out"),
            "give --redshift Z",
        ),
        (
            format!("start.hdf5 {run} --box 400000 -o out"),
            "the mass in the box makes Ωm 3.1110e-10",
        ),
        (
            format!("start.hdf5 {run} --box 400,400,200 -o out"),
            "needs a cube",
        ),
        (
            format!("start.hdf5 {run} --omega-lambda 3 -o out"),
            "whose expansion stops",
        ),
        (
            "start.hdf5 --softening 1 --until 1".into(),
            "give --until-redshift",
        ),
        (
            "start.hdf5 --softening 1 --until-redshift 5".into(),
            "is already at redshift 3",
        ),
    ] {
        assert_fails(&desk, &format!("nbody {arguments}"), 1, expected);
    }
    assert!(!desk.path("out").exists());
}

#[test]
fn bad_universes_are_not_generated() {
    let desk = Desk::new();
    desk.write("short.txt", "0.05 1e4\n10 1\n");
    for (options, code, expected) in [
        (
            "--cells 8 --box 400 --spectrum short.txt",
            1,
            "to cover the box's modes",
        ),
        (
            "--cells 8 --box 400 --omega-matter 0",
            1,
            "Ω of matter must be positive",
        ),
        ("--cells 8 --box 400 --omega-matter 0.02", 1, "Ω of baryons"),
        (
            "--cells 8 --box 400 --hubble-parameter 67",
            2,
            "from 0.1 to 2",
        ),
        ("--cells 8 --box 400,400,200", 2, "a universe is a cube"),
        ("--cells 8", 2, "needs --box"),
        (
            "--cells 8 --box 400 --omega-matter 1.2",
            2,
            "give --omega-lambda",
        ),
    ] {
        assert_fails(
            &desk,
            &format!("generate cosmology {options} -o start.hdf5"),
            code,
            expected,
        );
    }
    assert_says(
        &desk,
        "generate cosmology --cells 8 --box 1 --redshift 0 -o late.hdf5",
        "perturbation theory fails",
    );
    desk.json(&format!("{GENERATE} -o start.hdf5"));
    assert_fails(
        &desk,
        &format!("{GENERATE} -o start.hdf5"),
        1,
        "is a snapshot",
    );
}

#[test]
fn forces_in_a_box_are_those_of_all_images() {
    let desk = Desk::new();
    // By symmetry the pair feels nothing, and has the potential of a body-centered lattice.
    desk.write("pair.txt", "1 1 1 1\n1 6 6 6\n");
    assert_says(
        &desk,
        "forces pair.txt --softening 0.1 --box 10 --periodic -o f.npy",
        "method: treepm",
    );
    for row in desk.npy::<f32>("f.npy").1.chunks(4) {
        assert!(
            row[..3].iter().all(|part| part.abs() < 1e-6) && (row[3] - 0.3639233).abs() < 1e-4,
            "{row:?}"
        );
    }
    assert_fails(
        &desk,
        "forces pair.txt --softening 0.1 --method mesh -o f.npy",
        1,
        "needs a periodic box",
    );
    assert_fails(
        &desk,
        "forces pair.txt --softening 0.1 --box 10 --periodic --method direct -o f.npy",
        1,
        "no direct sum",
    );
}

#[test]
fn the_demo_draws_a_universe() {
    let desk = Desk::new();
    let report = desk.json("demo cosmos --bodies 1000 --size 64");
    assert!(
        report["redshift"] == 0.0 && report["energy_drift"].as_f64().unwrap().abs() < 1e-2,
        "{report}"
    );
    for name in ["web.png", "spectrum.png", "movie.gif"] {
        assert!(
            image::open(desk.path("corpuscle-cosmos").join(name))
                .unwrap()
                .width()
                >= 64
        );
    }
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn real_files_gadgets_box_grows_as_in_gadget_4() {
    // The default tolerance takes minutes on two cores.
    gadgets_box_grows("--device cpu --tolerance 0.1");
}

#[test]
#[ignore = "needs CORPUSCLE_DATA and a GPU"]
fn real_files_gadgets_box_grows_as_in_gadget_4_on_gpu() {
    gadgets_box_grows("--device cuda");
}

fn gadgets_box_grows(options: &str) {
    let desk = Desk::new();
    let run = "nbody --softening 600 --until-redshift 1 --box 50000 --omega-matter 0.3 --omega-lambda 0.7";
    desk.json_on(
        &format!("{run} --gravity-constant gadget --no-movie -o run {options}"),
        &real_file("gadget-binary/lcdm_gas_littleendian.dat"),
    );
    let first_bins = |path: std::path::PathBuf| {
        desk.json_on("power --type 1 --mesh 64 -o power.csv", &path);
        table::read_spectrum(desk.path("power.csv")).unwrap()[1][..4].to_vec()
    };
    let (own, gadget) = (
        first_bins(desk.path("run/final.hdf5")),
        first_bins(real_file("hdf5/gadget4_lcdm_gas_z1.hdf5")),
    );
    println!("{own:?} against {gadget:?}");
    assert!(
        own.iter()
            .zip(&gadget)
            .all(|(own, gadget)| (own / gadget - 1.0).abs() < 0.015),
        "{own:?} {gadget:?}"
    );
}
