//! `forces`, `nbody`, `generate` and `bench`.

use corpuscle_io::table;

use crate::{Desk, assert_close, assert_fails};

fn forces_by_hand(device: &str) {
    let desk = Desk::new();
    // d = 3 and ε = 4, so r = 5; so far out that f32 could not tell the two apart.
    desk.write("pair.csv", "Two stars\r\nm,x,y,z,vx,vy,vz\r\n10,1e9,1000000002,3,0,0,0\r\n25,1e9,1000000005,3,0,0,0\r\n");
    let expected = [0.0, 1.2, 0.0, -10.0, 0.0, -0.48, 0.0, -4.0];
    let command = format!("forces pair.csv --gravity-constant 2 -o f.npy --device {device}");

    let report = desk.json(&format!("{command} --softening 4"));
    assert!(report["device"].as_str().unwrap().starts_with(device));
    let (shape, values) = desk.npy::<f32>("f.npy");
    assert_eq!(shape, [2, 4]);
    values
        .into_iter()
        .zip(expected)
        .for_each(|(found, exact)| assert_close(&found.into(), exact, 1e-6));

    desk.json(&format!(
        "{command} --softening-squared 16 --precision f64 --method direct"
    ));
    let values = desk.npy::<f64>("f.npy").1;
    values
        .into_iter()
        .zip(expected)
        .for_each(|(found, exact)| assert_close(&found.into(), exact, 1e-14));
}

#[test]
fn forces_match_a_sum_by_hand() {
    forces_by_hand("cpu");
    forces_by_hand("emulated");
}

#[test]
#[ignore = "needs a GPU"]
fn forces_match_a_sum_by_hand_on_gpu() {
    forces_by_hand("cuda");
}

#[test]
fn galaxies_in_si_units_work_in_f32() {
    let desk = Desk::new();
    // Neither the masses, nor r², nor the energy fit f32.
    desk.write("si.txt", "2e42 0 0 0 0 0 0\n1e42 2e22 0 0 0 1e5 0\n");
    let report =
        desk.json("nbody si.txt --steps 10 --dt 1e14 --softening 0 --gravity-constant 6.674e-11");
    assert_close(&report["total_mass"], 3e42, 1e-15);
    assert_close(&report["energy_initial"], 5e51 - 6.674e51, 1e-5);
    assert_close(&report["energy_final"], 5e51 - 6.674e51, 1e-4);
    assert_close(&report["angular_momentum_final"][2], 2e69, 1e-5);
}

#[test]
fn a_binary_comes_round_and_is_written_where_it_was() {
    let desk = Desk::new();
    desk.write(
        "binary.txt",
        "-1 0.5 100.5 7 0 0 0.5 0\n-1 0.5 99.5 7 0 0 -0.5 0\n",
    );
    let dt = std::f64::consts::PI / 500.0;
    let report = desk.json(&format!(
        "nbody binary.txt --steps 500 --dt {dt} --softening 0 -o out --no-movie --timings"
    ));
    assert_eq!(report["particles"], 2);
    assert_close(&report["energy_initial"], -0.125, 1e-6);
    assert_close(&report["energy_final"], -0.125, 1e-4);
    let timings = report["timings"].as_array().unwrap();
    assert!(
        timings
            .iter()
            .any(|stage| stage["name"] == "gravity/sum" && stage["calls"] == 503)
    );

    // Half a turn swaps the two.
    let last = table::read(desk.path("out/final.txt")).unwrap();
    assert_eq!(last.masses, [0.5; 2]);
    assert_close(&last.positions[0][0].into(), 99.5, 1e-6);
    assert_close(&last.positions[0][1].into(), 7.0, 1e-4);
    assert_close(&last.velocities[0][1].into(), -0.5, 1e-4);
    assert_eq!(std::fs::read_dir(desk.path("out")).unwrap().count(), 1);
}

#[test]
fn thinning_a_generated_sphere_keeps_its_mass_and_energy() {
    let desk = Desk::new();
    desk.json("generate plummer --bodies 6000 -o sphere.csv.gz");
    let report = desk.json("nbody sphere.csv.gz --steps 0 --dt 1 --softening 0 --every 3");
    assert_eq!(report["particles"], 2000);
    assert_close(&report["total_mass"], 1.0, 1e-6);
    assert_close(&report["energy_initial"], -0.25, 0.1);
}

#[test]
fn thinning_keeps_black_holes_and_the_mass_of_every_kind_of_star() {
    let desk = Desk::new();
    desk.json("generate plummer --bodies 1000 -o t.txt");
    for holes in [&[0][..], &[7], &[3, 4]] {
        let mut cluster = table::read(desk.path("t.txt")).unwrap();
        // Heavy and light stars take turns, in step with the thinning.
        cluster.masses = (0..1000).map(|at| [2e-4, 18e-4][at % 2]).collect();
        holes.iter().for_each(|&at| cluster.masses[at] = 1.0);
        table::write(desk.path("c.txt"), &cluster).unwrap();
        let report =
            desk.json("nbody c.txt --steps 0 --dt 1 --softening 1 --every 10 --no-movie -o out");
        assert_close(&report["total_mass"], cluster.masses.iter().sum(), 1e-12);
        let kept = table::read(desk.path("out/final.txt")).unwrap().masses;
        assert_eq!(
            kept.iter().filter(|&&mass| mass == 1.0).count(),
            holes.len()
        );
        assert!((99..=103).contains(&kept.len()), "{}", kept.len());
    }
}

#[test]
fn a_generated_collision_keeps_its_populations() {
    let desk = Desk::new();
    let starts = desk.json("generate collision --bodies 640 -o t.txt")["population_starts"].take();
    let by_hand = format!(
        "--population ..{0} --population {0}..{1}:3a270b --population {1}..:dark",
        starts[1], starts[2]
    );
    let frame = |input: &str, options: &str| {
        desk.json(&format!(
            "nbody {input} --steps 0 --dt 1 --softening 1 --size 32 {options} -o out"
        ));
        std::fs::read(desk.path("out/frame_0000.png")).unwrap()
    };
    let expected = frame("t.txt", &by_hand);
    assert!(frame("t.txt", "") == expected && frame("out/final.txt", "") == expected);
    assert!(frame("t.txt", "--population 0..") != expected);
}

#[test]
fn catalogs_without_masses_serve_the_jobs_that_need_none() {
    let desk = Desk::new();
    desk.write("halos.csv", "x,y,z\n1,1,1\n1,1,2\n3,3,3\n");
    desk.write("odd.csv", "a,b,c,d\n1,1,1,5\n1,1,2,7\n");
    assert_eq!(desk.json("neighbors halos.csv --cutoff 1.5")["pairs"], 1);
    assert_eq!(
        desk.json("deposit halos.csv --box 4 --mesh 4 -o m.npy")["mass_on_mesh"],
        3.0
    );
    assert!(desk.json("info halos.csv")["types"][0]["mass"].is_null());
    assert_fails(
        &desk,
        "forces halos.csv --softening 0 -o f.npy",
        1,
        "no masses",
    );
    let power = "power halos.csv --box 4 --mesh 4 --redshift-space 1 -o p.csv";
    assert_fails(&desk, power, 1, "needs velocities");

    assert_fails(&desk, "info odd.csv", 1, "--columns");
    assert_fails(
        &desk,
        "info odd.csv --columns x,y,z,m",
        0,
        "columns: x y z m",
    );
    assert_eq!(
        desk.json("info odd.csv --columns x,y,z,m")["types"][0]["mass"],
        12.0
    );
}

#[test]
fn a_generated_table_does_not_pose_as_another_format() {
    let desk = Desk::new();
    for name in ["start.HDF5", "start.npy", "start.xyz"] {
        let run = format!("generate plummer --bodies 9 -o {name}");
        assert_fails(&desk, &run, 2, "text table");
        assert!(!desk.path(name).exists());
    }
}

#[test]
fn no_bodies_are_no_error() {
    let desk = Desk::new();
    desk.json("generate plummer --bodies 0 -o none.txt");
    desk.json("forces none.txt --softening 0 -o f.npy");
    assert_eq!(desk.npy::<f32>("f.npy").0, [0, 4]);
    assert_eq!(
        desk.json("nbody none.txt --steps 2 --dt 1 --softening 0 -o out --size 8")["energy_final"],
        0.0
    );
}

#[test]
fn bench_reports_a_row_with_its_error() {
    let report = Desk::new().json("bench gravity/10240");
    let [row] = &report["results"].as_array().unwrap()[..] else {
        panic!("{report}")
    };
    assert_eq!(row["name"], "gravity/10240");
    assert!(row["ms"].is_f64());
    assert!(
        (1e-9..1e-6).contains(&row["error"].as_f64().unwrap()),
        "{row}"
    );
}
