//! Several ranks compute what one process does.

use corpuscle_io::snapshot::Writer;
use serde_json::Value;

use crate::clouds::{assert_l2, cloud, periodic, write};
use crate::md_files::{last_frame, rows};
use crate::{Desk, assert_close};

const TOTALS: [&str; 3] = ["potential_energy", "kinetic_energy", "virial"];

#[track_caller]
fn assert_same(found: &Value, expected: &Value, keys: &[&str], relative: f64) {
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
    for method in ["direct", "tree"] {
        let forces = format!("forces {law} --method {method}");
        assert_same_array(&desk, &forces, &["total_mass"], 1e-12);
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
    ] {
        check("cuda");
    }
    let row = &Desk::new().json_on_ranks(2, "bench scaling/weak --device cuda")["results"][0];
    assert!(row["error"].as_f64().unwrap() < 1e-4, "{row}");
    assert!(row["bytes_per_step"].as_f64().unwrap() > 0.0, "{row}");
}
