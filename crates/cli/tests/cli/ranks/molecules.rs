//! Molecules on several ranks, none of which has the whole file.

use std::fs;

use corpuscle_io::atoms::{Atoms, Reader};

use super::failures::assert_all_end;
use super::results::{TOTALS, assert_same};
use crate::clouds::assert_l2;
use crate::md_files::rows;
use crate::md_settings::{SPCE, water};

fn water_matches(device: &str) {
    let desk = water();
    let outputs = |name: &str| {
        format!(
            "--precision f64 --device {device} --checkpoint {name}.hdf5 --trajectory {name}.dcd --trajectory-every 10 \
             -o {name}.data --forces {name}.npy"
        )
    };
    let start = "md water.data --settings spce --rigid-water --dt 1 --temperature 300 --pressure 1";
    let start = |name: &str| {
        format!(
            "{start} --steps 20 --sample-every 10 --msd {name}.csv {}",
            outputs(name)
        )
    };
    let resume = |name: &str| format!("md {name}.hdf5 --resume --steps 30 {}", outputs(name));
    desk.json(&start("whole"));
    desk.json_on_ranks(3, &start("parts"));
    let (whole, resumed) = (
        desk.json(&resume("whole")),
        desk.json_on_ranks(8, &resume("parts")),
    );
    assert_same(&resumed, &whole, &TOTALS, 1e-8);
    assert_eq!(resumed["potential"], whole["potential"]);
    assert_l2(
        &rows(&desk, "parts.csv").concat(),
        &rows(&desk, "whole.csv").concat(),
        1e-9,
    );
    assert_l2(
        &desk.npy::<f64>("parts.npy").1,
        &desk.npy::<f64>("whole.npy").1,
        1e-8,
    );
    for ending in ["data", "hdf5"] {
        let [mut found, expected]: [Atoms; 2] = ["parts", "whole"].map(|name| {
            Reader::new()
                .read(desk.path(&format!("{name}.{ending}")))
                .unwrap()
        });
        assert_l2(
            found.positions.as_flattened(),
            expected.positions.as_flattened(),
            1e-9,
        );
        assert_l2(
            found.velocities.as_flattened(),
            expected.velocities.as_flattened(),
            1e-8,
        );
        (found.positions, found.velocities) =
            (expected.positions.clone(), expected.velocities.clone());
        found.cell = expected.cell;
        assert_eq!(found, expected);
    }
    let [found, expected] =
        ["parts.dcd", "whole.dcd"].map(|name| fs::read(desk.path(name)).unwrap());
    assert_eq!(found.len(), expected.len());
    // The last frame's z, between the lengths of its record.
    let heights = |bytes: &[u8]| {
        Vec::from_iter(
            bytes[bytes.len() - 4 * 82..bytes.len() - 4]
                .as_chunks()
                .0
                .iter()
                .map(|&word| f64::from(f32::from_ne_bytes(word))),
        )
    };
    assert_l2(&heights(&found), &heights(&expected), 1e-6);
}

#[test]
fn water_on_three_ranks_resumes_on_eight() {
    water_matches("cpu");
}

#[test]
#[ignore = "needs a GPU"]
fn water_resumes_on_gpu() {
    water_matches("cuda");
}

#[test]
fn forces_come_in_the_order_of_the_ids_with_more_ranks_than_atoms() {
    let desk = crate::Desk::new();
    desk.write(
        "few.xyz",
        "3\nProperties=species:S:1:pos:R:3:id:I:1\nAr 0 0 0 9\nNe 1.2 0 0 2\nAr 0 1.1 0.3 5\n",
    );
    let md = |name: &str| {
        format!(
            "md few.xyz --cutoff 2.5 --steps 3 --precision f64 --forces {name}.npy --checkpoint {name}.hdf5 -o {name}.xyz"
        )
    };
    desk.json(&md("whole"));
    desk.json_on_ranks(4, &md("parts"));
    assert_l2(
        &desk.npy::<f64>("parts.npy").1,
        &desk.npy::<f64>("whole.npy").1,
        1e-12,
    );
    for name in ["parts.xyz", "parts.hdf5"] {
        let atoms = Reader::new().read(desk.path(name)).unwrap();
        assert_eq!(
            (atoms.ids, atoms.types, atoms.velocities.len()),
            (vec![9, 2, 5], vec![0, 1, 0], 3)
        );
    }
}

#[test]
fn errors_name_atoms_of_other_ranks_by_their_ids() {
    let desk = water();
    // The first rank gets this bond, and the last has its atoms.
    let data = fs::read_to_string(desk.path("water.data")).unwrap();
    desk.write(
        "water.data",
        &data.replace("\n20 1 10 20\n", "\n20 1 790 760\n"),
    );
    desk.write("fene", &format!("{SPCE}bond_style fene\nbond_coeff 1 30 1.5 0 1\npair_style lj/cut 2\npair_coeff * * 0 1\nkspace_style none\n"));
    let md = "md water.data --settings fene --steps 1";
    assert_all_end(
        &desk,
        &[(".", 3, md)],
        1,
        &["bond of atoms 790, 760 is stretched"],
    );
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn real_files_of_lammps_give_the_same_on_three_ranks() {
    let desk = crate::md_settings_real_files::desk();
    for name in ["amide", "cuni", "fene", "spce"] {
        let md = |forces: &str| {
            format!(
                "md lammps/{name}.data --settings lammps/{name}.settings --precision f64 --steps 0 --forces {forces}"
            )
        };
        let whole = desk.json(&md("whole.npy"));
        assert_same(
            &desk.json_on_ranks(3, &md("parts.npy")),
            &whole,
            &["potential_energy", "virial"],
            1e-9,
        );
        assert_l2(
            &desk.npy::<f64>("parts.npy").1,
            &desk.npy::<f64>("whole.npy").1,
            1e-9,
        );
    }
}

#[test]
fn another_runs_frame_is_noticed_behind_frozen_atoms() {
    let desk = crate::Desk::new();
    desk.write("few.xyz", "3\n\nNe 0 0 0\nNe 1.2 0 0\nAr 0 1.1 7.25\n");
    let outputs = "--steps 0 --trajectory frames.xyz --checkpoint run.hdf5";
    desk.json(&format!("md few.xyz --cutoff 2.5 --freeze Ne {outputs}"));
    let frames = fs::read_to_string(desk.path("frames.xyz")).unwrap();
    desk.write("frames.xyz", &frames.replace("7.25", "7.5"));
    let resume = format!("md run.hdf5 --resume {outputs}");
    assert_all_end(&desk, &[(".", 2, &resume)], 1, &["different positions"]);
}
