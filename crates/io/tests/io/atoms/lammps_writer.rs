//! Molecules in the files that are written.

use corpuscle_io::atoms::{Atoms, Cell, Format, Reader, write_checkpoint, write_lammps_data};

use super::read;
use crate::{assert_fails, folder};

const MOLECULE: &str = "units = real\n3 atoms\n2 bonds\n1 angles\n2 atom types\n2 bond types\n1 angle types\n\
    -1 9 xlo xhi\n0 8 ylo yhi\n0 7 zlo zhi\n1 0 -2 xy xz yz\n\nBond Type Labels\n\n1 long\n2 short\n\n\
    Masses\n\n1 16\n2 1\n\nPair Coeffs # lj/cut\n\n1 0.15 3.1\n2 0 0\n\nBond Coeffs # harmonic\n\n1 400 1.1\n2 500 1\n\n\
    Bonds\n\n1 short 30 10\n2 1 30 20\n\nAngles\n\n1 1 10 30 20\n\n\
    Atoms # full\n\n30 4 1 -0.8 1 1 1 0 0 1\n10 4 2 0.4 2 1 1 0 0 1\n20 4 2 0.4 1 2 1 0 0 1\n\n\
    Velocities\n\n10 1 2 3\n20 0 0 0\n30 0.1 0 0\n";

#[test]
fn a_molecule_comes_back_from_data_and_from_a_checkpoint() {
    let (folder, atoms) = (folder(), read(MOLECULE).unwrap());
    assert_eq!(
        (&atoms.terms[0].members[..], &atoms.terms[0].types[..]),
        (&[2, 0, 2, 1][..], &[1, 0][..])
    );
    let path = folder.path().join("file");
    write_lammps_data(&path, &atoms).unwrap();
    assert_eq!(Reader::new().read(&path).unwrap(), atoms);
    write_checkpoint(&path, &atoms).unwrap();
    let mut stored = Reader::new().read(&path).unwrap();
    (stored.format, stored.units) = (Format::LammpsData, Some("real".into()));
    assert_eq!(stored, atoms);
    assert_fails(
        read(MOLECULE.replace("1 30 20", "1 30 21")),
        "no atom has the id 21",
    );
}

#[test]
fn a_box_is_turned_as_lammps_needs_it() {
    let (folder, mut atoms) = (folder(), read(MOLECULE).unwrap());
    let path = folder.path().join("file");
    let written =
        |atoms: &Atoms| write_lammps_data(&path, atoms).and_then(|()| Reader::new().read(&path));
    atoms.cell = Some(Cell::new([
        [0.0, 4.0, 0.0],
        [0.0, 1.0, 5.0],
        [6.0, 0.0, 0.0],
    ]));
    let turned = written(&atoms).unwrap();
    assert_eq!(
        turned.cell.unwrap().vectors,
        [[4.0, 0.0, 0.0], [1.0, 5.0, 0.0], [0.0, 0.0, 6.0]]
    );
    assert_eq!(
        (turned.positions[0], turned.velocities[0]),
        ([1.0, 1.0, 2.0], [2.0, 3.0, 1.0])
    );

    atoms.cell = None;
    assert!(written(&atoms).unwrap().cell.unwrap().vectors[0][0] > 2.0);
    atoms.masses[0] = 2.0;
    assert_fails(written(&atoms), "the atoms of type 2 differ");
}
