//! `neighbors` and `md` on files that others made.

use std::path::PathBuf;

use crate::{Desk, assert_close, assert_fails};

/// A file, a cutoff, the pairs, and the energy, virial and tail correction of an `f64` sum that
/// agrees with all the digits that NIST publishes.
#[rustfmt::skip]
const NIST: [(&str, u32, u64, [f64; 3]); 7] = [
    ("sample_config_periodic1.txt", 3, 35677, [-4351.5401945439, -568.6654653182, -198.4888837442]),
    ("sample_config_periodic1.txt", 4, 85488, [-4467.4957249480, -1263.8833718721, -83.7689864033]),
    ("sample_config_periodic2.txt", 3, 5038, [-690.0040451729, -568.4573407379, -24.2296000664]),
    ("sample_config_periodic2.txt", 4, 11215, [-704.6033197270, -655.9875607066, -10.2257063481]),
    ("sample_config_periodic4.txt", 3, 129, [-16.7903213046, -46.2491967463, -0.5451660015]),
    ("sample_config_periodic4.txt", 4, 249, [-17.0604532203, -47.8688281911, -0.2300783928]),
    ("triclinic_sample_config_periodic3.xyz", 3, 5297, [-505.7856794527, 557.5300432359, -29.371864307]),
];

/// A desk with a copy of the file as `input`.
fn desk_with(name: &str) -> Desk {
    let data = PathBuf::from(std::env::var_os("CORPUSCLE_DATA").expect("set CORPUSCLE_DATA"));
    let desk = Desk::new();
    std::fs::copy(data.join(name), desk.path("input")).unwrap();
    desk
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn nists_pairs_energies_and_virials_are_reproduced() {
    for (name, cutoff, pairs, [energy, virial, tail]) in NIST {
        let desk = desk_with(&format!("md/nist/lj_{name}"));
        for (precision, tolerance) in [("f64", 1e-9), ("f32", 1e-4)] {
            let input = format!("input --cutoff {cutoff} --precision {precision}");
            assert_eq!(
                desk.json(&format!("neighbors {input}"))["pairs"],
                pairs,
                "{name}"
            );
            let report = desk.json(&format!("md {input} --steps 0 --tail-corrections"));
            assert_close(&report["potential_energy"], energy + tail, tolerance);
            assert_close(&report["tail_energy"], tail, tolerance);
            assert_close(&report["virial"], virial, tolerance);
        }
    }
}

/// The counts are those of ASE's `neighbor_list`.
#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn every_other_file_has_the_right_pairs() {
    for (name, cutoff, pairs) in [
        ("md/extxyz/vesin_carbon.xyz", 6, 195),
        ("md/extxyz/vesin_diamond.xyz", 6, 632),
        ("md/extxyz/vesin_naphthalene.xyz", 6, 143),
        ("md/extxyz/chemfiles_extended.xyz", 6, 8924),
        ("md/lammps/chemfiles_solvated.lmp", 3, 16106),
        ("md/lammps/chemfiles_triclinic-2.lmp", 3, 0),
        ("md/lammps/chemfiles_whitespaces.lmp", 15, 9),
    ] {
        let report = desk_with(name).json(&format!(
            "neighbors input --cutoff {cutoff} --precision f64"
        ));
        assert_eq!(report["pairs"], pairs, "{name}");
    }
    let solvated = desk_with("md/lammps/chemfiles_solvated.lmp");
    assert_fails(&solvated, "md input --cutoff 3 --steps 0", 1, "bonds");
}
