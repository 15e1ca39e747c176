//! Several ranks compute what one process does.

use corpuscle_io::snapshot::Writer;
use serde_json::Value;

use crate::clouds::{assert_l2, cloud, periodic, write};
use crate::md_files::{last_frame, rows};
use crate::{Desk, assert_close};

pub const TOTALS: [&str; 3] = ["potential_energy", "kinetic_energy", "virial"];

#[track_caller]
pub fn assert_same(found: &Value, expected: &Value, keys: &[&str], relative: f64) {
    for key in keys {
        assert_close(&found[key], expected[key].as_f64().unwrap(), relative);
    }
}

/// Runs `arguments`, which write `out.npy`, on one process and on three ranks. NaN counts as −1.
#[track_caller]
fn assert_same_array(desk: &Desk, arguments: &str, keys: &[&str], tolerance: f64) {
    let arguments = format!("{arguments} --precision f64 -o out.npy");
    let take_array = || {
        let values = desk.npy::<f64>("out.npy").1.into_iter();
        std::fs::remove_file(desk.path("out.npy")).unwrap();
        Vec::from_iter(values.map(|value| if value.is_nan() { -1.0 } else { value }))
    };
    let (plain, expected) = (desk.json(&arguments), take_array());
    assert_same(&desk.json_on_ranks(3, &arguments), &plain, keys, tolerance);
    assert_l2(&take_array(), &expected, tolerance);
}

fn md_matches(device: &str) {
    let desk = Desk::new();
    desk.json("generate fcc --cells 5 --temperature 1.44 -o fcc.xyz");
    let md = |name: &str| {
        format!(
            "md fcc.xyz --cutoff 2.5 --steps 100 --precision f64 --device {device} \
             -o {name}.xyz --rdf {name}.csv"
        )
    };
    let results = |name: &str| {
        let positions = last_frame(&desk, &format!("{name}.xyz")).positions;
        [
            positions.concat(),
            rows(&desk, &format!("{name}.csv")).concat(),
        ]
    };
    let plain = desk.json(&md("plain"));
    for ranks in [1, 2, 3, 4, 8] {
        let name = format!("on_{ranks}");
        assert_same(
            &desk.json_on_ranks(ranks, &md(&name)),
            &plain,
            &TOTALS,
            1e-10,
        );
        for (found, expected) in results(&name).iter().zip(results("plain")) {
            assert_l2(found, &expected, 1e-10);
        }
    }
}

fn md_resumes(device: &str) {
    let desk = Desk::new();
    desk.json("generate fcc --cells 5 -o fcc.xyz");
    let common = format!("--precision f64 --device {device} --trajectory-every 20");
    let start = format!("md fcc.xyz --cutoff 2.5 --temperature 1 --langevin 1.5 {common}");
    let whole = desk.json(&format!("{start} --steps 60 --trajectory whole.xyz"));
    let outputs = "--trajectory parts.xyz --checkpoint run.hdf5";
    desk.json_on_ranks(3, &format!("{start} --steps 40 {outputs}"));
    let resume = format!("md run.hdf5 --resume --steps 60 {common} {outputs}");
    assert_same(&desk.json_on_ranks(2, &resume), &whole, &TOTALS, 1e-10);
    let [whole, parts] = ["whole.xyz", "parts.xyz"].map(|name| last_frame(&desk, name));
    assert_eq!((parts.frames, parts.images), (4, whole.images));
}

fn project_matches(device: &str) {
    let (desk, mut gas) = (Desk::new(), cloud(1, 200, |x| x));
    // Each rank's share has a place, a unit of mass and pixels of its own.
    gas.positions.sort_by(|a, b| a[0].total_cmp(&b[0]));
    gas.masses = (0..200).map(|index| 1.02_f64.powi(index)).collect();
    gas.fields = vec![gas.positions.iter().map(|at| 1.0 + at[1]).collect()];
    gas.smoothing_lengths = vec![0.03; 200];
    (Writer::new(&periodic([1.0; 3])).field_names(&["Temperature"]))
        .write(desk.path("gas.hdf5"), &[(0, &gas)])
        .unwrap();
    for options in ["--open --field Temperature", "--neighbors 8"] {
        let project = format!("project gas.hdf5 --pixels 32 --device {device} {options}");
        let keys = [
            "mass_in_view",
            "pixel_area",
            "particles",
            "particles_near_view",
        ];
        // Particles are drawn in f32, whatever the precision.
        assert_same_array(&desk, &project, &keys, 1e-6);
    }
}

fn deposit_matches(device: &str) {
    let (desk, mut few) = (Desk::new(), cloud(2, 2, |x| 1.0 + x));
    // Fewer than there are ranks, and alone in their mass and in lying beyond the mesh.
    few.masses = vec![3.0; 2];
    let types = [(1, &cloud(1, 100, |x| 0.5 * x)), (4, &few)];
    write(&desk, "cloud.hdf5", &periodic([1.0; 3]), &types);
    desk.json("generate plummer --bodies 100 -o bodies.txt");
    for input in ["cloud.hdf5 --open", "bodies.txt --box 4"] {
        let deposit = format!("deposit {input} --mesh 8 --device {device}");
        let keys = ["particles", "total_mass", "mass_on_mesh", "mass_outside"];
        assert_same_array(&desk, &deposit, &keys, 1e-12);
    }
}

fn gravity_matches(device: &str) {
    let desk = Desk::new();
    desk.json("generate plummer --bodies 1000 -o bodies.txt");
    let law = format!("bodies.txt --softening 0.05 --device {device}");
    for (options, tolerance) in [
        ("--method direct", 1e-12),
        ("--method direct --every 3", 1e-12),
        ("--method tree", 1e-3),
    ] {
        let forces = format!("forces {law} {options}");
        assert_same_array(&desk, &forces, &["total_mass"], tolerance);
    }
    // The frames and snapshots of the first rank cut the steps into uneven batches.
    let nbody = format!(
        "nbody {law} --precision f64 --steps 20 --dt 0.01 --frames 4 --size 16 --snapshot-every 9"
    );
    let plain = desk.json(&format!("{nbody} -o plain"));
    let split = desk.json_on_ranks(3, &format!("{nbody} -o split"));
    assert_same(&split, &plain, &["energy_final", "frames"], 1e-12);
    let [split, plain] = ["split/final.txt", "plain/final.txt"].map(|name| {
        corpuscle_io::table::read(desk.path(name))
            .unwrap()
            .positions
    });
    assert_l2(split.as_flattened(), plain.as_flattened(), 1e-12);
}

fn a_universe_matches(device: &str) {
    let (desk, common) = (Desk::new(), format!("--precision f64 --device {device}"));
    let positions = |name: &str| crate::cosmology::read(&desk, name).1.positions.concat();
    let generate = format!("generate cosmology --cells 10 --box 10 --redshift 1 {common}");
    desk.json(&format!("{generate} -o box.hdf5"));
    desk.json_on_ranks(3, &format!("{generate} -o split.hdf5"));
    assert_l2(&positions("split.hdf5"), &positions("box.hdf5"), 1e-12);

    let law = format!("box.hdf5 --softening 0.1 --mesh 16 --device {device} --method");
    for (method, tolerance) in [("mesh", 1e-10), ("treepm", 1e-3)] {
        assert_same_array(
            &desk,
            &format!("forces {law} {method}"),
            &["total_mass"],
            tolerance,
        );
    }
    for job in [
        "power box.hdf5 --mesh 12",
        "groups box.hdf5 --linking-length 0.6 --min-members 3 --labels labels.npy",
    ] {
        let take_results = || {
            let labels = std::fs::read(desk.path("labels.npy")).ok();
            let results = (rows(&desk, "out.csv").concat(), labels);
            std::fs::remove_file(desk.path("out.csv")).unwrap();
            results
        };
        let job = format!("{job} {common} -o out.csv");
        desk.json(&job);
        let (expected, labels) = take_results();
        desk.json_on_ranks(3, &job);
        let found = take_results();
        assert_l2(&found.0, &expected, 1e-10);
        assert_eq!(found.1, labels);
    }

    let run = format!("nbody {law} mesh --precision f64 --no-movie");
    desk.json(&format!(
        "{run} --until-redshift 0.9 --snapshot-redshifts 0.95 -o whole"
    ));
    desk.json_on_ranks(
        3,
        &format!("{run} --until-redshift 0.95 --checkpoint-every 100 -o parts"),
    );
    desk.json_on_ranks(2, &format!("{run} --until-redshift 0.9 --resume -o parts"));
    assert_l2(
        &positions("parts/final.hdf5"),
        &positions("whole/final.hdf5"),
        1e-10,
    );
}

#[test]
fn a_universe_is_generated_measured_and_resumed_as_by_one_process() {
    a_universe_matches("cpu");
}

#[test]
fn md_is_the_same_on_1_2_3_4_and_8_ranks() {
    md_matches("cpu");
}

#[test]
fn a_checkpoint_of_three_ranks_resumes_on_two() {
    md_resumes("cpu");
}

#[test]
fn maps_are_those_of_all_particles() {
    project_matches("cpu");
}

#[test]
fn meshes_are_those_of_all_particles() {
    deposit_matches("cpu");
}

#[test]
fn forces_and_orbits_are_those_of_one_process() {
    gravity_matches("cpu");
}

#[test]
#[ignore = "needs a GPU"]
fn ranks_compute_the_same_on_gpu() {
    for check in [
        md_matches,
        md_resumes,
        project_matches,
        deposit_matches,
        gravity_matches,
        a_universe_matches,
    ] {
        check("cuda");
    }
    let row = &Desk::new().json_on_ranks(2, "bench scaling/weak --device cuda")["results"][0];
    assert!(row["error"].as_f64().unwrap() < 1e-4, "{row}");
    assert!(row["bytes_per_step"].as_f64().unwrap() > 0.0, "{row}");
}
