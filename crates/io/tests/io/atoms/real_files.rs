//! Files that other programs wrote.

use std::path::PathBuf;

use corpuscle_io::atoms::Format::{self, *};
use corpuscle_io::atoms::Reader;

/// A name, a format, the numbers of frames, atoms and types, and the last atom's z.
#[rustfmt::skip]
const FILES: [(&str, Format, [usize; 3], Option<f64>); 11] = [
    ("nist/lj_sample_config_periodic1.txt", Nist, [1, 800, 1], Some(4.393398690912)),
    ("nist/lj_sample_config_periodic2.txt", Nist, [1, 200, 1], Some(-0.1982360989088)),
    ("nist/lj_sample_config_periodic4.txt", Nist, [1, 30, 1], Some(-1.252452130644)),
    ("nist/lj_triclinic_sample_config_periodic3.xyz", Nist, [1, 300, 1], Some(-1.872443615013)),
    ("extxyz/vesin_carbon.xyz", Xyz, [1, 4, 1], Some(5.1072855)),
    ("extxyz/vesin_diamond.xyz", Xyz, [1, 8, 1], Some(2.67055883)),
    ("extxyz/vesin_naphthalene.xyz", Xyz, [1, 18, 2], Some(0.51600063)),
    ("extxyz/chemfiles_extended.xyz", Xyz, [3, 8, 1], Some(10.2362249663)),
    ("lammps/chemfiles_solvated.lmp", LammpsData, [1, 7772, 11], Some(115.217003)),
    ("lammps/chemfiles_triclinic-2.lmp", LammpsData, [1, 0, 0], None),
    ("lammps/chemfiles_whitespaces.lmp", LammpsData, [1, 1, 1], Some(5.0)),
];

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn every_file_is_read_to_its_last_atom() {
    let data = PathBuf::from(std::env::var_os("CORPUSCLE_DATA").expect("set CORPUSCLE_DATA"));
    for (name, format, counts, z) in FILES {
        let atoms = Reader::new()
            .last_frame()
            .read(data.join("md").join(name))
            .unwrap();
        let found = [atoms.frames, atoms.len(), atoms.type_names.len()];
        let last = atoms.positions.last().map(|position| position[2]);
        assert_eq!((atoms.format, found, last), (format, counts, z), "{name}");
    }
}
